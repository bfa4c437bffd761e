//! The world file, and the immutable plan that it compiles to.

mod file;

use std::{sync::Arc, time::Duration};

pub use file::WorldFileError;
use leasehold_world::{ChunkId, Foundation, Grid, Name, Rejection, Space, UtcMillis, Zone};
use serde::{Deserialize, Serialize};

/// A checked world file. The leading coordinator publishes it to the other roles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub seed: u64,
    pub grid: Grid,
    pub tick_hz: u32,
    /// How far beyond its own chunks a worker sees. The distances below follow from it.
    pub ghost_range: f64,
    pub view_radius: f64,
    /// What one player may be sent about entities.
    pub player_bytes_per_second: u32,
    pub zones: Vec<(Name, Arc<Zone>)>,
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

    /// Ticks are numbered by the server's clock, so all workers tick together.
    pub fn tick_at(&self, time: UtcMillis) -> u64 {
        time.0 * u64::from(self.tick_hz) / 1000
    }

    pub fn start_of(&self, tick: u64) -> UtcMillis {
        UtcMillis((tick * 1000).div_ceil(u64::from(self.tick_hz)))
    }

    /// How far an entity goes over a border before it changes chunk.
    pub fn margin(&self) -> f64 {
        self.ghost_range / 16.0
    }

    /// How far it may go while it waits to do so together with the next save of plain motion.
    pub fn overhang(&self) -> f64 {
        self.ghost_range / 4.0
    }

    /// The largest radius of a body, and how far an obstacle may stick out of its chunk.
    pub fn largest_radius(&self) -> f64 {
        self.ghost_range / 4.0
    }

    /// How far an entity may move in one tick, and how far from its spot it may be placed.
    pub fn reach(&self) -> f64 {
        self.ghost_range / 2.0
    }

    pub fn has_region(&self, name: Name) -> bool {
        name == self.default_region || self.regions.iter().any(|region| region.name == name)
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
