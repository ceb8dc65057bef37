-- name: entries_at_nodes
-- The entries of a run, and with `below` of its descendants, at nodes with these names or, with none, at any.
SELECT h.run_id::text, h.seq, h.node, h.detail, r.version_id, r.graph FROM (
    (SELECT * FROM history h WHERE run_id = %(run)s AND {wanted_entry} ORDER BY seq LIMIT %(limit)s)
    UNION ALL
    (
        SELECT * FROM history h
        WHERE %(below)s AND root_id = %(root)s AND run_id <> root_id AND {wanted_entry}
            AND seq > (SELECT min(seq) FROM history WHERE run_id = %(run)s)
            AND (%(run)s = root_id OR %(run)s = ANY ((SELECT ancestors FROM runs WHERE id = h.run_id)::uuid[]))
        ORDER BY seq LIMIT %(limit)s
    )
    ORDER BY seq LIMIT %(limit)s
) h, LATERAL (SELECT version_id, graph FROM runs WHERE id = h.run_id LIMIT 1) r
ORDER BY h.seq

-- name: wanted_entry
h.seq > %(after)s AND (h.node = ANY (%(nodes)s::text[]) OR %(nodes)s::text[] IS NULL)
AND CASE WHEN %(attempts)s THEN starts_with(h.detail, '{"attempt":') ELSE h.type = 'step.started' END
