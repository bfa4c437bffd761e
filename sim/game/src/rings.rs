use std::time::Duration;

use leasehold_plan::Plan;
use leasehold_world::{Capabilities, ChunkId, DVec3, Space, Vec3Swizzles};

/// What one player needs. See [`Game::player_demand`](crate::Game::player_demand).
#[derive(Clone, Debug, Default)]
pub struct PlayerDemand {
    pub chunks: Vec<(ChunkId, Capabilities)>,
    /// How long each outlasts the last call that named it, at least. The limit is 10 minutes.
    pub linger: Duration,
}

/// The usual policy for players: more capabilities nearby, and fewer further out.
#[derive(Clone, Debug)]
pub struct Rings {
    /// Each with its radius, from the innermost out.
    pub rings: Vec<(f64, Capabilities)>,
    pub linger: Duration,
}

impl Rings {
    /// Full wherever the player can see before the policy is next asked, and background one chunk further.
    pub fn standard(plan: &Plan) -> Self {
        let sight = plan.view_radius.max(plan.ghost_range) + plan.overhang() + plan.demand_stride();
        Self {
            rings: vec![
                (sight, Capabilities::FULL),
                (sight + plan.grid.chunk_size, Capabilities::BACKGROUND),
            ],
            linger: Duration::from_secs(3),
        }
    }

    /// It panics if a radius is past 32 chunks.
    pub fn around(&self, plan: &Plan, space: Space, position: DVec3) -> PlayerDemand {
        let outermost = self.rings.last().map_or(0.0, |(radius, _)| *radius);
        let within = plan
            .grid
            .chunks_within(space, position.xz(), outermost)
            .unwrap_or_else(|error| panic!("{error}"));
        let chunks = within.into_iter().filter_map(|chunk| {
            let distance = plan.grid.distance(chunk, position);
            self.rings.iter().find(|(radius, _)| distance <= *radius).map(|(_, has)| (chunk, has.clone()))
        });
        PlayerDemand { chunks: chunks.collect(), linger: self.linger }
    }
}
