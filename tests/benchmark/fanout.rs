use leasehold_tests::{Cluster, Shape};
use serde_json::Value;
use tokio::process::Command;

use crate::{Options, figures, median_by, number};

/// The peer's figure varies by a quarter from run to run, so the comparison that has a goal gets more runs.
const HEADLINE_RUNS_PER_RUN: usize = 5;

fn load(world: &Cluster, work: [&str; 4]) -> Command {
    let mut load = world.command(&["bench", "fanout", "--url", &world.player_urls[0], "--json"]);
    load.args(work);
    load
}

async fn ours(world: Cluster, work: [&str; 4]) -> anyhow::Result<Value> {
    figures(&mut load(&world, work)).await
}

/// As the peer runs: the server on one core, and the load on another.
async fn ours_on_one_core(world: Cluster, work: [&str; 4]) -> anyhow::Result<Value> {
    let server = world.gateways[0].id().to_string();
    let pinned =
        Command::new("taskset").args(["--all-tasks", "--cpu-list", "--pid", "0", &server]).output().await?;
    anyhow::ensure!(pinned.status.success(), "taskset failed: {}", String::from_utf8_lossy(&pinned.stderr));
    let load = load(&world, work).into_std();
    figures(Command::new("taskset").args(["--cpu-list", "1"]).arg(load.get_program()).args(load.get_args()))
        .await
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    println!(
        "\nFan-out, median of {} runs, or {} for spread with 500\n",
        options.runs,
        HEADLINE_RUNS_PER_RUN * options.runs
    );
    println!(
        "| Work | Server | CPU an update | Least to most | Bytes an update | In view | Hz | Handover p99 |\n| --- | --- | --: | --: | --: | --: | --: | --: |"
    );
    for (scenario, clients) in [("spread", "500"), ("spread", "2000"), ("crowd", "1000")] {
        let work = ["--scenario", scenario, "--clients", clients];
        let [mut peer, mut dev, mut pinned, mut cluster]: [Vec<Value>; 4] = Default::default();
        let runs = options.runs * if clients == "500" { HEADLINE_RUNS_PER_RUN } else { 1 };
        for run in 0..runs {
            // The peer does not hold 2,000 clients.
            if let Some(peers) = options.peers.as_ref().filter(|_| clients != "2000") {
                peer.push(figures(Command::new(peers.join("colyseus-fanout")).args(work)).await?);
                pinned.push(ours_on_one_core(Cluster::dev(&options.binary, 2).await, work).await?);
            }
            dev.push(ours(Cluster::dev(&options.binary, 2).await, work).await?);
            if run < options.runs {
                cluster.push(ours(Cluster::start(&options.binary, Shape::default()).await, work).await?);
            }
        }
        for (server, runs) in
            [("Colyseus", peer), ("`dev` on one core", pinned), ("`dev`", dev), ("Separate roles", cluster)]
        {
            let each = runs.iter().map(|run| number(run, "server_cpu_ns_per_update"));
            let (least, most) = (each.clone().fold(f64::MAX, f64::min), each.fold(0.0, f64::max));
            let Some(run) = median_by(runs, "server_cpu_ns_per_update") else { continue };
            let [cpu, bytes, visible] = ["server_cpu_ns_per_update", "bytes_per_update", "mean_visible"]
                .map(|figure| number(&run, figure));
            let hz = number(&run, "tick_hz").max(number(&run, "patch_hz"));
            let handover = run["handover_p99_ms"]
                .as_u64()
                .map_or(String::new(), |ms| format!("{ms} ms of {}", run["handovers"]));
            println!(
                "| `{scenario}`, {clients} | {server} | {cpu} ns | {least} to {most} | {bytes} | {visible} | {hz} | {handover} |"
            );
        }
    }
    Ok(())
}
