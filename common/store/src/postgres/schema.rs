//! Makes the schema `leasehold`, and brings it up to date.

use std::fmt::Write;

/// A migration that has been released is never edited. Older builds run beside newer ones, so each only adds:
/// whatever they could not live with must wait for a new format to take force.
pub const MIGRATIONS: &[&str] = &[concat!(
    include_str!("schema/tables.sql"),
    include_str!("schema/attendance.sql"),
    include_str!("schema/mail.sql"),
    include_str!("schema/commit.sql"),
)];

/// Our advisory lock: "leasehol" in ASCII.
const LOCK: i64 = 0x6c65_6173_6568_6f6c;

/// One message that applies those migrations that are missing, all or none, however many processes send it.
pub fn script(migrations: &[&str]) -> String {
    let mut script = format!(
        "DO $migrations$ BEGIN
        PERFORM pg_advisory_xact_lock({LOCK});
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'leasehold') THEN
            CREATE SCHEMA leasehold;
        END IF;
        IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'leasehold' AND tablename = 'migrations') THEN
            CREATE TABLE leasehold.migrations (number integer PRIMARY KEY, applied_at timestamptz DEFAULT now());
        END IF;"
    );
    for (number, migration) in (1..).zip(migrations) {
        write!(
            script,
            "IF NOT EXISTS (SELECT FROM leasehold.migrations WHERE number = {number}) THEN
                EXECUTE $migration${migration}$migration$;
                INSERT INTO leasehold.migrations VALUES ({number});
            END IF;"
        )
        .expect("a string takes any text");
    }
    script + "END $migrations$"
}
