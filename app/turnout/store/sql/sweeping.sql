-- The sweeper reads without locks. Whatever it then does is checked again under the root's lock.

-- name: survey
-- A lease that began before the sweeper regained the database gets its own length, up to `grace`, to be renewed.
-- A live worker cannot renew a row that a stalled transaction has locked, so it gets as long as one can last.
WITH time AS MATERIALIZED (
    SELECT clock() AS now, greatest(coalesce(to_timestamp(%(in_touch_since)s), clock()), pg_postmaster_start_time()) AS since
)
SELECT date_part('epoch', now), ARRAY(
    SELECT ARRAY[run_id::text, root_id::text] FROM work
    WHERE due_at <= time.now AND NOT ARRAY[run_id::text, root_id::text] && %(skipped)s::text[]
        AND NOT (
            state = 'claimed' AND claimed_at < time.since
            AND time.now < time.since + make_interval(secs => least(lease_seconds, %(grace)s))
        )
        AND NOT (
            state = 'claimed' AND time.now < least(cutoff, lease_until + make_interval(secs => %(stall)s))
            AND (SELECT expires_at > time.now FROM workers WHERE name = work.worker) IS TRUE
        )
    ORDER BY due_at LIMIT %(limit)s
), ARRAY(SELECT key FROM throttles WHERE due_at <= time.now ORDER BY due_at LIMIT %(limit)s), ARRAY(
    SELECT name FROM schedules WHERE %(ticking)s AND due_at <= time.now AND name <> ALL (%(skipped)s::text[])
    ORDER BY due_at LIMIT %(schedules)s
), date_part('epoch', least(
    (SELECT due_at FROM schedules WHERE %(ticking)s AND due_at > time.now ORDER BY due_at LIMIT 1),
    (SELECT due_at FROM work WHERE due_at > time.now ORDER BY due_at LIMIT 1),
    (SELECT due_at FROM throttles WHERE due_at > time.now ORDER BY due_at LIMIT 1)
))
FROM time

-- name: lanes_without_jobs
SELECT {lane_columns} FROM lanes l
WHERE l.job_queue IS NOT NULL AND (SELECT true FROM paused_queues WHERE queue = l.queue) IS NULL
    AND (SELECT true FROM work WHERE lane = l.id AND state = 'ready' ORDER BY priority DESC, turn LIMIT 1)
    AND (SELECT true FROM procrastinate_jobs WHERE queue_name = l.job_queue AND status = 'todo' LIMIT 1) IS NULL

-- name: tidy
-- Jobs hold no state, so one whose worker is gone is just removed.
WITH workers AS (DELETE FROM workers WHERE expires_at < clock())
DELETE FROM procrastinate_jobs j
WHERE status <> 'todo' AND NOT EXISTS (
    SELECT FROM procrastinate_workers w WHERE w.id = j.worker_id AND last_heartbeat > now() - interval '1 hour'
) AND NOT EXISTS (SELECT FROM procrastinate_periodic_defers WHERE job_id = j.id)

-- name: wake_followers
-- Looks at one page of the runs that start after another, and gives the place of the next page.
WITH page AS (
    SELECT run_id, awaits FROM work WHERE strpos(awaits, '/') = 0 AND run_id > %(after)s
    ORDER BY run_id LIMIT %(limit)s
), woken AS (
    UPDATE work SET due_at = clock() WHERE run_id = ANY (ARRAY(
        SELECT w.run_id FROM page, LATERAL (
            SELECT run_id FROM work WHERE run_id = page.run_id AND awaits || '' = page.awaits AND due_at IS NULL
            LIMIT 1 FOR UPDATE SKIP LOCKED
        ) w
        WHERE coalesce((SELECT status FROM runs WHERE id = page.awaits::uuid), 'cancelled') IN ('completed', 'cancelled')
    )) RETURNING true
)
SELECT (SELECT run_id::text FROM page OFFSET %(limit)s - 1), EXISTS (SELECT FROM woken)
