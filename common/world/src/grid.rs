use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use crate::{Bounds, ChunkId, Space, limits::WATCH_RADIUS_CHUNKS};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GridError {
    #[error("the position {0:?}, {1:?} is not on the grid")]
    Position(f64, f64),
    #[error("the radius is {given:?}, and must be from 0 to the limit of {limit}")]
    Radius { given: f64, limit: f64 },
}

/// Square cells on the x,z plane. A cell owns its low edges, and not its high ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub chunk_size: f64,
}

impl Grid {
    /// `point` is (x, z).
    pub fn chunk_at(self, space: Space, point: DVec2) -> Result<ChunkId, GridError> {
        let cell = (point / self.chunk_size).floor();
        let on_grid = |index: f64| (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&index);
        if on_grid(cell.x) && on_grid(cell.y) {
            Ok(ChunkId { space, x: cell.x as i32, z: cell.y as i32 })
        } else {
            Err(GridError::Position(point.x, point.y))
        }
    }

    /// The chunk of a position that is within the limit on coordinates.
    pub fn chunk_of(self, space: Space, position: DVec3) -> ChunkId {
        let cell = (position.xz() / self.chunk_size).floor();
        ChunkId { space, x: cell.x as i32, z: cell.y as i32 }
    }

    /// The chunks that a box reaches, in a stable order.
    pub fn chunks_in(self, space: Space, bounds: Bounds) -> impl Iterator<Item = ChunkId> + Clone {
        let (low, high) = (self.chunk_of(space, bounds.min), self.chunk_of(space, bounds.max));
        (low.x..=high.x).flat_map(move |x| (low.z..=high.z).map(move |z| ChunkId { space, x, z }))
    }

    /// How far a position is from the chunk's square, ignoring height.
    pub fn distance(self, chunk: ChunkId, position: DVec3) -> f64 {
        self.nearest(chunk, position.xz()).distance(position.xz())
    }

    /// The chunk's column, from the lowest to the highest position.
    pub fn bounds(self, chunk: ChunkId) -> Bounds {
        let (low, high) = (self.origin(chunk), self.origin(chunk) + self.chunk_size);
        Bounds { min: DVec3::new(low.x, f64::MIN, low.y), max: DVec3::new(high.x, f64::MAX, high.y) }
    }

    /// The chunk's lowest corner, as (x, z).
    pub fn origin(self, chunk: ChunkId) -> DVec2 {
        DVec2::new(chunk.x.into(), chunk.z.into()) * self.chunk_size
    }

    /// The point of the chunk's square that is nearest to `point`.
    pub fn nearest(self, chunk: ChunkId, point: DVec2) -> DVec2 {
        let low = self.origin(chunk);
        point.clamp(low, low + self.chunk_size)
    }

    /// Every chunk that has a point within `radius` of `centre`, nearest first.
    pub fn chunks_within(self, space: Space, centre: DVec2, radius: f64) -> Result<Vec<ChunkId>, GridError> {
        let limit = WATCH_RADIUS_CHUNKS * self.chunk_size;
        if !(0.0..=limit).contains(&radius) {
            return Err(GridError::Radius { given: radius, limit });
        }
        let home = self.chunk_at(space, centre)?;
        let reach = (radius / self.chunk_size).ceil() as i32;
        let mut found = Vec::with_capacity((2 * reach as usize + 1).pow(2));
        for chunk in
            (-reach..=reach).flat_map(|dx| (-reach..=reach).filter_map(move |dz| home.offset(dx, dz)))
        {
            let distance = self.nearest(chunk, centre).distance(centre);
            let owns_nearest_point = chunk.x >= home.x && chunk.z >= home.z;
            if chunk == home || distance < radius || (distance == radius && owns_nearest_point) {
                found.push((distance, chunk.x, chunk.z));
            }
        }
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(found.into_iter().map(|(_, x, z)| ChunkId { space, x, z }).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn within(x: f64, z: f64, radius: f64) -> Result<Vec<(i32, i32)>, GridError> {
        let chunks = Grid { chunk_size: 10.0 }.chunks_within(Space::Overworld, DVec2::new(x, z), radius)?;
        let mut cells: Vec<_> = chunks.iter().map(|chunk| (chunk.x, chunk.z)).collect();
        cells.sort();
        Ok(cells)
    }

    #[test]
    fn a_circle_takes_exactly_the_cells_it_touches() {
        assert_eq!(within(0.0, 0.0, 0.0).unwrap(), [(0, 0)]);
        assert_eq!(within(-0.1, 5.0, 0.0).unwrap(), [(-1, 0)]);
        assert_eq!(within(5.0, 5.0, 5.0).unwrap(), [(0, 0), (0, 1), (1, 0)]);
        assert_eq!(within(5.0, 5.0, 7.0).unwrap(), [(-1, 0), (0, -1), (0, 0), (0, 1), (1, 0)]);
        assert_eq!(within(5.0, 5.0, 7.1).unwrap().len(), 9);
    }

    #[test]
    fn wild_numbers_are_refused() {
        for wild in [f64::NAN, f64::INFINITY, 1e300, -1e300] {
            assert!(matches!(within(wild, 0.0, 1.0), Err(GridError::Position(..))));
            assert!(matches!(within(0.0, 0.0, wild), Err(GridError::Radius { .. })));
        }
    }
}
