//! The service for operators and the dashboard.

use std::sync::Arc;

use leasehold_proto::{
    grpc::{self, ResponseStream},
    v1::{self, operations_server::Operations},
};
use tonic::{Request, Response, Status};

use super::Answer;
use crate::Gateway;

/// The workers of a process that runs them itself. An error is a reason for the operator.
pub trait Workforce: Send + Sync {
    /// Gives the new worker's name.
    fn add(&self) -> Result<String, String>;
    fn kill(&self, name: &str) -> Result<(), String>;
    /// Where the same process serves players.
    fn game_port(&self) -> u16;
}

pub struct OperationsService {
    pub gateway: Gateway,
    pub workforce: Option<Arc<dyn Workforce>>,
}

impl OperationsService {
    fn workforce(&self) -> Result<&dyn Workforce, Status> {
        let elsewhere =
            || Status::failed_precondition("only `dev` starts and kills workers; here each is a process");
        self.workforce.as_deref().ok_or_else(elsewhere)
    }
}

#[tonic::async_trait]
impl Operations for OperationsService {
    type BackupStream = ResponseStream<v1::BackupPart>;

    async fn get_overview(&self, request: Request<v1::GetOverviewRequest>) -> Answer<v1::Overview> {
        let overview = self.gateway.leader()?.overview(request.into_inner()).await?;
        Ok(Response::new(v1::Overview {
            can_add_workers: self.workforce.is_some(),
            game_port: self.workforce.as_ref().map(|dev| dev.game_port().into()),
            ..overview
        }))
    }

    async fn drain_worker(&self, request: Request<v1::DrainWorkerRequest>) -> Answer<v1::Nothing> {
        self.gateway.leader()?.drain(request.into_inner()).await?;
        Ok(Response::new(v1::Nothing {}))
    }

    async fn add_worker(&self, _: Request<v1::AddWorkerRequest>) -> Answer<v1::AddWorkerReply> {
        Ok(Response::new(v1::AddWorkerReply {
            name: self.workforce()?.add().map_err(Status::failed_precondition)?,
        }))
    }

    async fn kill_worker(&self, request: Request<v1::KillWorkerRequest>) -> Answer<v1::Nothing> {
        self.workforce()?.kill(&request.get_ref().name).map_err(Status::failed_precondition)?;
        Ok(Response::new(v1::Nothing {}))
    }

    async fn backup(&self, _: Request<v1::BackupRequest>) -> Answer<Self::BackupStream> {
        grpc::respond(self.gateway.leader()?.backup()).await
    }
}
