//! Leasehold runs one persistent game world on many processes. Implement [`Game`], and hand it to [`main`].
//!
//! ```no_run
//! use leasehold::{DVec3, EntityContext, Game, Site};
//!
//! struct Meadow;
//!
//! impl Game for Meadow {
//!     const GENERATOR_VERSION: u32 = 1;
//!     type Terrain = ();
//!     type Public = ();
//!     type Private = ();
//!     /// The direction to walk in.
//!     type Input = (f64, f64);
//!     type Message = ();
//!     type Event = ();
//!
//!     fn generate(&self, _: &mut Site) {}
//!
//!     fn input(&self, cx: &mut EntityContext<'_, Self>, (x, z): (f64, f64)) {
//!         cx.set_velocity(DVec3::new(x, 0.0, z).normalize_or_zero() * 5.0);
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     leasehold::main(Meadow)
//! }
//! ```

mod backup;
#[cfg(feature = "etcd")]
mod cluster_roles;
mod command_line;
mod credentials;
mod dev;
mod gateway;
mod guard;
mod listening;
mod mutual_tls;
mod serving;
mod store;
mod world_file;

use std::{
    process::ExitCode,
    sync::{Arc, LazyLock},
    thread::available_parallelism,
};

pub use leasehold_game::{
    ChunkContext, Context, EntityContext, Failure, Game, Hit, Job, Json, Member, Node, NotHeld, Participant,
    Parts, Physics, PlayerDemand, Pooled, Random, Ray, Registry, Rings, Seen, Site, SpaceContext, Spawn,
    State, StoredState, Terms, Value, Wake, ZoneEvent,
};
pub use leasehold_living as living;
pub use leasehold_plan::Plan;
pub use leasehold_world::{
    Address, Bounds, Capabilities, ChunkId, Content, DVec2, DVec3, EntityId, Entry, EntryEvent, EntryRule,
    ExchangeId, Expect, Grid, Instance, JobId, Name, ObjectId, Op, Outcome, Passage, Payload, RecordId,
    Rejection, Shape, Space, TimeStep, Transaction, UnitId, UtcMillis, Version, WorldTime, Zone,
    demand::{BadNeed, Coverage, Need, Readiness},
    door::{Door, Doorway, Interior, Spot},
    entity::{Audience, Motion, Presence, Refusal},
    escrow::Settlement,
    limits,
};
pub use rand::RngExt;
use tokio::{sync::Semaphore, task::spawn_blocking};

/// Runs slow work that does not await, such as pathfinding, on another thread. It is for [`Game::job`] and
/// [`Participant::prepare`]. A panic comes back as an error. Work that has started cannot be stopped.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    // With many more threads than cores the tick would starve, and in one queue with jobs so would loading.
    static CORES: LazyLock<[Semaphore; 2]> =
        LazyLock::new(|| [(); 2].map(|()| Semaphore::new(available_parallelism().map_or(1, usize::from))));
    let core = CORES[usize::from(leasehold_world::participant_call::is_under_way())].acquire().await?;
    Ok(spawn_blocking(move || (work(), drop(core)).0).await?)
}

/// The whole command line for this game: every role and every client command.
pub fn main(game: impl Game) -> ExitCode {
    command_line::main(Arc::new(game))
}
