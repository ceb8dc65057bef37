-- Claims take only SKIP LOCKED locks, and never wait.

-- name: lock_ready
-- Finds the head of each priority in each lane, and puts the heads in order: by priority, then the queue that has
-- waited longest since it was last served, then the oldest work. It first locks an even part of what it needs in each
-- queue of the top priority, and then behind the best heads until it has enough.
WITH RECURSIVE heads AS (
    SELECT lane.id AS lane, lane.queue, lane.served, head.*, 1 AS depth
    FROM json_to_recordset(%(lanes)s::json) AS lane (id bigint, queue text, served bigint), LATERAL (
        SELECT priority, sort_key FROM work WHERE lane = lane.id AND state = 'ready'
        ORDER BY priority DESC, sort_key LIMIT 1
    ) head
    UNION ALL
    SELECT heads.lane, heads.queue, heads.served, head.*, depth + 1 FROM heads, LATERAL (
        SELECT priority, sort_key FROM work WHERE lane = heads.lane AND state = 'ready' AND priority < heads.priority
        ORDER BY priority DESC, sort_key LIMIT 1
    ) head
    WHERE depth < %(limit)s + 32
), queues AS (
    SELECT DISTINCT ON (queue) * FROM heads WHERE %(limit)s > 1 AND priority = (SELECT max(priority) FROM heads)
    ORDER BY queue, sort_key
), even AS (
    SELECT w.* FROM (SELECT * FROM queues ORDER BY {order_of_heads} OFFSET 0) best, LATERAL (
        {behind_best_head}
        ORDER BY sort_key LIMIT greatest(1, %(limit)s / nullif((SELECT count(*) FROM queues), 0)) FOR UPDATE SKIP LOCKED
    ) w
    LIMIT %(limit)s
), taken AS (
    TABLE even
    UNION ALL
    SELECT w.* FROM (SELECT * FROM heads ORDER BY {order_of_heads} OFFSET 0) best, LATERAL (
        {behind_best_head} AND run_id <> ALL (ARRAY(SELECT run_id FROM even))
        ORDER BY sort_key LIMIT %(limit)s FOR UPDATE SKIP LOCKED
    ) w
    LIMIT %(limit)s
)
{taken_work}

-- name: order_of_heads
priority DESC, greatest(served, sort_key), sort_key

-- name: behind_best_head
SELECT * FROM work w
WHERE lane = best.lane AND state = 'ready' AND priority = best.priority AND sort_key >= best.sort_key AND {open_to_workers}

-- name: taken_work
-- Gives the rows of `taken`, and passes their places in line to their trees' deferred work. The last column says
-- whether there was any.
SELECT {work_columns}, (
    SELECT bool_or(refill_share(share, ARRAY(SELECT run_id FROM taken))) FROM (
        SELECT DISTINCT share_of(root_id, lane, priority, unnest(ARRAY[NULL, throttle])) AS share
        FROM taken WHERE run_id <> root_id
    ) shares
) FROM taken w

-- name: under_run
-- Work of this run or its descendants, given that it is in the run's tree.
(%(run)s IN (w.root_id, w.run_id) OR %(run)s = ANY ((SELECT ancestors FROM runs WHERE id = w.run_id)::uuid[]))

-- name: lock_ready_under_run
WITH taken AS (
    SELECT * FROM work w
    WHERE root_id = (SELECT root_id FROM runs WHERE id = %(run)s) AND state = ANY (ARRAY[%(ready)s])
        AND lane + 0 = ANY (ARRAY(SELECT id FROM json_to_recordset(%(lanes)s::json) AS lane (id bigint)))
        AND {under_run} AND {open_to_workers}
    ORDER BY state, priority DESC, sort_key LIMIT %(limit)s FOR UPDATE SKIP LOCKED
)
{taken_work}

-- name: claims_by_key
SELECT {work_columns} FROM json_array_elements_text(%(keys)s::json) wanted, LATERAL (
    SELECT * FROM work WHERE claim_key = wanted AND state || '' = 'claimed' ORDER BY priority DESC, sort_key
) w

-- name: all_lanes
SELECT {lane_columns}, p.queue IS NOT NULL, l.number FROM lanes l LEFT JOIN paused_queues p USING (queue)

-- name: renew_leases
-- Renews by the claims' keys, which a worker knows even before it has heard of a claim, and gives their tokens.
-- A row that is locked is in a transition, and is skipped.
WITH held AS (
    SELECT w.* FROM json_array_elements_text(%(keys)s::json) wanted, LATERAL (
        SELECT run_id, token FROM work WHERE claim_key = wanted AND state || '' = 'claimed' OFFSET 0
    ) w
), renewed AS (
    UPDATE work SET lease_until = clock() + make_interval(secs => lease_seconds),
        due_at = least(clock() + make_interval(secs => lease_seconds), cutoff)
    WHERE run_id = ANY (ARRAY(
        SELECT w.run_id FROM held, LATERAL (
            SELECT run_id FROM work WHERE run_id = held.run_id AND token = held.token AND state || '' = 'claimed'
            LIMIT 1 FOR UPDATE SKIP LOCKED
        ) w
    ))
)
SELECT token FROM held

-- name: report_worker
INSERT INTO workers (name, capabilities, concurrency, expires_at)
VALUES (%(name)s, %(capabilities)s, %(concurrency)s, clock() + make_interval(secs => %(seconds)s))
ON CONFLICT (name) DO UPDATE SET expires_at = excluded.expires_at

-- name: remove_worker
DELETE FROM workers WHERE name = %(name)s

-- name: takers
SELECT ARRAY(SELECT DISTINCT capabilities FROM workers WHERE expires_at > clock()), ARRAY(SELECT queue FROM paused_queues)
