//! How long writes wait when a worker or the leader fails.

use std::{
    collections::HashSet,
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use futures::FutureExt;
use leasehold_client::{ChunkId, Content, ObjectId, Op, Pipeline};
use leasehold_tests::{Cluster, Proxies, Shape, Way};
use tokio::time::sleep;

use crate::{Options, goals::Goal, median};

/// Half of them are on the worker that fails.
const CHUNKS: i32 = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Killed,
    Frozen,
    Partitioned,
}

/// Keeps one write in flight on every chunk. Each is tagged with when it was sent.
struct Load {
    pipeline: Pipeline<(ChunkId, Instant)>,
    writes: u64,
}

impl Load {
    fn write(&mut self, chunk: ChunkId) {
        self.writes += 1;
        let op = Op::set(ObjectId(self.writes % 97), Content::new(1).with_payload("0123456789abcdef"));
        self.pipeline.submit(chunk, op, (chunk, Instant::now()));
    }

    /// Gives the chunk of the next write that ends, and when it was sent. It is cancel safe.
    async fn next(&mut self) -> anyhow::Result<(ChunkId, Instant)> {
        let ((chunk, sent), outcome) = self.pipeline.next().await.context("no write is in flight")?;
        ensure!(outcome.is_applied(), "a write failed: {outcome:?}");
        self.write(chunk);
        Ok((chunk, sent))
    }

    /// Runs until every chunk has taken a write that was sent after `since`, and gives the longest wait.
    async fn await_all_written(&mut self, since: Instant) -> anyhow::Result<Duration> {
        let (mut written, mut longest) = (HashSet::new(), Duration::ZERO);
        while written.len() < CHUNKS as usize {
            let (chunk, sent) = self.next().await?;
            written.extend((sent > since).then_some(chunk));
            longest = sent.elapsed().max(longest);
        }
        Ok(longest)
    }

    /// Of all writes that were sent before the event's end, which it gives too.
    async fn longest_wait_during(
        &mut self,
        event: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<(Duration, Instant)> {
        let (mut event, mut longest) = (pin!(event), Duration::ZERO);
        let end = loop {
            tokio::select! {
                written = self.next() => longest = written?.1.elapsed().max(longest),
                ended = &mut event => break ended.map(|()| Instant::now())?,
            }
        };
        Ok((self.await_all_written(end).await?.max(longest), end))
    }
}

/// Writes for a time that varies, so that a fault meets journals of different lengths.
async fn warm_load(cluster: &Cluster) -> anyhow::Result<Load> {
    let mut load = Load { pipeline: cluster.servers().pipeline(), writes: 0 };
    (0..CHUNKS).for_each(|index| load.write(ChunkId::overworld(index / 40, index % 40)));
    load.await_all_written(Instant::now() + Duration::from_millis(rand::random_range(2000..4000))).await?;
    Ok(load)
}

async fn outage(options: &Options, fault: Fault) -> anyhow::Result<Duration> {
    let is_proxied = fault == Fault::Partitioned;
    let shape = Shape { workers: if is_proxied { 1 } else { 2 }, ..Shape::default() };
    let mut cluster = Cluster::start(&options.binary, shape).await;
    let proxies = if is_proxied { Some(cluster.add_proxied_worker().await) } else { None };
    cluster.await_workers(2).await;
    let mut load = warm_load(&cluster).await?;
    let start = Instant::now();
    match (fault, &proxies) {
        (_, Some(Proxies { etcd, store, inbound })) => {
            [etcd, store, inbound].iter().for_each(|proxy| proxy.discard(Way::Both));
        }
        (Fault::Killed, _) => cluster.workers[0].kill(),
        _ => cluster.workers[0].freeze(),
    }
    load.await_all_written(Instant::now()).await?;
    Ok(start.elapsed())
}

/// The longest wait of a write to a held chunk, before and while there is no leader, and the time until a cold
/// chunk has taken a write.
async fn lose_leader(options: &Options) -> anyhow::Result<[Duration; 3]> {
    let mut cluster = Cluster::start(&options.binary, Shape { coordinators: 2, ..Shape::default() }).await;
    let (leader, client) = (cluster.leader().await, cluster.client());
    let mut load = warm_load(&cluster).await?;
    let usual = load.longest_wait_during(sleep(Duration::from_secs(2)).map(Ok)).await?.0;
    let start = Instant::now();
    cluster.coordinators[leader].kill();
    let write_cold = async {
        let outcome = client.set(ChunkId::overworld(-99, -99), ObjectId(1), 1).await;
        ensure!(outcome.is_applied(), "the cold chunk's write failed: {outcome:?}");
        Ok(())
    };
    let (longest, end) = load.longest_wait_during(write_cold).await?;
    Ok([usual, longest, end - start])
}

/// Gives the longest, in milliseconds.
fn print_row(what: &str, times: Vec<Duration>) -> f64 {
    let (trials, longest) = (times.len(), times.iter().max().map_or(0, Duration::as_millis));
    println!("| {what} | {trials} | {} ms | {longest} ms |", median(times).as_millis());
    longest as f64
}

pub async fn run(options: &Options) -> anyhow::Result<Vec<Goal>> {
    println!("\nFailover, with a write in flight on each of {CHUNKS} chunks\n");
    println!("| Wait | Trials | Median | Longest |\n| --- | --: | --: | --: |");
    let mut goals = Vec::new();
    for (fault, work, trials_per_run, limit) in [
        (Fault::Killed, "Worker killed, until all chunks are written", 6, 500.0),
        (Fault::Frozen, "Worker frozen, until all chunks are written", 2, 3000.0),
        (Fault::Partitioned, "Worker partitioned, until all chunks are written", 2, 3000.0),
    ] {
        let mut outages = Vec::new();
        for _ in 0..options.runs * trials_per_run {
            outages.push(outage(options, fault).await?);
        }
        goals.push(Goal::under(work, print_row(work, outages), limit, "ms"));
    }
    let mut columns = [const { Vec::new() }; 3];
    for _ in 0..options.runs * 2 {
        columns.iter_mut().zip(lose_leader(options).await?).for_each(|(column, time)| column.push(time));
    }
    let [usual, held, cold] = columns;
    print_row("No fault: the slowest write in 2 s", usual);
    // A pause that a player would notice is longer than a tick.
    for (work, times, limit) in [
        ("Leader killed: the slowest write to a held chunk", held, 50.0),
        ("Leader killed, until a new lease is used", cold, 3000.0),
    ] {
        goals.push(Goal::under(work, print_row(work, times), limit, "ms"));
    }
    Ok(goals)
}
