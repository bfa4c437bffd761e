use leasehold_client::{ChunkId, Expect, Op, Outcome, UtcMillis};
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

    for gateway in &mut cluster.gateways {
        gateway.kill();
        load.advance().await;
        gateway.restart();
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

pub async fn send_until_decided(cluster: &Cluster, sequence: u64, deadline: UtcMillis, op: Op) -> Outcome {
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
