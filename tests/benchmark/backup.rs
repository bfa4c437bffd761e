//! How long the commands take that copy a whole world.

use std::time::{Duration, Instant};

use anyhow::ensure;
use leasehold_client::{ChunkId, Content, ObjectId, Op, Transaction};
use leasehold_tests::{Cluster, PATIENCE, Shape};
use tokio::process::Command;

use crate::{Options, figures, median};

const ENTRIES_PER_CHUNK: u64 = 250;
const CHUNKS_IN_FLIGHT: i32 = 500;

async fn fill(world: &Cluster, chunks: i32) -> anyhow::Result<()> {
    let mut pipeline = world.servers().with_timeout(PATIENCE).pipeline();
    for index in 0..chunks + CHUNKS_IN_FLIGHT {
        if index < chunks {
            let entry =
                |object| (ObjectId(object), Some(Content::new(rand::random()).with_payload(vec![7; 16])));
            let changes = (0..ENTRIES_PER_CHUNK).map(entry).collect();
            let op = Op::Transact(Transaction { changes, ..Transaction::default() });
            pipeline.submit(ChunkId::overworld(1000 + index % 100, index / 100), op, ());
        }
        if index >= CHUNKS_IN_FLIGHT {
            let outcome = pipeline.next().await;
            ensure!(
                outcome.as_ref().is_some_and(|((), outcome)| outcome.is_applied()),
                "a write failed: {outcome:?}"
            );
        }
    }
    Ok(())
}

async fn timed(command: &mut Command) -> anyhow::Result<Duration> {
    let started = Instant::now();
    figures(command.arg("--json")).await.map(|_| started.elapsed())
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    println!("\nCopying a world, median of {}\n", options.runs);
    println!(
        "| Store | Entries | File | `backup` | `restore` | `export` |\n| --- | --: | --: | --: | --: | --: |"
    );
    for (store, postgres) in [("redb", false), ("PostgreSQL", true)] {
        for chunks in [2000, 20_000] {
            let shape = Shape { postgres, ..Shape::default() };
            let mut world = Cluster::start(&options.binary, shape.clone()).await;
            let (file, lines) = (world.path("world.backup"), world.path("world.jsonl"));
            let [mut backups, mut restores, mut exports] = [const { Vec::new() }; 3];
            fill(&world, chunks).await?;
            for _ in 0..options.runs {
                backups.push(timed(&mut world.command(&["backup", &file])).await?);
            }
            world.processes().for_each(leasehold_tests::Process::kill);
            for _ in 0..options.runs {
                let (empty, leasehold) =
                    (Cluster::unstarted(&options.binary, &shape).await, || Command::new(&options.binary));
                restores
                    .push(timed(leasehold().args(["restore", &file, "--store", &empty.store_url])).await?);
                exports.push(timed(leasehold().args(["export", &file, "--output", &lines])).await?);
            }
            let (entries, megabytes) =
                (chunks as u64 * ENTRIES_PER_CHUNK, std::fs::metadata(&file)?.len() / 1_000_000);
            let [backup, restore, export] =
                [backups, restores, exports].map(|times| median(times).as_secs_f64());
            println!(
                "| {store} | {entries} | {megabytes} MB | {backup:.2} s | {restore:.2} s | {export:.2} s |"
            );
        }
    }
    Ok(())
}
