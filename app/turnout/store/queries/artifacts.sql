-- Contents, and the artifacts that name them.

-- name: content_grace
-- Whoever is uploading or attaching a content has this long before it can be freed.
clock() + interval '1 hour'

-- name: add_chunk
-- Gives no row if the upload has been freed.
WITH begun AS (
    INSERT INTO contents (id, size, check_at) SELECT %(id)s, %(size)s, {content_grace} WHERE %(number)s = 0
    ON CONFLICT DO NOTHING RETURNING id
), continued AS (
    UPDATE contents SET size = %(size)s, check_at = {content_grace} WHERE id = %(id)s RETURNING id
), upload AS (
    TABLE begun UNION ALL TABLE continued
), added AS (
    INSERT INTO content_chunks SELECT id, %(number)s, %(data)s FROM upload ON CONFLICT DO NOTHING
)
SELECT true FROM upload

-- name: seal_content
-- The content that has this digest from now on: an older one, or else this upload.
WITH older AS (
    UPDATE contents SET check_at = {content_grace} WHERE digest = %(digest)s RETURNING id
), sealed AS (
    UPDATE contents SET digest = %(digest)s, check_at = {content_grace}
    WHERE id = %(id)s AND NOT EXISTS (TABLE older) RETURNING id
)
SELECT id::text FROM older UNION ALL SELECT id::text FROM sealed

-- name: mend_content
INSERT INTO content_chunks AS c SELECT %(kept)s, number, data FROM content_chunks WHERE content_id = %(id)s ORDER BY number
ON CONFLICT (content_id, number) DO UPDATE SET data = excluded.data WHERE c.data <> excluded.data

-- name: drop_upload
DELETE FROM contents WHERE id = %(id)s AND digest IS NULL

-- name: get_chunk
SELECT data FROM content_chunks
WHERE content_id = (SELECT id FROM contents WHERE digest = %(digest)s) AND number = %(number)s

-- name: take_contents_to_check
SELECT id FROM contents WHERE check_at <= (SELECT clock()) ORDER BY check_at LIMIT %(limit)s FOR UPDATE SKIP LOCKED

-- name: free_contents
-- Run after the statement that locks them, so that it sees every artifact from before the lock.
WITH named AS (
    UPDATE contents c SET check_at = NULL
    WHERE id = ANY (%(ids)s::uuid[]) AND (SELECT true FROM artifacts WHERE digest = c.digest LIMIT 1) RETURNING id
)
DELETE FROM contents WHERE id = ANY (ARRAY(
    SELECT id FROM (
        SELECT id, sum(size) OVER (ORDER BY id) - size AS before FROM contents
        WHERE id = ANY (%(ids)s::uuid[]) AND id <> ALL (ARRAY(TABLE named))
    ) unnamed WHERE before < %(bytes)s
))

-- name: artifact_columns
a.digest, a.size, a.name, a.media_type, a.commit, a.run_id::text, a.run_id || '.' || a.step, a.node, a.attempt,
a.attached_at

-- name: same_attempt
run_id = %(run)s AND step = %(step)s AND claim = %(claim)s

-- name: room_to_attach
(SELECT count(*) FROM artifacts WHERE {same_attempt} AND name <> %(name)s) < %(most)s

-- name: may_attach
SELECT {room_to_attach} FROM ({held_work}) held

-- name: attach
-- One statement, so that the work's lock is never held across a round trip.
WITH held AS ({held_work}), replaced AS (
    UPDATE contents SET check_at = greatest(check_at, clock())
    WHERE digest = (SELECT digest FROM artifacts WHERE {same_attempt} AND name = %(name)s AND EXISTS (TABLE held))
), a AS (
    INSERT INTO artifacts (run_id, root_id, step, claim, attempt, node, name, media_type, commit, digest, size)
    SELECT run_id, root_id, step, %(claim)s, attempt, node, %(name)s, %(media_type)s, %(commit)s, %(digest)s, %(size)s
    FROM held WHERE {room_to_attach}
    ON CONFLICT (run_id, step, claim, name) DO UPDATE SET (number, media_type, commit, digest, size, attached_at)
        = (DEFAULT, excluded.media_type, excluded.commit, excluded.digest, excluded.size, excluded.attached_at)
    RETURNING *
)
SELECT {artifact_columns} FROM held LEFT JOIN a ON true

-- name: list_artifacts
SELECT a.number, {artifact_columns} FROM artifacts a
WHERE (SELECT true FROM runs r WHERE id = a.root_id AND ({is_readable} OR {is_awaited_diff}))
    AND (a.root_id = %(root)s::uuid OR %(root)s::uuid IS NULL)
    AND (%(below)s::uuid IS NULL OR (SELECT %(below)s::uuid = ANY (ancestors || id) FROM runs WHERE id = a.run_id))
    AND (a.run_id = %(run)s::uuid AND a.step = %(step)s::integer OR %(run)s::uuid IS NULL)
    AND (a.commit = %(commit)s::text OR %(commit)s::text IS NULL)
    AND (a.digest = %(digest)s::text OR %(digest)s::text IS NULL)
    AND (a.name = %(name)s::text OR %(name)s::text IS NULL)
    AND (a.number < %(before)s::bigint OR %(before)s::bigint IS NULL)
ORDER BY a.number DESC LIMIT %(limit)s
