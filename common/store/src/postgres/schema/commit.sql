-- Commits, evictions and restores.

-- Only for units that `me` claims. A null image leaves nothing.
CREATE FUNCTION put_checkpoints(me bigint, through bigint, units bytea[], images bytea[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    own_epoch bigint;
BEGIN
    FOR i IN 1..cardinality(units) LOOP
        UPDATE claims SET checkpointed_through = through WHERE unit = units[i] AND holder = me
            RETURNING epoch INTO own_epoch;
        CONTINUE WHEN NOT FOUND;
        IF images[i] IS NULL THEN
            DELETE FROM checkpoints WHERE unit = units[i];
        ELSE
            INSERT INTO checkpoints VALUES (units[i], images[i], own_epoch)
                ON CONFLICT (unit) DO UPDATE SET image = excluded.image, epoch = own_epoch;
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION release_units(me bigint, units bytea[], utc_times bigint[], world_times bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..cardinality(units) LOOP
        DELETE FROM claims WHERE unit = units[i] AND holder = me;
        IF FOUND AND coalesce(utc_times[i], world_times[i]) IS NOT NULL THEN
            INSERT INTO wake_times VALUES (units[i], utc_times[i], world_times[i]);
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION claim_units(me bigint, through bigint, new_epoch bigint, units bytea[], room bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    wanted bytea;
BEGIN
    FOREACH wanted IN ARRAY units LOOP
        EXIT WHEN room <= 0;
        -- ON CONFLICT would wait for a holder who is writing the row, and who may be waiting for `marks`.
        CONTINUE WHEN EXISTS (SELECT FROM claims WHERE unit = wanted);
        INSERT INTO claims VALUES (wanted, me, new_epoch, through);
        DELETE FROM wake_times WHERE unit = wanted;
        room := room - coalesce((SELECT length(image) FROM checkpoints WHERE unit = wanted), 0);
    END LOOP;
END $$;

-- Arrays with the same prefix are the columns of one list.
CREATE PROCEDURE commit_steps(
    me bigint, commit_number bigint, own_time bigint, own_version bigint, revision bigint,
    new_record bytea, trim_through bigint,
    consumed_by bytea[], consumed_through bigint[],
    moved_entities bytea[], moved_to bytea[],
    sent_routes bytea[], sent_carries bytea[], sent_bodies bytea[],
    sent_peeked_units bytea[], sent_peeked_epochs bigint[], sent_peeked_values bytea[],
    parked_routes bytea[], parked_carries bytea[], parked_bodies bytea[], parked_reasons bytea[],
    fault_units bytea[], fault_reasons bytea[],
    checkpoint_units bytea[], checkpoint_images bytea[],
    released_units bytea[], released_until_utc bigint[], released_until_world bigint[],
    claimed_units bytea[], grant_bytes bigint
) LANGUAGE plpgsql AS $$
DECLARE
    last_parcel bigint;
    last_epoch bigint;
BEGIN
    CALL attend(me, own_time, revision, commit_number);
    UPDATE members
        SET last_commit = commit_number, time = (SELECT utc FROM present), version = greatest(version, own_version)
        WHERE incarnation = me AND last_commit = commit_number - 1 AND NOT is_sealed;
    IF NOT FOUND THEN
        -- A resend writes too, and so waits for a standby that may not have the first copy yet.
        UPDATE members SET time = time WHERE incarnation = me AND last_commit >= commit_number AND NOT is_sealed;
        IF NOT FOUND THEN
            RAISE SQLSTATE 'LH001' USING MESSAGE = 'this incarnation was sealed';
        END IF;
        COMMIT;
        RETURN;
    END IF;

    IF new_record IS NOT NULL THEN
        INSERT INTO journal VALUES (me, commit_number, new_record);
    END IF;
    IF trim_through IS NOT NULL THEN
        DELETE FROM journal WHERE incarnation = me AND number <= trim_through;
    END IF;
    -- A pardon is posted under this lock, and waits for whoever is deleting the last one.
    IF 0 = ANY (consumed_through) THEN
        PERFORM FROM marks FOR UPDATE;
    END IF;
    FOR i IN 1..cardinality(consumed_by) LOOP
        DELETE FROM inboxes
            WHERE receiver = consumed_by[i] AND number BETWEEN least(consumed_through[i], 1) AND consumed_through[i];
    END LOOP;
    FOR i IN 1..cardinality(fault_units) LOOP
        DELETE FROM faults WHERE unit = fault_units[i];
        INSERT INTO faults SELECT fault_units[i], fault_reasons[i] WHERE fault_reasons[i] IS NOT NULL;
    END LOOP;
    IF cardinality(checkpoint_units) > 0 THEN
        PERFORM put_checkpoints(me, commit_number, checkpoint_units, checkpoint_images);
    END IF;

    -- What follows makes workers wait for each other.
    IF cardinality(moved_entities) + cardinality(sent_routes) + cardinality(parked_routes)
        + cardinality(released_units) + cardinality(claimed_units) > 0
    THEN
        SELECT parcel, epoch INTO last_parcel, last_epoch FROM marks FOR UPDATE;
        IF cardinality(moved_entities) > 0 THEN
            last_parcel := relocate(last_parcel, moved_entities, moved_to);
        END IF;
        FOR i IN 1..cardinality(sent_routes) LOOP
            -- A peek was read before this commit, and holds only if its unit has slept since.
            IF sent_peeked_units[i] IS NOT NULL THEN
                IF EXISTS (SELECT FROM locations WHERE entity = first_stop(sent_routes[i]) AND unit = sent_peeked_units[i])
                    AND EXISTS (SELECT FROM checkpoints WHERE unit = sent_peeked_units[i] AND epoch = sent_peeked_epochs[i])
                    AND NOT EXISTS (SELECT FROM claims WHERE unit = sent_peeked_units[i])
                THEN
                    sent_routes[i] := later_stops(sent_routes[i]);
                    sent_bodies[i] := sent_bodies[i] || sent_peeked_values[i];
                END IF;
            END IF;
            last_parcel := post(last_parcel, sent_routes[i], sent_carries[i], sent_bodies[i]);
        END LOOP;
        FOR i IN 1..cardinality(parked_routes) LOOP
            last_parcel := last_parcel + 1;
            INSERT INTO parked
                VALUES (last_parcel, parked_routes[i], parked_carries[i], parked_bodies[i], parked_reasons[i]);
        END LOOP;
        PERFORM release_units(me, released_units, released_until_utc, released_until_world);
        last_epoch := last_epoch + least(cardinality(claimed_units), 1);
        PERFORM claim_units(me, commit_number, last_epoch, claimed_units, grant_bytes);
        UPDATE marks SET parcel = last_parcel, epoch = last_epoch;
    END IF;
    COMMIT;
END $$;

-- Says whether the member is sealed or gone. It waits for a commit that is under way.
CREATE PROCEDURE seal(who bigint, least_silence float8, supported integer, INOUT is_done boolean)
LANGUAGE plpgsql AS $$
BEGIN
    CALL tick();
    PERFORM require_format(supported);
    is_done := NOT EXISTS (SELECT FROM roster WHERE incarnation = who AND NOT is_sealed AND silence < least_silence);
    UPDATE members SET is_sealed = true WHERE incarnation = who AND is_done;
    COMMIT;
END $$;

-- Takes some units with a sealed member's journal folded in. With the last of them, the member goes.
CREATE PROCEDURE settle(who bigint, units bytea[], images bytea[], is_last boolean, supported integer)
LANGUAGE plpgsql AS $$
DECLARE
    sealed members;
BEGIN
    CALL tick();
    PERFORM require_format(supported);
    SELECT * INTO sealed FROM members WHERE incarnation = who AND is_sealed FOR UPDATE;
    IF FOUND THEN
        PERFORM put_checkpoints(who, sealed.last_commit, units, images);
        IF is_last THEN
            DELETE FROM journal WHERE incarnation = who;
            UPDATE marks SET time = greatest(time, sealed.time), version = greatest(version, sealed.version);
            -- Nobody knows when they should wake, so each is loaded once, and released properly.
            WITH dropped AS (DELETE FROM claims WHERE holder = who RETURNING unit)
            INSERT INTO wake_times SELECT unit, (SELECT utc FROM times) FROM dropped JOIN checkpoints USING (unit);
            DELETE FROM members WHERE incarnation = who;
            DELETE FROM pulses WHERE incarnation NOT IN (SELECT incarnation FROM members);
        END IF;
    END IF;
    COMMIT;
END $$;

-- Says whether this restore may write, and keeps it so until the end of the transaction.
CREATE FUNCTION is_restoring(own bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM world WHERE restore = own AND id IS NULL FOR SHARE;
    RETURN FOUND;
END $$;

CREATE PROCEDURE begin_restore(own bigint) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE world SET restore = own WHERE id IS NULL AND restore IS DISTINCT FROM own;
    IF FOUND THEN
        TRUNCATE checkpoints, inboxes, locations, wake_times, faults, parked, blame;
    END IF;
    COMMIT;
END $$;

CREATE PROCEDURE finish_restore(
    own bigint, its_id bigint, its_foundation bytea, its_calendar bytea, its_format integer,
    its_time bigint, its_version bigint, its_epoch bigint, its_parcel bigint, its_serial bigint
) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM marks FOR UPDATE;
    UPDATE world SET id = its_id, foundation = its_foundation, calendar = its_calendar, format = its_format
        WHERE restore = own AND id IS NULL;
    IF FOUND THEN
        UPDATE marks SET time = its_time, version = its_version, epoch = its_epoch, parcel = its_parcel, serial = its_serial;
    END IF;
    COMMIT;
    CALL tick(its_time);
END $$;
