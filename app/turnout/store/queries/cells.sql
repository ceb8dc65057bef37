-- The catalog of tools, and a cell's journal.

-- name: withdraw_tools
DELETE FROM tools WHERE source = ANY (%(sources)s::text[])

-- name: offer_tool
INSERT INTO tools (name, source, version_id, approval, role)
VALUES (%(name)s, %(source)s, %(version_id)s, %(approval)s, %(role)s)
ON CONFLICT (name) DO UPDATE SET
    source = excluded.source, version_id = excluded.version_id, approval = excluded.approval, role = excluded.role

-- name: all_tools
SELECT name, version_id, approval, role FROM tools

-- name: named_tools
SELECT name, version_id, approval, role FROM tools WHERE name = ANY (%(names)s::text[])

-- name: workflow_tools
SELECT f.name, v.id FROM workflows f JOIN versions v ON v.workflow_id = f.id AND v.version = f.latest
WHERE NOT f.archived

-- name: all_workflow_tools
{workflow_tools} AND strpos(f.name, ':') = 0 ORDER BY f.name COLLATE "C"

-- name: workflow_tool
{workflow_tools} AND f.id = %(id)s

-- name: starter
SELECT t.roles, t.revoked_at IS NOT NULL AND (SELECT name FROM workflows WHERE id = r.workflow_id) = %(cell)s
FROM runs r JOIN tokens t ON t.id = r.started_by WHERE r.id = %(root)s

-- name: cell_journal
-- A large result is left for `call_result`, so that a long journal is never in memory whole.
SELECT h.seq, h.type, extract(epoch FROM h.at)::float8, h.detail, h.value,
    c.id::text, c.version_id, c.error,
    (SELECT sha256(convert_to(value, 'UTF8')) FROM history WHERE run_id = c.id AND seq = c.input_seq),
    c.output_seq,
    (SELECT value FROM history WHERE run_id = c.id AND seq = c.output_seq AND octet_length(value) <= 1024)
FROM history h LEFT JOIN LATERAL (
    SELECT * FROM runs WHERE parent_id = h.run_id AND parent_step = h.step
        AND position = CASE WHEN h.type = 'call.ended' THEN (h.detail::json ->> 'call')::integer END
    LIMIT 1
) c ON true
WHERE h.run_id = %(run)s AND h.seq > %(after)s AND h.step = %(step)s
    AND h.type IN ('cell.advanced', 'call.ended', 'call.reopened')
ORDER BY h.seq

-- name: call_result
SELECT value FROM history WHERE run_id = %(run)s AND seq = %(seq)s
