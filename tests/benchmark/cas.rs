use leasehold_tests::{Cluster, Shape};
use serde_json::Value;
use tokio::process::Command;

use crate::{Options, figures, median_by, number};

const IN_FLIGHT: [u32; 5] = [1, 64, 1024, 4096, 16_384];

fn cell(run: Option<Value>) -> String {
    run.map_or("not run".into(), |run| {
        let [rate, p50, p99] = ["ops_per_s", "p50_ms", "p99_ms"].map(|figure| number(&run, figure));
        format!("{rate:.0} ({p50:.2}, {p99:.2})")
    })
}

async fn ours(world: Cluster, in_flight: &str) -> anyhow::Result<Value> {
    figures(&mut world.command(&["bench", "cas", "--in-flight", in_flight, "--json"])).await
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    println!("Durable CAS a second (p50 ms, p99 ms), median of {}\n", options.runs);
    println!(
        "| In flight | Valkey | `dev` | Separate roles | On PostgreSQL |\n| --: | --: | --: | --: | --: |"
    );
    for in_flight in IN_FLIGHT.map(|count| count.to_string()) {
        let [mut peer, mut dev, mut redb, mut postgres] = [const { Vec::new() }; 4];
        for _ in 0..options.runs {
            if let Some(peers) = &options.peers {
                peer.push(
                    figures(Command::new(peers.join("valkey-cas")).args(["--in-flight", &in_flight])).await?,
                );
            }
            dev.push(ours(Cluster::dev(&options.binary, 2).await, &in_flight).await?);
            for (runs, postgres) in [(&mut redb, false), (&mut postgres, true)] {
                let world = Cluster::start(&options.binary, Shape { postgres, ..Shape::default() }).await;
                runs.push(ours(world, &in_flight).await?);
            }
        }
        let cells = [peer, dev, redb, postgres].map(|runs| cell(median_by(runs, "ops_per_s")));
        println!("| {in_flight} | {} |", cells.join(" | "));
    }
    Ok(())
}
