use leasehold_client::{ChunkId, Content, Expect, ObjectId, Op, Outcome, Transaction, UtcMillis};
use leasehold_proto::{
    Packer, Unpacker,
    exchange::{BatchWriter, Exchange, Fate, Request, SenderId, Sequence},
    grpc::{self, RemoteExchange},
};
use leasehold_tests::{Cluster, Process, Proxy, Shape, Way, eventually, until};

use crate::{
    cluster,
    counters::{self, COUNTER, Counters},
    dev,
};

const HOME: ChunkId = ChunkId::overworld(0, 0);

#[tokio::test]
async fn killing_any_process_or_all_at_once_loses_nothing_and_repeats_nothing() {
    let mut cluster = cluster(Shape { coordinators: 2, workers: 3, gateways: 2, ..Shape::default() }).await;
    let load = Counters::start(cluster.servers().pipeline(), 64);
    load.advance().await;

    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].kill();
    load.advance().await;
    cluster.workers[holder].restart();

    let leader = cluster.leader().await;
    cluster.coordinators[leader].kill();
    load.advance().await;
    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].restart();
    load.advance().await;
    assert_ne!(cluster.leader().await, leader);
    cluster.coordinators[leader].restart();

    for gateway in 0..2 {
        cluster.gateways[gateway].kill();
        load.advance().await;
        cluster.gateways[gateway].restart();
    }

    for _ in 0..3 {
        cluster.store.as_mut().unwrap().restart();
        load.advance().await;
    }

    cluster.processes().for_each(Process::kill);
    cluster.etcd.members[0].restart();
    cluster.processes().for_each(Process::restart);
    load.advance().await;

    let acknowledged = load.finish().await;
    cluster.processes().for_each(Process::kill);
    cluster.processes().for_each(Process::restart);
    counters::audit(cluster.servers().pipeline(), &acknowledged).await;
}

#[tokio::test]
async fn dev_survives_a_kill_and_a_clean_stop() {
    let mut dev = dev().await;
    let load = Counters::start(dev.servers().pipeline(), 16);
    load.advance().await;
    dev.gateways[0].restart();
    load.advance().await;
    assert!(dev.gateways[0].terminate().await.success());
    dev.gateways[0].restart();
    load.advance().await;
    load.finish().await;
}

/// One copy of one request, sent by hand. Gives the holder's verdict, if there is one.
async fn send_copy(to: &Process, sequence: u64, deadline: UtcMillis, op: Op) -> Option<Outcome> {
    let (mut ops, mut batch) = (Packer::default(), BatchWriter::default());
    ops.value(&op);
    batch.push(&Request { chunk: HOME, sequence: Sequence(sequence), deadline, ops: ops.as_slice() });
    let mut replies =
        RemoteExchange::new(grpc::channel(&to.url()).unwrap()).exchange(batch.finish(SenderId(7), 0));
    let answers = futures::StreamExt::next(&mut replies).await?.ok()?;
    let answer = answers.iter().next()?.unwrap();
    (answer.fate == Fate::Decided)
        .then(|| Unpacker::new(answer.body).value::<leasehold_world::Verdict>().unwrap().into_outcome(op))
}

async fn send_until_decided(cluster: &Cluster, sequence: u64, deadline: UtcMillis, op: Op) -> Outcome {
    eventually("it is decided", async || {
        send_copy(&cluster.gateways[0], sequence, deadline, op.clone()).await
    })
    .await
}

#[tokio::test]
async fn a_late_copy_of_a_request_never_applies_even_after_a_failover() {
    let mut cluster = cluster(Shape::default()).await;
    let client = cluster.client();
    let deadline = client.now().await.unwrap() + std::time::Duration::from_secs(100);
    let first = send_until_decided(&cluster, 1, deadline, Op::set(COUNTER, 1)).await;
    assert!(client.set(HOME, COUNTER, 2).await.is_applied());
    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].kill();
    assert_eq!(send_until_decided(&cluster, 1, deadline, Op::set(COUNTER, 1)).await, first);

    let cas = Op::cas(COUNTER, Expect::Value(3), None);
    let conflict = send_until_decided(&cluster, 2, deadline, cas.clone()).await;
    assert!(client.set(HOME, COUNTER, 3).await.is_applied());
    assert_eq!(send_until_decided(&cluster, 2, deadline, cas).await, conflict);
    assert_eq!(send_copy(&cluster.gateways[0], 1, deadline, Op::set(COUNTER, 1)).await, None);
    assert_eq!(send_copy(&cluster.gateways[0], 3, UtcMillis(1), Op::set(COUNTER, 1)).await, None);
    assert_eq!(client.get(HOME, COUNTER).await.entry().unwrap().value, 3);
}

