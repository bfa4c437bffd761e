//! The worker: it claims the units that are leased to it, simulates them, and makes each step durable
//! before anybody outside sees it.

mod driver;
mod errands;
mod gauges;
mod life;
mod link;
mod machine;
mod memory;
mod meter;
mod store_calls;

use std::sync::Arc;

pub use driver::{run, run_with};
pub use errands::Errands;
use leasehold_cluster::{
    Health,
    directory::Directory,
    links::Links,
    table::{Contact, WorldError},
};
pub use leasehold_engine::Running;
use leasehold_game::{Random, erased::Rules};
use leasehold_store::{Store, StoreError};
pub use link::{Inbox, link};
pub use meter::Meter;

/// All that a worker is handed.
pub struct Worker {
    pub contact: Contact,
    pub rules: Arc<dyn Rules>,
    pub store: Arc<dyn Store>,
    pub directory: Arc<dyn Directory>,
    pub links: Arc<dyn Links>,
    pub random: Random,
    /// For whoever watches for game code that never returns.
    pub running: Arc<Running>,
    pub errands: Errands,
    pub health: Health,
}

/// Why a worker had to stop.
#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    World(#[from] WorldError),
    #[error(transparent)]
    Foundation(#[from] leasehold_world::FoundationMismatch),
    #[error("this build cannot run the world file that is in force: {0}")]
    Plan(String),
}
