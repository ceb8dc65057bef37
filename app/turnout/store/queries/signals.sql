-- Signals, and pausing.

-- name: next_signal
SELECT seq FROM signals WHERE run_id = %(run)s AND name = %(name)s AND NOT used AND seq > %(after)s
ORDER BY seq LIMIT 1

-- name: signal_by_key
SELECT seq FROM signals WHERE run_id = %(run)s AND name = %(name)s AND key = %(key)s

-- name: oldest_waiter
SELECT r.ancestors::text[] || r.id::text FROM (
    SELECT run_id FROM work WHERE wake_key = %(address)s AND state || '' = 'timer' ORDER BY sort_key LIMIT 1
) w, LATERAL (SELECT id, ancestors FROM runs WHERE id = w.run_id LIMIT 1) r

-- name: add_signal
INSERT INTO signals (run_id, name, key, seq) VALUES (%(run_id)s, %(name)s, %(key)s, %(seq)s)

-- name: use_signals
UPDATE signals SET used = true WHERE run_id = %(run)s AND name = %(name)s AND NOT used AND seq <= %(seq)s

-- name: repark_tree
-- Gives the lanes that it touched.
WITH moved AS (
    UPDATE work SET state = %(becomes)s WHERE root_id = %(root)s AND state = ANY (%(states)s::text[]) RETURNING lane
)
SELECT DISTINCT lane FROM moved

-- name: pause_queue
INSERT INTO paused_queues (queue, paused_by) VALUES (%(queue)s, %(by)s) ON CONFLICT DO NOTHING

-- name: resume_queue
DELETE FROM paused_queues WHERE queue = %(queue)s

-- name: renumber_lanes
-- New numbers make every process reload its lanes before its next claim.
UPDATE lanes l SET number = DEFAULT WHERE queue = %(queue)s RETURNING {lane_columns}

-- name: list_queues
SELECT q.queue, p.paused_at, p.paused_by, coalesce(sum(w.count) FILTER (WHERE w.state = 'ready'), 0)::bigint,
    coalesce(sum(w.count) FILTER (WHERE w.state = 'claimed'), 0)::bigint,
    coalesce(sum(w.count) FILTER (WHERE w.state IN ('delayed', 'throttled', 'parked')), 0)::bigint
FROM (SELECT queue FROM lanes UNION SELECT queue FROM paused_queues) q
LEFT JOIN paused_queues p USING (queue)
LEFT JOIN lanes l USING (queue)
LEFT JOIN (SELECT lane, state, count(*) FROM work GROUP BY 1, 2) w ON w.lane = l.id
WHERE q.queue = %(queue)s::text OR %(queue)s::text IS NULL
GROUP BY 1, 2, 3 ORDER BY 1
