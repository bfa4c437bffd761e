//! The way between two workers dies, and nobody is told.

use std::time::{Duration, Instant};

use leasehold_client::{Area, ChunkId, EntityId, Outcome, Servers};
use leasehold_proto::MAX_TIMEOUT;
use leasehold_tests::{
    Way,
    counters::{COUNTER, Counter},
    eventually, until,
    yard::Command,
};

use super::{
    REGION, at, claims, diaries, in_time, load::track, proxied, simulate, spawn, stored_entities,
    worker_border, yard,
};

const DEADLINE: Duration = Duration::from_secs(1);

#[tokio::test]
async fn workers_whose_connections_discard_all_bytes_make_new_ones() {
    let (cluster, proxies) = proxied(yard(2)).await;
    let (scope, _demand) = simulate(&cluster, track()).await;
    let _no_moves = scope.barrier(REGION).await.unwrap();
    let (west, [sender, holder]) = worker_border(&cluster, &track()).await;
    let (east, border) = (ChunkId { x: west.x + 1, ..west }, f64::from(west.x + 1) * 16.0);
    let direct = Servers::new(&cluster.workers[sender].url()).unwrap();
    let (patient, hasty) =
        (direct.clone().with_timeout(MAX_TIMEOUT).client(), direct.with_timeout(DEADLINE).client());
    let order =
        async |chunk, command: Command| assert!(patient.apply(chunk, command.op()).await.is_applied());

    order(west, spawn(at(border - 1.0, 8.0), [])).await;
    order(east, spawn(at(border + 1.0, 8.0), [])).await;
    let things = stored_entities(&cluster).await;
    let thing_in =
        |chunk: ChunkId| EntityId(things.iter().find(|thing| thing.unit == chunk.to_string()).unwrap().id);
    let (looker, ghost) = (thing_in(west), thing_in(east));
    let relabel_and_see = async |label: &str| {
        order(east, Command::Label(label.into()).to(ghost)).await;
        until("the ghost shows it", async || {
            order(west, Command::All(vec![Command::Forget, Command::Look(4.0)]).to(looker)).await;
            diaries(&cluster).await[&looker].notes == [format!("sees {label}?")]
        })
        .await;
    };
    relabel_and_see("before").await;
    let mut counter = Counter::default();
    assert!(counter.settle(patient.apply(east, counter.raise()).await));
    let mut watch = cluster.servers().watch(Area::Chunk(east));
    watch.next().await.unwrap();

    let (owners, accepted) = (claims(&cluster).await, proxies[holder].inbound.accepted());
    [sender, holder]
        .iter()
        .for_each(|worker| proxies[*worker].inbound.discard_on_open_connections(Way::Both));
    let (cut_at, mut calls) = (Instant::now(), Vec::new());
    eventually("a forwarded CAS applies", async || {
        let (sent_at, outcome) = (Instant::now(), hasty.apply(east, counter.raise()).await);
        // The first cannot have waited for a new connection, which takes several deadlines.
        assert!(!calls.is_empty() || matches!(outcome, Outcome::TimedOut(_)), "{outcome:?}");
        calls.push(sent_at.elapsed());
        counter.settle(outcome).then_some(())
    })
    .await;
    println!(
        "with a deadline of {DEADLINE:?} calls took {calls:.2?}, and one applied after {:.2?}",
        cut_at.elapsed()
    );
    assert!(proxies[holder].inbound.accepted() > accepted);

    relabel_and_see("after").await;
    while watch.view(east).unwrap().get(COUNTER).map(|entry| entry.value) != Some(counter.value) {
        in_time("the gateway's watcher sees it", watch.next()).await.unwrap();
    }
    println!("replication had resumed after {:.2?}", cut_at.elapsed());
    assert_eq!(claims(&cluster).await, owners);
}
