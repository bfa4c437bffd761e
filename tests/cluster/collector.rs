//! An OTLP receiver.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use opentelemetry_proto::tonic::{
    collector::{
        metrics::v1::{
            ExportMetricsServiceRequest, ExportMetricsServiceResponse,
            metrics_service_server::{MetricsService, MetricsServiceServer},
        },
        trace::v1::{
            ExportTraceServiceRequest, ExportTraceServiceResponse,
            trace_service_server::{TraceService, TraceServiceServer},
        },
    },
    common::v1::any_value::Value,
    metrics::v1::Metric,
    resource::v1::Resource,
    trace::v1::Span,
};
use tonic::{
    Request, Response, Status,
    transport::{Server, server::TcpIncoming},
};

/// Each with its service's name.
#[derive(Clone, Default)]
pub struct Collector {
    pub spans: Arc<Mutex<Vec<(String, Span)>>>,
    pub metrics: Arc<Mutex<Vec<(String, Metric)>>>,
}

fn service(resource: Option<Resource>) -> String {
    let name = resource.unwrap().attributes.into_iter().find(|attribute| attribute.key == "service.name");
    let Some(Value::StringValue(service)) = name.unwrap().value.unwrap().value else { panic!() };
    service
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        for batch in request.into_inner().resource_spans {
            let (service, spans) =
                (service(batch.resource), batch.scope_spans.into_iter().flat_map(|scope| scope.spans));
            self.spans.lock().unwrap().extend(spans.map(|span| (service.clone(), span)));
        }
        Ok(Response::new(Default::default()))
    }
}

#[tonic::async_trait]
impl MetricsService for Collector {
    async fn export(
        &self,
        request: Request<ExportMetricsServiceRequest>,
    ) -> Result<Response<ExportMetricsServiceResponse>, Status> {
        for batch in request.into_inner().resource_metrics {
            let (service, metrics) =
                (service(batch.resource), batch.scope_metrics.into_iter().flat_map(|scope| scope.metrics));
            self.metrics.lock().unwrap().extend(metrics.map(|metric| (service.clone(), metric)));
        }
        Ok(Response::new(Default::default()))
    }
}

impl Collector {
    /// Gives the environment that makes a process export to it.
    pub fn start(sampler: &str) -> (Self, Vec<(&'static str, String)>) {
        let (collector, incoming) = (Self::default(), TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap());
        let environment = vec![
            ("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", incoming.local_addr().unwrap())),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc".into()),
            ("OTEL_TRACES_SAMPLER", sampler.into()),
            ("OTEL_BSP_SCHEDULE_DELAY", "50".into()),
            ("OTEL_METRIC_EXPORT_INTERVAL", "500".into()),
        ];
        let server = Server::builder()
            .add_service(TraceServiceServer::new(collector.clone()))
            .add_service(MetricsServiceServer::new(collector.clone()));
        tokio::spawn(server.serve_with_incoming(incoming));
        (collector, environment)
    }

    /// For each span of the store, "service name" of the spans above it, from the highest that has arrived.
    pub fn paths_to_store(&self) -> Vec<Vec<String>> {
        let spans = self.spans.lock().unwrap();
        let by_id: HashMap<_, _> = spans.iter().map(|named| (&named.1.span_id, named)).collect();
        let parent = |child: &&(String, Span)| by_id.get(&child.1.parent_span_id).copied();
        let path = |leaf| {
            let upwards = std::iter::successors(Some(leaf), parent)
                .map(|(service, span)| format!("{service} {}", span.name));
            Vec::from_iter(upwards).into_iter().rev().collect()
        };
        spans.iter().filter(|(service, _)| service == "leasehold-store").map(path).collect()
    }
}
