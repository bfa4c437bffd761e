//! How a trace gets from one process to the next.

use opentelemetry::{global, propagation::Extractor, trace::TraceContextExt};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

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
pub(crate) fn call_span(request: &axum::extract::Request) -> Span {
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
