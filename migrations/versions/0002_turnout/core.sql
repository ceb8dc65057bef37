-- JSON that users gave is stored as text: jsonb would reorder keys and refuse \u0000.
-- Runs, work and history have no foreign keys. One transaction writes a tree's rows together,
-- and a key check on each row would cost about as much as the write.

-- Every lease, retry and timer reads this clock. Tests replace it to move time.
CREATE FUNCTION clock() RETURNS timestamptz LANGUAGE sql VOLATILE AS 'SELECT clock_timestamp()';

CREATE TABLE tokens (
    id uuid PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    owner text NOT NULL,
    roles text[] NOT NULL,
    queues text[],
    created_at timestamptz NOT NULL DEFAULT clock(),
    revoked_at timestamptz
);

-- A browser's session, or the single-use link that opens one.
CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    token_id uuid NOT NULL REFERENCES tokens,
    is_link boolean NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE workflows (
    id uuid PRIMARY KEY,
    name text NOT NULL UNIQUE,
    title text,
    description text,
    searched text NOT NULL, -- name, title and description, case-folded whatever the database's locale
    former_names text[] NOT NULL,
    archived boolean NOT NULL,
    latest integer NOT NULL, -- 0 until it is first published
    source text, -- the text as last published, from which the next draft starts
    draft text, -- the text with changes that are not published
    based_on integer NOT NULL, -- the version from which the draft started
    revision integer NOT NULL,
    edited_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock(),
    updated_at timestamptz NOT NULL DEFAULT clock(),
    CHECK ((source IS NULL) = (latest = 0)),
    CHECK (source IS NOT NULL OR draft IS NOT NULL)
);
CREATE INDEX workflows_renamed ON workflows (id) WHERE cardinality(former_names) > 0;

CREATE TABLE versions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workflow_id uuid NOT NULL REFERENCES workflows,
    version integer NOT NULL,
    definition text NOT NULL,
    source text NOT NULL, -- the definition as its author wrote it
    pins jsonb NOT NULL, -- each child reference as written, to the id of its version
    published_by text NOT NULL,
    published_at timestamptz NOT NULL DEFAULT clock(),
    UNIQUE (workflow_id, version)
);

-- Each distinct queue and set of requirements. The id is a hash of the other fields.
-- Numbers commit in order, so the highest one tells a process whether its copy of this table is whole.
CREATE TABLE lanes (
    id bigint PRIMARY KEY,
    number bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    kind text NOT NULL,
    queue text NOT NULL,
    task text,
    tools text[] NOT NULL,
    skills text[] NOT NULL,
    fresh boolean NOT NULL,
    profiles text[] NOT NULL, -- any one of them
    workspace boolean NOT NULL,
    job_queue text -- the Procrastinate queue, for work that `turnout worker` does
);

-- Live `turnout worker` processes, so that a waiting run can say whether anyone serves it.
CREATE TABLE workers (
    name text PRIMARY KEY,
    capabilities text NOT NULL,
    concurrency integer NOT NULL,
    expires_at timestamptz NOT NULL
);

-- The spare room in each page lets a step update its run without touching an index.
CREATE TABLE runs (
    id uuid PRIMARY KEY,
    number bigint GENERATED ALWAYS AS IDENTITY,
    root_id uuid NOT NULL,
    parent_id uuid,
    parent_step integer,
    position integer,
    ancestors uuid[], -- from the root down to the parent
    workflow_id uuid NOT NULL,
    version_id bigint NOT NULL,
    graph text NOT NULL, -- '' for the workflow itself, else the path of an inline body
    status text NOT NULL,
    priority integer NOT NULL,
    input_seq integer NOT NULL, -- the history entries that hold the input and the output
    output_seq integer,
    last_seq integer NOT NULL, -- on a root: the tree's newest history entry
    created_at timestamptz NOT NULL,
    ended_at timestamptz,
    cursor text NOT NULL,
    error text,
    key text,
    request_hash text,
    started_by uuid,
    labels jsonb,
    CONSTRAINT runs_state CHECK (CASE status
        WHEN 'running' THEN ended_at IS NULL
        WHEN 'paused' THEN ended_at IS NULL AND parent_id IS NULL
        WHEN 'completed' THEN ended_at IS NOT NULL AND output_seq IS NOT NULL
        WHEN 'failed' THEN ended_at IS NOT NULL AND error IS NOT NULL
        WHEN 'cancelled' THEN ended_at IS NOT NULL
        ELSE false END)
) WITH (fillfactor = 50);
CREATE UNIQUE INDEX runs_children ON runs (parent_id, parent_step, position) WHERE parent_id IS NOT NULL;
CREATE INDEX runs_failed_children ON runs (parent_id, parent_step, position)
    WHERE parent_id IS NOT NULL AND status = 'failed';
