-- What workers offer to cells. A tool's contract is that of its version, a workflow that only cells start.
CREATE TABLE tools (
    name text PRIMARY KEY, -- as a cell's code writes it
    source text NOT NULL, -- the task under which workers claim its calls: one for each function or server
    version_id bigint NOT NULL REFERENCES versions,
    approval text NOT NULL CHECK (approval IN ('allow', 'ask', 'deny')),
    role text NOT NULL CHECK (role IN ('agent', 'app', 'admin'))
);
