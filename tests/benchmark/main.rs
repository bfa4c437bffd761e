//! Runs the benchmarks beside the peer on the same cores, and prints the figures as Markdown.

mod backup;
mod capacity;
mod cas;
mod demand;
mod failover;
mod fanout;
mod features;
mod goals;
mod moves;
mod scale;
mod simulated;
mod sleep;
mod updates;
mod wide;
mod writing;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use clap::{Parser, ValueEnum};
use leasehold_client::ClusterStatus;
use leasehold_tests::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Cas,
    Fanout,
    Capacity,
    Swarm,
    Failover,
    Wide,
    Features,
    Demand,
    Moves,
    Backup,
    Sleep,
    Scale,
    Simulated,
}

#[derive(Debug, Parser)]
struct Options {
    /// The `leasehold` binary to measure
    #[arg(long)]
    binary: PathBuf,
    /// A folder with the peers' scripts. Without it, only Leasehold is measured
    #[arg(long)]
    peers: Option<PathBuf>,
    /// Runs of each measurement
    #[arg(long, default_value_t = 3)]
    runs: usize,
    #[command(flatten)]
    features: features::Selection,
    /// Only these rows of `wide`
    #[arg(long = "shape", value_delimiter = ',')]
    shapes: Vec<wide::Row>,
    /// All of them, if none is named
    parts: Vec<Part>,
}

fn main() -> anyhow::Result<ExitCode> {
    // Serving the game of `features` from this binary spares a second release link.
    if std::env::var_os(features::game::VARIABLE).is_some() {
        return Ok(leasehold::main(features::game::Sampler));
    }
    run(Options::parse()).map(|()| ExitCode::SUCCESS)
}

#[tokio::main(flavor = "current_thread")]
async fn run(options: Options) -> anyhow::Result<()> {
    let mut goals = Vec::new();
    for part in if options.parts.is_empty() { Part::value_variants() } else { &options.parts } {
        match part {
            Part::Cas => goals.extend(cas::run(&options).await?),
            Part::Fanout => goals.extend(fanout::run(&options).await?),
            Part::Capacity => goals.extend(capacity::run(&options).await?),
            Part::Swarm => goals.extend(features::swarm::run().await?),
            Part::Failover => goals.extend(failover::run(&options).await?),
            Part::Wide => wide::run(&options).await?,
            Part::Features => features::run(&options).await?,
            Part::Demand => demand::run(&options).await?,
            Part::Moves => moves::run(&options).await?,
            Part::Backup => backup::run(&options).await?,
            Part::Sleep => sleep::run(&options).await?,
            Part::Scale => scale::run(&options).await?,
            Part::Simulated => tokio::task::spawn_blocking(simulated::run).await??,
        }
    }
    goals::print(&goals);
    Ok(())
}

/// Runs a command that prints one JSON object.
async fn figures(command: &mut tokio::process::Command) -> anyhow::Result<serde_json::Value> {
    let output = command.stderr(std::process::Stdio::inherit()).output().await?;
    anyhow::ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The run in the middle, by one of its figures.
fn median_by(mut runs: Vec<serde_json::Value>, figure: &str) -> Option<serde_json::Value> {
    runs.sort_by(|a, b| number(a, figure).total_cmp(&number(b, figure)));
    runs.get(runs.len() / 2).cloned()
}

fn number(run: &serde_json::Value, figure: &str) -> f64 {
    run[figure].as_f64().unwrap_or(f64::NAN)
}

/// A busy process can miss a status, which would leave its time out of the sum.
async fn cpu_time(world: &Cluster) -> anyhow::Result<Duration> {
    let is_whole = |status: &ClusterStatus| {
        status.store.is_some() && status.workers.iter().all(|worker| worker.process.is_some())
    };
    let status = world.await_status("every process gives its CPU time", is_whole).await;
    Ok(Duration::from_micros(status.processes.iter().map(|process| process.cpu_us).sum()))
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
