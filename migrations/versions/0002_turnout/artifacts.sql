-- A file's bytes, stored once. One that is still being uploaded has no digest.
CREATE TABLE contents (
    id uuid PRIMARY KEY,
    digest text UNIQUE,
    size bigint NOT NULL,
    check_at timestamptz -- from then on it is freed, unless an artifact names it
);
CREATE INDEX contents_to_check ON contents (check_at) WHERE check_at IS NOT NULL;

CREATE TABLE content_chunks (
    content_id uuid NOT NULL REFERENCES contents ON DELETE CASCADE,
    number integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (content_id, number)
);
-- Postgres compresses far more slowly than it writes.
ALTER TABLE content_chunks ALTER data SET STORAGE EXTERNAL;

-- `claim` is the fingerprint of the attempt's token, as attempt numbers can repeat within a step.
CREATE TABLE artifacts (
    number bigint GENERATED ALWAYS AS IDENTITY,
    run_id uuid NOT NULL,
    root_id uuid NOT NULL,
    step integer NOT NULL,
    claim text NOT NULL,
    attempt integer NOT NULL,
    node text NOT NULL,
    name text NOT NULL,
    media_type text NOT NULL,
    commit text,
    digest text NOT NULL REFERENCES contents (digest),
    size bigint NOT NULL,
    attached_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (run_id, step, claim, name)
);
CREATE INDEX artifacts_by_root ON artifacts (root_id, number);
CREATE INDEX artifacts_by_digest ON artifacts (digest, number);
CREATE INDEX artifacts_by_commit ON artifacts (commit, number) WHERE commit IS NOT NULL;
