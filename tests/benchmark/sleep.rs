//! What a sleeping world costs, and how soon a chunk of it is awake. It uses the demo's villagers.

use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use leasehold_client::{Area, ChunkId, Servers};
use leasehold_tests::{Cluster, Shape};
use tokio::time::sleep;

use crate::{Options, cpu_time, median};

const VILLAGERS_PER_CHUNK: u32 = 100;
const SIDE: i32 = 100;
const CALLS_IN_FLIGHT: usize = 16;
const IDLE: Duration = Duration::from_secs(10);
const WAKES: i32 = 100;
const YEAR_HOURS: u32 = 365 * 24;

/// In the wilderness, away from the other regions.
fn chunk(index: i32) -> ChunkId {
    ChunkId::overworld(1000 + index / SIDE, index % SIDE)
}

async fn await_sleep(world: &Cluster) {
    let is_quiet =
        |store: leasehold_client::StoreStatus| store.claims + store.parcels + store.journal_records == 0;
    world.await_status("all sleeps", |status| status.store.is_some_and(is_quiet)).await;
}

async fn settle(world: &Cluster, chunks: i32) -> anyhow::Result<()> {
    let (servers, request) =
        (world.servers(), format!(r#"{{"settle": {{"villagers": {VILLAGERS_PER_CHUNK}}}}}"#));
    let call = async |index| {
        anyhow::Ok(
            servers
                .send(&chunk(index).to_string(), &request, None)
                .await?
                .map_err(|refusal| anyhow!(refusal))?,
        )
    };
    stream::iter(0..chunks).map(call).buffer_unordered(CALLS_IN_FLIGHT).try_collect::<Vec<_>>().await?;
    await_sleep(world).await;
    let report = servers.audit().await?;
    let expected = u64::from(VILLAGERS_PER_CHUNK) * chunks as u64;
    ensure!(report.entities == expected && report.problems.is_empty(), "the world is not whole: {report:?}");
    Ok(())
}

/// Both are measured at the same time, so that the machine's drift is the same for each.
async fn idle(worlds: [&Cluster; 2], runs: usize) -> anyhow::Result<[String; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..runs {
        let before = [cpu_time(worlds[0]).await?, cpu_time(worlds[1]).await?];
        sleep(IDLE).await;
        for (index, world) in worlds.iter().enumerate() {
            times[index].push((cpu_time(world).await? - before[index]) / IDLE.as_secs() as u32);
        }
    }
    Ok([0, 1].map(|index| {
        let memory: u64 = worlds[index].workers.iter().map(|worker| worker.memory()).sum();
        format!(
            "{:.2} ms a second | {:.1} MB",
            median(times[index].clone()).as_secs_f64() * 1e3,
            memory as f64 / 1e6
        )
    }))
}

/// From asking to watch a chunk until its snapshot, which the worker sends only after the catch-up.
async fn wake(servers: &Servers, chunk: ChunkId) -> anyhow::Result<Duration> {
    let start = Instant::now();
    servers.watch(Area::Chunk(chunk)).next().await?;
    Ok(start.elapsed())
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    let (empty, mut full) = (
        Cluster::start(&options.binary, Shape::default()).await,
        Cluster::start(&options.binary, Shape::default()).await,
    );
    let start = Instant::now();
    settle(&full, SIDE * SIDE).await?;
    println!("\nSleep, separate roles. Making 1,000,000 villagers took {:.0?}.\n", start.elapsed());
    println!("| World | CPU | Workers' memory |\n| --- | --: | --: |");
    let [of_empty, of_full] = idle([&empty, &full], options.runs).await?;
    println!("| Empty | {of_empty} |\n| 1,000,000 asleep, on the workers that made them | {of_full} |");
    let mut empty = empty;
    for world in [&mut empty, &mut full] {
        world.workers.iter_mut().for_each(|worker| worker.restart());
        sleep(IDLE).await;
        world.await_workers(2).await;
    }
    let [of_empty, of_full] = idle([&empty, &full], options.runs).await?;
    println!("| Empty, on new workers | {of_empty} |\n| 1,000,000 asleep, on new workers | {of_full} |");
    drop(empty);

    let (servers, start) = (full.servers(), Instant::now());
    servers.follow_skip(servers.start_skip(YEAR_HOURS, true).await?, drop).await?;
    println!("\nSkipping a year took {:.1?}.", start.elapsed());
    let times = stream::iter(0..WAKES)
        .then(|index| wake(&servers, chunk(index * 97)))
        .try_collect::<Vec<_>>()
        .await?;
    let longest = times.iter().max().copied().unwrap_or_default();
    println!(
        "A chunk of 100 woke from it in {:.1?} at the median, and {longest:.1?} at the longest of {WAKES}.",
        median(times)
    );
    Ok(())
}
