-- Each write locks its scope's row, and takes the scope's next revision. The row outlives the documents,
-- so a document that is deleted and made again never has a revision that it had before.
CREATE TABLE memory_scopes (
    scope text COLLATE "C" PRIMARY KEY,
    revision bigint NOT NULL DEFAULT 0,
    documents integer NOT NULL DEFAULT 0,
    size bigint NOT NULL DEFAULT 0,
    writes text[] NOT NULL DEFAULT '{}' -- the latest writes' fingerprints, newest first, to recognise a repeat
);
CREATE INDEX memory_scopes_in_use ON memory_scopes (scope) WHERE documents > 0;

CREATE TABLE memory (
    scope text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    value text NOT NULL,
    revision bigint NOT NULL,
    updated_by text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (scope, key)
);
