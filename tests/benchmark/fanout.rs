//! What an update costs, beside Colyseus.

use std::path::Path;

use leasehold_tests::{Cluster, Shape};
use serde_json::Value;
use tokio::process::Command;

use crate::{
    Options, figures,
    goals::{Aim, Goal},
    median_by, number,
};

const CPU: &str = "server_cpu_ns_per_update";
const BYTES: &str = "bytes_per_update";
/// The peer's figure varies by a quarter from run to run, so the sizes that it holds get more runs.
const PAIRED_RUNS_PER_RUN: usize = 2;

#[derive(Clone, Copy)]
pub struct Work {
    pub scenario: &'static str,
    pub clients: usize,
}

impl Work {
    fn options(self) -> [String; 2] {
        [format!("--scenario={}", self.scenario), format!("--clients={}", self.clients)]
    }

    pub fn load(self, world: &Cluster) -> Command {
        let mut load = world.command(&["bench", "fanout", "--url", &world.player_urls[0], "--json"]);
        load.args(self.options());
        load
    }

    pub async fn on_peer(self, peers: &Path) -> anyhow::Result<Value> {
        figures(Command::new(peers.join("colyseus-fanout")).args(self.options())).await
    }

    /// As the peer runs: the server on one core, and the load on another.
    pub async fn on_one_core(self, binary: &Path) -> anyhow::Result<Value> {
        let world = Cluster::dev(binary, 2).await;
        let server = world.gateways[0].id().to_string();
        let pinned = Command::new("taskset")
            .args(["--all-tasks", "--cpu-list", "--pid", "0", &server])
            .output()
            .await?;
        anyhow::ensure!(
            pinned.status.success(),
            "taskset failed: {}",
            String::from_utf8_lossy(&pinned.stderr)
        );
        let load = self.load(&world).into_std();
        figures(
            Command::new("taskset").args(["--cpu-list", "1"]).arg(load.get_program()).args(load.get_args()),
        )
        .await
    }
}

/// As received. Leasehold and the peer name it differently.
pub fn frames_per_second(run: &Value) -> f64 {
    number(run, "tick_hz").max(number(run, "patch_hz"))
}

fn print_median(Work { scenario, clients }: Work, server: &str, runs: Vec<Value>) -> Option<Value> {
    let each = runs.iter().map(|run| number(run, CPU));
    let (least, most) = (each.clone().fold(f64::MAX, f64::min), each.fold(0.0, f64::max));
    let run = median_by(runs, CPU)?;
    let [cpu, bytes, visible] = [CPU, BYTES, "mean_visible"].map(|figure| number(&run, figure));
    let handover = run["handover_p99_ms"]
        .as_u64()
        .map_or(String::new(), |ms| format!("{ms} ms of {}", run["handovers"]));
    println!(
        "| `{scenario}`, {clients} | {server} | {cpu} ns | {least} to {most} | {bytes} | {visible} | {} | {handover} |",
        frames_per_second(&run)
    );
    Some(run)
}

/// Gives the median runs of `dev` on one core and of the peer.
async fn compare(options: &Options, work: Work, peers: Option<&Path>) -> anyhow::Result<[Option<Value>; 2]> {
    let [mut peer, mut pinned, mut cluster]: [Vec<Value>; 3] = Default::default();
    for run in 0..options.runs * if peers.is_some() { PAIRED_RUNS_PER_RUN } else { 1 } {
        if let Some(peers) = peers {
            peer.push(work.on_peer(peers).await?);
        }
        pinned.push(work.on_one_core(&options.binary).await?);
        if run < options.runs {
            let world = Cluster::start(&options.binary, Shape::default()).await;
            cluster.push(figures(&mut work.load(&world)).await?);
        }
    }
    let peer = print_median(work, "Colyseus", peer);
    let pinned = print_median(work, "`dev` on one core", pinned);
    print_median(work, "Separate roles", cluster);
    Ok([pinned, peer])
}

pub async fn run(options: &Options) -> anyhow::Result<Vec<Goal>> {
    let (runs, peers) = (options.runs, options.peers.as_deref());
    println!("\nFan-out, median of {runs} runs, or {} beside the peer\n", PAIRED_RUNS_PER_RUN * runs);
    println!(
        "| Work | Server | CPU an update | Least to most | Bytes an update | In view | Hz | Handover p99 |"
    );
    println!("| --- | --- | --: | --: | --: | --: | --: | --: |");
    let spread = compare(options, Work { scenario: "spread", clients: 500 }, peers).await?;
    // The peer does not hold so many.
    compare(options, Work { scenario: "spread", clients: 2000 }, None).await?;
    let crowd = compare(options, Work { scenario: "crowd", clients: 1000 }, peers).await?;
    let goal = |work, [ours, peer]: &[Option<Value>; 2], (figure, unit), share| Goal {
        work,
        unit,
        ours: ours.as_ref().map_or(f64::NAN, |run| number(run, figure)),
        peer: peer.as_ref().map(|run| ("Colyseus", number(run, figure))),
        aim: Aim::Within(share),
    };
    Ok(vec![
        goal("`spread`, 500 clients: CPU an update", &spread, (CPU, "ns"), 0.2),
        goal("`spread`, 500 clients: size of an update", &spread, (BYTES, "bytes"), 0.5),
        goal("`crowd`, 1,000 clients: CPU an update", &crowd, (CPU, "ns"), 0.5),
    ])
}
