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
//!
//! | To | See |
//! | --- | --- |
//! | Find the hook for something that happens | [`Game`] |
//! | Send messages, set timers, spawn, query and make zones | [`Context`], which every step has |
//! | Move an entity, change its state or answer its player | [`EntityContext`] |
//! | Generate terrain, and change its objects | [`Site`], [`Op`] and [`Entry`] |
//! | Test a game | `TestWorld`, in the `leasehold-testkit` crate |

#![warn(missing_docs)]

mod backup;
#[cfg(feature = "etcd")]
mod cluster_roles;
mod command_line;
mod credentials;
mod dev;
mod gateway;
mod guard;
mod help;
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
/// A read or a change of entries, for [`Context::apply`] and [`Context::request`].
///
/// | Call | Does |
/// | --- | --- |
/// | `Op::set(object, 5)` | Gives the object an entry, from a value or a [`Content`] |
/// | `Op::clear(object)` | Makes it untouched again |
/// | `Op::cas(object, Expect::Value(5), Some(4.into()))` | Sets it, or with `None` clears it, if it is as expected |
/// | `Op::Get(object)`, `Op::List` | Reads one entry, or all |
/// | `Op::Transact(transaction)` | Tests and changes several objects, all or nothing |
///
pub use leasehold_world::Op;
/// One strike of the world clock in a [`Passage`].
pub use leasehold_world::TimeStep;
/// Which chunks of its region a [`Need`] is for.
pub use leasehold_world::demand::Coverage;
/// Where [`EntityContext::use_door`] leads.
pub use leasehold_world::door::Door;
/// A position, with its space.
pub use leasehold_world::door::Spot;
/// An entity's position, velocity and heading.
pub use leasehold_world::entity::Motion;
pub use leasehold_world::{
    Address, Bounds, Capabilities, ChunkId, Content, DVec2, DVec3, EntityId, Entry, EntryEvent, EntryRule,
    ExchangeId, Expect, Grid, Instance, JobId, Name, ObjectId, Outcome, Passage, Payload, RecordId,
    Rejection, Shape, Space, Transaction, UnitId, UtcMillis, Version, WorldTime, Zone,
    demand::{BadNeed, Need, Readiness},
    door::{Doorway, Interior},
    entity::{Audience, Presence, Refusal},
    escrow::Settlement,
    limits,
};
pub use rand::RngExt;
use tokio::{sync::Semaphore, task::spawn_blocking};

/// The TypeScript client as one ES module, so that a page needs no bundler. Put it in [`Game::PAGE`].
pub const BROWSER_CLIENT: &[u8] = include_bytes!("../web/dist/leasehold.js");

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
