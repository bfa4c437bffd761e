//! The services that read and change the world.

use std::{future::ready, sync::Arc};

use futures::{StreamExt, TryStreamExt};
use leasehold_proto::{
    BadMessage, DEFAULT_TIMEOUT, Pipeline, Unpacker,
    exchange::{Answers, Batch, Exchange, SenderId},
    grpc::{self, ResponseStream},
    token::Clearance,
    v1::{self, exchange_server, regions_server::Regions, world_server::World},
};
use leasehold_world::{ChunkId, Op};
use prost::Message;
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, clearance::require};
use crate::{Closed, Gateway};

impl From<Closed> for Status {
    fn from(closed: Closed) -> Self {
        match closed {
            Closed::BadMessage(bad) => bad.into(),
            other => Self::unavailable(other.to_string()),
        }
    }
}

impl Gateway {
    /// For a caller that has no request ids of its own, the gateway is the sender.
    async fn call(
        &self,
        request: Request<impl TryInto<(ChunkId, Op), Error = BadMessage>>,
    ) -> Answer<v1::Outcome> {
        let (chunk, op) = request.into_inner().try_into()?;
        let mut pipeline =
            Pipeline::new(vec![Arc::new(self.clone())], SenderId(self.random()), DEFAULT_TIMEOUT);
        pipeline.submit(chunk, op.clone(), ());
        let ((), outcome) = pipeline.next().await.expect("one operation is open");
        Ok(Response::new(v1::Outcome::new(&op, &outcome)))
    }
}

#[tonic::async_trait]
impl World for Gateway {
    type WatchStream = ResponseStream<v1::Frame>;
    type ListLeasesStream = ResponseStream<v1::LeasePage>;
    type ListEntitiesStream = ResponseStream<v1::EntityPage>;
    type ListMapsStream = ResponseStream<v1::MapPage>;
    type ListBansStream = ResponseStream<v1::BanPage>;

    async fn get(&self, request: Request<v1::GetRequest>) -> Answer<v1::Outcome> {
        self.call(request).await
    }

    async fn list(&self, request: Request<v1::ListRequest>) -> Answer<v1::Outcome> {
        self.call(request).await
    }

    async fn change(&self, request: Request<v1::ChangeRequest>) -> Answer<v1::Outcome> {
        self.call(request).await
    }

    async fn transact(&self, request: Request<v1::TransactRequest>) -> Answer<v1::Outcome> {
        self.call(request).await
    }

    async fn watch(&self, request: Request<Streaming<v1::Interest>>) -> Answer<Self::WatchStream> {
        let interests = request.into_inner().scan((), |(), interest| ready(interest.ok().map(Ok)));
        let frames = Gateway::watch(self, interests).map_err(Status::from);
        let decode =
            |frame| ready(v1::Frame::decode(frame).map_err(|error| Status::internal(error.to_string())));
        Ok(Response::new(frames.and_then(decode).boxed()))
    }

    async fn get_status(&self, _: Request<v1::GetStatusRequest>) -> Answer<v1::ClusterStatus> {
        Ok(Response::new(self.status().await))
    }

    async fn list_leases(&self, _: Request<v1::ListLeasesRequest>) -> Answer<Self::ListLeasesStream> {
        grpc::respond(self.leader()?.leases()).await
    }

    async fn list_entities(
        &self,
        request: Request<v1::ListEntitiesRequest>,
    ) -> Answer<Self::ListEntitiesStream> {
        grpc::respond(self.leader()?.entities(request.into_inner())).await
    }

    async fn list_maps(&self, _: Request<v1::ListMapsRequest>) -> Answer<Self::ListMapsStream> {
        grpc::respond(self.leader()?.maps()).await
    }

    async fn time(&self, request: Request<v1::TimeRequest>) -> Answer<v1::Clock> {
        if request.get_ref().change.is_some() {
            require(Clearance::Admin, request.extensions())?;
        }
        Ok(Response::new(self.leader()?.time(request.into_inner()).await?))
    }

    async fn send(&self, request: Request<v1::SendRequest>) -> Answer<v1::SendReply> {
        Ok(Response::new(Gateway::send(self, request.into_inner()).await?))
    }

    async fn moderate(&self, request: Request<v1::ModerateRequest>) -> Answer<v1::Nothing> {
        Gateway::moderate(self, request.into_inner()).await?.map_err(Status::invalid_argument)?;
        Ok(Response::new(v1::Nothing {}))
    }

    async fn list_bans(&self, _: Request<v1::ListBansRequest>) -> Answer<Self::ListBansStream> {
        grpc::respond(self.leader()?.bans()).await
    }

    async fn audit(&self, _: Request<v1::AuditRequest>) -> Answer<v1::AuditReport> {
        Ok(Response::new(self.leader()?.audit().await?))
    }

    async fn unpark(&self, _: Request<v1::UnparkRequest>) -> Answer<v1::UnparkReply> {
        Ok(Response::new(self.leader()?.unpark().await?))
    }

    async fn get_zone(&self, request: Request<v1::GetZoneRequest>) -> Answer<v1::ZoneCensus> {
        Ok(Response::new(self.zone(request.get_ref().name.parse().map_err(BadMessage::Parse)?).await?))
    }
}

#[tonic::async_trait]
impl Regions for Gateway {
    type OpenScopeStream = ResponseStream<v1::ScopeEvent>;
    type ListRegionsStream = ResponseStream<v1::RegionPage>;

    async fn open_scope(
        &self,
        request: Request<Streaming<v1::ScopeRequest>>,
    ) -> Answer<Self::OpenScopeStream> {
        Ok(Response::new(self.scope(request.into_inner()).boxed()))
    }

    async fn list_regions(
        &self,
        request: Request<v1::ListRegionsRequest>,
    ) -> Answer<Self::ListRegionsStream> {
        grpc::respond(self.leader()?.regions(request.into_inner())).await
    }

    async fn retry_region(&self, request: Request<v1::RetryRegionRequest>) -> Answer<v1::RetryRegionReply> {
        Ok(Response::new(self.leader()?.retry(request.into_inner().region).await?))
    }
}

#[tonic::async_trait]
impl exchange_server::Exchange for Gateway {
    type ExchangeStream = ResponseStream<Answers>;

    async fn exchange(&self, request: Request<Batch>) -> Answer<Self::ExchangeStream> {
        let only_reads = || {
            let reads = |ops| Unpacker::new(ops).values::<Op>().all(|op| op.is_ok_and(|op| op.is_read()));
            request.get_ref().iter().all(|part| part.is_ok_and(|part| reads(part.ops)))
        };
        require(Clearance::Write, request.extensions())
            .or_else(|denied| only_reads().then_some(()).ok_or(denied))?;
        grpc::respond(Exchange::exchange(self, request.into_inner())).await
    }
}
