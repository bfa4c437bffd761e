//! The lake, and the ship that sails round it. Four chunks meet in its middle, so the ship keeps crossing borders.

use std::f64::consts::FRAC_PI_2;

use leasehold::{
    Bounds, ChunkId, Context, DVec2, DVec3, EntityContext, Grid, ObjectId, Shape, Site, Space, Spawn,
};

use crate::{Demo, Looks, doors, life::towards, rooms::HOLD, walk};

pub const SHIP: &str = "ship";
const LAKE_RADIUS: f64 = 19.0;

const WATER: ObjectId = ObjectId(8_000_000);
const SHORE_POINTS: u32 = 12;
/// Kept clear, for those who come ashore.
const BEACH: f64 = 5.0;
const COURSE_RADIUS: f64 = 14.5;
const SPEED: f64 = 1.2;
/// The foot of the gangplank, which is always on the beach.
const GANGPLANK: DVec3 = DVec3::new(0.0, 0.0, -6.0);

pub fn lake_chunks(grid: Grid) -> impl Iterator<Item = ChunkId> {
    grid.chunks_in(Space::Overworld, Bounds::around(DVec3::ZERO, LAKE_RADIUS))
}

pub fn is_in_lake(position: DVec3) -> bool {
    position.length() < LAKE_RADIUS
}

pub fn is_on_lake_or_beach(position: DVec3, radius: f64) -> bool {
    position.length() < LAKE_RADIUS + BEACH + radius
}

/// This chunk's quarter of the lake stops all that is solid, which the ship is not.
pub fn flood(site: &mut Site) {
    if lake_chunks(site.grid).any(|chunk| chunk == site.chunk) {
        let quarter = (site.grid.origin(site.chunk) + site.grid.chunk_size / 2.0).signum();
        let angles = (0..=SHORE_POINTS).map(|point| FRAC_PI_2 * f64::from(point) / f64::from(SHORE_POINTS));
        let shore = angles.map(|angle| DVec2::from_angle(angle) * quarter * LAKE_RADIUS);
        site.add_obstacle(
            WATER,
            Shape::Polygon { points: shore.chain([DVec2::ZERO]).collect(), bottom: -2.0, top: 2.0 },
        );
    }
}

pub fn launch(cx: &mut Context<'_, Demo>) {
    let public = Looks { name: "The Heron".into(), ..Looks::default() };
    cx.spawn(Spawn { public, heading: FRAC_PI_2, ..Spawn::new(SHIP, DVec3::X * COURSE_RADIUS) });
}

pub fn fit_hold(cx: &mut EntityContext<'_, Demo>) {
    doors::carry(cx, HOLD, GANGPLANK);
}

/// It heads for a point a little further along its course, which also undoes any drift.
pub fn tick(cx: &mut EntityContext<'_, Demo>) {
    let here = cx.position();
    let ahead = towards(here.z.atan2(here.x) + 0.1) * COURSE_RADIUS;
    walk(cx, (ahead - here).normalize_or_zero() * SPEED);
}
