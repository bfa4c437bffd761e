//! An entity as it is stored and handed over. Its [`Body`] changes every tick; its [`Soul`] is the rest.

use std::{collections::BTreeMap, sync::Arc};

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::{ChunkId, Doc, Name, Sender, Session, Space, UtcMillis};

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
    pub timers: Timers,
    /// The zone that the game has been told it is in.
    pub zone: Option<Name>,
    /// Rises with each teleport, and with each change that makes an earlier reservation void.
    pub ticket: u64,
    pub teleport: Option<Teleport>,
    pub avatar: Option<Avatar>,
    /// Why it no longer ticks.
    pub parked: Option<String>,
}

impl Soul {
    pub fn player(&self) -> Option<&Arc<str>> {
        self.avatar.as_ref().map(|avatar| &avatar.player)
    }

    pub fn session(&self) -> Option<Session> {
        self.avatar.as_ref()?.session
    }

    pub fn is_live(&self) -> bool {
        self.standing == Standing::Live
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    Live,
    /// Bound to a candidate body that does not tick, collide or replicate until it is placed.
    Dormant(Purpose),
    /// An avatar in its player's record.
    Stored,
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
    pub chunk: ChunkId,
    pub target: DVec3,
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
    pub at: UtcMillis,
    /// Otherwise it waits until its unit is loaded for some other reason.
    pub wakes: bool,
    pub message: Doc,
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
    #[error("its player is away")]
    Away,
}