CREATE INDEX runs_in_doubt ON runs (number) WHERE status = 'failed' AND starts_with(error, '{"code":"outcome_unknown"');
CREATE UNIQUE INDEX runs_key ON runs (key, workflow_id) WHERE key IS NOT NULL;
CREATE INDEX runs_roots ON runs (number) WHERE parent_id IS NULL;
CREATE INDEX runs_by_workflow ON runs (workflow_id, number) WHERE parent_id IS NULL;
CREATE INDEX runs_by_status ON runs (status, number) WHERE parent_id IS NULL AND status <> 'completed';
CREATE INDEX runs_ended ON runs (ended_at) WHERE parent_id IS NULL AND ended_at IS NOT NULL;
CREATE INDEX runs_by_label ON runs USING gin (labels jsonb_path_ops) WHERE labels IS NOT NULL;

-- Append-only, and the only home of payloads. A step is known by the seq of its step.started entry.
CREATE TABLE history (
    run_id uuid NOT NULL,
    root_id uuid NOT NULL,
    at timestamptz NOT NULL,
    seq integer NOT NULL,
    step integer,
    ref integer, -- the entry of this run that holds this entry's value
    type text NOT NULL,
    node text,
    value text,
    brief text, -- at a step's start, its rendered prompt or environment; at its end, a result that `output` reshaped
    detail text,
    PRIMARY KEY (run_id, seq)
);
CREATE INDEX history_of_descendants ON history (root_id, seq) WHERE run_id <> root_id;

-- A map's items that its first transaction did not start.
CREATE TABLE items (
    run_id uuid NOT NULL,
    step integer NOT NULL,
    position integer NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (run_id, step, position)
);

