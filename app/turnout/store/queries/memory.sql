-- Documents that outlast runs.

-- name: document_columns
scope, key, value, revision, updated_by, updated_at

-- name: get_document
SELECT {document_columns} FROM memory WHERE scope = %(scope)s AND key = %(key)s

-- name: list_documents
SELECT {document_columns} FROM memory WHERE scope = %(scope)s AND key > %(after)s ORDER BY key LIMIT %(limit)s

-- name: list_memory_scopes
SELECT scope, documents, size FROM memory_scopes WHERE documents > 0 AND scope > %(after)s ORDER BY scope LIMIT %(limit)s

-- name: lock_memory_scope
INSERT INTO memory_scopes (scope) VALUES (%(scope)s) ON CONFLICT (scope) DO UPDATE SET scope = excluded.scope
RETURNING revision, documents, size, writes

-- name: write_document
-- With no value, the document is deleted.
WITH deleted AS (
    DELETE FROM memory WHERE scope = %(scope)s AND key = %(key)s AND %(value)s::text IS NULL
), written AS (
    INSERT INTO memory (scope, key, value, revision, updated_by)
    SELECT %(scope)s, %(key)s, %(value)s::text, %(revision)s, %(by)s WHERE %(value)s::text IS NOT NULL
    ON CONFLICT (scope, key) DO UPDATE SET (value, revision, updated_by, updated_at)
        = (excluded.value, excluded.revision, excluded.updated_by, excluded.updated_at)
)
UPDATE memory_scopes SET (revision, documents, size) = (%(revision)s, %(documents)s, %(size)s),
    writes = %(write)s::text || writes[:63]
WHERE scope = %(scope)s
