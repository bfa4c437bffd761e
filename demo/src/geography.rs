//! Points on the ground, and the landmarks that the generator and the rules must agree on.

use leasehold::{DVec3, Space, Spot, living::Plot};

pub const VILLAGE: DVec3 = DVec3::new(32.0, 0.0, 32.0);
/// Beside the village, and left to players.
pub const VILLAGE_NODE: DVec3 = DVec3::new(38.0, 0.0, 32.0);
pub const GROVE_PLOT: Plot = Plot { min: [100, 36], max: [148, 84] };

pub const fn ground(x: f64, z: f64) -> DVec3 {
    DVec3::new(x, 0.0, z)
}

pub fn outdoors(position: DVec3) -> Spot {
    Spot { space: Space::Overworld, position }
}
