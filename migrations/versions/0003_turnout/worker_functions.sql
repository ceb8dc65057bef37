-- For a task, the function that a worker last registered. An enqueue may add a version, but never sets this.
ALTER TABLE workflows ADD COLUMN worker_function text;
