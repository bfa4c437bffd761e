//! What a worker tells gateways and its neighbours about the entities of a chunk.

use std::sync::Arc;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::{
    ChunkId, Doc, EntityId, Name, Shape, Zone,
    entity::{Audience, Motion, Soul},
};

/// All that others may know of an entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub id: EntityId,
    pub hop: u64,
    pub motion: Motion,
    pub radius: f64,
    pub audience: Audience,
    pub kind: Name,
    pub public: Doc,
    pub player: Option<Arc<str>>,
    pub zone: Option<Name>,
}

impl Sighting {
    pub fn of(id: EntityId, soul: &Soul, motion: Motion) -> Self {
        Self {
            id,
            hop: soul.hop,
            motion,
            radius: soul.radius,
            audience: soul.audience.clone(),
            kind: soul.kind,
            public: soul.public.clone(),
            player: soul.player().cloned(),
            zone: soul.zone,
        }
    }
}

/// An entity that is no longer in the chunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gone {
    pub id: EntityId,
    /// As it was in the chunk.
    pub hop: u64,
    pub motion: Motion,
    pub audience: Audience,
    /// `None` if it has left the world.
    pub to: Option<ChunkId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NearEvent {
    pub point: DVec3,
    pub radius: f64,
    pub event: Doc,
}

/// The parts of a chunk that seldom change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fixtures {
    pub obstacles: Arc<[Shape]>,
    pub scenery: Option<Doc>,
    /// Those that reach into it.
    pub maps: Vec<(Name, Arc<Zone>)>,
    /// No game code runs in it, so nothing may enter.
    pub is_closed: bool,
    /// Its collision is loaded. Until then `obstacles` is empty, and what heads for it waits.
    pub is_enterable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChunkNews {
    /// `shown` is all that is there.
    pub is_complete: bool,
    pub fixtures: Option<Fixtures>,
    pub gone: Vec<Gone>,
    pub shown: Vec<Sighting>,
    pub moved: Vec<(EntityId, Motion)>,
    pub events: Vec<NearEvent>,
}
