-- Parcels, and what game code keeps failing on. The functions that write need the lock of `marks`.

CREATE FUNCTION first_stop(route bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
    RETURN substr(route, 2, get_byte(route, 0));
CREATE FUNCTION later_stops(route bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
    RETURN substr(route, 2 + get_byte(route, 0));
CREATE FUNCTION is_unit(address bytea) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN get_byte(address, 0) = 0;

-- Puts a parcel in the inbox of the first stop that exists. Gives the last parcel number.
CREATE FUNCTION post(last_number bigint, stops bytea, traveller bytea, contents bytea) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    stop bytea;
BEGIN
    LOOP
        IF stops = '' THEN
            RETURN last_number;
        END IF;
        stop := first_stop(stops);
        EXIT WHEN is_unit(stop);
        EXIT WHEN EXISTS (SELECT FROM locations WHERE entity = stop);
        stops := later_stops(stops);
    END LOOP;
    IF traveller IS NOT NULL AND is_unit(stop) THEN
        INSERT INTO locations VALUES (traveller, stop) ON CONFLICT (entity) DO UPDATE SET unit = stop;
    END IF;
    INSERT INTO inboxes VALUES (stop, last_number + 1, stops, traveller, contents);
    RETURN last_number + 1;
END $$;

-- A null place ends an entity, and sends its parcels on. Gives the last parcel number.
CREATE FUNCTION relocate(last_number bigint, entities bytea[], places bytea[]) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    parcel record;
BEGIN
    INSERT INTO locations SELECT * FROM unnest(entities, places) AS moved (entity, unit) WHERE unit IS NOT NULL
        ON CONFLICT (entity) DO UPDATE SET unit = excluded.unit;
    FOR parcel IN
        WITH ended AS (SELECT entity FROM unnest(entities, places) AS moved (entity, unit) WHERE unit IS NULL),
            forgotten AS (DELETE FROM locations USING ended WHERE locations.entity = ended.entity),
            waiting AS (DELETE FROM inboxes USING ended WHERE receiver = ended.entity RETURNING inboxes.*)
        SELECT * FROM waiting ORDER BY number
    LOOP
        last_number := post(last_number, parcel.route, parcel.carries, parcel.body);
    END LOOP;
    RETURN last_number;
END $$;

-- Each inbox that is not empty, with the unit that must be loaded to take its parcels, and that unit's holder.
-- It steps from one inbox to the next in the index, so a flooded one costs no more than any other.
CREATE VIEW waiting AS
WITH RECURSIVE receivers (receiver) AS (
    (SELECT receiver FROM inboxes ORDER BY receiver LIMIT 1)
    UNION ALL
    SELECT (SELECT next.receiver FROM inboxes AS next WHERE next.receiver > receivers.receiver ORDER BY 1 LIMIT 1)
    FROM receivers WHERE receiver IS NOT NULL
)
SELECT receiver, found.unit, (SELECT holder FROM claims WHERE claims.unit = found.unit) AS holder
FROM receivers, LATERAL (
    SELECT CASE WHEN is_unit(receiver) THEN receiver ELSE (SELECT unit FROM locations WHERE entity = receiver) END
    OFFSET 0
) AS found (unit)
WHERE found.unit IS NOT NULL;

-- Being stable, it reads all of this as of one moment.
CREATE FUNCTION fetch_parcels(
    me bigint, most_bytes integer, most_bytes_per_inbox integer, overhead integer, most_awaited integer,
    OUT receivers bytea[], OUT numbers bigint[], OUT bodies bytea[], OUT more boolean,
    OUT others bigint[], OUT awaited bytea[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    inbox record;
    parcel record;
    bytes integer := 0;
    full_at integer;
BEGIN
    receivers := '{}'; numbers := '{}'; bodies := '{}'; more := false; others := '{}'; awaited := '{}';
    FOR inbox IN SELECT * FROM waiting LOOP
        IF inbox.holder IS NULL THEN
            CONTINUE WHEN cardinality(awaited) >= most_awaited;
            awaited := array_append(awaited, inbox.unit);
        ELSIF inbox.holder <> me THEN
            CONTINUE WHEN inbox.holder = ANY (others);
            others := array_append(others, inbox.holder);
        ELSIF bytes >= most_bytes THEN
            more := true;
            RETURN;
        ELSE
            full_at := bytes + most_bytes_per_inbox;
            FOR parcel IN SELECT number, body FROM inboxes WHERE receiver = inbox.receiver ORDER BY number LOOP
                more := more OR bytes >= full_at;
                EXIT WHEN bytes >= full_at;
                bytes := bytes + overhead + length(parcel.body);
                receivers := array_append(receivers, inbox.receiver);
                numbers := array_append(numbers, parcel.number);
                bodies := array_append(bodies, parcel.body);
            END LOOP;
        END IF;
    END LOOP;
END $$;

CREATE PROCEDURE lay_blame(culprits bytea[], shares integer[], too_heavy integer, memory_ms bigint)
LANGUAGE plpgsql AS $$
BEGIN
    CALL tick();
    PERFORM FROM marks FOR UPDATE;
    DELETE FROM blame WHERE weight < too_heavy AND blamed_at <= (SELECT utc FROM times) - memory_ms;
    INSERT INTO blame SELECT blamed.*, utc FROM unnest(culprits, shares) AS blamed, times
        ON CONFLICT (culprit) DO UPDATE SET weight = blame.weight + excluded.weight, blamed_at = excluded.blamed_at;
    COMMIT;
END $$;

CREATE PROCEDURE pardon(too_heavy integer, INOUT pardoned bigint) LANGUAGE plpgsql AS $$
DECLARE
    last_number bigint;
    again record;
BEGIN
    SELECT parcel INTO last_number FROM marks FOR UPDATE;
    WITH forgiven AS (DELETE FROM blame RETURNING *),
        troubled (address) AS (SELECT culprit FROM forgiven WHERE weight >= too_heavy UNION SELECT unit FROM faults),
        told AS (
            INSERT INTO inboxes SELECT address, 0, set_byte('\x00', 0, length(address)) || address, NULL, ''
            FROM troubled WHERE is_unit(address) ON CONFLICT DO NOTHING
        )
    SELECT count(*) INTO pardoned FROM troubled;
    FOR again IN WITH freed AS (DELETE FROM parked RETURNING *) SELECT * FROM freed ORDER BY number LOOP
        last_number := post(last_number, again.route, again.carries, again.body);
        pardoned := pardoned + 1;
    END LOOP;
    UPDATE marks SET parcel = last_number;
    COMMIT;
END $$;
