use leasehold_client::{ChunkId, DVec3, Login, ObjectId, Player};
use leasehold_proto::{
    grpc,
    v1::{self, world_client::WorldClient},
};
use leasehold_tests::{
    Proxy, Shape, Way, eventually, free_address, until,
    yard::{self, Command},
};
use opentelemetry_proto::tonic::metrics::v1::Metric;
use tonic::Request;

use crate::{api::set, cluster, collector::Collector, counters::Counters, http};

#[tokio::test]
async fn one_sampled_request_is_one_trace_through_gateway_forwarder_holder_and_store() {
    let (collector, environment) = Collector::start("parentbased_always_off");
    let mut cluster = cluster(Shape { workers: 1, environment, ..Shape::default() }).await;

    // A gateway that knows only the first worker has to send everything through it.
    let proxy = Proxy::to(&cluster.etcd.members[0].address).await;
    cluster.add_gateway(&["gateway", "--etcd", &proxy.url]);
    let behind = leasehold_client::Servers::new(&cluster.gateways[1].url()).unwrap();
    eventually("it knows the worker", async || behind.status().await.ok()?.workers.pop()).await;
    proxy.freeze(Way::Both);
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

#[tokio::test]
async fn an_input_is_one_trace_through_a_remote_change_and_a_handover_and_its_log_line_names_it() {
    let (collector, mut environment) = Collector::start("parentbased_always_on");
    environment.extend([(yard::VARIABLE, "1".into()), ("LEASEHOLD_LOG_FORMAT", "json".into())]);
    let cluster = cluster(Shape { environment, ..Shape::default() }).await;
    let mut player = Player::join(&cluster.player_urls[0], Login::guest("ada")).await.unwrap();
    // Ever new chunks, some of which go to the other worker.
    let walk = Command::Walk(DVec3::new(0.0, 0.0, -60.0));
    for (command, steps) in [(Command::Mine, &["remote change", "answer"][..]), (walk, &["handover"])] {
        let worker = ["input step"]
            .iter()
            .chain(steps)
            .chain(&["commit"])
            .map(|step| format!("leasehold-worker {step}"));
        let path = Vec::from_iter(
            ["leasehold-gateway input".into()]
                .into_iter()
                .chain(worker)
                .chain(["leasehold-store leasehold.v1.Store/Call".into()]),
        );
        until(&format!("{path:?} has arrived"), async || {
            player.send(&command).await.unwrap();
            for _ in 0..5 {
                player.next().await.unwrap();
            }
            collector.paths_to_store().contains(&path)
        })
        .await;
    }

    let logs = || String::from_iter(cluster.workers.iter().map(leasehold_tests::Process::log));
    let lines = || Vec::from_iter(logs().lines().flat_map(serde_json::from_str::<serde_json::Value>));
    let is_traced = |line: &serde_json::Value| {
        let names =
            |id: &[u8]| line["trace_id"] == format!("{:032x}", u128::from_be_bytes(id.try_into().unwrap()));
        line["level"] == "ERROR"
            && collector
                .spans
                .lock()
                .unwrap()
                .iter()
                .any(|(_, span)| span.name == "input" && names(&span.trace_id))
    };
    until("a log line names its trace", async || {
        player.send(&Command::Panic).await.unwrap();
        player.next().await.unwrap();
        lines().iter().any(is_traced)
    })
    .await;
    assert!(logs().split_inclusive('\n').all(|line| line.starts_with('{')));
}

#[tokio::test]
async fn each_metric_that_the_alerts_and_grafana_use_is_on_the_page_and_in_otlp() {
    const TOKEN: &str = "a token for Prometheus";
    let ((collector, environment), address) = (Collector::start("always_off"), free_address());
    let mut dev = crate::dev().await;
    dev.gateways.clear();
    dev.environment = environment;
    dev.add_gateway(&[
        "dev",
        "--data",
        &dev.path("seen"),
        "--metrics-listen",
        &address,
        "--metrics-token",
        TOKEN,
    ]);
    let get = async |page: &str, token: &str| {
        http().get(format!("http://{address}/{page}")).bearer_auth(token).send().await
    };
    until("it is ready", async || get("readyz", "").await.is_ok_and(|page| page.status() == 200)).await;
    assert_eq!(
        [get("livez", "").await.unwrap().status(), get("metrics", "a guess").await.unwrap().status()],
        [200, 401]
    );

    let (servers, players) = (dev.servers(), &dev.player_urls[1]);
    let _player = Player::join(players, Login::guest("ada")).await.unwrap();
    assert!(Player::join(players, Login::token("none")).await.is_err());
    let other_protocol = http().post(format!("{}/leasehold.v1.Exchange/Exchange", dev.urls()));
    other_protocol.header(grpc::PROTOCOL_HEADER, 0).send().await.unwrap();
    let load = Counters::start(servers.pipeline(), 16);
    load.advance().await;
    let busiest =
        servers.status().await.unwrap().workers.into_iter().max_by_key(|worker| worker.chunks).unwrap();
    let mut operations = v1::operations_client::OperationsClient::new(grpc::channel(&dev.urls()).unwrap());
    operations.kill_worker(v1::KillWorkerRequest { name: busiest.name }).await.unwrap();
    load.advance().await;

    let rules = concat!(
        include_str!("../../charts/leasehold/observability/alerts.yaml"),
        include_str!("../../charts/leasehold/observability/grafana.json")
    );
    let words = rules.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let names = std::collections::BTreeSet::from_iter(words.filter(|word| word.starts_with("leasehold_")));
    assert!(names.len() > 15);
    for name in names {
        let is_on = |page: String| page.lines().any(|line| line.split([' ', '{']).next() == Some(name));
        until(&format!("{name} is on the page"), async || {
            is_on(get("metrics", TOKEN).await.unwrap().text().await.unwrap())
        })
        .await;
        let is_exported = |(_, metric): &(_, Metric)| {
            name.starts_with(&metric.name.replace('.', "_")) && metric.data.is_some()
        };
        until(&format!("{name} is exported"), async || {
            collector.metrics.lock().unwrap().iter().any(is_exported)
        })
        .await;
    }
    let page = get("metrics", TOKEN).await.unwrap().text().await.unwrap();
    assert!(page.contains("\nleasehold_coordinator_failovers_total 1\n"), "{page}");
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_no_request_and_no_stop() {
    let mute = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let environment = vec![
        ("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", mute.local_addr().unwrap())),
        // Longer than this test waits for anything.
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "600000".into()),
        ("OTEL_TRACES_SAMPLER", "always_on".into()),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "16".into()),
        ("OTEL_BSP_SCHEDULE_DELAY", "1".into()),
        ("OTEL_METRIC_EXPORT_INTERVAL", "1".into()),
    ];
    let mut cluster = cluster(Shape { workers: 1, environment, ..Shape::default() }).await;
    let (_export, client) =
        (mute.accept().await.unwrap(), cluster.servers().with_timeout(leasehold_proto::MAX_TIMEOUT).client());
    for value in 0..100 {
        assert!(client.set(ChunkId::overworld(0, 0), ObjectId(1), value).await.is_applied());
    }
    for process in cluster.processes() {
        assert!(process.terminate().await.success());
    }
}
