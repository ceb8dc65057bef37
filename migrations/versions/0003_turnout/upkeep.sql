-- The sweeper takes what is due state by state, so that a flood of timers does not hold up a lapsed lease.
DROP INDEX work_due;
CREATE INDEX work_due ON work (state, due_at) WHERE due_at IS NOT NULL;

-- Housekeeping was a periodic job in 0.1.0.
DELETE FROM procrastinate_periodic_defers WHERE task_name = 'turnout.tidy';
DELETE FROM procrastinate_jobs WHERE task_name = 'turnout.tidy';

-- The runs that start after another. No other index can serve these expressions, so even a plan made on an empty table uses this one.
DROP INDEX work_following;
CREATE INDEX work_after ON work ((run_id::text COLLATE "C")) WHERE coalesce(strpos(wake_key, '/'), 1) = 0;
