//! Rays and swept spheres, against obstacles and against bodies as they were a moment ago.

use leasehold_game::{Ray, erased::Found};
use leasehold_world::{Bounds, DVec3, EntityId, Shape, Space, UtcMillis, limits::REWIND, news::Sighting};

use crate::state::State;

/// A ray that comes this near to an obstacle has hit it.
const TOUCH: f64 = 0.005;

struct Sweep {
    from: DVec3,
    direction: DVec3,
    length: f64,
    radius: f64,
}

impl Sweep {
    fn bounds(&self) -> Bounds {
        let to = self.from + self.direction * self.length;
        Bounds { min: self.from.min(to), max: self.from.max(to) }.grown(self.radius + TOUCH)
    }

    /// It advances by the gap, which never takes it through anything.
    fn distance_to_obstacle(&self, shape: &Shape) -> Option<f64> {
        let mut travelled = 0.0;
        while travelled <= self.length {
            let gap = shape.distance(self.from + self.direction * travelled) - self.radius;
            if gap <= TOUCH {
                return Some(travelled);
            }
            travelled += gap;
        }
        None
    }

    fn distance_to_body(&self, centre: DVec3, radius: f64) -> Option<f64> {
        let offset = centre - self.from;
        let (along, outside) =
            (offset.dot(self.direction), offset.length_squared() - (radius + self.radius).powi(2));
        if outside <= 0.0 {
            return Some(0.0);
        }
        // The root is not a number if the line misses.
        Some(along - (along * along - outside).sqrt())
            .filter(|distance| (0.0..=self.length).contains(distance))
    }
}

impl State {
    pub fn oldest_tick(&self) -> u64 {
        self.plan.tick_at(UtcMillis(self.now.0.saturating_sub(REWIND.as_millis() as u64)))
    }

    pub fn hits_along(&self, space: Space, ray: Ray) -> Vec<(f64, Option<Found>)> {
        let (direction, length) = ((ray.to - ray.from).normalize_or_zero(), ray.from.distance(ray.to));
        let mut sweep = Sweep { from: ray.from, direction, length, radius: ray.radius };
        let (bounds, largest) = (sweep.bounds(), self.plan.largest_radius());
        let wall = (self.plan.grid.chunks_in(space, bounds.grown(largest)))
            .flat_map(|chunk| self.known_obstacles(chunk))
            .filter(|shape| shape.bounds().overlaps(&bounds))
            .filter_map(|shape| sweep.distance_to_obstacle(shape))
            .min_by(f64::total_cmp);
        sweep.length = wall.unwrap_or(length);

        let tick = ray.as_of.map(|time| self.plan.tick_at(time.min(self.now)).max(self.oldest_tick()));
        let bounds = sweep.bounds().grown(largest + tick.map_or(0.0, |_| self.trails.farthest()));
        let mut hits = Vec::new();
        let mut offer = |id: EntityId, present: DVec3, radius: f64, found: &dyn Fn() -> Option<Found>| {
            let position = tick.and_then(|tick| self.trails.position_after(id, tick)).unwrap_or(present);
            if radius > 0.0
                && let Some(distance) = sweep.distance_to_body(position, radius)
                && let Some(mut found) = found()
            {
                found.0.motion.position = position;
                hits.push((distance, Some(found)));
            }
        };
        self.each_local(space, bounds, |id, entity| {
            let (soul, motion) = (&entity.soul, entity.body.motion);
            offer(id, motion.position, soul.radius, &|| Some((Sighting::of(id, soul, motion), None)));
        });
        self.each_ghost(space, bounds, |ghost| {
            let Sighting { id, motion, radius, .. } = ghost.sighting;
            offer(id, motion.position, radius, &|| self.ghost_in_range(ghost));
        });
        hits.sort_by(|a, b| a.0.total_cmp(&b.0));
        hits.extend(wall.map(|distance| (distance, None)));
        hits
    }
}
