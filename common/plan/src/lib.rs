//! The world file, the immutable plan that it compiles to, and the merging of demand under a plan.

mod catalog;
mod file;
pub mod planner;
mod profile;
mod region;

use std::{sync::Arc, time::Duration};

pub use catalog::{Catalog, ParticipantType};
pub use file::WorldFileError;
use leasehold_world::{Foundation, Grid, Name, Rejection, Space, UtcMillis, Zone, fidelity::Edition};
pub use profile::{Kind, NodeSpec, NodeSpecs, Profile, Rung};
pub use region::{Region, Resolved};
use serde::{Deserialize, Serialize};

pub const BUILT_IN_TYPES: [&str; 5] = ["content", "collision", "simulation", "replication", "pool"];
/// The piece of content that the game's generator makes.
pub const TERRAIN: Name = Name::new("terrain");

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
    pub edition: Edition,
    spaces: Vec<Name>,
    profiles: Vec<Profile>,
    regions: Vec<Region>,
    rules: Vec<region::Rule>,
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

    /// How far an avatar moves before its demand is worked out again.
    pub fn demand_stride(&self) -> f64 {
        self.grid.chunk_size / 4.0
    }

    pub fn require_space(&self, space: Space) -> Result<(), Rejection> {
        match space {
            Space::Named(name) if !self.spaces.contains(&name) => Err(Rejection::UnknownSpace(name)),
            _ => Ok(()),
        }
    }
}
