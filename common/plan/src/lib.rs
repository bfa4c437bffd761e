//! The world file, the immutable plan that it compiles to, and the merging of demand under a plan.

mod catalog;
mod file;
pub mod planner;
mod profile;
mod region;

use std::{sync::Arc, time::Duration};

pub use catalog::{Catalog, ParticipantType};
pub use file::WorldFileError;
use leasehold_world::{
    ChunkId, DVec3, Foundation, Grid, Instance, Name, RecordId, Rejection, Space, UtcMillis, Zone,
    door::Spot, fidelity::Edition,
};
pub use profile::{Kind, NodeSpec, NodeSpecs, Profile, Rung};
use region::Region;
pub use region::Resolved;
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
    /// What the world clock starts from, in a new world.
    pub start_hour: u32,
    pub start_speed: f64,
    /// How long a call's key is remembered.
    pub call_key_days: u32,
    pub zones: Vec<(Name, Arc<Zone>)>,
    pub edition: Edition,
    spaces: Vec<Name>,
    records: Vec<Name>,
    templates: Vec<Template>,
    profiles: Vec<Profile>,
    regions: Vec<Region>,
    rules: Vec<region::Rule>,
}

/// What instances are made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Template {
    name: Name,
    /// Along x and z, from chunk 0,0.
    chunks: [u32; 2],
    entrance: DVec3,
    /// Its place in `Plan::regions`.
    region: usize,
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
            Space::Instance(instance) if self.template(instance).is_none() => {
                Err(Rejection::UnknownTemplate(instance.template))
            }
            _ => Ok(()),
        }
    }

    pub fn has_record(&self, record: RecordId) -> bool {
        self.records.iter().any(|kind| kind.as_str() == record.kind())
    }

    pub fn require_chunk(&self, chunk: ChunkId) -> Result<(), Rejection> {
        self.require_space(chunk.space)?;
        if self.is_past_edge(chunk) { Err(Rejection::PastEdge(chunk)) } else { Ok(()) }
    }

    /// Only instances have an edge.
    #[inline]
    pub fn is_past_edge(&self, chunk: ChunkId) -> bool {
        chunk.space.instance().is_some_and(|instance| {
            let [along_x, along_z] = self.template(instance).map_or([0; 2], |template| template.chunks);
            chunk.x.cast_unsigned() >= along_x || chunk.z.cast_unsigned() >= along_z
        })
    }

    pub fn chunk_at(&self, spot: Spot) -> ChunkId {
        self.grid.chunk_of(spot.space, spot.position)
    }

    pub fn chunks_of(&self, instance: Instance) -> impl Iterator<Item = ChunkId> + use<> {
        let [along_x, along_z] =
            self.template(instance).map_or([0; 2], |template| template.chunks.map(u32::cast_signed));
        let space = Space::Instance(instance);
        (0..along_x).flat_map(move |x| (0..along_z).map(move |z| ChunkId { space, x, z }))
    }

    pub fn entrance(&self, instance: Instance) -> Option<Spot> {
        Some(Spot { space: Space::Instance(instance), position: self.template(instance)?.entrance })
    }

    fn template(&self, instance: Instance) -> Option<&Template> {
        self.templates.iter().find(|template| template.name == instance.template)
    }
}
