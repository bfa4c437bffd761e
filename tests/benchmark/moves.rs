//! How long a planned move keeps a client waiting.

use std::{
    cell::Cell,
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::ensure;
use leasehold_client::{ChunkId, ObjectId, Op, Pipeline, WorkerStatus};
use leasehold_tests::{Cluster, PATIENCE, Shape};
use tokio::time::{sleep, timeout};

use crate::Options;

const CHUNKS: usize = 1000;
const PROBE_STRIDE: usize = 7;
/// Seldom, since looking is a load too.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Nothing,
    WorkerJoins,
    OperatorDrains,
    Sigterm,
}

const CHANGES: [(Change, &str); 4] = [
    (Change::Nothing, "Nothing moves, for 2 s"),
    (Change::WorkerJoins, "A second worker joins"),
    (Change::OperatorDrains, "An operator drains that one"),
    (Change::Sigterm, "The worker with all chunks gets SIGTERM"),
];

fn chunk(index: usize) -> ChunkId {
    ChunkId::overworld(index as i32 / 40, index as i32 % 40)
}

/// Keeps one write in flight on each probed chunk, so any pause of one shows as a wait. Each other chunk is
/// written once a second.
struct Load {
    pipeline: Pipeline<(usize, Instant)>,
    probe_stride: usize,
}

impl Load {
    fn is_probed(&self, index: usize) -> bool {
        index.is_multiple_of(self.probe_stride)
    }

    fn write(&mut self, index: usize) {
        self.pipeline.submit(chunk(index), Op::set(ObjectId(1), 1), (index, Instant::now()));
    }

    /// Gives each chunk's longest wait.
    async fn during(
        &mut self,
        work: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<Vec<Duration>> {
        let (mut longest, is_over) = (vec![Duration::ZERO; CHUNKS], Cell::new(false));
        let write = async {
            let (start, mut turns) = (Instant::now(), 0);
            (0..CHUNKS).step_by(self.probe_stride).for_each(|index| self.write(index));
            while let Some(((index, sent), outcome)) = self.pipeline.next().await {
                ensure!(outcome.is_applied(), "a write failed: {outcome:?}");
                longest[index] = longest[index].max(sent.elapsed());
                if is_over.get() || !self.is_probed(index) {
                    continue;
                }
                self.write(index);
                let due = (start.elapsed().as_secs_f64() * CHUNKS as f64) as usize;
                for other in (std::mem::replace(&mut turns, due)..due).map(|turn| turn % CHUNKS) {
                    if !self.is_probed(other) {
                        self.write(other);
                    }
                }
            }
            Ok(())
        };
        tokio::try_join!(write, async { timeout(PATIENCE, work).await?.map(|()| is_over.set(true)) })?;
        Ok(longest)
    }
}

async fn await_second_worker(cluster: &Cluster, holds: impl Fn(&WorkerStatus) -> bool) -> anyhow::Result<()> {
    let servers = cluster.servers();
    loop {
        sleep(LOOK_INTERVAL).await;
        let workers = servers.status().await?.workers;
        if workers.iter().any(|worker| worker.name == "worker-1" && worker.reachable && holds(worker)) {
            sleep(LOOK_INTERVAL).await;
            return Ok(());
        }
    }
}

async fn make(change: Change, cluster: &mut Cluster) -> anyhow::Result<()> {
    match change {
        Change::Nothing => sleep(Duration::from_secs(2)).await,
        Change::WorkerJoins => {
            cluster.add_worker(&cluster.etcd.urls());
            await_second_worker(cluster, |worker| worker.chunks >= CHUNKS as u64 * 2 / 5).await?;
        }
        Change::OperatorDrains => {
            cluster.servers().drain("worker-1", false).await?;
            await_second_worker(cluster, |worker| worker.chunks + worker.in_transition == 0).await?;
        }
        Change::Sigterm => {
            cluster.servers().drain("worker-1", true).await?;
            ensure!(cluster.workers[0].terminate().await.success(), "the worker did not end well");
            await_second_worker(cluster, |worker| worker.chunks == CHUNKS as u64).await?;
        }
    }
    Ok(())
}

async fn epochs(cluster: &Cluster) -> HashMap<String, u64> {
    cluster.leases().await.into_iter().map(|lease| (lease.unit, lease.epoch)).collect()
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    measure(options, PROBE_STRIDE).await?;
    // That saturates the cluster, so it adds the time spent in queues.
    measure(options, 1).await
}

async fn measure(options: &Options, probe_stride: usize) -> anyhow::Result<()> {
    let mut waits = CHANGES.map(|_| Vec::new());
    for _ in 0..options.runs {
        let mut cluster = Cluster::start(&options.binary, Shape { workers: 1, ..Shape::default() }).await;
        let mut load = Load { pipeline: cluster.servers().pipeline(), probe_stride };
        // Once to load the chunks.
        load.during(make(Change::Nothing, &mut cluster)).await?;
        for ((change, _), waits) in CHANGES.into_iter().zip(&mut waits) {
            let before = epochs(&cluster).await;
            let longest = load.during(make(change, &mut cluster)).await?;
            let after = epochs(&cluster).await;
            let has_moved = |unit: String| before.get(&unit) != after.get(&unit);
            let counted = (0..CHUNKS)
                .step_by(probe_stride)
                .filter(|index| change == Change::Nothing || has_moved(chunk(*index).to_string()));
            waits.extend(counted.map(|index| longest[index]));
        }
    }
    println!(
        "\nEach moved chunk's longest wait, with a write always in flight on {} of {CHUNKS}, {} runs\n",
        CHUNKS.div_ceil(probe_stride),
        options.runs
    );
    println!("| While | Chunks | Median | p99 | Longest |\n| --- | --: | --: | --: | --: |");
    for ((_, name), mut waits) in CHANGES.into_iter().zip(waits) {
        waits.sort_unstable();
        let [median, p99, longest] =
            [50, 99, 100].map(|rank| waits[(waits.len() - 1) * rank / 100].as_secs_f64() * 1e3);
        println!("| {name} | {} | {median:.1} ms | {p99:.1} ms | {longest:.1} ms |", waits.len());
    }
    Ok(())
}
