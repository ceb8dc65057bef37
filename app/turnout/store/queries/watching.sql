-- What the people who operate Turnout watch. None of it reads finished runs that it does not show.

-- name: queue_backlog
-- A sort_key is the microsecond at which work became available, or later for work that gives way to others.
SELECT l.queue, sum(w.count)::bigint AS available,
    greatest(0, {now} - min(w.sort_key) / 1e6)::double precision AS oldest_wait
FROM (SELECT lane, count(*), min(sort_key) AS sort_key FROM work WHERE state = 'ready' GROUP BY lane) w
JOIN lanes l ON l.id = w.lane GROUP BY l.queue

-- name: sample_queues
WITH old AS (DELETE FROM queue_minutes WHERE minute < (SELECT clock() - make_interval(mins => %(kept)s))),
this AS (SELECT date_trunc('minute', clock()) AS minute)
INSERT INTO queue_minutes (minute, queue, available, oldest_wait)
SELECT minute, queue, available, oldest_wait FROM this, ({queue_backlog}) backlog
WHERE NOT EXISTS (SELECT FROM queue_minutes WHERE minute = (SELECT minute FROM this) AND available > 0)
ORDER BY queue
ON CONFLICT (minute, queue) DO UPDATE SET available = excluded.available, oldest_wait = excluded.oldest_wait

-- name: count_finished
INSERT INTO queue_minutes AS m (minute, queue, completed, failed)
SELECT (SELECT date_trunc('minute', clock())), *
FROM unnest(%(queues)s::text[], %(completed)s::bigint[], %(failed)s::bigint[])
ON CONFLICT (minute, queue) DO UPDATE
SET completed = m.completed + excluded.completed, failed = m.failed + excluded.failed

-- name: queue_activity
-- The present minute shows the backlog as it is now.
WITH this AS (SELECT date_trunc('minute', clock()) AS minute), backlog AS MATERIALIZED ({queue_backlog})
SELECT q.queue, at, coalesce(CASE WHEN at = this.minute THEN b.available ELSE m.available END, 0),
    coalesce(CASE WHEN at = this.minute THEN b.oldest_wait ELSE m.oldest_wait END, 0),
    coalesce(m.completed, 0), coalesce(m.failed, 0)
FROM this
CROSS JOIN generate_series(this.minute - make_interval(mins => %(minutes)s - 1), this.minute, '1 minute') at
CROSS JOIN (SELECT DISTINCT queue FROM lanes) q
LEFT JOIN queue_minutes m ON m.minute = at AND m.queue = q.queue
LEFT JOIN backlog b ON b.queue = q.queue
ORDER BY q.queue, at

-- name: list_workers
-- Agents do not register, so they are known only by the claims that they hold.
SELECT name, registered.capabilities, registered.concurrency, coalesce(held.count, 0), held.kinds, held.queues
FROM (SELECT * FROM workers WHERE expires_at > clock()) registered FULL JOIN (
    SELECT worker AS name, count(*), array_agg(DISTINCT kind) AS kinds, array_agg(DISTINCT queue) AS queues
    FROM work w JOIN lanes l ON l.id = w.lane WHERE state = 'claimed' GROUP BY worker
) held USING (name)
WHERE name > %(after)s
ORDER BY name LIMIT %(limit)s

-- name: list_unknown_outcomes
{page_of} SELECT *, {run_bytes} AS bytes FROM (
    {run_view} FROM (
        SELECT r.* FROM doubts d JOIN runs r ON r.id = d.run_id
        WHERE {in_kept_tree} AND {is_readable}
            AND (d.root_id = (SELECT root_id FROM runs WHERE id = %(run)s::uuid) OR %(run)s::uuid IS NULL)
            AND (d.run_id < %(after)s::uuid OR %(after)s::uuid IS NULL)
        ORDER BY d.run_id DESC LIMIT %(limit)s
    ) r LEFT JOIN work w ON w.run_id = r.id
    ORDER BY r.id DESC
) one {page_end}

-- name: latest_visits
-- Each node's latest step and how it stands, from the end of the run's history.
SELECT DISTINCT ON (node) node, step, type, count(*) FILTER (WHERE type = 'step.started') OVER (PARTITION BY node)
FROM (SELECT node, step, type, seq FROM history WHERE run_id = %(run)s ORDER BY seq DESC LIMIT %(entries)s) recent
WHERE type IN ('step.started', 'step.completed', 'step.failed', 'step.cancelled')
ORDER BY node, seq DESC

-- name: latest_steps
SELECT seq FROM history WHERE run_id = %(run)s AND seq < %(before)s AND type = 'step.started'
ORDER BY seq DESC LIMIT %(limit)s
