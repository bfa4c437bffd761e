use leasehold_plan::Plan;
use leasehold_world::{ChunkId, Grid};
use rand::{Rng, SeedableRng};

/// A seeded random source whose output is the same on every platform.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// All that a generator may depend on.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub chunk: ChunkId,
    pub grid: Grid,
    pub world_seed: u64,
}

impl Site {
    pub fn new(plan: &Plan, chunk: ChunkId) -> Self {
        Self { chunk, grid: plan.grid, world_seed: plan.seed }
    }

    /// Starts from the same point each time for one chunk of one world.
    pub fn random(&self) -> Random {
        let name = self.chunk.to_string();
        let mix = |seed: u64, byte: u8| Random::seed_from_u64(seed ^ u64::from(byte)).next_u64();
        Random::seed_from_u64(name.bytes().fold(self.world_seed, mix))
    }
}
