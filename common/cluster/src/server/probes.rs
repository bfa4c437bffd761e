//! The port for an orchestrator's probes and for Prometheus.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::get,
};
use prometheus::{Registry, TEXT_FORMAT, TextEncoder};
use subtle::ConstantTimeEq;

use super::{Visitor, bearer_token, is_own_page};
use crate::Health;

#[derive(Clone)]
pub struct Probes {
    pub health: Health,
    pub metrics: Registry,
    /// Without it, the port must be on loopback.
    pub token: Option<Arc<str>>,
}

impl Probes {
    pub fn router(self) -> Router {
        Router::new()
            .route("/livez", get("alive\n"))
            .route("/readyz", get(readiness))
            .route("/metrics", get(metrics))
            .with_state(self)
    }
}

async fn readiness(State(probes): State<Probes>) -> (StatusCode, &'static str) {
    if probes.health.is_ready() {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "starting or draining; the log says which\n")
    }
}

async fn metrics(State(probes): State<Probes>, request: Request) -> Response {
    let is_allowed = match &probes.token {
        Some(token) => {
            bearer_token(&request).is_some_and(|shown| shown.as_bytes().ct_eq(token.as_bytes()).into())
        }
        None => is_own_page(&request),
    };
    if !is_allowed {
        return (StatusCode::UNAUTHORIZED, "this page needs the --metrics-token as a bearer token\n")
            .into_response();
    }
    request.extensions().get().map(Visitor::let_in);
    let page = TextEncoder::new().encode_to_string(&probes.metrics.gather());
    page.map(|page| ([(CONTENT_TYPE, TEXT_FORMAT)], page))
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
        .into_response()
}
