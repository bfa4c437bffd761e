//! A unit as keyed values in the store.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Address, Doc, EntityId, Name, ObjectId, Seat, Sender, Shape, UtcMillis, WorldTime,
    call::Called,
    demand::{Need, Readiness},
    door::Premises,
    entity::{Timers, Viewers},
    escrow::Escrow,
    job::QueuedJob,
    moderation::Ban,
};

/// Each variant says what its value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Key {
    /// An `Entry`.
    Entry(ObjectId),
    /// The outcome of this sender's last request.
    Outcome(u64),
    /// A `Soul`.
    Soul(EntityId),
    /// A `Body`.
    Body(EntityId),
    /// A `Zone`.
    Zone(Name),
    /// The [`Desk`].
    Desk,
    /// A [`ScriptDemand`].
    Demand,
    /// A [`UnitTime`].
    Time,
}

/// How far a unit has been simulated or caught up. One that has nothing else stored goes without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitTime {
    pub time: WorldTime,
    /// Its catch-up has had an effect, so it keeps this even if it has nothing else.
    pub is_kept: bool,
}

/// What the record of a demand from game code keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptDemand {
    pub need: Need,
    pub revision: u64,
    pub by: Sender,
    /// What `by` was last told of this revision.
    pub told: Readiness,
}

/// The little that a unit keeps for itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Desk {
    pub timers: Timers,
    /// What replaces the generator's obstacle for an object. `None` removes it.
    pub obstacles: BTreeMap<ObjectId, Option<Shape>>,
    /// Of a player's record.
    pub avatar: Option<EntityId>,
    /// Logins that a player's record has taken, until their deadlines.
    pub logins: Vec<(Seat, UtcMillis)>,
    /// Of the last login that it has taken.
    pub session_secret: Option<u64>,
    /// Of the last login, or resume of that session, that it has taken.
    pub asked_at: UtcMillis,
    /// When a unit that has entities or timers was last released.
    pub simulated_at: Option<UtcMillis>,
    /// Why the unit's own tick no longer runs.
    pub parked: Option<String>,
    /// Of an instance's record.
    pub premises: Option<Box<Premises>>,
    /// Of a call's record.
    pub called: Option<Box<Called>>,
    pub escrow: Option<Box<Escrow>>,
    pub job: Option<Box<QueuedJob>>,
    /// The game's, unless it is the default.
    pub state: Option<UnitState>,
    pub viewers: Option<Box<Viewers>>,
    /// Of a player's record: all that the player is shown, oldest first.
    pub shown: Vec<Address>,
    pub ban: Option<Box<Ban>>,
}

impl Desk {
    /// When a record next has something of its own to do.
    pub fn due_at(&self) -> Option<UtcMillis> {
        (self.called.as_deref().and_then(Called::forgotten_at))
            .or(self.escrow.as_ref().map(|escrow| escrow.deadline))
            .or(self.job.as_ref().map(|job| job.start_at))
            .or(self.ban.as_ref().and_then(|ban| ban.until))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitState {
    /// The game's `STATE_VERSION` when it was written.
    pub version: u32,
    pub doc: Doc,
}
