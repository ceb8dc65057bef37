-- Workflows, their versions, and tokens.

-- name: lock_catalog
SELECT pg_advisory_xact_lock(hashtextextended('turnout.catalog', 0))

-- name: is_workflow
-- By id or by name; the caller passes whichever it has, and NULL for the other.
(f.id = %(id)s::uuid OR f.name = %(name)s::text)

-- name: workflow_columns
f.id::text, f.name, f.title, f.description, f.latest, f.created_at, f.updated_at

-- name: find_version
SELECT f.latest, v.id FROM workflows f
LEFT JOIN versions v ON v.workflow_id = f.id AND v.version = coalesce(%(version)s::integer, f.latest)
WHERE {is_workflow}

-- name: load_version
SELECT workflow_id::text, version, definition, pins FROM versions WHERE id = %(id)s

-- name: workflow_names
SELECT name FROM workflows ORDER BY updated_at DESC LIMIT 2000

-- name: get_workflow
SELECT {workflow_columns}, v.definition, v.pins FROM workflows f
LEFT JOIN versions v ON v.workflow_id = f.id AND v.version = f.latest
WHERE {is_workflow}

-- name: list_workflows
SELECT {workflow_columns} FROM workflows f WHERE f.name > %(after)s ORDER BY f.name LIMIT %(limit)s

-- name: list_versions
SELECT f.id::text, f.name, v.version, (
    SELECT coalesce(jsonb_object_agg(pin.key, child.version), '{}')
    FROM jsonb_each_text(v.pins) pin JOIN versions child ON child.id = pin.value::bigint
), v.published_at, v.published_by, CASE WHEN %(with_definition)s THEN v.definition END
FROM workflows f JOIN versions v ON v.workflow_id = f.id
WHERE {is_workflow} AND v.version <= %(newest)s
ORDER BY v.version DESC LIMIT %(limit)s

-- name: add_version
WITH f AS (
    INSERT INTO workflows (id, name, title, description, latest) VALUES (%(id)s, %(name)s, %(title)s, %(description)s, 1)
    ON CONFLICT (name) DO UPDATE
    SET title = excluded.title, description = excluded.description, latest = workflows.latest + 1, updated_at = clock()
    RETURNING id, latest
)
INSERT INTO versions (workflow_id, version, definition, pins, published_by)
SELECT id, latest, %(definition)s, %(pins)s::jsonb, %(by)s FROM f
RETURNING workflow_id::text, version

-- name: add_lanes
INSERT INTO lanes (id, kind, queue, task, tools, skills, fresh, job_queue)
SELECT * FROM json_to_recordset(%(lanes)s::json)
    AS l (id bigint, kind text, queue text, task text, tools text[], skills text[], fresh boolean, job_queue text)
ON CONFLICT (id) DO NOTHING

-- name: token_columns
id::text, owner, roles, queues, created_at

-- name: add_token
INSERT INTO tokens (id, hash, owner, roles, queues) VALUES (%(id)s, %(hash)s, %(owner)s, %(roles)s, %(queues)s)
ON CONFLICT (hash) DO UPDATE SET hash = excluded.hash
RETURNING {token_columns}

-- name: find_token
SELECT {token_columns} FROM tokens WHERE hash = %(hash)s AND revoked_at IS NULL

-- name: list_tokens
SELECT {token_columns} FROM tokens WHERE revoked_at IS NULL AND (id > %(after)s::uuid OR %(after)s::uuid IS NULL)
ORDER BY id LIMIT %(limit)s

-- name: revoke_token
UPDATE tokens SET revoked_at = coalesce(revoked_at, clock()) WHERE id = %(id)s RETURNING true
