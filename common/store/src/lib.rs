//! The durable store. It decides who holds a unit, and knows no game: a unit is a set of keyed byte strings.

mod calls;
#[cfg(test)]
mod contract;
mod embedded;
mod fold;
pub mod format;
mod remote;
mod roster;
mod tables;

pub use calls::*;
pub use embedded::{DiskStore, MemoryStore, OpenError};
pub use remote::{RemoteStore, StoreService};
pub use roster::WallClock;
