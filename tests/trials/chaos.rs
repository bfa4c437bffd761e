use std::time::Duration;

use anyhow::ensure;
use clap::{Args, ValueEnum};
use leasehold_tests::chaos::{self, Run};

/// Caches and etcd's history take about a third of this to fill.
const MINUTES_TO_JUDGE_GROWTH: u64 = 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Store {
    Redb,
    Postgres,
}

#[derive(Args)]
pub struct Options {
    #[arg(long)]
    store: Store,
    /// From 20 on, the run also fails if memory, descriptors or files grow
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=600))]
    minutes: u64,
    /// Picks the faults and the work [default: a random one]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
}

#[tokio::main(worker_threads = 1)]
pub async fn run(options: &Options) -> anyhow::Result<()> {
    let run = Run {
        postgres: options.store == Store::Postgres,
        length: Duration::from_secs(60 * options.minutes),
        seed: options.seed.unwrap_or_else(rand::random),
    };
    println!("{run:?}");
    let report = chaos::run(&crate::server()?, run).await;
    println!("\n{report}");
    let rising = report.growth.rising();
    ensure!(options.minutes < MINUTES_TO_JUDGE_GROWTH || rising.is_empty(), "these are not flat: {rising:?}");
    Ok(())
}
