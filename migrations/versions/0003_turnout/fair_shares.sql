-- A tree's share of a lane is six places. Its further work is deferred: its sort key gets bit 56, which sorts it behind
-- all other work of its priority, where only a claimant with nothing else to do finds it. As places come free,
-- deferred work goes to the end of the lane. Claims do not lock a tree, so only the database can count its places.

-- Names one tree's share of a lane or, with a `throttle`, of the work that this key holds back there.
CREATE FUNCTION share_of(root_id uuid, lane bigint, priority integer, throttle text) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended(root_id::text || priority::text || ' ' || coalesce(throttle, ''), lane) $$;

CREATE INDEX work_by_share
    ON work (share_of(root_id, lane, priority, CASE state WHEN 'throttled' THEN throttle END), sort_key)
    WHERE run_id <> root_id AND state IN ('ready', 'throttled', 'parked');
CREATE INDEX work_deferred
    ON work (share_of(root_id, lane, priority, CASE state WHEN 'throttled' THEN throttle END))
    WHERE sort_key >= 1::bigint << 56 AND state IN ('ready', 'throttled');

-- The sort_key with which a run's work enters a share: deferred if the share is full.
-- A session keeps these functions' plans, which may be made on an empty table, so they are held to the indexes.
CREATE FUNCTION sort_key_in_share(share bigint, run uuid, wanted bigint) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    PERFORM FROM work
    WHERE share_of(root_id, lane, priority, CASE state WHEN 'throttled' THEN throttle END) = share
        AND run_id <> root_id AND state IN ('ready', 'throttled', 'parked') AND run_id <> run
    ORDER BY sort_key OFFSET 6 - 1 LIMIT 1;
    RETURN CASE WHEN FOUND THEN wanted | (1::bigint << 56) ELSE wanted % (1::bigint << 56) END;
END $$;

-- Gives a share's free places, and those of the runs that are `leaving`, to its deferred work. Says whether any moved.
CREATE FUNCTION refill_share(share bigint, leaving uuid[]) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    next_run uuid;
    moved boolean := false;
BEGIN
    FOR next_run IN
        SELECT run_id FROM (
            SELECT run_id, sort_key FROM work
            WHERE share_of(root_id, lane, priority, CASE state WHEN 'throttled' THEN throttle END) = share
                AND run_id <> root_id AND state IN ('ready', 'throttled', 'parked') AND run_id <> ALL (leaving)
            ORDER BY sort_key LIMIT 6
        ) places WHERE sort_key >= 1::bigint << 56
    LOOP
        UPDATE work SET sort_key = date_part('epoch', clock()) * 1e6 WHERE run_id = (
            SELECT run_id FROM work WHERE run_id = next_run AND sort_key + 0 >= 1::bigint << 56 FOR UPDATE SKIP LOCKED
        );
        moved := moved OR FOUND;
    END LOOP;
    RETURN moved;
END $$;

-- An application's serializable transaction does not count, since that would make any two of them conflict.
CREATE FUNCTION enter_share() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'serializable' THEN
        NEW.sort_key := sort_key_in_share(share_of(NEW.root_id, NEW.lane, NEW.priority, NULL), NEW.run_id, NEW.sort_key);
    END IF;
    RETURN NEW;
END $$;
-- Work is always saved by an upsert, so this also sees a run's later steps.
CREATE TRIGGER enter_share BEFORE INSERT ON work
    FOR EACH ROW WHEN (NEW.run_id <> NEW.root_id AND NEW.state IN ('ready', 'parked')) EXECUTE FUNCTION enter_share();

-- 0.1.0 put a wide step's work off by giving it a sort_key in the future.
UPDATE work SET sort_key = sort_key | (1::bigint << 56)
WHERE run_id <> root_id AND state IN ('ready', 'throttled', 'parked') AND sort_key > date_part('epoch', clock()) * 1e6;
