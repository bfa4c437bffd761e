use leasehold_client::{ClusterStatus, WorkerStatus};
use leasehold_proto::{MAX_TIMEOUT, v1::cluster_event::Kind};
use leasehold_tests::{Shape, eventually, until};

use crate::{cluster, collector::Collector, counters::Counters};

fn all_of(count: usize, holds: impl Fn(&WorkerStatus) -> bool) -> impl Fn(&ClusterStatus) -> bool {
    move |status| {
        status.workers.len() == count && status.workers.iter().all(|worker| worker.reachable && holds(worker))
    }
}

#[tokio::test]
async fn workers_come_and_go_without_a_failed_request_and_a_failover_is_one_trace() {
    let (collector, environment) = Collector::start("parentbased_always_off");
    let mut cluster = cluster(Shape { workers: 1, environment, ..Shape::default() }).await;
    let (servers, etcd) = (cluster.servers(), cluster.etcd.urls());
    let load = Counters::start(servers.clone().with_timeout(MAX_TIMEOUT).pipeline(), 32);
    load.advance().await;
    (0..3).for_each(|_| cluster.add_worker(&etcd));
    cluster.await_status("all have load", all_of(4, |worker| worker.chunks >= 2 && worker.load > 0.0)).await;

    // Only the next leader starts traces, so that the requests make none.
    servers.drain("worker-3", false).await.unwrap();
    cluster.environment.push(("OTEL_TRACES_SAMPLER", "always_on".into()));
    cluster.coordinators.push(cluster.member("coordinator", 1, &etcd, &[]));
    assert!(cluster.coordinators[0].terminate().await.success());
    assert!(cluster.workers[0].terminate().await.success());
    let is_drained =
        |worker: &WorkerStatus| worker.name != "worker-3" || (worker.draining && worker.chunks == 0);
    cluster.await_status("two have all the chunks", all_of(3, is_drained)).await;
    load.advance().await;

    let holder = cluster.holder(crate::counters::chunk(0)).await;
    cluster.workers[holder].kill();
    let failover = eventually("the failover is over", async || {
        let mut events = servers.overview("").await.ok()?.events.into_iter();
        events.find(|event| {
            event.kind() == Kind::FailedOver
                && event.worker == cluster.workers[holder].name
                && event.took_ms.is_some()
        })
    })
    .await;
    assert!(failover.units > 0 && failover.took_ms >= Some(200));
    assert_eq!(failover.receivers, [&*cluster.workers[3 - holder].name]);
    load.advance().await;
    assert!(load.finish().await.iter().all(|counter| counter.failures == 0));

    let (root, store) = ("leasehold-coordinator failover", "leasehold-store leasehold.v1.Store/Call");
    let step = |name| vec![root, "leasehold-worker take over", name, "leasehold-worker commit", store];
    let paths = [
        vec![root, "leasehold-coordinator evict", store],
        step("leasehold-worker claim"),
        step("leasehold-worker first write"),
    ];
    for path in paths {
        until(&format!("{path:?} has arrived"), async || {
            collector.paths_to_store().iter().any(|found| *found == path)
        })
        .await;
    }
    let traces_with = |name: &str| {
        let spans = collector.spans.lock().unwrap();
        Vec::from_iter(
            spans.iter().filter(|(_, span)| span.name == name).map(|(_, span)| span.trace_id.clone()),
        )
    };
    let trace = traces_with("first write").remove(0);
    assert!(["evict", "write leases", "claim"].iter().all(|name| traces_with(name).contains(&trace)));

    let of_workers =
        ["tick", "commit", "load", "units", "entities", "requests"].map(|name| format!("worker.{name}"));
    let of_leader = ["leads", "workers", "leases", "moves", "failovers", "failover"]
        .map(|name| format!("coordinator.{name}"));
    for name in of_workers.iter().chain(&of_leader).map(|name| format!("leasehold.{name}")) {
        until(&format!("{name} is exported"), async || {
            collector.metrics.lock().unwrap().iter().any(|(_, metric)| metric.name == name)
        })
        .await;
    }
}
