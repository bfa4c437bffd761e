//! The world file, and the immutable plan that it compiles to.

mod file;

use std::time::Duration;

pub use file::WorldFileError;
use leasehold_world::{ChunkId, Foundation, Grid, Name, Rejection, Space};
use serde::{Deserialize, Serialize};

/// A checked world file. The leading coordinator publishes it to the other roles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub seed: u64,
    pub grid: Grid,
    pub tick_hz: u32,
    spaces: Vec<Name>,
    default_region: Name,
    regions: Vec<Region>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Region {
    name: Name,
    areas: Vec<Area>,
}

/// A rectangle of chunks, both corners included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Area {
    low: ChunkId,
    high: ChunkId,
}

impl Area {
    fn overlaps(&self, other: &Self) -> bool {
        self.low.space == other.low.space
            && self.low.x <= other.high.x
            && other.low.x <= self.high.x
            && self.low.z <= other.high.z
            && other.low.z <= self.high.z
    }
}

impl Plan {
    pub fn foundation(&self, generator_version: u32) -> Foundation {
        Foundation { chunk_size: self.grid.chunk_size, seed: self.seed, generator_version }
    }

    pub fn tick(&self) -> Duration {
        Duration::from_secs(1) / self.tick_hz
    }

    pub fn require_space(&self, space: Space) -> Result<(), Rejection> {
        match space {
            Space::Named(name) if !self.spaces.contains(&name) => Err(Rejection::UnknownSpace(name)),
            _ => Ok(()),
        }
    }

    pub fn region_of(&self, chunk: ChunkId) -> Name {
        let cell = Area { low: chunk, high: chunk };
        let owner = self.regions.iter().find(|region| region.areas.iter().any(|area| area.overlaps(&cell)));
        owner.map_or(self.default_region, |region| region.name)
    }
}
