//! The generator: ore, trees and rocks, with the roads, the village, the lake and the castle kept clear.

use leasehold::{Bounds, ChunkId, Context, DVec2, DVec3, ObjectId, RngExt, Shape, Site, Space};
use serde::{Deserialize, Serialize};

use crate::{
    Blueprint, Demo,
    geography::{GROVE_PLOT, VILLAGE, VILLAGE_NODE, ground},
    grounds, lake,
    rooms::{self, Room},
    thing::{FIRST_NODE, NODE_RADIUS, Thing},
    village,
};

const VILLAGE_RADIUS: f64 = 14.0;
/// Roads run through the village along both axes, and again at this spacing.
const ROAD_SPACING: f64 = 64.0;
const ROAD_REACH: f64 = 3.0;
/// Enough for anybody to walk between any two things.
const GAP: f64 = 1.6;
const TRIES: usize = 40;
const FIRST_HOUSE: u64 = 7_100_000;

/// Roads, the square and the castle's grounds.
fn is_on_a_way(position: DVec3, radius: f64) -> bool {
    let off_road = |along: f64| {
        ((along - VILLAGE.x + ROAD_SPACING / 2.0).rem_euclid(ROAD_SPACING) - ROAD_SPACING / 2.0).abs()
    };
    off_road(position.x).min(off_road(position.z)) <= ROAD_REACH + radius + GAP / 2.0
        || position.distance(VILLAGE) <= VILLAGE_RADIUS + radius
        || grounds::is_on_grounds(position, radius)
}

/// Nothing may be built or grow there.
pub fn is_kept_clear(position: DVec3, radius: f64) -> bool {
    is_on_a_way(position, radius)
        || lake::is_on_lake_or_beach(position, radius)
        || village::is_in_a_yard(position, radius)
}

pub fn is_open_ground(cx: &Context<'_, Demo>, position: DVec3, radius: f64) -> bool {
    let mut chunks = cx.plan().grid.chunks_in(Space::Overworld, Bounds::around(position, radius));
    !is_kept_clear(position, radius)
        && chunks.all(|chunk| Terrain::of(&cx.site(chunk)).is_clear(position, radius))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terrain {
    pub ore: Vec<Thing>,
    pub trees: Vec<Thing>,
    pub rocks: Vec<Thing>,
    pub houses: Vec<Thing>,
    /// In an instance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<Room>,
}

impl Terrain {
    pub fn of(site: &Site) -> Self {
        if let Some(instance) = site.chunk.space.instance() {
            let (room, ore) = rooms::furnish(instance.template);
            return Self { ore, room: Some(room), ..Self::default() };
        }
        let mut terrain = Self::wild(site);
        for (centre, radius) in grounds::stones_of(site) {
            terrain.rocks.push(Thing::new(terrain.next_object(), centre, radius));
        }
        // These give way only now, so that moving a house changes no other object's id.
        for things in [&mut terrain.ore, &mut terrain.trees, &mut terrain.rocks] {
            things.retain(|thing| {
                let (position, radius) = (thing.position(), thing.radius);
                !lake::is_on_lake_or_beach(position, radius) && !village::is_in_a_yard(position, radius)
            });
        }
        terrain.trees.retain(|tree| !GROVE_PLOT.contains(DVec2::new(tree.x, tree.z)));
        let houses = village::houses().zip(FIRST_HOUSE..);
        let here =
            houses.filter(|(house, _)| site.grid.chunk_of(Space::Overworld, house.centre) == site.chunk);
        terrain.houses = here
            .map(|(house, id)| Thing::new(ObjectId(id), house.centre, Blueprint::Cottage.radius()))
            .collect();
        terrain
    }

    fn wild(site: &Site) -> Self {
        let (mut random, mut terrain) = (site.random(), Self::default());
        if site.chunk == site.grid.chunk_of(ChunkId::overworld(0, 0).space, VILLAGE_NODE) {
            terrain.ore.push(Thing::new(FIRST_NODE, VILLAGE_NODE, NODE_RADIUS));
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
                    let object = terrain.next_object();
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
        let terrain = Self::of(site);
        for thing in terrain.things() {
            site.add_obstacle(thing.object, Shape::Sphere { centre: thing.position(), radius: thing.radius });
        }
        lake::flood(site);
        terrain.room.iter().for_each(|room| room.build_walls(site));
        site.show(&terrain);
        terrain
    }

    pub fn node(&self, object: ObjectId) -> Option<&Thing> {
        self.ore.iter().find(|node| node.object == object)
    }

    /// Whether something of this radius would touch nothing that is generated.
    pub fn is_clear(&self, position: DVec3, radius: f64) -> bool {
        !lake::contains(position) && self.is_apart(position, radius)
    }

    fn is_apart(&self, position: DVec3, radius: f64) -> bool {
        self.things().all(|thing| thing.position().distance(position) > thing.radius + radius)
    }

    fn things(&self) -> impl Iterator<Item = &Thing> {
        let furniture = self.room.iter().flat_map(|room| &room.furniture);
        self.ore.iter().chain(&self.trees).chain(&self.rocks).chain(&self.houses).chain(furniture)
    }

    fn next_object(&self) -> ObjectId {
        ObjectId(FIRST_NODE.0 + self.things().count() as u64)
    }

    fn has_room(&self, site: &Site, spot: DVec2, radius: f64) -> bool {
        let (position, inside) = (ground(spot.x, spot.y), spot - site.grid.origin(site.chunk));
        inside.min(site.grid.chunk_size - inside).min_element() > radius + GAP / 2.0
            && !is_on_a_way(position, radius)
            && self.is_apart(position, radius + GAP)
    }
}
