//! The server behind every port but the players': TLS, limits, deadlines, tracing, health and reflection.

mod callers;
mod calls;
mod connections;
pub mod probes;
mod strangers;

use std::time::Duration;

use axum::{
    Router,
    middleware::{from_fn, from_fn_with_state},
};
pub use callers::{bearer_token, is_loopback_host, is_own_page};
pub use calls::refuse;
pub use connections::Door;
use futures::StreamExt;
use leasehold_proto::v1;
pub use strangers::{Strangers, Visitor};
use tokio::{net::TcpListener, time::timeout};

use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::service::Routes;
use tonic_health::ServingStatus;

use crate::Health;

/// After `stop`, for calls that have not begun to answer.
const ANSWER_GRACE: Duration = Duration::from_secs(10);
/// And then for streams, some of which never end.
const STREAM_GRACE: Duration = Duration::from_secs(1);

/// Adds gRPC health and reflection. The future keeps the first up to date, and never ends.
pub fn with_standard_services(routes: Routes, health: &Health) -> (Router, impl Future<Output = ()> + use<>) {
    let (reporter, health_service) = tonic_health::server::health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let routes = routes
        .add_service(health_service)
        .add_service(reflection().build_v1().expect("the descriptors are compiled in"))
        .add_service(reflection().build_v1alpha().expect("the descriptors are compiled in"));
    let health = health.clone();
    let report = async move {
        let mut readiness = health.readiness();
        while let Some(is_ready) = readiness.next().await {
            let status = if is_ready { ServingStatus::Serving } else { ServingStatus::NotServing };
            reporter.set_service_status("", status).await;
        }
    };
    (routes.into_axum_router().layer(from_fn(calls::trace)), report)
}

/// Serves other roles until `stop`.
pub async fn serve_roles(
    listener: TcpListener,
    door: Door,
    routes: Routes,
    health: &Health,
    stop: &CancellationToken,
) {
    let (router, report) = with_standard_services(routes, health);
    tokio::select! {
        biased;
        () = report => {}
        () = serve(listener, door, router, stop) => {}
    }
}

/// Serves until `stop`. It then tells clients to go elsewhere, and lets open calls end.
pub async fn serve(listener: TcpListener, door: Door, router: Router, stop: &CancellationToken) {
    let (unanswered, open) = (TaskTracker::new(), TaskTracker::new());
    let router = router.layer(from_fn_with_state(unanswered.clone(), calls::oversee));
    let (abort, is_public) = (CancellationToken::new(), matches!(door, Door::Public));
    let _ends_connections = abort.drop_guard_ref();
    let accepting = connections::accept(listener, door, router, &open, stop.clone(), abort.clone());
    stop.run_until_cancelled(accepting).await;
    open.close();
    unanswered.close();
    if is_public {
        timeout(ANSWER_GRACE, unanswered.wait()).await.ok();
    }
    timeout(STREAM_GRACE, open.wait()).await.ok();
}
