use leasehold_client::{ChunkId, ObjectId};
use leasehold_proto::{
    grpc,
    v1::{self, world_client::WorldClient},
};
use leasehold_tests::{Proxy, Shape, eventually, until};
use tonic::Request;

use crate::{api::set, cluster, collector::Collector};

#[tokio::test]
async fn one_sampled_request_is_one_trace_through_gateway_forwarder_holder_and_store() {
    let (collector, environment) = Collector::start("parentbased_always_off");
    let mut cluster = cluster(Shape { workers: 1, environment, ..Shape::default() }).await;

    // A gateway that knows only the first worker has to send everything through it.
    let proxy = Proxy::to(&cluster.etcd.members[0].address).await;
    cluster.add_gateway(&["gateway", "--etcd", &proxy.url]);
    let behind = leasehold_client::Servers::new(&cluster.gateways[1].url()).unwrap();
    eventually("it knows the worker", async || behind.status().await.ok()?.workers.pop()).await;
    proxy.set_silent(true);
    cluster.add_worker(&cluster.etcd.urls());
    let mut watch = cluster.servers().watch(leasehold_client::Area::Circle {
        space: Default::default(),
        x: 0.0,
        z: 0.0,
        radius: 200.0,
    });
    watch.next().await.unwrap();
    cluster
        .await_status("it has its share", |status| {
            status.workers.get(1).is_some_and(|worker| worker.chunks > 10)
        })
        .await;
    let on_second = cluster
        .leases()
        .await
        .into_iter()
        .find(|lease| lease.worker == "worker-1" && lease.unit.contains(','));
    let chunk: ChunkId = on_second.unwrap().unit.parse().unwrap();
    assert!(behind.client().set(chunk, ObjectId(1), 1).await.is_applied());

    let mut request =
        Request::new(v1::ChangeRequest { chunk: chunk.to_string(), change: Some(set(1, 2)), expect: None });
    let parent = format!("00-{}-{}-01", "ab".repeat(16), "cd".repeat(8));
    request.metadata_mut().insert("traceparent", parent.parse().unwrap());
    WorldClient::new(grpc::channel(&cluster.gateways[1].url()).unwrap()).change(request).await.unwrap();

    let expected = [
        "leasehold-gateway leasehold.v1.World/Change",
        "leasehold-worker leasehold.v1.Exchange/Exchange",
        "leasehold-worker leasehold.v1.Exchange/Exchange",
        "leasehold-worker commit",
        "leasehold-store leasehold.v1.Store/Call",
    ];
    until("the trace has arrived", async || collector.paths_to_store() == [expected]).await;
    assert!(collector.spans.lock().unwrap().iter().all(|(_, span)| span.trace_id == [0xab; 16]));
}