#[tokio::test]
async fn a_frozen_worker_acknowledges_nothing_stale_and_joins_again() {
    let mut cluster = cluster(Shape::default()).await;
    let load = Counters::start(cluster.servers().pipeline(), 16);
    let (client, cell) = (cluster.client(), ObjectId(2));
    load.advance().await;
    assert!(client.set(HOME, cell, 1).await.is_applied());
    let frozen = cluster.holder(HOME).await;
    let direct = leasehold_client::Servers::new(&cluster.workers[frozen].url()).unwrap();
    let direct = direct.with_timeout(leasehold_proto::MAX_TIMEOUT).client();
    assert_eq!(direct.get(HOME, cell).await.entry().unwrap().value, 1);

    cluster.workers[frozen].freeze();
    until("a successor takes writes", async || client.set(HOME, cell, 2).await.is_applied()).await;
    load.advance().await;
    // These reach it while it still believes that it holds the chunk, with the value 1.
    let thaw = async {
        load.advance().await;
        cluster.workers[frozen].thaw();
    };
    let (read, swap, ()) =
        tokio::join!(direct.get(HOME, cell), direct.cas(HOME, cell, Expect::Value(1), None), thaw);
    assert_eq!(read.entry().unwrap().value, 2);
    assert!(matches!(swap, Outcome::Conflict { found: Some(entry), .. } if entry.value == 2));

    let has_share = |status: &leasehold_client::ClusterStatus| {
        status.workers.len() == 2 && status.workers.iter().all(|worker| worker.chunks >= 4)
    };
    cluster.await_status("it has its share again", has_share).await;
    load.finish().await;
}

#[tokio::test]
async fn a_frozen_leader_is_replaced_and_grants_nothing_afterwards() {
    let mut cluster = cluster(Shape { coordinators: 2, ..Shape::default() }).await;
    let load = Counters::start(cluster.servers().pipeline(), 8);
    let frozen = cluster.leader().await;
    cluster.coordinators[frozen].freeze();
    let client = cluster.client();
    until("a new chunk is leased", async || {
        client.set(ChunkId::overworld(50, 50), COUNTER, 1).await.is_applied()
    })
    .await;
    cluster.coordinators[frozen].thaw();
    until("it steps down", async || cluster.coordinators[frozen].log().contains("no longer leads")).await;
    load.advance().await;
    assert_ne!(cluster.leader().await, frozen);
    load.finish().await;
}

#[tokio::test]
async fn losing_etcd_for_a_while_or_for_good_costs_no_data() {
    let mut cluster = cluster(Shape::default()).await;
    let load = Counters::start(cluster.servers().pipeline(), 16);
    load.advance().await;
    cluster.etcd.members[0].kill();
    until("the loss is noticed", async || cluster.workers[0].log().matches("lease directory").count() > 1)
        .await;
    load.advance().await;
    cluster.etcd.wipe();
    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].kill();
    load.advance().await;
    load.finish().await;
}

#[tokio::test]
async fn any_one_etcd_member_may_be_down() {
    let mut cluster = cluster(Shape { etcd_members: 3, ..Shape::default() }).await;
    let client = cluster.client();
    for member in 0..3 {
        cluster.etcd.members[member].kill();
        cluster.add_worker(&cluster.etcd.urls());
        cluster.await_workers(3 + member).await;
        let cold = ChunkId::overworld(member as i32, 99);
        until("a new chunk is leased", async || client.set(cold, COUNTER, 1).await.is_applied()).await;
        cluster.etcd.members[member].restart();
    }
    assert!(cluster.workers.iter().all(|worker| !worker.log().contains("was sealed")));
}

#[tokio::test]
async fn a_worker_cut_off_from_etcd_goes_on_serving_and_catches_up() {
    let mut cluster = cluster(Shape { workers: 0, ..Shape::default() }).await;
    let proxy = Proxy::to(&cluster.etcd.members[0].address).await;
    cluster.add_worker(&proxy.url);
    let load = Counters::start(cluster.servers().pipeline(), 32);
    load.advance().await;
    proxy.discard(Way::Both);
    // Leases may be moved from it before its session ends. It cannot hear of that, so they must come back.
    cluster.add_worker(&cluster.etcd.urls());
    cluster.await_workers(2).await;
    let servers = cluster.servers();
    until("it is told to drain", async || servers.drain("worker-0", false).await.is_ok()).await;
    until("it notices", async || cluster.workers[0].log().contains("it did not answer")).await;
    load.advance().await;
    servers.drain("worker-0", true).await.unwrap();
    proxy.heal();
    cluster
        .await_status("the load is shared", |status| status.workers.iter().all(|worker| worker.chunks >= 8))
        .await;
    load.advance().await;
    load.finish().await;
}

#[tokio::test]
async fn a_full_chunk_is_saved_moved_and_replicated() {
    let mut cluster = cluster(Shape::default()).await;
    let servers = cluster.servers().with_timeout(leasehold_proto::MAX_TIMEOUT);
    let client = servers.client();
    for part in 0..16 {
        let changes =
            (0..4096).map(|index| (ObjectId(u64::MAX - part * 4096 - index), Some(Content::new(u32::MAX))));
        assert!(
            client
                .transact(HOME, Transaction { conditions: vec![], changes: changes.collect() })
                .await
                .is_applied()
        );
    }
    let reason = client.set(HOME, COUNTER, 1).await.reason().unwrap();
    assert!(reason.contains("1 MiB"), "{reason}");
    let Outcome::Listed(entries) = client.list(HOME).await else { panic!() };
    assert_eq!(entries.len(), 65_536);

    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].kill();
    let entered = servers.watch(leasehold_client::Area::Chunk(HOME)).next().await.unwrap();
    assert!(entered == leasehold_client::WatchEvent::Entered(HOME, entries.into_iter().collect()));
}
