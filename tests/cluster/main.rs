//! Whole-cluster tests, in one binary so that they link once.

mod api;
mod backup;
mod bad_input;
mod bazaar;
mod browser;
mod chaos;
mod collector;
mod command_line;
mod directory;
mod engines;
mod entities;
mod failover;
mod faults;
mod leases;
mod limits;
mod operating;
mod options;
mod playing;
mod postgres;
mod python;
mod regions;
mod scaling;
mod security;
mod simulation;
mod sleeping;
mod state;
mod telemetry;
mod upgrades;
mod watching;

use leasehold_tests::{Cluster, Shape, counters, http};

const BINARY: &str = env!("CARGO_BIN_EXE_leasehold-under-test");

async fn cluster(shape: Shape) -> Cluster {
    Cluster::start(BINARY, shape).await
}

async fn dev() -> Cluster {
    Cluster::dev(BINARY, 2).await
}
