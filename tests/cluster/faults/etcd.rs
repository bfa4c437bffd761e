//! etcd goes silent, loses members, goes back in time and fills up.

use etcd_client::{AlarmAction, AlarmType, CompactionOptions, GetOptions};
use futures::future::join_all;
use leasehold_client::{
    Area, ChunkId, Client, DVec3, EntryEvent, ObjectId, Player, Servers, Watch, WatchEvent,
};
use leasehold_cluster::directory::SESSION_LIFETIME;
use leasehold_tests::{
    Cluster, Proxy, Shape, Way,
    counters::{self, Counters},
    eventually, until,
    yard::Command,
};
use tokio::time::{Duration, Instant, sleep_until};

use super::{
    HOME, at, await_log, claim, claims, etcd_client, hand_over, in_time, join, load::Load, set_draining,
    short_or_full, simulate, teleport, yard,
};
use crate::cluster;

const MARK: ObjectId = ObjectId(9);

async fn mark(client: &Client, chunk: ChunkId, value: u32) {
    until("the chunk takes a write", async || client.set(chunk, MARK, value).await.is_applied()).await;
}

async fn await_mark(watch: &mut Watch, value: u32) {
    let mut is_there = async || match watch.next().await.unwrap() {
        WatchEvent::Entered(_, view) => view.get(MARK).is_some_and(|entry| entry.value == value),
        WatchEvent::Changed(_, MARK, EntryEvent::Set(entry)) => entry.value == value,
        _ => false,
    };
    in_time("the watcher sees the write", async { while !is_there().await {} }).await;
}

async fn revision(etcd: &mut etcd_client::Client) -> i64 {
    eventually("etcd answers", async || Some(etcd.get("any", None).await.ok()?.header()?.revision())).await
}

async fn compact_to_the_newest_revision(etcd: &mut etcd_client::Client) {
    let newest = revision(etcd).await;
    etcd.compact(newest, Some(CompactionOptions::new().with_physical())).await.unwrap();
}

