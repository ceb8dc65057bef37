-- Steps in doubt, and attempts whose code outlasts them.

-- name: save_doubts
WITH resolved AS (DELETE FROM doubts WHERE run_id = ANY (%(resolved)s::uuid[]))
INSERT INTO doubts (run_id, root_id) SELECT unnest(%(raised)s::uuid[]), %(root)s ON CONFLICT DO NOTHING

-- name: doubts_in_tree
-- Each with its ancestors.
SELECT (SELECT (ancestors || id)::text[] FROM runs WHERE id = d.run_id) FROM doubts d
WHERE root_id = %(root)s ORDER BY run_id

-- name: add_lingering
INSERT INTO lingering (token, run_id, worker, throttle, expires_at)
SELECT token, run_id, worker, throttle, to_timestamp(expires_at)
FROM json_to_recordset(%(attempts)s::json) AS a (token text, run_id uuid, worker text, throttle text, expires_at float8)

-- name: lingers
lingering.expires_at > clock() AND (SELECT expires_at > clock() FROM workers WHERE name = lingering.worker)

-- name: still_running
SELECT true FROM lingering WHERE run_id = %(run)s AND {lingers} LIMIT 1

-- name: keep_lingering
UPDATE lingering SET expires_at = 'infinity' WHERE token = %(token)s

-- name: end_lingering
DELETE FROM lingering WHERE token = %(token)s RETURNING throttle
