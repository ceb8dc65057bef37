-- On a root: the queues in which its tree has had work. A token that is limited to queues reads by it.
ALTER TABLE runs ADD COLUMN queues text[];

-- Version 0.1.0 kept no such list. Its queues were never expressions, so each step's is in its definition.
WITH RECURSIVE nodes (version_id, graph, id, node) AS (
    SELECT v.id, '', own.key, own.value
    FROM versions v, jsonb_each(stored_json(v.definition)::jsonb -> 'nodes') own
    UNION ALL
    SELECT n.version_id, body.path, own.key, own.value FROM nodes n, LATERAL (
        SELECT n.graph || '/' || n.id, n.id, n.node -> 'each' WHERE n.node ->> 'kind' = 'map'
        UNION ALL
        SELECT n.graph || '/' || n.id || '/' || key, key, value FROM jsonb_each(n.node -> 'branches')
        UNION ALL
        SELECT n.graph || '/' || n.id || '/' || key, key, '{"kind": "agent"}' || value FROM jsonb_each(n.node -> 'members')
    ) body (path, name, model),
    jsonb_each(coalesce(body.model -> 'nodes', jsonb_build_object(body.name, body.model))) own
), offered AS (
    -- A step that ended in the transaction that began it, being cached or refused, was never on offer.
    SELECT DISTINCT root_id, run_id, node FROM history WHERE step IS NOT NULL
    GROUP BY root_id, run_id, step, node
    HAVING max(at) > min(at) OR NOT bool_or(type IN ('step.completed', 'step.failed', 'step.cancelled'))
), used AS (
    SELECT o.root_id, array_agg(DISTINCT coalesce(taker ->> 'queue', 'default')) AS queues
    FROM offered o JOIN runs r ON r.id = o.run_id
    LEFT JOIN nodes n ON (n.version_id, n.graph, n.id) = (r.version_id, r.graph, o.node)
    CROSS JOIN LATERAL (
        SELECT n.node
        WHERE o.node = '#workspace' OR n.node ->> 'kind' IN ('agent', 'human', 'script', 'task', 'http', 'cell')
        UNION ALL
        SELECT value FROM jsonb_each(n.node -> 'members')
    ) takers (taker)
    GROUP BY o.root_id
)
UPDATE runs SET queues = used.queues FROM used WHERE id = used.root_id;
