//! An entity as it is stored and handed over. Its [`Body`] changes every tick; its [`Soul`] is the rest.

use std::{collections::BTreeMap, sync::Arc};

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::{
    Doc, Instance, Name, Sender, Session, Space, UtcMillis, WorldTime,
    door::{InstanceSlot, Spot},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Motion {
    pub position: DVec3,
    /// Units a second.
    pub velocity: DVec3,
    /// Radians, from the x axis towards the z axis.
    pub heading: f64,
}

/// What is streamed ahead of the store. A crash may rewind it, all of it together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Body {
    pub motion: Motion,
    /// The last input of the present session that was applied.
    pub input: u64,
    /// It has been simulated or caught up to here.
    pub time: WorldTime,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Soul {
    pub kind: Name,
    pub space: Space,
    /// Above zero, the entity is solid: it stops at obstacles and other solid entities, and they at it.
    pub radius: f64,
    /// Counts its changes of unit, so that watchers can tell old news from new.
    pub hop: u64,
    pub standing: Standing,
    pub state_version: u32,
    pub public: Doc,
    pub private: Doc,
    pub audience: Audience,
    pub groups: Vec<String>,
    pub channels: Arc<[Arc<str>]>,
    pub viewers: Option<Box<Viewers>>,
    /// It has been despawned, and is parked until the hook for that succeeds.
    pub is_despawned: bool,
    /// How many of its hooks wait in its inbox for another build. Its inputs, ticks and later hooks stay behind them.
    pub late_hooks: u32,
    /// It is never stored, and has no location.
    pub is_transient: bool,
    pub timers: Timers,
    /// The zone that the game has been told it is in.
    pub zone: Option<Name>,
    pub map: Option<Name>,
    /// Of the instance that it was last placed in.
    pub slot: Option<InstanceSlot>,
    /// It stays in an instance until then, and is stowed while no player is there.
    pub lodges_until: Option<WorldTime>,
    /// Freed when it despawns.
    pub carries: Option<Instance>,
    /// How many freed instances have sent it on since it was last placed.
    pub detours: u8,
    /// The game has heard that it is on its way out of one.
    pub is_evicted: bool,
    /// How many doors it has started through.
    pub doors: u64,
    /// Rises with each teleport, and with each change that makes an earlier reservation void.
    pub ticket: u64,
    pub teleport: Option<Teleport>,
    pub avatar: Option<Avatar>,
    /// Why it no longer ticks.
    pub parked: Option<String>,
}

/// The players who are shown an entity's or a unit's private state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Viewers {
    pub names: Arc<[Arc<str>]>,
    /// Rises with each change, so that a gateway can tell old news from new.
    pub revision: u64,
}

impl Soul {
    /// It has been despawned, and `despawned` had to wait for another build or has been unparked.
    pub fn awaits_last_step(&self) -> bool {
        self.is_despawned && self.parked.is_none()
    }

    pub fn player(&self) -> Option<&Arc<str>> {
        self.avatar.as_ref().map(|avatar| &avatar.player)
    }

    pub fn session(&self) -> Option<Session> {
        self.avatar.as_ref()?.session
    }

    pub fn is_live(&self) -> bool {
        self.standing == Standing::Live
    }

    pub fn presence(&self, is_loaded: bool) -> Presence {
        match self.standing {
            Standing::Live if is_loaded => Presence::Live,
            Standing::Live => Presence::Hibernated,
            Standing::Dormant(_) => Presence::InTransit,
            Standing::Stored => Presence::Away,
            Standing::Stowed => Presence::Stowed,
        }
    }

    /// A player or a placement is waiting on it, so its unit must not rest.
    pub fn is_restless(&self) -> bool {
        self.session().is_some() || matches!(self.standing, Standing::Dormant(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    Live,
    /// Bound to a candidate body that does not tick, collide or replicate until it is placed.
    Dormant(Purpose),
    /// An avatar in its player's record.
    Stored,
    /// Kept as data, in an instance's record or in the chunk where it is to appear.
    Stowed,
}

/// An entity is always just one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    /// In a chunk that is loaded.
    Live,
    /// In a chunk that is not.
    Hibernated,
    /// Kept as data until the place that it has gone to is simulated.
    Stowed,
    /// An avatar whose player is away.
    Away,
    /// Between two units, or being placed.
    InTransit,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    Spawn(Sender),
    /// Where the avatar was. If that is refused, it starts where a new player would.
    Login,
    LoginAtStart,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Teleport {
    /// `None` while its door is looked up.
    pub target: Option<Spot>,
    pub is_door: bool,
    pub until: UtcMillis,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Avatar {
    pub player: Arc<str>,
    pub session: Option<Session>,
}

/// The players who may see an entity, by name. A player always sees their own avatar.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Audience {
    #[default]
    Everyone,
    Only(Vec<String>),
    Except(Vec<String>),
}

impl Audience {
    pub fn includes(&self, player: &str) -> bool {
        match self {
            Self::Everyone => true,
            Self::Only(names) => names.iter().any(|name| name == player),
            Self::Except(names) => names.iter().all(|name| name != player),
        }
    }
}

pub type Timers = BTreeMap<String, Timer>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timer {
    pub at: Due,
    /// Otherwise it waits until its unit is loaded for some other reason.
    pub wakes: bool,
    pub message: Doc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Due {
    Utc(UtcMillis),
    World(WorldTime),
}

/// When a unit must be loaded even if nobody asks for it: as soon as either clock gets there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WakeTime {
    pub utc: Option<UtcMillis>,
    pub world: Option<WorldTime>,
}

impl WakeTime {
    pub fn or(self, due: Due) -> Self {
        match due {
            Due::Utc(time) => Self { utc: Some(self.utc.map_or(time, |own| own.min(time))), ..self },
            Due::World(time) => Self { world: Some(self.world.map_or(time, |own| own.min(time))), ..self },
        }
    }
}

/// Why an entity was not placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("the spot and those near it are blocked")]
    Blocked,
    #[error("the zone \"{0}\" does not admit it")]
    Forbidden(Name),
    #[error("the chunk has its limit of entities")]
    Crowded,
    #[error("a chunk that it needs did not become ready in time")]
    NotReady,
    #[error("no game code runs in the chunk")]
    Closed,
    #[error("its reservation lapsed")]
    Lapsed,
    #[error("a later teleport or login took its place")]
    Superseded,
    #[error("it is not in the world")]
    Away,
    #[error("the door leads nowhere")]
    NoDoor,
}
