//! The generator: ore, trees and rocks, with the roads, the village and the castle kept clear.

use leasehold::{ChunkId, DVec2, DVec3, ObjectId, RngExt, Shape, Site};
use serde::{Deserialize, Serialize};

use crate::grounds;

/// Every chunk has this node, and some have a few more after it. Other ids mean nothing to the demo.
pub const FIRST_NODE: ObjectId = ObjectId(7_000_000);
pub const VILLAGE: DVec3 = DVec3::new(32.0, 0.0, 32.0);
/// Beside the village, and left to players.
pub const VILLAGE_NODE: DVec3 = DVec3::new(38.0, 0.0, 32.0);

const VILLAGE_RADIUS: f64 = 14.0;
/// Roads run through the village along both axes, and again at this spacing.
const ROAD_SPACING: f64 = 64.0;
const ROAD_REACH: f64 = 3.0;
const NODE_RADIUS: f64 = 1.1;
/// Enough for anybody to walk between any two things.
const GAP: f64 = 1.6;
const TRIES: usize = 40;

/// Something round that is in the way.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Thing {
    pub object: ObjectId,
    x: f64,
    z: f64,
    radius: f64,
}

impl Thing {
    pub fn position(&self) -> DVec3 {
        DVec3::new(self.x, 0.0, self.z)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terrain {
    pub ore: Vec<Thing>,
    trees: Vec<Thing>,
    rocks: Vec<Thing>,
}

impl Terrain {
    pub fn of(site: &Site) -> Self {
        let (mut random, mut terrain) = (site.random(), Self::default());
        if site.chunk == site.grid.chunk_of(ChunkId::overworld(0, 0).space, VILLAGE_NODE) {
            terrain.ore.push(Thing {
                object: FIRST_NODE,
                x: VILLAGE_NODE.x,
                z: VILLAGE_NODE.z,
                radius: NODE_RADIUS,
            });
        }
        let plan = [
            (random.random_range(3..=5), NODE_RADIUS..=NODE_RADIUS),
            (random.random_range(14..=40), 0.7..=1.2),
            (random.random_range(4..=10), 0.7..=1.9),
        ];
        for (kind, (count, radii)) in plan.into_iter().enumerate() {
            for _ in 0..count {
                let radius = random.random_range(radii.clone());
                let mut spots = (0..TRIES).map(|_| {
                    site.grid.origin(site.chunk)
                        + DVec2::new(random.random(), random.random()) * site.grid.chunk_size
                });
                if let Some(spot) = spots.find(|spot| terrain.has_room(site, *spot, radius)) {
                    let object = ObjectId(FIRST_NODE.0 + terrain.things().count() as u64);
                    let [x, z, radius] =
                        [spot.x, spot.y, radius].map(|number| (number * 10.0).round() / 10.0);
                    [&mut terrain.ore, &mut terrain.trees, &mut terrain.rocks][kind].push(Thing {
                        object,
                        x,
                        z,
                        radius,
                    });
                }
            }
        }
        terrain
    }

    pub fn build(site: &mut Site) -> Self {
        let mut terrain = Self::of(site);
        for (centre, radius) in grounds::stones_of(site) {
            let object = ObjectId(FIRST_NODE.0 + terrain.things().count() as u64);
            terrain.rocks.push(Thing { object, x: centre.x, z: centre.z, radius });
        }
        for thing in terrain.things() {
            site.add_obstacle(thing.object, Shape::Sphere { centre: thing.position(), radius: thing.radius });
        }
        site.show(&terrain);
        terrain
    }

    pub fn node(&self, object: ObjectId) -> Option<&Thing> {
        self.ore.iter().find(|node| node.object == object)
    }

    fn things(&self) -> impl Iterator<Item = &Thing> {
        self.ore.iter().chain(&self.trees).chain(&self.rocks)
    }

    fn has_room(&self, site: &Site, spot: DVec2, radius: f64) -> bool {
        let (position, inside) = (DVec3::new(spot.x, 0.0, spot.y), spot - site.grid.origin(site.chunk));
        let off_road = |along: f64| {
            ((along - VILLAGE.x + ROAD_SPACING / 2.0).rem_euclid(ROAD_SPACING) - ROAD_SPACING / 2.0).abs()
        };
        inside.min(site.grid.chunk_size - inside).min_element() > radius + GAP / 2.0
            && off_road(spot.x).min(off_road(spot.y)) > ROAD_REACH + radius + GAP / 2.0
            && position.distance(VILLAGE) > VILLAGE_RADIUS + radius
            && !grounds::is_on_grounds(position, radius)
            && self.things().all(|thing| thing.position().distance(position) > thing.radius + radius + GAP)
    }
}
