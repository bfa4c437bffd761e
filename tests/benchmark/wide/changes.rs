//! Changes to chunks, each of which is checked to have applied.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use anyhow::ensure;
use futures::{StreamExt, TryStreamExt, stream};
use leasehold_client::{Content, ObjectId, Op, Outcome, limits};
use leasehold_proto::{
    grpc,
    v1::{self, change::To, outcome::Kind, world_client::WorldClient},
};
use leasehold_tests::Cluster;

use crate::writing::{apply_all, far_chunk, fill, small_content};

const IN_FLIGHT: usize = 8192;
const CALLS_IN_FLIGHT: usize = 64;
const ENTRIES_PER_CHUNK: usize = 100;

pub async fn hot_key(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    let changes = (0..count).map(|_| (far_chunk(0), Op::set(ObjectId(1), small_content())));
    apply_all(world, IN_FLIGHT, changes).await
}

pub async fn many_chunks(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    let changes = (0..count).map(|index| (far_chunk(index), Op::set(ObjectId(1), small_content())));
    apply_all(world, IN_FLIGHT, changes).await
}

pub async fn full_chunks(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    let (start, entries) = (Instant::now(), limits::CHUNK_BYTES / small_content().weight());
    fill(world, count, entries).await?;
    let client = world.client();
    for index in 0..count {
        let listed = client.list(far_chunk(index)).await;
        ensure!(matches!(listed, Outcome::Listed(all) if all.len() == entries), "a chunk is not full");
    }
    Ok(start.elapsed())
}

pub async fn large_payloads(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    let content = Content::new(1).with_payload(vec![7; limits::PAYLOAD_BYTES]);
    let changes = (0..count).map(|index| {
        (far_chunk(index / ENTRIES_PER_CHUNK), Op::set(ObjectId(index as u64), content.clone()))
    });
    apply_all(world, IN_FLIGHT / 16, changes).await
}

pub async fn by_grpc(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    let (client, start) = (WorldClient::new(grpc::channel(&world.urls())?), Instant::now());
    let change = async |index: usize| {
        let to = Some(To::Set(v1::Content { value: 1, ..v1::Content::default() }));
        let request = v1::ChangeRequest {
            chunk: far_chunk(index % 100).to_string(),
            change: Some(v1::Change { object: index as u64, to }),
            expect: None,
        };
        let outcome = client.clone().change(request).await?.into_inner();
        ensure!(outcome.kind() == Kind::Applied, "a change failed: {outcome:?}");
        Ok(())
    };
    stream::iter(0..count).map(change).buffer_unordered(CALLS_IN_FLIGHT).try_collect::<()>().await?;
    Ok(start.elapsed())
}

pub async fn by_command_line(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    let (file, mut lines) = (world.path("changes.jsonl"), String::new());
    for index in 0..count {
        let chunk = far_chunk(index % 1000);
        writeln!(lines, r#"{{"op": "set", "chunk": "{chunk}", "object": {index}, "value": 5}}"#)?;
    }
    std::fs::write(&file, lines)?;
    let start = Instant::now();
    let output = world.command(&["state", "apply", &file, "--json"]).output().await?;
    let time = start.elapsed();
    let applied = str::from_utf8(&output.stdout)?.matches(r#""applied""#).count();
    ensure!(output.status.success() && applied == count, "{applied} of {count} lines applied");
    Ok(time)
}
