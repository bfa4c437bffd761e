//! Durable compare-and-set, beside Valkey and beside plain PostgreSQL.

use leasehold_tests::{Cluster, Shape};
use serde_json::Value;
use tokio::process::Command;

use crate::{
    Options, figures,
    goals::{Aim, Goal},
    median_by, number, updates,
};

const IN_FLIGHT: [usize; 6] = [1, 64, 1024, 4096, 16_384, 32_768];
/// PostgreSQL takes 100 connections by default.
const MOST_CONNECTIONS: usize = 64;
/// A rate counts as a side's best only with a p99 under this.
const P99_LIMIT_MS: f64 = 25.0;

/// One server's median run at each number in flight.
type Column = Vec<Option<Value>>;

fn cell(run: &Option<Value>) -> String {
    run.as_ref().map_or(String::new(), |run| {
        let [rate, p50, p99] = ["ops_per_s", "p50_ms", "p99_ms"].map(|figure| number(run, figure));
        format!("{rate:.0} ({p50:.2}, {p99:.2})")
    })
}

fn best_rate(column: &Column) -> Option<f64> {
    let in_time = column.iter().flatten().filter(|run| number(run, "p99_ms") < P99_LIMIT_MS);
    in_time.map(|run| number(run, "ops_per_s")).reduce(f64::max)
}

async fn ours(world: Cluster, in_flight: &str) -> anyhow::Result<Value> {
    figures(&mut world.command(&["bench", "cas", "--in-flight", in_flight, "--json"])).await
}

async fn row(options: &Options, count: usize) -> anyhow::Result<[Option<Value>; 5]> {
    let [mut valkey, mut dev, mut redb, mut postgres, mut plain] = [const { Vec::new() }; 5];
    let in_flight = count.to_string();
    for _ in 0..options.runs {
        if let Some(peers) = &options.peers {
            valkey.push(
                figures(Command::new(peers.join("valkey-cas")).args(["--in-flight", &in_flight])).await?,
            );
        }
        dev.push(ours(Cluster::dev(&options.binary, 2).await, &in_flight).await?);
        for (runs, postgres) in [(&mut redb, false), (&mut postgres, true)] {
            let world = Cluster::start(&options.binary, Shape { postgres, ..Shape::default() }).await;
            runs.push(ours(world, &in_flight).await?);
        }
        if count <= MOST_CONNECTIONS {
            plain.push(updates::run(count).await?);
        }
    }
    Ok([valkey, dev, redb, postgres, plain].map(|runs| median_by(runs, "ops_per_s")))
}

pub async fn run(options: &Options) -> anyhow::Result<Vec<Goal>> {
    println!("\nDurable CAS a second (p50 ms, p99 ms), median of {}\n", options.runs);
    println!("| In flight | Valkey | `dev` | Separate roles | On PostgreSQL | Plain `UPDATE`s |");
    println!("| --: | --: | --: | --: | --: | --: |");
    let mut columns: [Column; 5] = Default::default();
    for in_flight in IN_FLIGHT {
        let row = row(options, in_flight).await?;
        println!("| {in_flight} | {} |", row.each_ref().map(cell).join(" | "));
        columns.iter_mut().zip(row).for_each(|(column, run)| column.push(run));
    }
    let [valkey, dev, redb, postgres, plain] = &columns;
    let rate = |work, ours, (name, peer), times| Goal {
        work,
        unit: "a second",
        ours: best_rate(ours).unwrap_or_default(),
        peer: best_rate(peer).map(|rate| (name, rate)),
        aim: Aim::Times(times),
    };
    let alone = |column: &Column| column[0].as_ref().map(|run| number(run, "p50_ms"));
    Ok(vec![
        rate("Durable CAS, `dev`", dev, ("Valkey", valkey), 2.0),
        rate("The same, separate roles", redb, ("Valkey", valkey), 1.0),
        rate("The same, on PostgreSQL", postgres, ("`UPDATE`", plain), 10.0),
        Goal {
            work: "One CAS at a time, `dev`, p50",
            unit: "ms",
            ours: alone(dev).unwrap_or(f64::NAN),
            peer: alone(valkey).map(|p50| ("Valkey", p50)),
            aim: Aim::Within(2.5),
        },
    ])
}