async fn watches_opened(cluster: &Cluster) -> f64 {
    let metrics = crate::http().get(format!("{}/metrics", cluster.etcd.urls())).send().await.unwrap();
    let metrics = metrics.text().await.unwrap();
    let line =
        metrics.lines().find(|line| line.starts_with(r#"grpc_server_started_total{grpc_method="Watch""#));
    line.unwrap().rsplit(' ').next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_gateway_that_missed_compacted_history_lists_the_owners_afresh() {
    let mut cluster = cluster(yard(1)).await;
    let proxy = Proxy::to(&cluster.etcd.members[0].address).await;
    cluster.add_gateway(&["gateway", "--etcd", &proxy.url]);
    let behind = Servers::new(&cluster.gateways[1].url()).unwrap();
    let _demand = simulate(&cluster, (0..8).map(counters::chunk)).await;
    mark(&behind.client(), HOME, 1).await;
    let mut watch = behind.watch(Area::Chunk(HOME));
    await_mark(&mut watch, 1).await;

    // The only worker that it knows goes, so nothing can be sent on for it.
    proxy.freeze(Way::Both);
    cluster.add_worker(&cluster.etcd.urls());
    cluster.await_workers(2).await;
    assert!(cluster.workers[0].terminate().await.success());
    mark(&Client::new(&cluster.gateways[0].url()).unwrap(), HOME, 2).await;
    compact_to_the_newest_revision(&mut etcd_client(&cluster.etcd.urls()).await).await;
    await_log(&cluster.gateways[1], "waiting for the lease directory").await;
    proxy.heal();

    await_mark(&mut watch, 2).await;
    let load = Counters::start(behind.pipeline(), 8);
    load.advance().await;
    cluster.workers[0].restart();
    cluster.await_workers(2).await;
    let before = watches_opened(&cluster).await;
    for value in 3..8 {
        hand_over(&cluster, HOME).await;
        mark(&behind.client(), HOME, value).await;
        await_mark(&mut watch, value).await;
    }
    // A loop would need a new one to learn of each move.
    assert!(watches_opened(&cluster).await < before + 5.0);
    assert!(!cluster.gateways[1].log().contains("compacted"));
    load.finish().await;
}

/// The keys that last as long as some role's session, each with that session.
async fn sessions(url: &str) -> Vec<(String, i64)> {
    let (mut etcd, all) = (etcd_client(url).await, Some(GetOptions::new().with_prefix()));
    let found =
        eventually("the member serves", async || etcd.get("/leasehold/", all.clone()).await.ok()).await;
    let tied = found.kvs().iter().filter(|found| found.lease() != 0);
    tied.map(|found| (found.key_str().unwrap().into(), found.lease())).collect()
}

#[tokio::test]
async fn each_etcd_member_may_die_in_turn_and_no_chunk_changes_hands() {
    let mut cluster = cluster(Shape { etcd_members: 3, ..yard(2) }).await;
    let (scope, _demand) = simulate(&cluster, (0..64).map(counters::chunk)).await;
    // No barrier is held afterwards. It only waits for moves that are under way.
    drop(scope.barrier(super::REGION).await.unwrap());
    let (owners, alive) = (claims(&cluster).await, sessions(&cluster.etcd.members[0].url()).await);
    assert_eq!((owners.len(), alive.len()), (65, 4));
    let client = cluster.client();
    for member in 0..3 {
        cluster.etcd.members[member].kill();
        let long_enough_to_lose_a_session = Instant::now() + SESSION_LIFETIME + Duration::from_secs(1);
        mark(&client, ChunkId::overworld(member as i32, 99), 1).await;
        sleep_until(long_enough_to_lose_a_session).await;
        cluster.etcd.members[member].restart();
        assert_eq!(sessions(&cluster.etcd.members[member].url()).await, alive);
        let now = claims(&cluster).await;
        assert_eq!(owners.iter().find(|(unit, claim)| now.get(*unit) != Some(claim)), None);
    }

    cluster.etcd.members[0].kill();
    cluster.add_worker(&cluster.etcd.urls());
    cluster
        .await_status("it has a share", |status| {
            status.workers.iter().filter(|worker| worker.chunks > 0).count() == 3
        })
        .await;
    assert!(cluster.workers.iter().all(|worker| !worker.log().contains("was sealed")));
}

#[tokio::test]
async fn an_etcd_that_is_restored_or_emptied_costs_no_data() {
    let mut cluster = cluster(yard(2)).await;
    let (load, client) = (Load::start(&cluster).await, cluster.client());
    let mut watch = cluster.servers().watch(Area::Chunk(HOME));
    for (round, is_emptied) in [(1, false), (2, true)] {
        // It has an order to drain, and a worker that will be long dead.
        set_draining(&cluster, 0, true).await;
        let snapshot = cluster.etcd.snapshot();
        set_draining(&cluster, 0, false).await;
        cluster.workers[1].restart();
        cluster.await_workers(2).await;
        for _ in 0..10 {
            hand_over(&cluster, HOME).await;
        }
        let stored = claims(&cluster).await;
        let highest = stored.values().map(|claim| claim.epoch).max().unwrap();
        let before = revision(&mut etcd_client(&cluster.etcd.urls()).await).await;

        cluster.etcd.members[0].kill();
        load.counters.advance().await;
        if is_emptied {
            cluster.etcd.wipe()
        } else {
            cluster.etcd.restore(&snapshot)
        }
        assert!(revision(&mut etcd_client(&cluster.etcd.urls()).await).await < before);
        let (holder, cold) = (cluster.holder(HOME).await, ChunkId::overworld(99, round as i32));
        cluster.workers[holder].restart();
        // A leader that was elected from the snapshot would keep to that order.
        set_draining(&cluster, 0, false).await;
        for chunk in [HOME, cold] {
            mark(&client, chunk, round).await;
            assert!(claim(&cluster, chunk).await.epoch > highest);
        }
        await_mark(&mut watch, round).await;
        load.counters.advance().await;
    }
    load.audit(&mut cluster).await;
}

/// Those that the chart gives its own etcd.
fn shipped_compaction_flags() -> Vec<&'static str> {
    let arguments = include_str!("../../../charts/leasehold/templates/etcd.yaml").split_whitespace();
    arguments.filter(|argument| argument.starts_with("--auto-compaction-")).collect()
}

async fn walk_for_ever(url: &str, lane: u32) {
    let mut player: Player = join(url, &format!("walker-{lane}")).await;
    teleport(&mut player, at(0.0, 1000.0 * f64::from(lane + 1))).await;
    player.send(&Command::Walk(DVec3::X * 79.0)).await.unwrap();
    loop {
        player.next().await.unwrap();
    }
}

#[tokio::test]
async fn held_chunks_work_while_etcd_is_full_and_grants_resume_unaided() {
    let mut shape = Shape { etcd_flags: shipped_compaction_flags(), ..yard(2) };
    assert!(shape.etcd_flags.iter().any(|flag| flag.starts_with("--auto-compaction-retention=")));
    shape.etcd_flags.push(short_or_full("--quota-backend-bytes=524288", "--quota-backend-bytes=16777216"));
    // Or the coordinator would keep it from filling.
    shape.environment.push(("LEASEHOLD_KEEP_ETCD_HISTORY", "true".into()));
    let cluster = cluster(shape).await;
    let (mut etcd, load) =
        (etcd_client(&cluster.etcd.urls()).await, Counters::start(cluster.servers().pipeline(), 4));
    load.advance().await;

    let began = Instant::now();
    let walkers =
        join_all((0..short_or_full(8, 24)).map(|lane| walk_for_ever(&cluster.player_urls[0], lane)));
    let alarm = async {
        loop {
            let alarms = etcd.alarm(AlarmAction::Get, AlarmType::None, None).await.unwrap();
            if let Some(alarm) = alarms.alarms().first() {
                return (alarm.member_id(), alarm.alarm());
            }
            let before = revision(&mut etcd).await;
            until("leases are written, or no longer can be", async || {
                revision(&mut etcd).await > before + 10 || cluster.coordinators[0].log().contains("quota")
            })
            .await;
        }
    };
    let (member, alarm) = tokio::select! {
        _ = walkers => unreachable!(),
        alarm = alarm => alarm,
    };
    assert_eq!(alarm, AlarmType::Nospace);
    println!("etcd was full after {:.1?}", began.elapsed());

    let (hasty, cold) =
        (cluster.servers().with_timeout(Duration::from_secs(1)).client(), ChunkId::overworld(-50, -50));
    assert!(!hasty.set(cold, MARK, 1).await.is_applied());
    await_log(&cluster.coordinators[0], "it has reached its quota (--quota-backend-bytes)").await;
    load.advance().await;
    let said = cluster.coordinators[0].log().matches("quota (").count() as u64;
    assert!(said <= 1 + began.elapsed().as_secs() / 10, "it floods the log");

    compact_to_the_newest_revision(&mut etcd).await;
    etcd.defragment().await.unwrap();
    let mut of_member = etcd_client::AlarmOptions::new();
    of_member.with_member(member);
    etcd.alarm(AlarmAction::Deactivate, alarm, Some(of_member)).await.unwrap();
    let mended = Instant::now();
    mark(&cluster.client(), cold, 1).await;
    println!("a new chunk was granted {:.1?} after the alarm was disarmed", mended.elapsed());
    load.advance().await;
    load.finish().await;
}
