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

#[cfg(feature = "etcd")]
mod cluster_roles;
mod command_line;
mod dev;
mod guard;
mod setup;
mod world_file;

use std::{process::ExitCode, sync::Arc};

pub use leasehold_game::{
    ChunkContext, Context, EntityContext, Failure, Game, Json, Member, Node, NotHeld, Participant, Parts,
    PlayerDemand, Pooled, Random, Registry, Rings, Seen, Site, Spawn, State, StoredState, Value, Wake,
    ZoneEvent,
};
pub use leasehold_living as living;
pub use leasehold_plan::Plan;
pub use leasehold_world::{
    Address, Bounds, Capabilities, ChunkId, Content, DVec2, DVec3, EntityId, Entry, EntryEvent, EntryRule,
    Expect, Grid, Instance, Name, ObjectId, Op, Outcome, Passage, Payload, Rejection, Shape, Space, TimeStep,
    Transaction, UnitId, UtcMillis, Version, WorldTime, Zone,
    demand::{BadNeed, Coverage, Need, Readiness},
    door::{Door, Doorway, Interior, Spot},
    entity::{Audience, Motion, Presence, Refusal},
    limits,
};
pub use rand::RngExt;

/// The whole command line for this game: every role and every client command.
pub fn main(game: impl Game) -> ExitCode {
    command_line::main(Arc::new(game))
}
