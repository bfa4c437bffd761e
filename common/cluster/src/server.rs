//! The gRPC server that every role runs: deadlines, load shedding, tracing, health and reflection.

use std::time::Duration;

use futures::FutureExt;
use leasehold_proto::{grpc, v1};
use tokio::{net::TcpListener, time::sleep};
use tokio_util::sync::CancellationToken;
use tonic::{
    service::Routes,
    transport::{Error, Server, server::TcpIncoming},
};
use tower::{ServiceBuilder, limit::GlobalConcurrencyLimitLayer};

use crate::telemetry;

/// Calls that have not begun to answer. More are refused at once.
const CALLS_IN_FLIGHT: usize = 16_384;
const STREAMS_PER_CONNECTION: u32 = 4096;
/// To a call's first answer. It is above the deadline of any request, which ends in an outcome instead.
const CALL_DEADLINE: Duration = Duration::from_secs(65);
const GRACE: Duration = Duration::from_secs(1);

/// Serves until `stop`, and then gives open calls a moment to end.
pub async fn serve(listener: TcpListener, routes: Routes, stop: &CancellationToken) -> Result<(), Error> {
    let (_, health) = tonic_health::server::health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let routes = routes
        .add_service(health)
        .add_service(reflection().build_v1().expect("the descriptors are compiled in"))
        .add_service(reflection().build_v1alpha().expect("the descriptors are compiled in"));
    let serving = Server::builder()
        .http2_keepalive_interval(Some(grpc::KEEPALIVE_INTERVAL))
        .http2_keepalive_timeout(Some(grpc::KEEPALIVE_TIMEOUT))
        .initial_stream_window_size(grpc::STREAM_WINDOW_BYTES)
        .initial_connection_window_size(grpc::CONNECTION_WINDOW_BYTES)
        .max_frame_size(grpc::FRAME_BYTES)
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .timeout(CALL_DEADLINE)
        .trace_fn(telemetry::call_span)
        .layer(ServiceBuilder::new().load_shed().layer(GlobalConcurrencyLimitLayer::new(CALLS_IN_FLIGHT)))
        .add_routes(routes)
        .serve_with_incoming_shutdown(TcpIncoming::from(listener).with_nodelay(Some(true)), stop.cancelled());
    tokio::select! {
        served = serving => served,
        () = stop.cancelled().then(|()| sleep(GRACE)) => Ok(()),
    }
}
