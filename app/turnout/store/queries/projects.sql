-- Projects, pull requests, and what goes into an archive.

-- name: of_project
r.parent_id IS NULL AND r.labels @> jsonb_build_object('project', %(name)s::text)

-- name: project_columns
name, title, goals, created_at, updated_at, updated_by

-- name: get_project
SELECT {project_columns} FROM projects WHERE name = %(name)s

-- name: list_projects
{page_of} SELECT *, octet_length(goals::text) AS bytes FROM (
    SELECT {project_columns} FROM projects WHERE name > %(after)s ORDER BY name LIMIT %(limit)s
) one {page_end}

-- name: project_names
SELECT name FROM projects ORDER BY name LIMIT %(limit)s

-- name: count_project_runs
SELECT status, count(*) FROM runs r WHERE {of_project} AND {is_readable} GROUP BY status

-- name: put_project
INSERT INTO projects AS p (name, title, goals, updated_by)
VALUES (%(name)s, nullif(%(title)s::text, ''), coalesce(%(goals)s::text[], '{}'), %(by)s)
ON CONFLICT (name) DO UPDATE SET (title, goals, updated_at, updated_by) = (
    nullif(coalesce(%(title)s::text, p.title), ''), coalesce(%(goals)s::text[], p.goals),
    excluded.updated_at, excluded.updated_by
)

-- name: delete_project
DELETE FROM projects WHERE name = %(name)s

-- name: share_root
-- The lock keeps retention from taking the root meanwhile, which would leave a new row of its tree behind.
SELECT id::text FROM runs WHERE id = (SELECT root_id FROM runs WHERE id = %(run)s) FOR KEY SHARE

-- name: unassign_pull_request
DELETE FROM pull_requests WHERE root_id = %(root)s AND number = %(number)s AND repository = %(repository)s

-- name: list_pull_requests
SELECT p.repository, p.number, p.url, p.root_id::text FROM pull_requests p
WHERE (SELECT true FROM runs r WHERE id = p.root_id AND {is_readable})
    AND (p.number = %(number)s::bigint OR %(number)s::bigint IS NULL)
    AND (p.repository = %(repository)s::text OR %(repository)s::text IS NULL)
    AND (p.root_id = %(root)s::uuid OR %(root)s::uuid IS NULL)
ORDER BY p.root_id DESC, p.repository, p.number OFFSET %(skip)s LIMIT %(limit)s

-- name: project_roots
SELECT id::text FROM runs r WHERE {of_project} AND {is_readable} ORDER BY number LIMIT %(limit)s

-- name: project_in_use
SELECT true FROM runs r WHERE {of_project} LIMIT 1

-- name: count_contents
SELECT count(DISTINCT digest) FROM artifacts WHERE root_id = ANY (%(roots)s::uuid[])

-- name: tree_runs
SELECT %(root)s::uuid UNION ALL
SELECT run_id FROM history WHERE root_id = %(root)s AND run_id <> root_id AND type = 'run.started'

-- name: steps_with_logs
SELECT run_id || '.' || step FROM attempt_logs WHERE run_id IN ({tree_runs}) GROUP BY run_id, step ORDER BY step

-- name: steps_with_messages
SELECT run_id || '.' || step FROM messages WHERE run_id IN ({tree_runs}) AND number = 1 ORDER BY step
