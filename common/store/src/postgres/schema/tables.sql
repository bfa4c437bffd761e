-- Units, entities and receivers are keyed by their packed address, whose first byte is 0 for a unit.
-- A route is a run of addresses, each after a byte with its length.

-- One row. Its id is null until a world is made, or a restore has finished.
CREATE TABLE world (
    id bigint, foundation bytea, calendar bytea, format integer NOT NULL, told_time bigint NOT NULL, restore bigint
);
INSERT INTO world (format, told_time) VALUES (1, 0);

-- One row. Its lock puts all parcels, locations and claims in one order. A member's row is locked before it.
-- The time and version are those of members that are gone.
CREATE TABLE marks (
    time bigint NOT NULL, version bigint NOT NULL, epoch bigint NOT NULL, parcel bigint NOT NULL, serial bigint NOT NULL
) WITH (vacuum_truncate = false);
INSERT INTO marks VALUES (0, 0, 0, 0, 0);

CREATE TABLE members (
    incarnation bigint PRIMARY KEY,
    member bytea NOT NULL,
    format integer NOT NULL,
    serial bigint NOT NULL,
    is_sealed boolean NOT NULL DEFAULT false,
    last_commit bigint NOT NULL DEFAULT 0,
    time bigint NOT NULL DEFAULT 0,
    version bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20, vacuum_truncate = false);

CREATE TABLE journal (
    incarnation bigint, number bigint, record bytea NOT NULL, PRIMARY KEY (incarnation, number)
) WITH (toast_tuple_target = 8160, vacuum_truncate = false);
-- Compressing would cost each commit more than it saves.
ALTER TABLE journal ALTER record SET STORAGE EXTERNAL;

CREATE TABLE claims (
    unit bytea PRIMARY KEY, holder bigint NOT NULL, epoch bigint NOT NULL, checkpointed_through bigint NOT NULL
) WITH (fillfactor = 70, vacuum_truncate = false);

-- The epoch is that of the claim which wrote it.
CREATE TABLE checkpoints (unit bytea PRIMARY KEY, image bytea NOT NULL, epoch bigint NOT NULL DEFAULT 0)
    WITH (vacuum_truncate = false);
ALTER TABLE checkpoints ALTER image SET STORAGE EXTERNAL;

-- The route starts with the receiver.
CREATE TABLE inboxes (
    receiver bytea, number bigint, route bytea NOT NULL, carries bytea, body bytea NOT NULL,
    PRIMARY KEY (receiver, number)
) WITH (vacuum_truncate = false);

CREATE TABLE locations (entity bytea PRIMARY KEY, unit bytea NOT NULL) WITH (vacuum_truncate = false);

CREATE TABLE wake_times (unit bytea PRIMARY KEY, utc bigint, world bigint) WITH (vacuum_truncate = false);
CREATE INDEX ON wake_times (utc) WHERE utc IS NOT NULL;
CREATE INDEX ON wake_times (world) WHERE world IS NOT NULL;

CREATE TABLE faults (unit bytea PRIMARY KEY, reasons bytea NOT NULL);
CREATE TABLE parked (
    number bigint PRIMARY KEY, route bytea NOT NULL, carries bytea, body bytea NOT NULL, reason bytea NOT NULL
);
CREATE TABLE blame (culprit bytea PRIMARY KEY, weight integer NOT NULL, blamed_at bigint NOT NULL);

-- These two are written without a sync, and a crash or a failover empties them. All count milliseconds.
-- `awake` is how long the store has been within reach, and `heard_at` is on that clock.
CREATE UNLOGGED TABLE clock (
    is_only boolean PRIMARY KEY DEFAULT true, wall float8 NOT NULL, utc float8 NOT NULL, awake float8 NOT NULL
) WITH (vacuum_truncate = false);
CREATE UNLOGGED TABLE pulses (
    incarnation bigint PRIMARY KEY, heard_at float8 NOT NULL, caught_up_to bigint NOT NULL
) WITH (fillfactor = 20, vacuum_truncate = false);
