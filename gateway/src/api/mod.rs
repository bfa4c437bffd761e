//! The API port: gRPC for services and the command line, gRPC-Web for the dashboard, and the dashboard's files.

mod clearance;
mod operations;
mod world;

use std::sync::Arc;

use axum::middleware::{from_fn, from_fn_with_state};

use leasehold_cluster::server::{self, Door};
use leasehold_proto::v1::{
    exchange_server::ExchangeServer, operations_server::OperationsServer, regions_server::RegionsServer,
    world_server::WorldServer,
};
use operations::OperationsService;
pub use operations::Workforce;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status, service::Routes};
use tonic_web::GrpcWebLayer;

use crate::{ApiTokens, Gateway, page};

/// Room for the most chunks that a demand may name, in any space.
const DEMAND_BYTES: usize = 8 << 20;
const DASHBOARD: page::Files = &[
    ("index.html", include_bytes!("../../dashboard/dist/index.html")),
    ("dashboard.js", include_bytes!("../../dashboard/dist/dashboard.js")),
    ("style.css", include_bytes!("../../dashboard/dist/style.css")),
];

type Answer<T> = Result<Response<T>, Status>;

pub struct ApiPort {
    pub listener: TcpListener,
    /// Without them every caller may do everything, so the port must be on loopback.
    pub tokens: Option<ApiTokens>,
    pub workforce: Option<Arc<dyn Workforce>>,
}

impl Gateway {
    pub async fn serve_api(
        &self,
        ApiPort { listener, tokens, workforce }: ApiPort,
        stop: &CancellationToken,
    ) {
        let routes = Routes::new(WorldServer::new(self.clone()))
            .add_service(RegionsServer::new(self.clone()).max_decoding_message_size(DEMAND_BYTES))
            .add_service(ExchangeServer::new(self.clone()))
            .add_service(OperationsServer::new(OperationsService { gateway: self.clone(), workforce }));
        let (calls, report_health) = server::with_standard_services(routes, &self.0.health);
        let calls =
            calls.layer(from_fn_with_state(tokens.clone(), clearance::admit)).layer(GrpcWebLayer::new());
        let mut router = calls.merge(page::router(DASHBOARD));
        if tokens.is_none() {
            router = router.layer(from_fn(clearance::keep_out_foreign_pages));
        }
        tokio::select! {
            biased;
            () = report_health => {}
            () = server::serve(listener, Door::Public, router, stop) => {}
        }
    }
}
