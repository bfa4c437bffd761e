//! Two builds of one small game, which share no types. An item that is passed on goes through a message, a
//! timer, a job and a record before it is in a bag again.

pub mod first;
pub mod second;

/// "1" or "2" has the test binary run that build.
pub const VARIABLE: &str = "TEST_GAME_EDITION";

const WORLD: &str = "records = ['vault']";
const VAULT: &str = "record/vault/all";
const PAUSE: std::time::Duration = std::time::Duration::from_millis(300);
const DEADLINE: std::time::Duration = std::time::Duration::from_secs(120);

fn vault() -> leasehold::UnitId {
    VAULT.parse().expect("it names a record")
}
