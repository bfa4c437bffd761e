use std::collections::HashSet;

use etcd_client::GetOptions;
use futures::{StreamExt, stream};
use leasehold_client::{Area, ChunkId, ObjectId, Outcome, Space, StoreStatus, WatchEvent};
use leasehold_cluster::{
    Delta,
    links::{GrpcLinks, Links, Owner, Report},
};
use leasehold_proto::grpc::Dialer;
use leasehold_tests::{Cluster, Shape, free_address, until};
use leasehold_world::Capabilities;

use crate::{cluster, counters::Counters};

async fn await_nothing_left(cluster: &Cluster) {
    let is_empty = |status: &leasehold_client::ClusterStatus| {
        let is_idle = |worker: &leasehold_client::WorkerStatus| {
            worker.reachable && worker.chunks + worker.regions + worker.in_transition == 0
        };
        status.store == Some(StoreStatus::default()) && status.workers.iter().all(is_idle)
    };
    cluster.await_status("no record, claim or loaded unit is left", is_empty).await;
    let mut etcd = etcd_client::Client::connect([cluster.etcd.urls()], None).await.unwrap();
    let count = GetOptions::new().with_prefix().with_count_only();
    until("no lease is left", async || {
        etcd.get("/leasehold/leases/", Some(count.clone())).await.unwrap().count() == 0
    })
    .await;
}

/// Walks east, waiting at each stop until all in range has arrived.
async fn walk(cluster: &Cluster, z: f64, at_least: usize) {
    let area =
        |stop: u32| Area::Circle { space: Space::Overworld, x: f64::from(stop) * 4096.0, z, radius: 1200.0 };
    let grid = leasehold::Grid { chunk_size: 64.0 };
    let in_range = grid.chunks_within(Space::Overworld, leasehold::DVec2::new(0.0, z), 1200.0).unwrap().len();
    let mut watch = cluster.servers().watch(area(0));
    let mut seen = HashSet::new();
    for stop in 0..at_least.div_ceil(in_range) {
        watch.set_area(area(stop as u32));
        while seen.len() < (stop + 1) * in_range {
            if let WatchEvent::Entered(chunk, view) = watch.next().await.unwrap() {
                assert!(seen.insert(chunk) && view.iter().next().is_none());
            }
        }
    }
}

#[tokio::test]
async fn walking_over_100_000_untouched_chunks_leaves_nothing_behind() {
    let mut cluster = cluster(Shape::default()).await;
    // The first walk takes buffers and the allocator to their working size.
    walk(&cluster, -64_000.0, 30_000).await;
    await_nothing_left(&cluster).await;
    let before: Vec<_> = cluster.processes().map(|process| process.memory()).collect();
    walk(&cluster, 0.0, 100_000).await;
    await_nothing_left(&cluster).await;
    for (process, before) in cluster.processes().zip(before) {
        let after = process.memory();
        eprintln!("{}: {} KiB, then {} KiB", process.name, before >> 10, after >> 10);
        // The working size varies with the pace. Keeping the chunks would take several times as much.
        assert!(after < before * 3 / 2 + (16 << 20), "{} grew from {before} to {after} bytes", process.name);
    }
}

#[tokio::test]
async fn the_record_goes_with_the_last_entry_and_versions_still_rise() {
    let mut cluster = cluster(Shape::default()).await;
    let (client, chunk, object) = (cluster.client(), ChunkId::overworld(-3, 4), ObjectId(1));
    let first = client.set(chunk, object, 1).await.entry().unwrap().version;
    let units: Vec<_> = cluster.leases().await.into_iter().map(|lease| lease.unit).collect();
    assert!(units.contains(&"overworld/-3,4".into()), "{units:?}");
    until("its region is leased", async || {
        cluster.leases().await.iter().any(|lease| lease.unit == "region/wilderness")
    })
    .await;
    let asleep = Some(StoreStatus { records: 1, ..StoreStatus::default() });
    cluster.await_status("it is stored and released", |status| status.store == asleep).await;

    assert!(client.clear(chunk, object).await.is_applied());
    let holder = cluster.holder(chunk).await;
    cluster.workers[holder].restart();
    await_nothing_left(&cluster).await;
    assert!(client.set(chunk, object, 1).await.entry().unwrap().version > first);
}

