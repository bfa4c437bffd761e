use leasehold_tests::{Cluster, Shape};
use serde_json::Value;
use tokio::process::Command;

use crate::{Options, figures, median_by, number};

async fn ours(world: Cluster, work: [&str; 4]) -> anyhow::Result<Value> {
    figures(world.command(&["bench", "fanout", "--url", &world.player_urls[0], "--json"]).args(work)).await
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    println!("\nFan-out, median of {}\n", options.runs);
    println!(
        "| Work | Server | CPU an update | Bytes an update | In view | Hz | Handover p99 |\n| --- | --- | --: | --: | --: | --: | --: |"
    );
    for (scenario, clients) in [("spread", "500"), ("spread", "2000"), ("crowd", "1000")] {
        let work = ["--scenario", scenario, "--clients", clients];
        let [mut peer, mut dev, mut cluster] = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..options.runs {
            // The peer does not hold 2,000 clients.
            if let Some(peers) = options.peers.as_ref().filter(|_| clients != "2000") {
                peer.push(figures(Command::new(peers.join("colyseus-fanout")).args(work)).await?);
            }
            dev.push(ours(Cluster::dev(&options.binary, 2).await, work).await?);
            cluster.push(ours(Cluster::start(&options.binary, Shape::default()).await, work).await?);
        }
        for (server, runs) in [("Colyseus", peer), ("`dev`", dev), ("Separate roles", cluster)] {
            let Some(run) = median_by(runs, "server_cpu_ns_per_update") else { continue };
            let [cpu, bytes, visible] = ["server_cpu_ns_per_update", "bytes_per_update", "mean_visible"]
                .map(|figure| number(&run, figure));
            let hz = number(&run, "tick_hz").max(number(&run, "patch_hz"));
            let handover = run["handover_p99_ms"]
                .as_u64()
                .map_or(String::new(), |ms| format!("{ms} ms of {}", run["handovers"]));
            println!(
                "| `{scenario}`, {clients} | {server} | {cpu} ns | {bytes} | {visible} | {hz} | {handover} |"
            );
        }
    }
    Ok(())
}
