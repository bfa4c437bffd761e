//! How a trace gets from one process to the next.

use std::collections::HashMap;

use opentelemetry::{global, propagation::Extractor, trace::TraceContextExt};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

const TRACEPARENT: &str = "traceparent";

pub fn is_sampled(span: &Span) -> bool {
    !span.is_disabled() && span.context().span().span_context().is_sampled()
}

/// What a span in another process needs to [`follow`] this one, if it is sampled.
pub fn traceparent(span: &Span) -> Option<String> {
    let mut carrier = HashMap::new();
    if is_sampled(span) {
        global::get_text_map_propagator(|propagator| {
            propagator.inject_context(&span.context(), &mut carrier)
        });
    }
    carrier.remove(TRACEPARENT)
}

/// Sets the parent of a span that has not been entered yet.
pub fn follow(span: &Span, traceparent: &str) {
    adopt(span, &HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]));
}

fn adopt(span: &Span, carrier: &dyn Extractor) {
    if !span.is_disabled() {
        span.set_parent(global::get_text_map_propagator(|propagator| propagator.extract(carrier))).ok();
    }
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
    let continues = method.starts_with("leasehold.") && request.headers().contains_key(TRACEPARENT);
    if !from_caller && !continues {
        return Span::none();
    }
    let span = tracing::info_span!(parent: None, "call", otel.name = method, otel.kind = "server", rpc.system = "grpc");
    adopt(&span, &Headers(request.headers()));
    span
}
