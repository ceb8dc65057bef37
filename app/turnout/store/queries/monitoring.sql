-- Metrics, readiness and `turnout doctor`. None of it reads more as runs pile up.

-- name: probe_write
-- Too wide to share a page with another, so each asks the disk for a new one.
INSERT INTO write_probes VALUES (repeat('.', 500))

-- name: add_to_totals
-- In key order, so that two processes never deadlock.
INSERT INTO totals AS t
SELECT * FROM unnest(%(names)s::text[], %(subjects)s::text[], %(outcomes)s::text[], %(counts)s::double precision[])
ORDER BY 1, 2, 3
ON CONFLICT (name, subject, outcome) DO UPDATE SET total = t.total + excluded.total

-- name: read_totals
SELECT name, subject, outcome, total FROM totals

-- name: first_workflows
SELECT id::text, name FROM workflows WHERE latest > 0 ORDER BY id LIMIT %(limit)s

-- name: lane_backlogs
-- Each lane is counted only so far.
SELECT {lane_columns}, ready.count, greatest(0, {now} - ready.sort_key / 1e6)::double precision
FROM lanes l, LATERAL (
    SELECT count(*), min(sort_key) AS sort_key FROM (
        SELECT sort_key FROM work WHERE lane = l.id AND state = 'ready' ORDER BY priority DESC, sort_key LIMIT %(most)s
    ) head
) ready
ORDER BY l.number

-- name: sampled_backlogs
SELECT DISTINCT ON (queue) queue, available, oldest_wait FROM queue_minutes
WHERE minute > (SELECT clock() - interval '3 minutes') AND available > 0
ORDER BY queue, minute DESC

-- name: live_workers
SELECT capabilities, concurrency FROM workers WHERE expires_at > clock()

-- name: busy_slots
-- A worker gives each of its claims a key. The state is kept from the planner, which would scan an index for it.
SELECT count(*) FROM work w
WHERE claim_key IS NOT NULL AND state || '' = 'claimed'
    AND (SELECT expires_at > clock() FROM workers WHERE name = w.worker)

-- name: paused_queue_names
SELECT queue FROM paused_queues

-- name: sweeper_lag
-- Due times are indexed by state, so this finds the first of each state.
WITH RECURSIVE firsts AS (
    (SELECT state, due_at FROM work WHERE due_at IS NOT NULL ORDER BY state, due_at LIMIT 1)
    UNION ALL
    SELECT next.* FROM firsts, LATERAL (
        SELECT state, due_at FROM work WHERE due_at IS NOT NULL AND state > firsts.state ORDER BY state, due_at LIMIT 1
    ) next
)
SELECT greatest(0, {now} - date_part('epoch', least(
    (SELECT min(due_at) FROM firsts),
    (SELECT due_at FROM throttles ORDER BY due_at LIMIT 1),
    (SELECT due_at FROM schedules WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1)
)))

-- name: open_transactions
-- Those that keep vacuum from this database's dead rows.
FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
    AND (backend_xmin IS NOT NULL OR backend_xid IS NOT NULL)

-- name: oldest_transaction
SELECT date_part('epoch', clock_timestamp() - xact_start), pid, usename, application_name, state
{open_transactions} AND xact_start IS NOT NULL ORDER BY xact_start LIMIT 1

-- name: hidden_transactions
-- Postgres tells a role little about the sessions of others.
SELECT count(*) {open_transactions} AND state IS NULL

-- name: describe_database
SELECT current_database(), current_user, split_part(current_setting('server_version'), ' ', 1),
    (SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL), current_setting('max_connections')::integer

-- name: settings_that_are
-- As a session would have them that did not choose its own.
SELECT name FROM pg_settings WHERE name = ANY (%(names)s::text[]) AND reset_val = %(value)s

-- name: has_tables
SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace('turnout')), to_regnamespace('turnout') IS NOT NULL

-- name: analyze_schema
DO $$ DECLARE each_table regclass; BEGIN
    FOR each_table IN SELECT oid FROM pg_class WHERE relnamespace = 'turnout'::regnamespace AND relkind = 'r' LOOP
        EXECUTE format('ANALYZE %s', each_table);
    END LOOP;
END $$

-- name: last_retry
SELECT coalesce(max(seq), 1) FROM history WHERE run_id = %(run)s AND seq < %(last)s AND type = 'run.retried'

-- name: entries_to_trace
SELECT h.run_id::text, h.seq, h.type, h.step, h.node, date_part('epoch', h.at), h.detail,
    r.version_id, r.graph, r.parent_id::text, r.parent_step
FROM (
    (SELECT run_id, seq, type, step, node, at, detail FROM history
    WHERE run_id = %(run)s AND seq BETWEEN %(first)s AND %(last)s)
    UNION ALL
    (SELECT run_id, seq, type, step, node, at, detail FROM history
    WHERE root_id = %(run)s AND run_id <> root_id AND seq BETWEEN %(first)s AND %(last)s)
) h, LATERAL (SELECT version_id, graph, parent_id, parent_step FROM runs WHERE id = h.run_id LIMIT 1) r
ORDER BY h.seq
