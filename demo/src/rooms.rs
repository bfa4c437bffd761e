//! The interiors that the world file's templates name.

use leasehold::{DVec3, Name, ObjectId, Shape, Site};
use serde::{Deserialize, Serialize};

use crate::{
    geography::ground,
    thing::{FIRST_NODE, NODE_RADIUS, Thing},
};

pub const HOUSE: Name = Name::new("house");
pub const HOLD: Name = Name::new("hold");
/// The door in the south wall, just past both templates' entrance.
pub const EXIT: DVec3 = ground(32.0, 37.0);
/// Two for those who live there, and one for guests.
pub const BEDS: [DVec3; 3] = [ground(25.5, 28.5), ground(28.5, 28.5), ground(38.0, 28.5)];

const NORTH_WEST: DVec3 = ground(23.0, 26.0);
const SOUTH_EAST: DVec3 = ground(41.0, 37.0);
const FIRST_WALL: u64 = 8_000_000;
const WALL: f64 = 2.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Room {
    template: Name,
    min: DVec3,
    max: DVec3,
    exit: DVec3,
    beds: Vec<DVec3>,
    /// A house's tables, or a hold's barrels.
    pub furniture: Vec<Thing>,
}

/// The room, and the ore in it.
pub fn furnish(template: Name) -> (Room, Vec<Thing>) {
    let things = |first: u64, circles: &[(f64, f64, f64)]| {
        let thing = |(&(x, z, radius), id)| Thing::new(ObjectId(FIRST_NODE.0 + id), ground(x, z), radius);
        Vec::from_iter(circles.iter().zip(first..).map(thing))
    };
    let (ore, beds, furniture) = if template == HOLD {
        let barrels =
            [(24.3, 27.6, 0.8), (26.1, 27.4, 0.8), (24.4, 29.6, 0.8), (39.6, 35.4, 0.8), (24.5, 35.3, 0.8)];
        (things(0, &[(32.0, 29.5, NODE_RADIUS)]), vec![BEDS[2]], things(1, &barrels))
    } else {
        (Vec::new(), BEDS.into(), things(0, &[(26.5, 34.0, 1.3)]))
    };
    (Room { template, min: NORTH_WEST, max: SOUTH_EAST, exit: EXIT, beds, furniture }, ore)
}

impl Room {
    pub fn has_bed_within(&self, reach: f64, position: DVec3) -> bool {
        self.beds.iter().any(|bed| bed.distance(position) <= reach)
    }

    /// All outside the room is wall, so that nothing is placed there either.
    pub fn build_walls(&self, site: &mut Site) {
        let (low, high) =
            (DVec3::new(0.0, -WALL, 0.0), DVec3::new(1.0, 0.0, 1.0) * site.grid.chunk_size + DVec3::Y * WALL);
        let walls = [
            (low, high.with_x(self.min.x)),
            (low, high.with_z(self.min.z)),
            (low.with_x(self.max.x), high),
            (low.with_z(self.max.z), high),
        ];
        for ((min, max), id) in walls.into_iter().zip(FIRST_WALL..) {
            site.add_obstacle(ObjectId(id), Shape::Box { min, max });
        }
    }
}
