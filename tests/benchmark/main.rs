//! Runs the benchmarks beside the peer on the same cores, and prints the figures as Markdown.

mod backup;
mod cas;
mod demand;
mod failover;
mod fanout;
mod features;
mod moves;
mod sleep;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use clap::{Parser, ValueEnum};
use leasehold_client::ClusterStatus;
use leasehold_tests::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Backup,
    Cas,
    Demand,
    Failover,
    Fanout,
    Features,
    Moves,
    Sleep,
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
    let wanted = |part| options.parts.is_empty() || options.parts.contains(&part);
    if wanted(Part::Backup) {
        backup::run(&options).await?;
    }
    if wanted(Part::Cas) {
        cas::run(&options).await?;
    }
    if wanted(Part::Demand) {
        demand::run(&options).await?;
    }
    if wanted(Part::Failover) {
        failover::run(&options).await?;
    }
    if wanted(Part::Fanout) {
        fanout::run(&options).await?;
    }
    if wanted(Part::Features) {
        features::run(&options).await?;
    }
    if wanted(Part::Moves) {
        moves::run(&options).await?;
    }
    if wanted(Part::Sleep) {
        sleep::run(&options).await?;
    }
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