-- What each unfinished run waits for, unless that is only its children.
CREATE TABLE work (
    run_id uuid PRIMARY KEY,
    root_id uuid NOT NULL,
    version_id bigint NOT NULL,
    lane bigint,
    turn bigint NOT NULL, -- order within a priority
    due_at timestamptz, -- when the sweeper must look at this row
    claimed_at timestamptz,
    lease_until timestamptz,
    cutoff timestamptz, -- no renewal carries the attempt past this
    deadline timestamptz, -- of the step or the run
    lease_seconds double precision,
    step integer NOT NULL,
    input_seq integer NOT NULL,
    priority integer NOT NULL,
    attempt integer NOT NULL,
    state text NOT NULL,
    graph text NOT NULL,
    node text NOT NULL,
    worker text,
    token text,
    claim_key text,
    last_error text,
    throttle text,
    panel text, -- the step that wants distinct workers, and which of its children this is
    seat text,
    awaits text, -- the run and name of a signal; before the first step, a run that must complete
    CONSTRAINT work_state CHECK (CASE state
        WHEN 'ready' THEN lane IS NOT NULL AND token IS NULL
        WHEN 'claimed' THEN lane IS NOT NULL AND token IS NOT NULL AND due_at IS NOT NULL
        WHEN 'delayed' THEN lane IS NOT NULL AND token IS NULL AND due_at IS NOT NULL
        WHEN 'throttled' THEN throttle IS NOT NULL AND token IS NULL
        WHEN 'parked' THEN lane IS NOT NULL AND token IS NULL
        WHEN 'timer' THEN lane IS NULL AND (due_at IS NOT NULL OR awaits IS NOT NULL)
        WHEN 'stopping' THEN due_at IS NOT NULL
        ELSE false END)
) WITH (fillfactor = 40, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX work_ready ON work (lane, priority DESC, turn) WHERE state = 'ready';
CREATE INDEX work_by_root ON work (root_id, state, priority DESC, turn);
CREATE INDEX work_due ON work (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX work_by_claim_key ON work (claim_key) WHERE claim_key IS NOT NULL;
CREATE INDEX work_by_throttle ON work (throttle, state, priority DESC, turn) WHERE throttle IS NOT NULL;
CREATE INDEX work_awaiting ON work (awaits, turn) WHERE awaits IS NOT NULL;
CREATE INDEX work_following ON work (run_id) WHERE strpos(awaits, '/') = 0;

-- The limits and recent starts of each key that has a rate, or work held back.
CREATE TABLE throttles (
    key text PRIMARY KEY,
    state text NOT NULL,
    due_at timestamptz NOT NULL
);
CREATE INDEX throttles_due ON throttles (due_at);

-- Who has taken which child of a step with distinct_workers.
CREATE TABLE seats (
    root_id uuid NOT NULL,
    panel text NOT NULL,
    worker text NOT NULL,
    seat text NOT NULL,
    PRIMARY KEY (root_id, panel, worker)
);

-- A signal's value is in the history, at `seq`. A used one stays, so that its key is still known.
CREATE TABLE signals (
    run_id uuid NOT NULL,
    name text NOT NULL,
    key text NOT NULL,
    seq integer NOT NULL,
    used boolean NOT NULL DEFAULT false,
    PRIMARY KEY (run_id, name, key)
);
CREATE INDEX signals_unused ON signals (run_id, name, seq) WHERE NOT used;

-- Messages to a step, or within a team's step. Each one's text is in the history, at `seq`.
CREATE TABLE messages (
    run_id uuid NOT NULL,
    step integer NOT NULL,
    number integer NOT NULL, -- from 1 in each step, with no gaps
    seq integer NOT NULL,
    key text,
    room text,
    mentions text[] NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (run_id, step, number)
);
CREATE UNIQUE INDEX messages_by_key ON messages (run_id, step, key) WHERE key IS NOT NULL;

CREATE TABLE mentions (
    member text NOT NULL,
    at timestamptz NOT NULL,
    run_id uuid NOT NULL,
    step integer NOT NULL,
    number integer NOT NULL,
    PRIMARY KEY (member, at, run_id, step, number)
);
CREATE INDEX mentions_by_run ON mentions (run_id);

-- Results of nodes with `cache`. Each goes when its time is up, or with the run that made it.
CREATE TABLE cached_results (
    key text NOT NULL,
    run_id uuid NOT NULL,
    step integer NOT NULL,
    value text NOT NULL,
    made_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (run_id, step)
);
CREATE INDEX cached_results_by_key ON cached_results (key, made_at);
CREATE INDEX cached_results_expiring ON cached_results (expires_at);

CREATE TABLE pull_requests (
    number bigint NOT NULL,
    repository text NOT NULL, -- case-folded, as owner/name or host/owner/name
    root_id uuid NOT NULL,
    url text,
    PRIMARY KEY (number, repository, root_id)
);
CREATE INDEX pull_requests_by_root ON pull_requests (root_id);

CREATE TABLE paused_queues (
    queue text PRIMARY KEY,
    paused_by text NOT NULL,
    paused_at timestamptz NOT NULL DEFAULT clock()
);

-- For charts, a day at most. A process that is killed loses the last seconds of its counts.
CREATE TABLE queue_minutes (
    minute timestamptz NOT NULL,
    queue text NOT NULL,
    available bigint NOT NULL DEFAULT 0,
    oldest_wait double precision NOT NULL DEFAULT 0,
    completed bigint NOT NULL DEFAULT 0,
    failed bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (minute, queue)
);

CREATE TABLE schedules (
    name text PRIMARY KEY,
    workflow_id uuid NOT NULL REFERENCES workflows,
    settings text NOT NULL,
    progress text NOT NULL, -- its next tick, and what became of the latest
    paused boolean NOT NULL,
    last_run uuid,
    due_at timestamptz, -- when the sweeper must look at this row
    updated_by text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT clock()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX schedules_due ON schedules (due_at) WHERE due_at IS NOT NULL;

-- With no row, every run is kept.
CREATE TABLE retention (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    keep_seconds double precision NOT NULL CHECK (keep_seconds > 0),
    set_by text NOT NULL,
    set_at timestamptz NOT NULL DEFAULT clock()
);

-- Runs that retention has deleted, whose children and history are yet to follow.
CREATE TABLE removals (
    run_id uuid PRIMARY KEY
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

CREATE INDEX jobs_waiting ON procrastinate_jobs (queue_name) WHERE status = 'todo';
