//! How long the commands take that copy a whole world, and how long it takes to start again.

use std::time::{Duration, Instant};

use leasehold_client::ObjectId;
use leasehold_tests::{Cluster, Process, Shape, until};
use tokio::process::Command;

use crate::{
    Options, figures, median,
    writing::{far_chunk, fill},
};

const ENTRIES_PER_CHUNK: usize = 250;

/// Kills every Leasehold process, and gives the time from their start until an entry has been read.
async fn restart(world: &mut Cluster) -> Duration {
    world.processes().for_each(Process::kill);
    let (started, client) = (Instant::now(), world.client());
    world.processes().for_each(Process::restart);
    until("it is read", async || client.get(far_chunk(0), ObjectId(0)).await.entry().is_some()).await;
    started.elapsed()
}

async fn timed(command: &mut Command) -> anyhow::Result<Duration> {
    let started = Instant::now();
    figures(command.arg("--json")).await.map(|_| started.elapsed())
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    println!("\nCopying a world, median of {}\n", options.runs);
    println!(
        "| Store | Entries | File | `backup` | `restore` | `export` | Restart |\n| --- | --: | --: | --: | --: | --: | --: |"
    );
    for (store, postgres) in [("redb", false), ("PostgreSQL", true)] {
        for chunks in [2000, 20_000] {
            let shape = Shape { postgres, ..Shape::default() };
            let mut world = Cluster::start(&options.binary, shape.clone()).await;
            let (file, lines) = (world.path("world.backup"), world.path("world.jsonl"));
            let [mut backups, mut restores, mut exports, mut restarts] = [const { Vec::new() }; 4];
            fill(&world, chunks, ENTRIES_PER_CHUNK).await?;
            for _ in 0..options.runs {
                backups.push(timed(&mut world.command(&["backup", &file])).await?);
            }
            for _ in 0..options.runs {
                restarts.push(restart(&mut world).await);
            }
            world.processes().for_each(Process::kill);
            for _ in 0..options.runs {
                let (empty, leasehold) =
                    (Cluster::unstarted(&options.binary, &shape).await, || Command::new(&options.binary));
                restores
                    .push(timed(leasehold().args(["restore", &file, "--store", &empty.store_url])).await?);
                exports.push(timed(leasehold().args(["export", &file, "--output", &lines])).await?);
            }
            let (entries, megabytes) =
                (chunks * ENTRIES_PER_CHUNK, std::fs::metadata(&file)?.len() / 1_000_000);
            let [backup, restore, export, restart] =
                [backups, restores, exports, restarts].map(|times| median(times).as_secs_f64());
            println!(
                "| {store} | {entries} | {megabytes} MB | {backup:.2} s | {restore:.2} s | {export:.2} s | {restart:.2} s |"
            );
        }
    }
    Ok(())
}
