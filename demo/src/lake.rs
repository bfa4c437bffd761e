//! The lake. Four chunks meet in its middle, so the ship keeps crossing borders.

use std::f64::consts::FRAC_PI_2;

use leasehold::{Bounds, ChunkId, DVec2, DVec3, Grid, ObjectId, Shape, Site, Space};

const RADIUS: f64 = 19.0;
const WATER: ObjectId = ObjectId(8_000_000);
const SHORE_POINTS: u32 = 12;
/// Kept clear, for those who come ashore.
const BEACH: f64 = 5.0;

pub fn chunks(grid: Grid) -> impl Iterator<Item = ChunkId> {
    grid.chunks_in(Space::Overworld, Bounds::around(DVec3::ZERO, RADIUS))
}

pub fn contains(position: DVec3) -> bool {
    position.length() < RADIUS
}

pub fn is_on_lake_or_beach(position: DVec3, radius: f64) -> bool {
    position.length() < RADIUS + BEACH + radius
}

/// This chunk's quarter of the lake stops all that is solid, which the ship is not.
pub fn flood(site: &mut Site) {
    if chunks(site.grid).any(|chunk| chunk == site.chunk) {
        let quarter = (site.grid.origin(site.chunk) + site.grid.chunk_size / 2.0).signum();
        let angles = (0..=SHORE_POINTS).map(|point| FRAC_PI_2 * f64::from(point) / f64::from(SHORE_POINTS));
        let shore = angles.map(|angle| DVec2::from_angle(angle) * quarter * RADIUS);
        site.add_obstacle(
            WATER,
            Shape::Polygon { points: shore.chain([DVec2::ZERO]).collect(), bottom: -2.0, top: 2.0 },
        );
    }
}
