use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::{StreamExt, TryStreamExt, stream};
use leasehold_client::{Capabilities, ChunkId, Demand, Name, Need, Readiness, Scope};
use leasehold_tests::{Cluster, Shape};

use crate::{Options, cpu_time, median};

const COLD_SIDE: i32 = 100;
const CHANGES: usize = 2000;
const REQUESTS_IN_FLIGHT: usize = 4096;

/// In the wilderness, away from the other regions.
fn square(side: i32, index: i32) -> ChunkId {
    ChunkId::overworld(1000 + index / side, index % side)
}

pub fn need(capabilities: Capabilities, chunks: impl IntoIterator<Item = ChunkId>) -> Need {
    Need::new(Name::new("wilderness"), capabilities).in_chunks(chunks)
}

async fn start(options: &Options, is_dev: bool) -> anyhow::Result<(Cluster, Scope)> {
    let world = if is_dev {
        Cluster::dev(&options.binary, 2).await
    } else {
        Cluster::start(&options.binary, Shape::default()).await
    };
    let scope = world.servers().scope("the benchmark").await?;
    Ok((world, scope))
}

pub async fn ready(scope: &Scope, need: Need) -> anyhow::Result<Demand> {
    let demand = scope.demand(need).await?;
    let readiness = demand.revision().wait().await;
    ensure!(readiness == Readiness::Ready, "a demand is {readiness}");
    Ok(demand)
}

/// The median time from an update until it is ready, and the CPU time for each.
async fn change(options: &Options, is_dev: bool, live: i32, chunks: i32) -> anyhow::Result<[Duration; 2]> {
    let (world, scope) = start(options, is_dev).await?;
    let chunk = |index: usize| [square(chunks.isqrt(), index as i32 % chunks)];
    let taken = stream::iter(0..live as usize)
        .map(|index| ready(&scope, need(Capabilities::REPRESENTED, chunk(index))));
    let mut demands: Vec<_> = taken.buffered(REQUESTS_IN_FLIGHT).try_collect().await?;
    // A new leader lowers nothing for its first seconds.
    tokio::time::sleep(Duration::from_secs(3)).await;
    let (mut times, cpu_before) = (Vec::new(), cpu_time(&world).await?);
    for change in 0..CHANGES {
        let (index, start) = (change / 2 * 7919 % demands.len(), Instant::now());
        let capabilities = if change % 2 == 0 { Capabilities::FULL } else { Capabilities::REPRESENTED };
        let readiness = demands[index].update(need(capabilities, chunk(index))).await?.wait().await;
        ensure!(readiness == Readiness::Ready, "an update is {readiness}");
        times.extend((change % 2 == 0).then(|| start.elapsed()));
    }
    Ok([median(times), (cpu_time(&world).await? - cpu_before) / CHANGES as u32])
}

async fn cold(options: &Options, is_dev: bool) -> anyhow::Result<Duration> {
    let (_world, scope) = start(options, is_dev).await?;
    let start = Instant::now();
    ready(&scope, need(Capabilities::FULL, (0..COLD_SIDE.pow(2)).map(|index| square(COLD_SIDE, index))))
        .await?;
    Ok(start.elapsed())
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    println!(
        "\nDemand, median of {}\n\n| Work | `dev` | Separate roles |\n| --- | --: | --: |",
        options.runs
    );
    let mut cells = Vec::new();
    for is_dev in [true, false] {
        let times = stream::iter(0..options.runs).then(|_| cold(options, is_dev));
        cells.push(format!("{} ms", median(times.try_collect().await?).as_millis()));
    }
    println!("| 10,000 cold chunks to full | {} |", cells.join(" | "));
    for (live, chunks) in [(1000, 1000), (100_000, 1000), (100_000, 100_000)] {
        let mut cells = Vec::new();
        for is_dev in [true, false] {
            let runs: Vec<_> = stream::iter(0..options.runs)
                .then(|_| change(options, is_dev, live, chunks))
                .try_collect()
                .await?;
            let [time, cpu] =
                [0, 1].map(|figure| median(runs.iter().map(|run| run[figure]).collect()).as_micros());
            cells.push(format!("{time} µs, {cpu} µs of CPU"));
        }
        println!("| One change among {live} demands on {chunks} chunks | {} |", cells.join(" | "));
    }
    Ok(())
}
