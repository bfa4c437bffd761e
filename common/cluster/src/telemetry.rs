//! Logs on standard error, and traces over OTLP as the standard `OTEL_*` variables say.

use std::{env, io::IsTerminal};

use opentelemetry::{
    global,
    propagation::Extractor,
    trace::{TraceContextExt, TracerProvider},
};
use opentelemetry_otlp::{ExporterBuildError, SpanExporter};
use opentelemetry_sdk::{Resource, propagation::TraceContextPropagator, trace::SdkTracerProvider};
use tracing::{Span, level_filters::LevelFilter};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{
    EnvFilter, Layer,
    filter::{FilterExt, filter_fn},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

pub struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Call it once, inside the Tokio runtime. Traces are exported only if an endpoint is set.
    pub fn start(role: &str) -> Result<Self, ExporterBuildError> {
        let is_set = |name| env::var(name).is_ok_and(|value| !value.is_empty());
        let exports = (is_set("OTEL_EXPORTER_OTLP_ENDPOINT") || is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
            && !env::var("OTEL_SDK_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true"));
        let mut provider = None;
        if exports {
            global::set_text_map_propagator(TraceContextPropagator::new());
            let mut resource = Resource::builder();
            if !is_set("OTEL_SERVICE_NAME") {
                resource = resource.with_service_name(format!("leasehold-{role}"));
            }
            let builder = SdkTracerProvider::builder().with_resource(resource.build());
            provider = Some(builder.with_batch_exporter(SpanExporter::builder().build()?).build());
        }
        let traces = provider.as_ref().map(|provider| {
            let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("leasehold"));
            layer.with_filter(LevelFilter::INFO.and(filter_fn(|metadata| metadata.is_span())))
        });
        // For all layers, so that a span which nobody exports is never even made.
        let wanted = filter_fn(move |metadata| {
            metadata.is_event() || (exports && metadata.target().starts_with("leasehold"))
        });
        let levels = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy();
        let logs = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_ansi(std::io::stderr().is_terminal())
            .with_target(false)
            .with_filter(levels.and(filter_fn(|metadata| metadata.is_event())));
        tracing_subscriber::registry().with(logs).with(traces).with(wanted).init();
        Ok(Self(provider))
    }

    /// Sends the spans that are still queued.
    pub async fn stop(self) {
        if let Some(provider) = self.0 {
            tokio::task::spawn_blocking(move || provider.shutdown()).await.ok();
        }
    }
}

pub fn is_sampled(span: &Span) -> bool {
    !span.is_disabled() && span.context().span().span_context().is_sampled()
}

struct Headers<'a>(&'a http::HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(http::HeaderName::as_str).collect()
    }
}

/// Only callers' requests start a trace, so heartbeats and the like make none.
pub(crate) fn call_span(request: &http::Request<()>) -> Span {
    let method = request.uri().path().trim_start_matches('/');
    let from_caller =
        method.starts_with("leasehold.v1.World/") || method.starts_with("leasehold.v1.Exchange/");
    if !from_caller && !request.headers().contains_key("traceparent") {
        return Span::none();
    }
    let span = tracing::info_span!(parent: None, "call", otel.name = method, otel.kind = "server", rpc.system = "grpc");
    if !span.is_disabled() {
        let parent =
            global::get_text_map_propagator(|propagator| propagator.extract(&Headers(request.headers())));
        span.set_parent(parent).ok();
    }
    span
}
