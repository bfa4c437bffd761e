//! How many clients of `spread` one core holds, and what each takes of a gateway's memory.

use std::time::Duration;

use leasehold_tests::{Cluster, Shape};
use serde_json::Value;
use tokio::time::sleep;

use crate::{
    Options,
    fanout::{Work, frames_per_second},
    figures,
    goals::{Aim, Goal},
    number,
};

/// Of 20 frames a second with 50 updates each, a client that is held gets this share.
const HELD_SHARE: f64 = 0.95;
const HALVINGS: usize = 3;
const MEASURED_CLIENTS: usize = 3000;
const MEMORY_INTERVAL: Duration = Duration::from_millis(500);

fn spread(clients: usize) -> Work {
    Work { scenario: "spread", clients }
}

/// Doubles from `first` until a run fails, and then halves the gap.
async fn most_held(server: &str, first: usize, run: impl AsyncFn(Work) -> anyhow::Result<Value>) -> usize {
    let holds = async |clients| match run(spread(clients)).await {
        Ok(run) => {
            let (hz, visible) = (frames_per_second(&run), number(&run, "mean_visible"));
            println!("| {server} | {clients} | {hz} | {visible} |");
            hz >= 20.0 * HELD_SHARE && visible >= 50.0 * HELD_SHARE
        }
        Err(error) => {
            println!("| {server} | {clients} | {error} | |");
            false
        }
    };
    let (mut held, mut too_many) = (0, first);
    while holds(too_many).await {
        (held, too_many) = (too_many, 2 * too_many);
    }
    for _ in 0..HALVINGS {
        let middle = held.midpoint(too_many);
        *if holds(middle).await { &mut held } else { &mut too_many } = middle;
    }
    held
}

/// The peak, less what it had before the first client came.
async fn gateway_bytes_each(options: &Options) -> anyhow::Result<u64> {
    let world = Cluster::start(&options.binary, Shape::default()).await;
    let (before, mut peak) = (world.gateways[0].memory(), 0);
    let mut load = spread(MEASURED_CLIENTS).load(&world);
    let watch = async {
        loop {
            sleep(MEMORY_INTERVAL).await;
            peak = world.gateways[0].memory().max(peak);
        }
    };
    tokio::select! {
        run = figures(&mut load) => run?,
        never = watch => never,
    };
    Ok(peak.saturating_sub(before) / MEASURED_CLIENTS as u64)
}

pub async fn run(options: &Options) -> anyhow::Result<Vec<Goal>> {
    println!(
        "\n| Server on one core | Clients | Frames a second | Updates a frame |\n| --- | --: | --: | --: |"
    );
    let peer = match &options.peers {
        Some(peers) => Some(most_held("Colyseus", 500, async |work| work.on_peer(peers).await).await),
        None => None,
    };
    let ours = most_held("`dev`", 4000, async |work| work.on_one_core(&options.binary).await).await;
    let kibibytes = gateway_bytes_each(options).await? as f64 / 1024.0;
    Ok(vec![
        Goal {
            work: "`spread`: held at 20 Hz on one core",
            unit: "clients",
            ours: ours as f64,
            peer: peer.map(|held| ("Colyseus", held as f64)),
            aim: Aim::Times(5.0),
        },
        Goal::under("`spread`: gateway memory for each client", kibibytes, 32.0, "KiB"),
    ])
}
