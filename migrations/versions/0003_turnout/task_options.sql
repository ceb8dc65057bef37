-- For each task that the version's nodes name, the options that they took from it when the version was published.
ALTER TABLE versions ADD COLUMN task_options jsonb NOT NULL DEFAULT '{}';
