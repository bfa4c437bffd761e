//! Puts entries into a world.

use std::time::{Duration, Instant};

use anyhow::ensure;
use leasehold_client::{ChunkId, Content, ObjectId, Op, Transaction, limits};
use leasehold_tests::{Cluster, PATIENCE};

const ROW_CHUNKS: usize = 300;
/// In transactions of a fill.
const ENTRIES_IN_FLIGHT: usize = 125_000;

/// In the demo's wilderness, away from its other regions.
pub fn far_chunk(index: usize) -> ChunkId {
    ChunkId::overworld((1000 + index % ROW_CHUNKS) as i32, (index / ROW_CHUNKS) as i32)
}

pub fn small_content() -> Content {
    Content::new(rand::random()).with_payload("0123456789abcdef")
}

/// Fails unless all apply.
pub async fn apply_all(
    world: &Cluster,
    in_flight: usize,
    mut changes: impl Iterator<Item = (ChunkId, Op)>,
) -> anyhow::Result<Duration> {
    let (mut pipeline, start) = (world.servers().with_timeout(PATIENCE).pipeline(), Instant::now());
    changes.by_ref().take(in_flight).for_each(|(chunk, op)| pipeline.submit(chunk, op, ()));
    while let Some(((), outcome)) = pipeline.next().await {
        ensure!(outcome.is_applied(), "a write failed: {outcome:?}");
        changes.next().into_iter().for_each(|(chunk, op)| pipeline.submit(chunk, op, ()));
    }
    Ok(start.elapsed())
}

pub async fn fill(world: &Cluster, chunks: usize, entries_each: usize) -> anyhow::Result<()> {
    let items = entries_each.min(limits::TRANSACTION_ITEMS);
    let transaction = |first: usize| {
        let objects = first..entries_each.min(first + items);
        let changes = objects.map(|object| (ObjectId(object as u64), Some(small_content()))).collect();
        Op::Transact(Transaction { changes, ..Transaction::default() })
    };
    let of_chunk =
        |index| (0..entries_each).step_by(items).map(move |first| (far_chunk(index), transaction(first)));
    apply_all(world, ENTRIES_IN_FLIGHT / items, (0..chunks).flat_map(of_chunk)).await.map(drop)
}
