-- What a token that is limited to queues may see. See service/visibility.py.

-- name: is_readable
-- Of the run r, in any query that lists across trees. For a limited token it becomes the next fragment.
true /* is_readable */

-- name: is_readable_by_reader
(CASE WHEN r.parent_id IS NULL THEN {root_is_readable} ELSE (
    SELECT {root_is_readable} FROM (SELECT r.root_id) child JOIN runs r ON r.id = child.root_id
) END IS TRUE)

-- name: root_is_readable
r.started_by = %(reader)s::uuid OR r.queues && %(reader_queues)s::text[]

-- name: is_awaited_diff
-- Of an artifact. For a limited token it becomes the next fragment.
false /* is_awaited_diff */

-- name: is_awaited_diff_for_reader
-- The diff of a commit that open work in the reader's queues is about. A fork's is in the tree of its original.
(a.name = 'branch.diff' AND EXISTS (
    SELECT FROM work w JOIN history h ON h.run_id = w.run_id AND h.seq = w.step
    WHERE w.lane IN (SELECT id FROM lanes WHERE queue = ANY (%(reader_queues)s::text[]))
        AND strpos(h.detail, '"commit":"' || a.commit || '"') > 0
))

-- name: readability
SELECT r.id::text, {is_readable_by_reader} FROM runs r WHERE r.id = ANY (%(ids)s::uuid[])

-- name: unreadable_key
SELECT r.key FROM json_to_recordset(%(starts)s::json) AS start (workflow_id uuid, key text)
JOIN runs r USING (workflow_id, key)
WHERE NOT {is_readable_by_reader} LIMIT 1
