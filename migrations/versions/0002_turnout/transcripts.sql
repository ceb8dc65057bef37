-- An attempt that has logged something while it ran. `attempt` is the fingerprint of its token.
CREATE TABLE attempt_logs (
    run_id uuid NOT NULL,
    step integer NOT NULL,
    attempt text NOT NULL,
    number integer NOT NULL,
    worker text NOT NULL,
    started_at timestamptz NOT NULL,
    used bigint NOT NULL, -- of its allowance, in characters
    PRIMARY KEY (run_id, step, attempt)
);

-- Pieces are added under their work's lock, so within a step they commit in the order of `position`.
CREATE TABLE log_pieces (
    run_id uuid NOT NULL,
    step integer NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    attempt text NOT NULL,
    number integer,
    at timestamptz NOT NULL DEFAULT clock(),
    text text NOT NULL,
    PRIMARY KEY (run_id, step, position),
    UNIQUE (run_id, step, attempt, number)
);

-- The latest handle of each conversation, and the step that stored it.
CREATE TABLE conversations (
    root_id uuid NOT NULL,
    conversation text NOT NULL,
    saved_by text NOT NULL,
    saved_at timestamptz NOT NULL DEFAULT clock(),
    handle text NOT NULL,
    PRIMARY KEY (root_id, conversation)
);

-- The brief of a step that names a conversation begins with it. Briefs are not parsed here,
-- as Postgres refuses JSON that has \u0000.
CREATE INDEX history_by_conversation ON history (root_id, split_part(left(brief, 300), '"', 4), seq)
    WHERE starts_with(brief, '{"conversation":"');
