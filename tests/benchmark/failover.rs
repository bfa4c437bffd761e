use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::ensure;
use leasehold_client::{ChunkId, Content, ObjectId, Op, Pipeline};
use leasehold_tests::{Cluster, Shape};

use crate::Options;

/// Half of them are on the worker that fails.
const CHUNKS: i32 = 2000;
const TRIALS_PER_RUN: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Killed,
    Frozen,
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

    /// Runs until every chunk has taken a write that was sent after `since`.
    async fn await_all_written(&mut self, since: Instant) -> anyhow::Result<()> {
        let mut written = HashSet::new();
        while written.len() < CHUNKS as usize
            && let Some(((chunk, sent), outcome)) = self.pipeline.next().await
        {
            ensure!(outcome.is_applied(), "a write failed: {outcome:?}");
            written.extend((sent > since).then_some(chunk));
            self.write(chunk);
        }
        Ok(())
    }
}

async fn outage(options: &Options, fault: Fault) -> anyhow::Result<Duration> {
    let mut cluster = Cluster::start(&options.binary, Shape::default()).await;
    let mut load = Load { pipeline: cluster.servers().pipeline(), writes: 0 };
    (0..CHUNKS).for_each(|index| load.write(ChunkId::overworld(index / 40, index % 40)));
    // For a time that varies, so that the fault meets journals of different lengths.
    load.await_all_written(Instant::now() + Duration::from_millis(rand::random_range(2000..4000))).await?;
    let start = Instant::now();
    match fault {
        Fault::Killed => cluster.workers[0].kill(),
        Fault::Frozen => cluster.workers[0].freeze(),
    }
    load.await_all_written(Instant::now()).await?;
    Ok(start.elapsed())
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    let trials = options.runs * TRIALS_PER_RUN;
    println!("\nFrom the fault until all {CHUNKS} chunks have taken a new write, {trials} trials\n");
    println!("| One of two workers is | Median | Longest |\n| --- | --: | --: |");
    for fault in [Fault::Killed, Fault::Frozen] {
        let mut outages = Vec::new();
        for _ in 0..trials {
            outages.push(outage(options, fault).await?.as_millis());
        }
        outages.sort_unstable();
        println!("| {fault:?} | {} ms | {} ms |", outages[trials / 2], outages[trials - 1]);
    }
    Ok(())
}
