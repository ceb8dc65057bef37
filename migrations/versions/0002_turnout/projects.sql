-- A project's runs are the roots that have its name as their label `project`.
CREATE TABLE projects (
    name text COLLATE "C" PRIMARY KEY,
    title text,
    goals text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock(),
    updated_at timestamptz NOT NULL DEFAULT clock(),
    updated_by text NOT NULL
);
