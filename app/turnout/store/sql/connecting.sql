-- name: is_direct
-- A pooler greets each client with a process id of its own making, where Postgres gives the session's.
pg_catalog.pg_backend_pid() = %(pid)s::bigint

-- name: settle_if_direct
SELECT pg_catalog.set_config(name, value, false)
FROM pg_catalog.json_each_text(%(settings)s::json) AS setting (name, value) WHERE {is_direct}

-- name: reached
-- Whether the connection is direct, and what tells this database from any other.
SELECT {is_direct}, current_database(), pg_postmaster_start_time()
