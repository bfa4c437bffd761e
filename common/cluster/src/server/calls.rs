//! What each call passes: the protocol check, load shedding, a deadline and a span.

use std::time::Duration;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use leasehold_proto::{
    SCAN_TIMEOUT,
    grpc::{PROTOCOL, PROTOCOL_HEADER},
};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tonic::Status;
use tracing::Instrument;

use crate::{metrics, telemetry};

/// Calls that have not begun to answer. More are refused at once.
const IN_FLIGHT: usize = 16_384;
/// To a call's first answer. It is above the deadline of any request, which ends in an outcome instead.
const DEADLINE: Duration = Duration::from_secs(65);
/// These read the whole store before they answer.
const SCANS: [&str; 5] = ["/Audit", "/Backup", "/ListBans", "/ListEntities", "/ListMaps"];
/// The others are plain protobuf, which any build can read.
const PACKED_SERVICES: [&str; 4] = [
    "/leasehold.v1.Exchange/",
    "/leasehold.v1.Store/",
    "/leasehold.v1.Worker/",
    "/leasehold.v1.Coordinator/",
];

pub async fn oversee(State(unanswered): State<TaskTracker>, request: Request, next: Next) -> Response {
    if let Err(mismatch) = check_protocol(&request) {
        return refuse("protocol", mismatch);
    }
    if unanswered.len() >= IN_FLIGHT {
        let reason = format!("the server has its limit of {IN_FLIGHT} open calls; try again shortly");
        return refuse("calls", Status::resource_exhausted(reason));
    }
    let scans = SCANS.iter().any(|method| request.uri().path().ends_with(method));
    let answer =
        timeout(if scans { SCAN_TIMEOUT } else { DEADLINE }, unanswered.track_future(next.run(request)))
            .await;
    answer.unwrap_or_else(|_| Status::deadline_exceeded("no answer came in time").into_http())
}

/// Only for a caller that has been let in, since it can ask to be sampled.
pub async fn trace(request: Request, next: Next) -> Response {
    let span = telemetry::call_span(&request);
    next.run(request).instrument(span).await
}

pub fn refuse(reason: &'static str, status: Status) -> Response {
    metrics::count(&metrics::REFUSED_CALLS, reason);
    status.into_http()
}

fn check_protocol(request: &Request) -> Result<(), Status> {
    let spoken =
        request.headers().get(PROTOCOL_HEADER).and_then(|text| text.to_str().ok()?.parse::<u32>().ok());
    let is_packed = || PACKED_SERVICES.iter().any(|service| request.uri().path().starts_with(service));
    match spoken.filter(|spoken| *spoken != PROTOCOL && is_packed()) {
        None => Ok(()),
        Some(spoken) => Err(Status::failed_precondition(format!(
            "the caller speaks Leasehold protocol {spoken} and the server {PROTOCOL}, so they cannot work \
             together; upgrade the {} to the other's version of Leasehold",
            if spoken < PROTOCOL { "caller" } else { "server" }
        ))),
    }
}

#[cfg(test)]
mod tests {
    use axum::{Router, body::Body, middleware::from_fn_with_state};
    use tonic::Code;
    use tower::ServiceExt;

    use super::*;

    async fn call_stuck_server(protocol: u32) -> Status {
        let stuck = Router::new().fallback(std::future::pending::<()>);
        let router = stuck.layer(from_fn_with_state(TaskTracker::new(), oversee));
        let request = Request::post("/leasehold.v1.Worker/Wake").header(PROTOCOL_HEADER, protocol);
        Status::from_header_map(router.oneshot(request.body(Body::empty()).unwrap()).await.unwrap().headers())
            .unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_ends_at_the_deadline() {
        let start = tokio::time::Instant::now();
        assert_eq!(
            (call_stuck_server(PROTOCOL).await.code(), start.elapsed()),
            (Code::DeadlineExceeded, DEADLINE)
        );
    }

    #[tokio::test]
    async fn another_protocol_is_told_which_side_to_upgrade() {
        assert!(call_stuck_server(PROTOCOL + 1).await.message().contains("upgrade the server"));
        assert!(call_stuck_server(PROTOCOL - 1).await.message().contains("upgrade the caller"));
    }
}
