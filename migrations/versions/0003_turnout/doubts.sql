-- Runs that ended at a step in doubt, until an operator resolves it.
CREATE TABLE doubts (
    run_id uuid PRIMARY KEY,
    root_id uuid NOT NULL
);
CREATE INDEX doubts_by_root ON doubts (root_id);
DROP INDEX runs_in_doubt;

-- Attempts that have ended in the history while their code may still run. One counts while its worker lives, and
-- until `expires_at`, which the worker lifts if it finds that it cannot stop the code.
CREATE TABLE lingering (
    token text PRIMARY KEY,
    run_id uuid NOT NULL,
    worker text NOT NULL,
    throttle text,
    expires_at timestamptz NOT NULL
);
CREATE INDEX lingering_by_run ON lingering (run_id);
CREATE INDEX lingering_by_throttle ON lingering (throttle) WHERE throttle IS NOT NULL;
