-- Setting up a session, and transactions on an application's own connection. Each of the latter goes in one round
-- trip, with its values bound by the client.

-- name: is_direct
-- A pooler greets each client with a process id of its own making, where Postgres gives the session's.
pg_catalog.pg_backend_pid() = %(pid)s::bigint

-- name: settle_if_direct
SELECT pg_catalog.set_config(name, value, false)
FROM pg_catalog.json_each_text(%(settings)s::json) AS setting (name, value) WHERE {is_direct}

-- name: show_read_only
-- Unlike a SELECT, these leave the transaction free to choose its isolation level.
SHOW in_hot_standby; SHOW transaction_read_only

-- name: identify_connection
-- Whether the connection is direct, and what tells this database from any other.
SELECT {is_direct}, current_database(), pg_postmaster_start_time()

-- name: apply_settings
-- Until the transaction ends. Gives the values that were in force, to be put back the same way.
SELECT name, current_setting(name), set_config(name, value, true)
FROM pg_catalog.json_each_text(%(settings)s::json) AS setting (name, value)

-- name: begin_own
BEGIN ISOLATION LEVEL READ COMMITTED; {apply_settings}; SELECT {is_direct}

-- name: commit_own
COMMIT

-- name: roll_back_own
ROLLBACK

-- name: await_standby_again
BEGIN; SET LOCAL client_min_messages = warning; {await_standby}; COMMIT

-- name: roll_back_and_await_standby
ROLLBACK; {await_standby_again}

-- name: begin_nested
SAVEPOINT turnout; {apply_settings}; SELECT {is_direct}

-- name: commit_nested
{apply_settings}; RELEASE SAVEPOINT turnout

-- name: roll_back_nested
ROLLBACK TO SAVEPOINT turnout; RELEASE SAVEPOINT turnout
