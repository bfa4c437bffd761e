-- The time, and who is alive.
--
-- Whatever writes is a procedure that commits for itself. So its locks are gone before the server sends a
-- byte or waits for one, and a client that freezes holds none.
--
-- Errors: LH001 is a seal, LH002 a refusal, LH003 another world, and LH004 a newer format.

CREATE FUNCTION wall_time() RETURNS float8 LANGUAGE sql
    RETURN date_part('epoch', clock_timestamp()) * 1000;

-- After the wall clock is set back, time runs a little slow until that has caught up. A gap of over 100 ms
-- between calls means that the server was down, stalled or cut off, and does not count as awake.
CREATE VIEW present AS
SELECT now.wall,
    greatest(now.wall, clock.utc + CASE WHEN now.wall < clock.wall THEN 100 ELSE 0.99 * (now.wall - clock.wall) END) AS utc,
    -- No later time is told until the row is written again, so a clock that was set back goes on from here.
    clock.utc + 100 AS latest,
    clock.awake + least(greatest(now.wall - clock.wall, 0), 100) AS awake,
    now.wall - clock.wall BETWEEN 0 AND 20 AS is_fresh
FROM clock, (SELECT wall_time() AS wall) AS now;

CREATE VIEW times AS SELECT floor(least(utc, latest))::bigint AS utc, calendar, format, id FROM present, world;

CREATE VIEW highest AS
SELECT greatest(marks.time, told_time, (SELECT max(time) FROM members)) AS time,
    greatest(marks.version, (SELECT max(version) FROM members)) AS version, epoch, parcel, serial
FROM marks, world;

CREATE VIEW roster AS
SELECT members.*, greatest(awake - coalesce(heard_at, 0), 0) AS silence, coalesce(caught_up_to, 0) AS caught_up_to
FROM present, members LEFT JOIN pulses USING (incarnation);

CREATE FUNCTION require_durability() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    setting text := CASE
        WHEN current_setting('fsync') = 'off' THEN 'fsync'
        WHEN current_setting('full_page_writes') = 'off' THEN 'full_page_writes'
        WHEN current_setting('synchronous_commit') = 'off' THEN 'synchronous_commit'
        WHEN current_setting('synchronous_commit') = 'local' AND current_setting('synchronous_standby_names') <> ''
            THEN 'synchronous_commit'
    END;
BEGIN
    IF setting IS NOT NULL THEN
        RAISE SQLSTATE 'LH002' USING MESSAGE = format(
            'PostgreSQL has %s = %s, which can lose acknowledged commits; set it to on',
            setting, current_setting(setting));
    END IF;
END $$;

-- Every call starts here. From now on the time is at least `earliest`.
CREATE PROCEDURE tick(earliest bigint DEFAULT 0) LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM present WHERE is_fresh AND utc >= earliest) THEN
        -- A reload changes settings under open connections.
        PERFORM require_durability();
        SET LOCAL synchronous_commit = off;
        PERFORM FROM clock FOR UPDATE;
        IF NOT FOUND THEN
            INSERT INTO clock (wall, utc, awake) SELECT wall_time(), time, 0 FROM highest ON CONFLICT DO NOTHING;
        END IF;
        UPDATE clock SET (wall, utc, awake) = (SELECT wall, greatest(utc, earliest), awake FROM present);
        COMMIT;
    END IF;
END $$;

-- A sign of life and a check of the seal. It waits for no sync, nor for a lock that is held through one.
-- If commits are missing, the store has gone back in time, and the worker's memory is as void as after a seal.
CREATE PROCEDURE attend(me bigint, earliest bigint, revision bigint, next_commit bigint) LANGUAGE plpgsql AS $$
DECLARE
    is_news boolean;
BEGIN
    CALL tick(earliest);
    SELECT silence >= 10 OR caught_up_to < revision INTO is_news FROM roster
        WHERE incarnation = me AND NOT is_sealed AND last_commit >= next_commit - 1;
    IF NOT FOUND THEN
        RAISE SQLSTATE 'LH001' USING MESSAGE = 'this incarnation was sealed';
    ELSIF is_news THEN
        SET LOCAL synchronous_commit = off;
        INSERT INTO pulses SELECT me, awake, revision FROM present ON CONFLICT (incarnation) DO UPDATE
            SET heard_at = excluded.heard_at, caught_up_to = greatest(pulses.caught_up_to, revision);
        COMMIT;
    END IF;
END $$;

CREATE FUNCTION require_format(supported integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    in_force integer := (SELECT format FROM world);
BEGIN
    IF in_force > supported THEN
        RAISE SQLSTATE 'LH004' USING MESSAGE = in_force;
    END IF;
END $$;

CREATE PROCEDURE open_world(proposed bigint, its_foundation bytea, its_calendar bytea, supported integer)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM require_format(supported);
    UPDATE world SET id = proposed, foundation = its_foundation, calendar = its_calendar, format = supported
        WHERE id IS NULL AND restore IS NULL;
    COMMIT;
END $$;

CREATE PROCEDURE admit(expected bigint, me bigint, who bytea, supported integer) LANGUAGE plpgsql AS $$
DECLARE
    own_serial bigint;
BEGIN
    CALL tick();
    UPDATE marks SET serial = serial + 1 RETURNING serial INTO own_serial;
    IF NOT EXISTS (SELECT FROM world WHERE id = expected) THEN
        RAISE SQLSTATE 'LH003' USING MESSAGE = expected;
    END IF;
    PERFORM require_format(supported);
    INSERT INTO members (incarnation, member, format, serial) VALUES (me, who, supported, own_serial)
        ON CONFLICT DO NOTHING;
    INSERT INTO pulses SELECT me, awake, 0 FROM present ON CONFLICT DO NOTHING;
    COMMIT;
    CALL attend(me, 0, 0, 0);
END $$;

CREATE PROCEDURE raise_format(wanted integer) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM marks FOR UPDATE;
    UPDATE world SET format = greatest(format, least(wanted, (SELECT min(format) FROM members)));
    COMMIT;
END $$;

-- A change that was worked out long ago could set the world clock back, so it is not taken.
CREATE PROCEDURE change_calendar(seen bytea, changed bytea, seen_at bigint, INOUT is_taken boolean)
LANGUAGE plpgsql AS $$
BEGIN
    CALL tick();
    UPDATE world SET calendar = changed, told_time = greatest(told_time, seen_at)
        WHERE calendar IS NOT DISTINCT FROM seen AND (changed = seen OR (SELECT utc FROM present) < seen_at + 200);
    is_taken := FOUND;
    COMMIT;
END $$;
