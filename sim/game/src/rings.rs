use std::time::Duration;

use leasehold_plan::Plan;
use leasehold_world::{
    Bounds, Capabilities, ChunkId, DVec3, Space,
    limits::{COORDINATE, PLAYER_CHUNKS},
};

use crate::spawn;

/// What one player needs. See [`Game::player_demand`](crate::Game::player_demand).
#[derive(Clone, Debug, Default)]
pub struct PlayerDemand {
    /// Each chunk, with what it must be able to do.
    pub chunks: Vec<(ChunkId, Capabilities)>,
    /// How long each outlasts the last call that named it, at least. The limit is 10 minutes.
    pub linger: Duration,
}

/// The usual policy for players: more capabilities nearby, and fewer further out.
#[derive(Clone, Debug)]
pub struct Rings {
    /// Each with its radius, from the innermost out.
    pub rings: Vec<(f64, Capabilities)>,
    /// As [`PlayerDemand::linger`].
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

    /// It panics if they reach too many chunks.
    pub fn around(&self, plan: &Plan, space: Space, position: DVec3) -> PlayerDemand {
        spawn::check_position(position);
        self.rings.iter().for_each(|(radius, _)| spawn::check_radius(*radius, COORDINATE));
        let outermost = self.rings.last().map_or(0.0, |(radius, _)| *radius);
        let side = 2.0 * outermost / plan.grid.chunk_size + 2.0;
        assert!(side * side <= PLAYER_CHUNKS as f64, "a ring of radius {outermost} reaches too many chunks");
        let mut chunks = Vec::with_capacity((side * side) as usize);
        let reached = plan.grid.chunks_in(space, Bounds::around(position, outermost));
        for chunk in reached.filter(|chunk| !plan.is_past_edge(*chunk)) {
            let distance = plan.grid.distance(chunk, position);
            chunks.extend(
                self.rings
                    .iter()
                    .find(|(radius, _)| distance <= *radius)
                    .map(|(_, has)| (chunk, has.clone())),
            );
        }
        PlayerDemand { chunks, linger: self.linger }
    }
}
