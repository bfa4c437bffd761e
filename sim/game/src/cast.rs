use leasehold_world::{DVec3, UtcMillis, limits::CAST_CHUNKS};

use crate::{Context, Game, Seen, spawn};

/// A line, or with a radius a swept sphere. Start from [`Ray::new`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    /// Where it starts.
    pub from: DVec3,
    /// Where it ends, 16 chunks away at most.
    pub to: DVec3,
    /// Zero for a line.
    pub radius: f64,
    /// Entities are where they were in the tick of this time, such as the server time that a client was
    /// drawing. It is held to the last 250 ms.
    pub as_of: Option<UtcMillis>,
}

impl Ray {
    /// A line, against entities as they are now.
    pub fn new(from: DVec3, to: DVec3) -> Self {
        Self { from, to, radius: 0.0, as_of: None }
    }
}

/// What a [`Context::cast`] touched.
pub struct Hit<G> {
    /// Along the ray, to where it first touches.
    pub distance: f64,
    /// Where the ray's centre is then.
    pub point: DVec3,
    /// With the position that it was hit at. `None` is an obstacle.
    pub entity: Option<Seen<G>>,
}

impl<G: Game> Context<'_, G> {
    /// The solid entities and ghosts along a ray, nearest first, and last the obstacle that stops it, if one
    /// does. This step's own entity is left out.
    pub fn cast(&self, ray: Ray) -> Vec<Hit<G>> {
        let (longest, widest) = (CAST_CHUNKS * self.plan().grid.chunk_size, self.plan().ghost_range);
        spawn::check_position(ray.from);
        spawn::check_radius(ray.radius, widest);
        let length = ray.from.distance(ray.to);
        assert!(length <= longest, "the ray's length is {length:?}, and the limit is {longest}");
        let direction = (ray.to - ray.from).normalize_or_zero();
        let hits = self.host.cast(self.space(), ray).into_iter();
        hits.filter(|(_, found)| found.as_ref().is_none_or(|(seen, _)| Some(seen.id) != self.me.entity))
            .map(|(distance, found)| Hit {
                distance,
                point: ray.from + direction * distance,
                entity: found.map(Seen::new),
            })
            .collect()
    }
}
