use std::collections::BTreeMap;

use leasehold_plan::Plan;
use leasehold_world::{
    ChunkId, Doc, Grid, ObjectId, Shape,
    limits::{OBSTACLES_PER_CHUNK, SCENERY_BYTES},
};
use rand::{Rng, SeedableRng};

use crate::{
    Value,
    parts::{Pieces, find_piece},
    value,
};

/// A seeded random source whose output is the same on every platform.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// All that a generator may depend on, and where it puts what Leasehold itself needs to know.
#[derive(Clone)]
pub struct Site {
    /// The chunk to generate.
    pub chunk: ChunkId,
    /// For the chunk's size and corner.
    pub grid: Grid,
    /// The world file's `seed`.
    pub world_seed: u64,
    overhang: f64,
    pieces: Pieces,
    pub(crate) obstacles: BTreeMap<ObjectId, Shape>,
    pub(crate) scenery: Option<Doc>,
}

impl Site {
    /// For running a generator outside a step, as in a test.
    pub fn new(plan: &Plan, chunk: ChunkId) -> Self {
        let (grid, overhang) = (plan.grid, plan.largest_radius());
        Self {
            chunk,
            grid,
            world_seed: plan.seed,
            overhang,
            pieces: Pieces::default(),
            obstacles: BTreeMap::new(),
            scenery: None,
        }
    }

    #[doc(hidden)]
    pub fn with_pieces(self, pieces: Pieces) -> Self {
        Self { pieces, ..self }
    }

    /// Authored content of the slot that has the terrain. A site from [`Context::site`](crate::Context::site)
    /// has none.
    pub fn content<T: 'static>(&self, piece: &str) -> Option<&T> {
        find_piece(&self.pieces, piece)?.value.downcast_ref()
    }

    /// Starts from the same point each time for one chunk of one world.
    pub fn random(&self) -> Random {
        let name = self.chunk.to_string();
        let mix = |seed: u64, byte: u8| Random::seed_from_u64(seed ^ u64::from(byte)).next_u64();
        Random::seed_from_u64(name.bytes().fold(self.world_seed, mix))
    }

    /// Solid entities stop at it. It may stick out of the chunk by a quarter of the ghost range.
    pub fn add_obstacle(&mut self, object: ObjectId, shape: Shape) {
        self.check_obstacle(&shape, self.obstacles.len());
        self.obstacles.insert(object, shape);
    }

    /// What players are sent when the chunk comes into view, so that a client needs no generator of its own.
    pub fn show(&mut self, scenery: &impl Value) {
        self.scenery = Some(value::encode("scenery", scenery, SCENERY_BYTES));
    }

    pub(crate) fn check_obstacle(&self, shape: &Shape, others: usize) {
        shape.check().unwrap_or_else(|error| panic!("an obstacle is refused: {error}"));
        let (allowed, bounds) = (self.grid.bounds(self.chunk).grown(self.overhang), shape.bounds());
        let fits = allowed.contains(bounds.min) && allowed.contains(bounds.max);
        assert!(fits, "an obstacle may stick out of {} by {} at most", self.chunk, self.overhang);
        assert!(others < OBSTACLES_PER_CHUNK, "the limit is {OBSTACLES_PER_CHUNK} obstacles a chunk");
    }
}
