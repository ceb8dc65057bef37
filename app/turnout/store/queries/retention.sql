-- A tree goes in two stages. Deleting its root hides all of it at once. What is left then goes in chunks.

-- name: expired_roots
FROM runs r WHERE parent_id IS NULL
    AND ended_at < (SELECT clock() - make_interval(secs => keep_seconds) FROM retention LIMIT 1)

-- name: get_retention
SELECT keep_seconds, set_by, set_at, (SELECT count(*) {expired_roots}) FROM retention

-- name: set_retention
INSERT INTO retention (keep_seconds, set_by) VALUES (%(keep_seconds)s, %(by)s)
ON CONFLICT (only_row) DO UPDATE SET (keep_seconds, set_by, set_at)
    = (excluded.keep_seconds, excluded.set_by, excluded.set_at)

-- name: unset_retention
DELETE FROM retention

-- name: remove_roots
-- A retry holds the root's lock and clears ended_at, so either it or this finds nothing to do.
WITH roots AS (
    DELETE FROM runs WHERE id = ANY (ARRAY(
        SELECT id {expired_roots} AND (SELECT true FROM work WHERE root_id = r.id LIMIT 1) IS NULL
        ORDER BY ended_at LIMIT %(runs)s FOR UPDATE SKIP LOCKED
    )) RETURNING id
)
INSERT INTO removals SELECT id FROM roots RETURNING true

-- name: take_removals
SELECT run_id FROM removals ORDER BY run_id LIMIT %(runs)s FOR UPDATE SKIP LOCKED

-- name: remove_remains
-- A run stays listed until a pass finds less than a full chunk of every kind.
WITH children AS (
    DELETE FROM runs WHERE ctid = ANY (ARRAY(SELECT ctid FROM runs WHERE parent_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING id
), listed AS (
    INSERT INTO removals SELECT id FROM children
), gone_history AS (
    DELETE FROM history WHERE ctid = ANY (ARRAY(SELECT ctid FROM history WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_items AS (
    DELETE FROM items WHERE ctid = ANY (ARRAY(SELECT ctid FROM items WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_signals AS (
    DELETE FROM signals WHERE ctid = ANY (ARRAY(SELECT ctid FROM signals WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_doubts AS (
    DELETE FROM doubts WHERE run_id = ANY (%(ids)s::uuid[])
), gone_seats AS (
    DELETE FROM distinct_workers WHERE ctid = ANY (ARRAY(SELECT ctid FROM distinct_workers WHERE root_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_messages AS (
    DELETE FROM messages WHERE ctid = ANY (ARRAY(SELECT ctid FROM messages WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_mentions AS (
    DELETE FROM mentions WHERE ctid = ANY (ARRAY(SELECT ctid FROM mentions WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_cached_results AS (
    DELETE FROM cached_results WHERE ctid = ANY (ARRAY(SELECT ctid FROM cached_results WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_pull_requests AS (
    DELETE FROM pull_requests WHERE ctid = ANY (ARRAY(SELECT ctid FROM pull_requests WHERE root_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_attempt_logs AS (
    DELETE FROM attempt_logs WHERE ctid = ANY (ARRAY(SELECT ctid FROM attempt_logs WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_log_pieces AS (
    DELETE FROM log_pieces WHERE ctid = ANY (ARRAY(SELECT ctid FROM log_pieces WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_conversations AS (
    DELETE FROM conversations WHERE ctid = ANY (ARRAY(SELECT ctid FROM conversations WHERE root_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING true
), gone_artifacts AS (
    DELETE FROM artifacts WHERE ctid = ANY (ARRAY(SELECT ctid FROM artifacts WHERE run_id = ANY (%(ids)s::uuid[]) LIMIT %(rows)s))
    RETURNING digest
), released AS (
    UPDATE contents SET check_at = greatest(check_at, clock()) WHERE digest = ANY (ARRAY(TABLE gone_artifacts))
)
DELETE FROM removals WHERE run_id = ANY (%(ids)s::uuid[]) AND %(rows)s > greatest(
    (SELECT count(*) FROM children),
    (SELECT count(*) FROM gone_history),
    (SELECT count(*) FROM gone_items),
    (SELECT count(*) FROM gone_signals),
    (SELECT count(*) FROM gone_seats),
    (SELECT count(*) FROM gone_messages),
    (SELECT count(*) FROM gone_mentions),
    (SELECT count(*) FROM gone_cached_results),
    (SELECT count(*) FROM gone_pull_requests),
    (SELECT count(*) FROM gone_attempt_logs),
    (SELECT count(*) FROM gone_log_pieces),
    (SELECT count(*) FROM gone_conversations),
    (SELECT count(*) FROM gone_artifacts)
)

-- name: remove_stale_results
DELETE FROM cached_results WHERE key = ANY (ARRAY(
    SELECT key FROM cached_results WHERE expires_at < (SELECT clock())
    ORDER BY expires_at LIMIT %(rows)s FOR UPDATE SKIP LOCKED
)) RETURNING true
