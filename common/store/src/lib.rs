//! The durable store. It decides who holds a unit, and knows no game: a unit is a set of keyed byte strings.

pub mod backup;
mod calls;
pub mod contents;
#[cfg(test)]
mod contract;
mod embedded;
pub mod fold;
pub mod format;
mod policy;
mod postgres;
mod remote;
mod roster;
mod scans;
mod tables;

pub use calls::*;
pub use embedded::{DiskStore, MemoryStore, OpenError};
pub use postgres::{BadPostgresUrl, PostgresStore};
pub use remote::{RemoteStore, StoreService};
pub use roster::WallClock;
pub use scans::{Extent, Item, Marks, ScanId, Scanned, Summit};
