-- `unique`, `debounce` and `ordered_by`. See store/write/merges.py and store/write/ordering.py.

-- name: earlier_merges
-- The jobs that these requests have already been given: by their key, or by their id after a commit in doubt.
SELECT wanted.id::text, m.run_id::text, m.request_hash
FROM json_to_recordset(%(wanted)s::json) AS wanted (id uuid, workflow_id uuid, key text), LATERAL (
    SELECT run_id, request_hash FROM merged_starts WHERE wanted.key IS NULL AND id = wanted.id
    UNION ALL
    SELECT run_id, request_hash FROM merged_starts WHERE key = wanted.key AND workflow_id::text = wanted.workflow_id::text
    LIMIT 1
) m

-- name: peek_waiting
-- Without a lock: each key's waiting job, and whether an application's open transaction has marked the key.
SELECT wanted, (
    SELECT (SELECT run_id::text FROM work WHERE run_id = j.run_id LIMIT 1) FROM waiting_jobs j WHERE key = wanted LIMIT 1
), CASE WHEN pg_try_advisory_lock_shared({waiting_mark}) THEN NOT pg_advisory_unlock_shared({waiting_mark}) ELSE true END
FROM json_array_elements_text(%(keys)s::json) wanted

-- name: waiting_mark
hashtextextended(wanted, 2)

-- name: mark_waiting
-- As `mark_key` does, and from the same allowance.
SELECT count(pg_try_advisory_xact_lock({waiting_mark})), set_config('turnout.marked_keys', ({marked_keys} + count(*))::text, true)
FROM (SELECT wanted FROM json_array_elements_text(%(keys)s::json) wanted LIMIT greatest({most_marks} - {marked_keys}, 0)) first

-- name: lock_waiting
-- Waits for each key's row, or adds it. Unlike a SELECT, this never gives a row that was deleted after the snapshot.
-- It leaves out the rows that this transaction holds: it would have to step over each new version ever after.
INSERT INTO waiting_jobs (key) SELECT key FROM json_array_elements_text(%(keys)s::json) key ORDER BY key
ON CONFLICT (key) DO UPDATE SET held_by = waiting_jobs.held_by
WHERE waiting_jobs.held_by IS DISTINCT FROM pg_current_xact_id()::text
RETURNING key, run_id::text, CASE WHEN held_by IS NOT NULL THEN date_part('epoch', held_at) END

-- name: own_waiting
-- An old snapshot may also show a row that has since been deleted.
SELECT wanted, (
    SELECT run_id::text FROM waiting_jobs WHERE key = wanted AND held_by = pg_current_xact_id()::text LIMIT 1
), NULL::float8 FROM json_array_elements_text(%(keys)s::json) wanted

-- name: passed_over
-- Of these jobs, those that have not ended, and when a claim first passed each one over.
SELECT wanted, date_part('epoch', w.claimed_at) FROM json_array_elements_text(%(jobs)s::json) wanted,
LATERAL (SELECT claimed_at FROM work WHERE run_id = wanted::uuid LIMIT 1) w

-- name: lock_roots
SELECT true FROM json_array_elements_text(%(jobs)s::json) wanted,
LATERAL (SELECT FROM runs WHERE id = wanted::uuid LIMIT 1 FOR NO KEY UPDATE) r

-- name: save_waiting
INSERT INTO waiting_jobs (key, run_id, held_by, held_at)
SELECT key, value::uuid, CASE WHEN %(holds)s THEN pg_current_xact_id()::text END, clock() FROM json_each_text(%(jobs)s::json)
ON CONFLICT (key) DO UPDATE SET (run_id, held_by, held_at) = (excluded.run_id, excluded.held_by, excluded.held_at)

-- name: remove_unused_waiting
DELETE FROM waiting_jobs WHERE key = ANY (%(keys)s::text[]) AND run_id::text IS NULL

-- name: save_merges
INSERT INTO merged_starts SELECT * FROM json_populate_recordset(NULL::merged_starts, %(starts)s::json)

-- name: replace_input
UPDATE runs SET input_seq = %(seq)s WHERE id = %(run)s

-- name: held_jobs
-- Locks the rows of these jobs, and returns the jobs whose row another transaction holds.
SELECT wanted FROM json_array_elements_text(%(jobs)s::json) wanted
WHERE (SELECT true FROM waiting_jobs WHERE run_id = wanted::uuid LIMIT 1)
    AND (SELECT true FROM waiting_jobs WHERE run_id = wanted::uuid LIMIT 1 FOR UPDATE SKIP LOCKED) IS NULL

-- name: end_waiting
DELETE FROM waiting_jobs WHERE run_id = ANY (%(jobs)s::uuid[])

-- name: head
(-9223372036854775807)

-- name: save_order
WITH joined AS (
    INSERT INTO ordered_jobs (run_id, key) SELECT key::uuid, value FROM json_each_text(%(joined)s::json)
)
INSERT INTO order_checks SELECT key, to_timestamp(value::float8) FROM json_each_text(%(checks)s::json)

-- name: rejoin_order
-- Retried jobs go ahead of those that wait, in the order of their starts.
INSERT INTO ordered_jobs (run_id, key, number)
SELECT job.key::uuid, value, (SELECT number FROM runs WHERE id = job.key::uuid LIMIT 1) - (1::bigint << 62)
FROM json_each_text(%(jobs)s::json) job ON CONFLICT (run_id) DO NOTHING

-- name: leave_order
-- These jobs have ended. Each stays the head while any code of its tree may still run.
DELETE FROM ordered_jobs o WHERE run_id = ANY (%(jobs)s::uuid[])
    AND (SELECT true FROM work WHERE root_id = o.run_id AND state = 'stopping' LIMIT 1) IS NULL
    AND run_id <> ALL (ARRAY(
        SELECT coalesce((SELECT root_id FROM runs WHERE id = lingering.run_id LIMIT 1), run_id) FROM lingering WHERE {lingers}
    ))

-- name: first_in_order
SELECT run_id, number FROM ordered_jobs WHERE key = wanted ORDER BY key, number LIMIT 1

-- name: lock_first_jobs
-- Locks the root of each key's first job, without waiting. One that retention has removed counts as ended.
SELECT wanted, first.run_id::text, first.number = {head}, coalesce(
    (SELECT ended_at IS NOT NULL FROM runs WHERE id = first.run_id LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED),
    CASE WHEN (SELECT true FROM runs WHERE id = first.run_id LIMIT 1) IS NULL THEN true END
)
FROM json_array_elements_text(%(keys)s::json) wanted, LATERAL ({first_in_order}) first

-- name: make_heads
UPDATE ordered_jobs SET number = {head} WHERE run_id = ANY (%(jobs)s::uuid[])

-- name: take_order_checks
DELETE FROM order_checks WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM order_checks WHERE due_at <= to_timestamp(%(now)s) ORDER BY due_at LIMIT %(limit)s FOR UPDATE SKIP LOCKED
)) RETURNING key

-- name: job_ahead
-- The head for which this job waits.
SELECT r.id::text FROM (SELECT key AS wanted FROM ordered_jobs WHERE run_id = %(run)s) own, LATERAL ({first_in_order}) first
JOIN runs r ON r.id = first.run_id WHERE r.id <> %(run)s AND {is_readable}
