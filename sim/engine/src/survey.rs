//! What the balancing of load, and operators, need to know of the units.

use std::sync::Arc;

use leasehold_world::{Address, DVec3, EntityId, Space, UnitId};

use crate::{Engine, Unit};

/// About what an entity takes in a checkpoint.
const ENTITY_BYTES: usize = 256;

impl Unit {
    pub fn entity_count(&self) -> usize {
        self.members.len()
    }

    pub fn rough_bytes(&self) -> usize {
        self.entries.weight() + self.members.len() * ENTITY_BYTES
    }
}

impl Engine {
    pub fn unit_of(&self, address: Address) -> Option<UnitId> {
        match address {
            Address::Unit(unit) => Some(unit),
            Address::Entity(id) => self.state.entities.get(&id).map(|entity| entity.unit),
        }
    }

    /// Of units and of entities, dormant and stowed ones too.
    pub fn counts(&self) -> (usize, usize) {
        (self.state.units.len(), self.state.entities.len())
    }

    /// Each with its avatar, and where that is.
    pub fn connected_players(&self, space: Space) -> impl Iterator<Item = (&Arc<str>, EntityId, DVec3)> {
        self.state.entities.iter().filter_map(move |(id, entity)| {
            let is_here = entity.soul.session().is_some() && entity.soul.space == space;
            Some((entity.soul.player().filter(|_| is_here)?, *id, entity.body.motion.position))
        })
    }
}
