use std::sync::{Arc, Mutex};

use leasehold_client::{ChunkId, ObjectId};
use leasehold_proto::{
    grpc,
    v1::{self, world_client::WorldClient},
};
use leasehold_tests::{Proxy, Shape, eventually};
use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    common::v1::any_value::Value,
    trace::v1::Span,
};
use tonic::{
    Request, Response, Status,
    transport::{Server, server::TcpIncoming},
};

use crate::{api::set, cluster};

#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<(String, Span)>>>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        for batch in request.into_inner().resource_spans {
            let name = batch
                .resource
                .unwrap()
                .attributes
                .into_iter()
                .find(|attribute| attribute.key == "service.name");
            let Some(Value::StringValue(service)) = name.unwrap().value.unwrap().value else { panic!() };
            let spans = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.0.lock().unwrap().extend(spans.map(|span| (service.clone(), span)));
        }
        Ok(Response::new(Default::default()))
    }
}

impl Collector {
    /// From the caller's span down to the store's, once all of that has arrived.
    fn path_to_store(&self, callers_span: &[u8]) -> Option<Vec<String>> {
        let spans = self.0.lock().unwrap();
        let mut current = spans.iter().find(|(service, _)| service == "leasehold-store")?;
        let mut path = Vec::new();
        loop {
            path.insert(0, format!("{} {}", current.0, current.1.name));
            if current.1.parent_span_id == callers_span {
                return Some(path);
            }
            current = spans.iter().find(|(_, span)| span.span_id == current.1.parent_span_id)?;
        }
    }
}

#[tokio::test]
async fn one_sampled_request_is_one_trace_through_gateway_forwarder_holder_and_store() {
    let collector = Collector::default();
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let environment = vec![
        ("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", incoming.local_addr().unwrap())),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc".into()),
        ("OTEL_TRACES_SAMPLER", "parentbased_always_off".into()),
        ("OTEL_BSP_SCHEDULE_DELAY", "50".into()),
    ];
    tokio::spawn(Server::builder().serve_with_incoming(TraceServiceServer::new(collector.clone()), incoming));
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

    let path = eventually("the trace has arrived", async || collector.path_to_store(&[0xcd; 8])).await;
    let expected = [
        "leasehold-gateway leasehold.v1.World/Change",
        "leasehold-worker leasehold.v1.Exchange/Exchange",
        "leasehold-worker leasehold.v1.Exchange/Exchange",
        "leasehold-worker commit",
        "leasehold-store leasehold.v1.Store/Call",
    ];
    assert_eq!(path, expected);
    assert!(collector.0.lock().unwrap().iter().all(|(_, span)| span.trace_id == [0xab; 16]));
}
