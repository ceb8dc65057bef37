-- A key's concurrency in use is never stored: it is the number of its claimed rows and lingering attempts, so
-- no slot can leak.

-- name: lock_throttles
-- Gives the keys that another transaction holds.
SELECT key FROM json_array_elements_text(%(keys)s::json) key
WHERE NOT pg_try_advisory_xact_lock(hashtextextended(key, 1))

-- name: read_throttles
SELECT wanted, {now},
    (SELECT count(*) FROM (SELECT FROM work WHERE throttle = wanted AND state = 'claimed' OFFSET 0) live)
        + (SELECT count(*) FROM lingering WHERE throttle = wanted AND {lingers}),
    (SELECT true FROM work WHERE throttle = wanted AND state = 'throttled' LIMIT 1) IS NOT NULL,
    (SELECT state FROM throttles WHERE key = wanted)
FROM json_array_elements_text(%(keys)s::json) wanted

-- name: hold_back
-- A tree has a share of the line behind a key, as it has of a lane's.
UPDATE work SET state = 'throttled', sort_key = CASE
    WHEN run_id = root_id THEN sort_key ELSE sort_key_in_share(share_of(root_id, lane, priority, throttle), run_id, sort_key)
END
WHERE run_id = ANY (ARRAY(
    SELECT run_id FROM work
    WHERE throttle = %(key)s AND state = ANY (ARRAY[%(ready)s])
        AND lane + 0 = ANY (ARRAY(SELECT json_array_elements_text(%(lanes)s::json)::bigint))
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED
))

-- name: let_through
UPDATE work SET state = 'ready' WHERE run_id = ANY (ARRAY(
    SELECT w.run_id FROM json_to_recordset(%(wanted)s::json) AS wanted (key text, count integer), LATERAL (
        SELECT run_id FROM work WHERE throttle = wanted.key AND state = 'throttled'
        ORDER BY priority DESC, sort_key LIMIT wanted.count FOR UPDATE SKIP LOCKED
    ) w
))
RETURNING run_id::text, lane

-- name: save_throttles
WITH idle AS (
    DELETE FROM throttles WHERE key = ANY (ARRAY(SELECT json_array_elements_text(%(idle)s::json)))
)
INSERT INTO throttles (key, state, due_at)
SELECT key, state, to_timestamp(due_at)
FROM json_to_recordset(%(kept)s::json) AS t (key text, state text, due_at float8)
ON CONFLICT (key) DO UPDATE SET state = excluded.state, due_at = excluded.due_at

-- name: assign_child
-- Gives the distinct_child that this worker has on the distinct_step, which is the one asked for unless it has another.
INSERT INTO distinct_workers (root_id, distinct_step, worker, distinct_child) VALUES (%(root)s, %(distinct_step)s, %(worker)s, %(distinct_child)s)
ON CONFLICT (root_id, distinct_step, worker) DO UPDATE SET distinct_child = distinct_workers.distinct_child
RETURNING distinct_child

-- name: assigned_child
SELECT distinct_child FROM distinct_workers
WHERE root_id = (SELECT root_id FROM runs WHERE id = %(run)s) AND distinct_step = %(distinct_step)s AND worker = %(worker)s

-- name: open_to_workers
(w.distinct_step IS NULL OR (
    SELECT true FROM json_array_elements_text(%(workers)s::json) AS asking (name)
    WHERE coalesce((
        SELECT distinct_child FROM distinct_workers WHERE root_id = w.root_id AND distinct_step = w.distinct_step AND worker = asking.name
    ), w.distinct_child) = w.distinct_child
    LIMIT 1
))
