-- On an application's own connection. Each of these goes in one round trip, with its values bound by the client.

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
