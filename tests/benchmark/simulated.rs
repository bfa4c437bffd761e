//! What coordination costs with more workers than one machine can run. The roles' real code runs in one thread, on a
//! simulated clock and network, so the figures leave out gRPC, etcd and the disk.

use std::time::Duration;

use anyhow::ensure;
use leasehold_client::{Capabilities, ObjectId, Op};
use leasehold_testkit::{Cluster, Node, simulate};
use leasehold_tests::until;
use tokio::time::{Instant, sleep_until};

use crate::{
    demand::{need, ready},
    features::game::Sampler,
    writing::far_chunk,
};

const CHUNKS_PER_WORKER: usize = 5;
/// So many workers share one new lease a second, which is about what the real workers' players cause.
const WORKERS_PER_NEW_LEASE: usize = 10;
/// Leases end as fast as they begin after this.
const SETTLING_SECONDS: u32 = 6;
const WATCHED_SECONDS: u32 = 5;

async fn row(cluster: &Cluster, count: usize) -> anyhow::Result<()> {
    let (coordinator, (gateway_node, gateway)) = (cluster.start_coordinator(), cluster.start_gateway());
    let workers = Vec::from_iter((0..count).map(|_| cluster.start_worker()));
    until("all have joined", async || workers.iter().all(Node::is_ready)).await;
    let (scope, held) = (cluster.scope(&gateway, "the benchmark"), count * CHUNKS_PER_WORKER);
    let _demand = ready(&scope, need(Capabilities::FULL, (0..held).map(far_chunk))).await?;

    let (mut pipeline, mut cold) = (cluster.pipeline(&gateway), (2 * held..).map(far_chunk));
    let mut pass = async |seconds: u32| {
        let (start, writes) = (Instant::now(), seconds * (count / WORKERS_PER_NEW_LEASE) as u32);
        for (index, chunk) in (1..=writes).zip(&mut cold) {
            pipeline.submit(chunk, Op::set(ObjectId(1), 1), ());
            let due = start + Duration::from_secs(seconds.into()) * index / writes;
            while let Ok(Some(((), outcome))) = tokio::time::timeout_at(due, pipeline.next()).await {
                ensure!(outcome.is_applied(), "a write failed: {outcome:?}");
            }
            sleep_until(due).await;
        }
        let of_workers = workers.iter().map(Node::busy_time).sum::<Duration>() / count as u32;
        Ok([of_workers, coordinator.busy_time(), gateway_node.busy_time()])
    };
    let (before, after) = (pass(SETTLING_SECONDS).await?, pass(WATCHED_SECONDS).await?);
    let shares: [String; 3] = std::array::from_fn(|role| {
        format!("{:.2}%", ((after[role] - before[role]) / WATCHED_SECONDS).as_secs_f64() * 100.0)
    });
    println!("| {count} | {held} | {} | {} |", count / WORKERS_PER_NEW_LEASE, shares.join(" | "));
    Ok(())
}

pub fn run() -> anyhow::Result<()> {
    println!("\nSimulated workers. Busy time is a share of one core\n");
    println!("| Workers | Held chunks | New leases a second | Each worker | Coordinator | Gateway |");
    println!("|{}", " --: |".repeat(6));
    [10, 100, 1000]
        .into_iter()
        .try_for_each(|count| simulate(Sampler, 1, async |cluster| row(cluster, count).await))
}
