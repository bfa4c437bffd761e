//! Leasehold runs one persistent game world on many processes. Implement [`Game`], and hand it to [`main`].
//!
//! ```no_run
//! use leasehold::{ChunkContext, Game, ObjectId, Op, Site};
//!
//! struct Clocks;
//!
//! impl Game for Clocks {
//!     const GENERATOR_VERSION: u32 = 1;
//!     type Terrain = ();
//!
//!     fn generate(&self, _: &Site) {}
//!
//!     fn tick(&self, cx: &mut ChunkContext<'_, Self>) {
//!         let ticks = cx.entry(ObjectId(0)).map_or(0, |entry| entry.value);
//!         assert!(cx.apply(Op::set(ObjectId(0), ticks + 1)).is_applied());
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     leasehold::main(Clocks)
//! }
//! ```

#[cfg(feature = "etcd")]
mod cluster_roles;
mod command_line;
mod dev;
mod setup;

use std::{process::ExitCode, sync::Arc};

pub use leasehold_game::{ChunkContext, Context, Game, NotHeld, Random, Site};
pub use leasehold_plan::Plan;
pub use leasehold_world::{
    ChunkId, Content, DVec2, Entry, EntryEvent, Expect, Grid, Name, ObjectId, Op, Outcome, Payload,
    Rejection, Space, Transaction, UnitId, UtcMillis, Version, limits,
};
pub use rand::RngExt;

/// The whole command line for this game: every role and every client command.
pub fn main(game: impl Game) -> ExitCode {
    command_line::main(Arc::new(game))
}
