//! What the generator places, indoors and out.

use leasehold::{DVec3, ObjectId};
use serde::{Deserialize, Serialize};

/// A chunk's ore nodes count up from this one. Other ids mean nothing to the demo.
pub const FIRST_NODE: ObjectId = ObjectId(7_000_000);
pub const NODE_RADIUS: f64 = 1.1;

/// Something round that is in the way.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Thing {
    pub object: ObjectId,
    pub x: f64,
    pub z: f64,
    pub radius: f64,
}

impl Thing {
    pub fn new(object: ObjectId, position: DVec3, radius: f64) -> Self {
        Self { object, x: position.x, z: position.z, radius }
    }

    pub fn position(&self) -> DVec3 {
        DVec3::new(self.x, 0.0, self.z)
    }
}
