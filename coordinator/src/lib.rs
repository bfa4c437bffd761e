//! The coordinator: it stands for election and, while it leads, turns demand into leases and evicts
//! workers that have gone silent. Safety never rests on it: a wrong or late decision costs only time.

mod assignment;
mod audit;
mod backup;
mod balancer;
mod bans;
mod driver;
mod entities;
mod history;
mod link;
mod maps;
mod overview;
mod owners;
mod reconciler;
mod rollout;
mod snapshot;
mod timekeeper;
mod watchdog;
mod worker_links;

use std::sync::Arc;

pub use driver::run;
use leasehold_cluster::{
    Health,
    directory::Directory,
    table::{Contact, WorldError},
};
use leasehold_plan::Plan;
use leasehold_store::{Store, StoreError};
use leasehold_world::{Build, FoundationMismatch};
pub use link::{Inbox, link};

/// All that a coordinator is handed.
pub struct Coordinator {
    pub contact: Contact,
    pub plan: Plan,
    pub generator_version: u32,
    pub build: Build,
    pub store: Arc<dyn Store>,
    pub directory: Arc<dyn Directory>,
    pub health: Health,
    /// Random. It names this life, and the world if that is new.
    pub nonce: u64,
}

/// Why a coordinator had to stop.
#[derive(Debug, thiserror::Error)]
pub enum CoordinatorError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    World(#[from] WorldError),
    #[error(transparent)]
    Foundation(#[from] FoundationMismatch),
}
