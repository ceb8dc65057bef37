-- The answers that human work has had so far.

-- name: run_cursors
SELECT id::text, cursor FROM runs WHERE id = ANY (%(ids)s::uuid[])