#[tokio::test]
async fn a_new_worker_gets_its_share_and_a_draining_one_hands_over_without_a_failed_request() {
    let mut cluster = cluster(Shape { workers: 1, ..Shape::default() }).await;
    let load = Counters::start(cluster.servers().with_timeout(leasehold_proto::MAX_TIMEOUT).pipeline(), 64);
    load.advance().await;
    cluster.add_worker(&cluster.etcd.urls());
    let is_even = |status: &leasehold_client::ClusterStatus| {
        status.workers.len() == 2 && status.workers.iter().all(|worker| worker.chunks >= 16)
    };
    cluster.await_status("the chunks are shared", is_even).await;

    assert!(cluster.workers[0].terminate().await.success());
    assert!(cluster.workers[0].log().contains("has drained"));
    load.advance().await;
    assert!(cluster.leases().await.iter().all(|lease| lease.worker == "worker-1"));
    assert!(load.finish().await.iter().all(|counter| counter.failures == 0));

    assert!(cluster.workers[1].terminate().await.success());
    for process in cluster.gateways.iter_mut().chain(&mut cluster.coordinators).chain(&mut cluster.store) {
        assert!(process.terminate().await.success(), "{}", process.name);
    }
}

#[tokio::test]
async fn roles_refuse_another_seed_chunk_size_or_world() {
    let cluster = cluster(Shape { workers: 0, ..Shape::default() }).await;
    let (etcd, world) = (cluster.etcd.urls(), cluster.path("world.toml"));
    for (text, stored, given) in
        [("seed = 5", "seed 2027", "seed 5"), ("seed = 2027\nchunk_size = 32", "size 64", "size 32")]
    {
        std::fs::write(&world, text).unwrap();
        let mut coordinator = cluster.member("coordinator", 9, &etcd, &["--world", &world]);
        assert_eq!(coordinator.exit().await.code(), Some(1));
        assert!(
            coordinator.log().contains(stored) && coordinator.log().contains(given),
            "{}",
            coordinator.log()
        );
    }

    let address = free_address();
    let other = cluster.spawn(
        "other-store",
        &address,
        &["store", "--listen", &address, "--data", &cluster.path("other")],
    );
    for role in ["worker", "coordinator"] {
        let arguments = [role, "--etcd", &etcd, "--store", &other.url(), "--listen", "127.0.0.1:0"];
        let mut stray = cluster.spawn(&format!("stray-{role}"), "", &arguments);
        assert_eq!(stray.exit().await.code(), Some(1));
        assert!(stray.log().contains("--etcd"), "{}", stray.log());
    }
}

#[tokio::test]
async fn what_a_sealed_incarnation_demanded_ends_with_it() {
    let (mut cluster, chunk) = (cluster(Shape::default()).await, ChunkId::overworld(3, 3));
    let client = cluster.client();
    let is_read = async || client.get(chunk, ObjectId(1)).await == Outcome::Read(None);
    until("it is read", is_read).await;
    let holder = cluster.holder(chunk).await;
    until("its holder demands it", is_read).await;
    cluster.workers[holder].freeze();
    cluster.await_workers(1).await;
    cluster.workers[holder].thaw();
    cluster.await_workers(2).await;
    until("no lease is left", async || cluster.leases().await.is_empty()).await;
}

#[tokio::test]
async fn demand_ends_when_its_owner_stops_listening_though_its_process_lives_on() {
    let cluster = cluster(Shape::default()).await;
    let units = vec![(ChunkId::overworld(3, 3).into(), Some(vec![Capabilities::NONE]))];
    let reports = stream::iter([Report::Hello(Owner::Gateway, 0), Report::Units(Delta(units))]);
    let leader = GrpcLinks(Dialer::default()).coordinator(&cluster.coordinators[0].address);
    let mut answers = leader.attend(reports.chain(stream::pending()).boxed());
    tokio::select! {
        () = until("it is leased", async || !cluster.leases().await.is_empty()) => {}
        answer = answers.next() => panic!("nothing was asked, but {answer:?} came"),
    }
    drop(answers);
    until("no lease is left", async || cluster.leases().await.is_empty()).await;
}
