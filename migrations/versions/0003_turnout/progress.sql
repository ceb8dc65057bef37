-- What the task that holds this work last said with `ctx.progress`, as JSON.
ALTER TABLE work ADD COLUMN progress text;
