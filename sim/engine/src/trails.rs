//! Where solid entities and ghosts have lately been.

use std::collections::VecDeque;

use leasehold_world::{DVec3, EntityId, Map};

#[derive(Default)]
pub struct Trails {
    /// Each tick in which it moved, with where it was before.
    moves: Map<EntityId, VecDeque<(u64, DVec3)>>,
    /// Moves of earlier ticks are never asked for.
    oldest: u64,
    swept_at: u64,
    /// How far any has come along its trail, squared: since the last sweep, and in the span before.
    farthest: [f64; 2],
}

impl Trails {
    pub fn start_tick(&mut self, tick: u64, oldest: u64) {
        // At a lower tick rate, ticks have lower numbers.
        if tick < self.swept_at {
            *self = Self::default();
        }
        self.oldest = oldest;
        if self.swept_at < oldest {
            self.moves.retain(|_, trail| trail.back().is_some_and(|(last, _)| *last >= oldest));
            (self.swept_at, self.farthest) = (tick, [0.0, self.farthest[0]]);
        }
    }

    pub fn record(&mut self, id: EntityId, tick: u64, from: DVec3, to: DVec3) {
        let trail = self.moves.entry(id).or_default();
        while trail.pop_front_if(|(first, _)| *first < self.oldest).is_some() {}
        trail.push_back((tick, from));
        self.farthest[0] =
            trail.iter().map(|(_, past)| past.distance_squared(to)).fold(self.farthest[0], f64::max);
    }

    pub fn forget(&mut self, id: EntityId) {
        self.moves.swap_remove(&id);
    }

    /// `None` if it has not moved since.
    pub fn position_after(&self, id: EntityId, tick: u64) -> Option<DVec3> {
        self.moves.get(&id)?.iter().find(|(moved_in, _)| *moved_in > tick).map(|(_, before)| *before)
    }

    /// Nothing is farther than this from where it was.
    pub fn farthest(&self) -> f64 {
        self.farthest[0].max(self.farthest[1]).sqrt()
    }
}
