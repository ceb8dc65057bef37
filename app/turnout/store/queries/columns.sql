-- Column lists, in the order of `RunRow` and `Lane`. Those of `work` are in store/work_columns.py.
-- Times travel as seconds since the epoch.

-- name: now
date_part('epoch', clock())

-- name: run_columns
r.id::text, r.root_id::text, r.version_id, r.graph, r.cursor, r.status, r.priority, r.input_seq,
date_part('epoch', r.created_at), r.last_seq, r.output_seq, date_part('epoch', r.ended_at), r.error,
r.parent_id::text, r.parent_step, r.position, r.ancestors::text[], r.key, r.started_by::text, r.labels::text

-- name: lane_columns
l.kind, l.queue, l.task, l.tools, l.skills, l.fresh, l.profiles, l.workspace
