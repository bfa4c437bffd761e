//! Serves a role's link over gRPC.

use std::{future::ready, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use leasehold_proto::{
    grpc::{self, ResponseStream},
    v1::{
        self, LeasePage, Nothing, Packed, WorkerStatus,
        coordinator_server::{Coordinator, CoordinatorServer},
        worker_server::{Worker, WorkerServer},
    },
};
use serde::de::DeserializeOwned;
use tonic::{Request, Response, Status, Streaming};

use super::{CoordinatorLink, WorkerLink};

/// Ends at the first message that is lost or cannot be read.
fn open_all<T: DeserializeOwned + Send + 'static>(
    request: Request<Streaming<Packed>>,
) -> BoxStream<'static, T> {
    request
        .into_inner()
        .scan((), |(), packed| ready(packed.ok().and_then(|packed| packed.open().ok())))
        .boxed()
}

pub struct WorkerService(Arc<dyn WorkerLink>);

impl WorkerService {
    pub fn server(link: Arc<dyn WorkerLink>) -> WorkerServer<Self> {
        WorkerServer::new(Self(link)).max_decoding_message_size(grpc::MAX_MESSAGE_BYTES)
    }
}

#[tonic::async_trait]
impl Worker for WorkerService {
    type ReplicateStream = ResponseStream<Packed>;

    async fn replicate(
        &self,
        request: Request<Streaming<Packed>>,
    ) -> Result<Response<Self::ReplicateStream>, Status> {
        grpc::respond(self.0.replicate(open_all(request)).map_ok(|feed| Packed::of(&feed)).boxed()).await
    }

    async fn wake(&self, _: Request<Nothing>) -> Result<Response<Nothing>, Status> {
        self.0.wake().await?;
        Ok(Response::new(Nothing {}))
    }

    async fn describe(&self, _: Request<Nothing>) -> Result<Response<WorkerStatus>, Status> {
        Ok(Response::new(self.0.describe().await?))
    }

    async fn survey(&self, request: Request<Packed>) -> Result<Response<Packed>, Status> {
        Ok(Response::new(Packed::of(&self.0.survey(request.get_ref().open()?).await?)))
    }

    async fn list_whereabouts(&self, _: Request<Nothing>) -> Result<Response<Packed>, Status> {
        Ok(Response::new(Packed::of(&self.0.whereabouts().await?)))
    }

    async fn get_zone(
        &self,
        request: Request<v1::GetZoneRequest>,
    ) -> Result<Response<v1::ZoneCensus>, Status> {
        let name = request.get_ref().name.parse().map_err(leasehold_proto::BadMessage::Parse)?;
        Ok(Response::new(self.0.zone(name).await?))
    }
}

pub struct CoordinatorService(Arc<dyn CoordinatorLink>);

impl CoordinatorService {
    pub fn server(link: Arc<dyn CoordinatorLink>) -> CoordinatorServer<Self> {
        CoordinatorServer::new(Self(link)).max_decoding_message_size(grpc::MAX_MESSAGE_BYTES)
    }
}

#[tonic::async_trait]
impl Coordinator for CoordinatorService {
    type AttendStream = ResponseStream<Packed>;
    type ListRegionsStream = ResponseStream<v1::RegionPage>;
    type ListLeasesStream = ResponseStream<LeasePage>;
    type ListEntitiesStream = ResponseStream<v1::EntityPage>;
    type ListMapsStream = ResponseStream<v1::MapPage>;
    type ListBansStream = ResponseStream<v1::BanPage>;
    type BackupStream = ResponseStream<v1::BackupPart>;

    async fn attend(
        &self,
        request: Request<Streaming<Packed>>,
    ) -> Result<Response<Self::AttendStream>, Status> {
        // It runs in the response's body, which the server's deadline does not cover.
        let answers = self.0.attend(open_all(request)).map_ok(|answers| Packed::of(&answers));
        Ok(Response::new(answers.map_err(Status::from).boxed()))
    }

    async fn list_regions(
        &self,
        request: Request<v1::ListRegionsRequest>,
    ) -> Result<Response<Self::ListRegionsStream>, Status> {
        grpc::respond(self.0.regions(request.into_inner())).await
    }

    async fn retry_region(
        &self,
        request: Request<v1::RetryRegionRequest>,
    ) -> Result<Response<v1::RetryRegionReply>, Status> {
        Ok(Response::new(self.0.retry(request.into_inner().region).await?))
    }

    async fn describe_store(&self, _: Request<Nothing>) -> Result<Response<v1::ClusterStatus>, Status> {
        Ok(Response::new(self.0.describe_store().await?))
    }

    async fn list_leases(&self, _: Request<Nothing>) -> Result<Response<Self::ListLeasesStream>, Status> {
        grpc::respond(self.0.leases()).await
    }

    async fn list_maps(&self, _: Request<Nothing>) -> Result<Response<Self::ListMapsStream>, Status> {
        grpc::respond(self.0.maps()).await
    }

    async fn list_bans(&self, _: Request<Nothing>) -> Result<Response<Self::ListBansStream>, Status> {
        grpc::respond(self.0.bans()).await
    }

    async fn time(&self, request: Request<v1::TimeRequest>) -> Result<Response<v1::Clock>, Status> {
        Ok(Response::new(self.0.time(request.into_inner()).await?))
    }

    async fn list_entities(
        &self,
        request: Request<v1::ListEntitiesRequest>,
    ) -> Result<Response<Self::ListEntitiesStream>, Status> {
        grpc::respond(self.0.entities(request.into_inner())).await
    }

    async fn audit(&self, _: Request<Nothing>) -> Result<Response<v1::AuditReport>, Status> {
        Ok(Response::new(self.0.audit().await?))
    }

    async fn get_overview(
        &self,
        request: Request<v1::GetOverviewRequest>,
    ) -> Result<Response<v1::Overview>, Status> {
        Ok(Response::new(self.0.overview(request.into_inner()).await?))
    }

    async fn drain_worker(
        &self,
        request: Request<v1::DrainWorkerRequest>,
    ) -> Result<Response<Nothing>, Status> {
        self.0.drain(request.into_inner()).await?;
        Ok(Response::new(Nothing {}))
    }

    async fn backup(&self, _: Request<Nothing>) -> Result<Response<Self::BackupStream>, Status> {
        grpc::respond(self.0.backup()).await
    }

    async fn unpark(&self, _: Request<Nothing>) -> Result<Response<v1::UnparkReply>, Status> {
        Ok(Response::new(self.0.unpark().await?))
    }
}
