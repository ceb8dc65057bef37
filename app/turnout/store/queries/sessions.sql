-- Browser sessions, and the single-use links that open them.

-- name: add_session
WITH expired AS (DELETE FROM sessions WHERE expires_at < clock())
INSERT INTO sessions (hash, token_id, is_link, expires_at)
VALUES (%(hash)s, %(token)s, %(is_link)s, clock() + make_interval(secs => %(seconds)s))
ON CONFLICT (hash) DO UPDATE SET hash = excluded.hash
RETURNING expires_at

-- name: use_link
WITH used AS (DELETE FROM sessions WHERE hash = %(hash)s AND is_link AND expires_at > clock() RETURNING token_id)
SELECT {token_columns} FROM tokens WHERE id = (SELECT token_id FROM used) AND revoked_at IS NULL

-- name: find_session
SELECT {token_columns} FROM tokens WHERE revoked_at IS NULL AND id = (
    SELECT token_id FROM sessions WHERE hash = %(hash)s AND NOT is_link AND expires_at > clock()
)

-- name: end_session
DELETE FROM sessions WHERE hash = %(hash)s
