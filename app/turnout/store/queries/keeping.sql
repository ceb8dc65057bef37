-- What few steps leave besides their history: messages, results to reuse, and pull requests.

-- name: message_by_key
SELECT seq FROM messages WHERE run_id = %(run)s AND step = %(step)s AND key = %(key)s

-- name: add_messages
WITH added AS (
    INSERT INTO messages (run_id, step, number, seq, key, room, mentions, at)
    SELECT *, to_timestamp(%(now)s) FROM json_to_recordset(%(messages)s::json)
        AS m (run_id uuid, step integer, number integer, seq integer, key text, room text, mentions text[])
    RETURNING *
)
INSERT INTO mentions (member, at, run_id, step, number) SELECT unnest(mentions), at, run_id, step, number FROM added

-- name: cached_result
SELECT key, run_id::text, step, value, date_part('epoch', made_at), date_part('epoch', expires_at)
FROM (SELECT * FROM cached_results WHERE key = %(key)s ORDER BY made_at DESC LIMIT 1) r WHERE expires_at > clock()

-- name: cache_result
INSERT INTO cached_results (key, run_id, step, value, made_at, expires_at)
VALUES (%(key)s, %(run_id)s, %(step)s, %(value)s, to_timestamp(%(made_at)s), to_timestamp(%(expires_at)s))
ON CONFLICT DO NOTHING

-- name: note_pull_request
INSERT INTO pull_requests (number, repository, root_id, url) VALUES (%(number)s, %(repository)s, %(root)s, %(url)s)
ON CONFLICT (number, repository, root_id) DO UPDATE SET url = coalesce(excluded.url, pull_requests.url)
