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
UPDATE work SET state = 'throttled', turn = CASE
    WHEN run_id = root_id THEN turn ELSE turn_in_share(share_of(root_id, lane, priority, throttle), run_id, turn)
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
        ORDER BY priority DESC, turn LIMIT wanted.count FOR UPDATE SKIP LOCKED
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

-- name: take_seat
-- Gives the seat that this worker has on the panel, which is the one asked for unless it has another.
INSERT INTO seats (root_id, panel, worker, seat) VALUES (%(root)s, %(panel)s, %(worker)s, %(seat)s)
ON CONFLICT (root_id, panel, worker) DO UPDATE SET seat = seats.seat
RETURNING seat

-- name: seat_of
SELECT seat FROM seats
WHERE root_id = (SELECT root_id FROM runs WHERE id = %(run)s) AND panel = %(panel)s AND worker = %(worker)s

-- name: open_to_workers
(w.panel IS NULL OR (
    SELECT true FROM json_array_elements_text(%(workers)s::json) AS asking (name)
    WHERE coalesce((
        SELECT seat FROM seats WHERE root_id = w.root_id AND panel = w.panel AND worker = asking.name
    ), w.seat) = w.seat
    LIMIT 1
))
