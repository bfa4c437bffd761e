//! Doors, and what an instance's record keeps.

use std::collections::BTreeSet;

use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};

use crate::{ChunkId, EntityId, Instance, Space};

const SLOT_SPACING: f64 = 40_000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub space: Space,
    pub position: DVec3,
}

/// Where a door lets out. It is looked up each time that it is used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Doorway {
    At(Spot),
    /// Wherever this entity then is, plus an offset that turns with its heading: x is ahead of it.
    Beside(EntityId, DVec3),
}

/// An instance, with the way out that it gets if this entry is its first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interior {
    pub instance: Instance,
    pub way_out: Doorway,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Door {
    To(Doorway),
    /// To its template's entrance.
    Into(Interior),
    OutOf(Instance),
}

/// Gives an instance an origin that no other open one has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstanceSlot(pub u32);

impl InstanceSlot {
    /// As (x, z). Slots fill a growing square, to stay near zero, which is left to the overworld.
    pub fn origin(self) -> DVec2 {
        let place = u64::from(self.0) + 1;
        let (side, along) = (place.isqrt(), place - place.isqrt().pow(2));
        let (x, z) = if along < side { (along, side) } else { (side, along - side) };
        DVec2::new(x as f64, z as f64) * SLOT_SPACING
    }
}

/// What an instance's chunks are told by its record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tenancy {
    Open(InstanceSlot),
    /// All that comes goes to this way out.
    Freed(Spot),
}

/// An instance's record. It outlasts the instance, so that stale references find the way out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Premises {
    /// That of the first door that led in.
    pub way_out: Option<Doorway>,
    /// Where it was last entered from, or last let a lodger out. It serves if the door's entity is gone.
    pub exit: Spot,
    pub tenancy: Option<Tenancy>,
    pub awaits_slot: bool,
    /// The chunks that wait to hear of the tenancy.
    pub inquirers: BTreeSet<ChunkId>,
    /// It is freed once its way out has been found one last time.
    pub is_ending: bool,
    /// The avatars that are inside.
    pub visitors: BTreeSet<EntityId>,
    /// Some have been sent to the chunks since those were last gathered.
    pub has_lodgers_inside: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn origins_keep_their_distance_from_each_other_and_from_zero() {
        let origins = Vec::from_iter((0..400).map(|slot| InstanceSlot(slot).origin()).chain([DVec2::ZERO]));
        for (index, origin) in origins.iter().enumerate() {
            assert!(origins[..index].iter().all(|other| other.distance(*origin) >= 40_000.0));
            assert!(origin.max_element() <= 20.0 * 40_000.0);
        }
    }
}
