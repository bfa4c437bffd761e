//! A unit as keyed values in the store.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    EntityId, Name, ObjectId, Seat, Sender, Shape, UtcMillis, WorldTime,
    call::Called,
    demand::{Need, Readiness},
    door::Premises,
    entity::Timers,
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
    /// When a unit that has entities or timers was last released.
    pub simulated_at: Option<UtcMillis>,
    /// Why the unit's own tick no longer runs.
    pub parked: Option<String>,
    /// Of an instance's record.
    pub premises: Option<Box<Premises>>,
    /// Of a call's record.
    pub called: Option<Box<Called>>,
}
