//! The gRPC API for services and operators.

use std::{future::ready, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, future};
use leasehold_cluster::{Peer, links::CoordinatorLink, table::Contact};
use leasehold_proto::{
    BadMessage, DEFAULT_TIMEOUT, Pipeline,
    grpc::{self, ExchangeService, ResponseStream},
    v1::{
        self,
        world_server::{World, WorldServer},
    },
};
use leasehold_world::{ChunkId, Op};
use prost::Message;
use tokio::time::timeout;
use tonic::{Request, Response, Status, Streaming, service::Routes};

use crate::{Gateway, WatchError};

/// How long `status` waits for each process.
const DESCRIBE_LIMIT: Duration = Duration::from_secs(1);

type Answer<T> = Result<Response<T>, Status>;

impl From<WatchError> for Status {
    fn from(error: WatchError) -> Self {
        match error {
            WatchError::BadInterest(bad) => bad.into(),
            WatchError::NotReady => Self::unavailable(error.to_string()),
            WatchError::Full | WatchError::TooSlow => Self::resource_exhausted(error.to_string()),
        }
    }
}

impl Gateway {
    pub fn api_routes(&self) -> Routes {
        Routes::new(WorldServer::new(self.clone()))
            .add_service(ExchangeService::server(Arc::new(self.clone())))
    }

    /// For a caller that has no request ids of its own, the gateway is the sender.
    async fn call(
        &self,
        request: Request<impl TryInto<(ChunkId, Op), Error = BadMessage>>,
    ) -> Answer<v1::Outcome> {
        let (chunk, op) = request.into_inner().try_into()?;
        let mut pipeline = Pipeline::new(vec![Arc::new(self.clone())], self.new_sender(), DEFAULT_TIMEOUT);
        pipeline.submit(chunk, op.clone(), ());
        let ((), outcome) = pipeline.next().await.expect("one operation is open");
        Ok(Response::new(v1::Outcome::new(&op, &outcome)))
    }

    fn leader(&self) -> Option<(String, Arc<dyn CoordinatorLink>)> {
        let contact = self.0.cluster.read().table.leader.clone()?.contact;
        Some((contact.name, self.0.links.coordinator(&contact.address)))
    }
}

async fn describe((Contact { name, address }, peer): (Contact, Peer)) -> v1::WorkerStatus {
    let status = timeout(DESCRIBE_LIMIT, peer.link.describe()).await.ok().and_then(Result::ok);
    v1::WorkerStatus { name, address, ..status.unwrap_or_default() }
}

#[tonic::async_trait]
impl World for Gateway {
    type WatchStream = ResponseStream<v1::Frame>;
    type ListLeasesStream = ResponseStream<v1::LeasePage>;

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
        let mut workers: Vec<_> = {
            let cluster = self.0.cluster.read();
            cluster
                .peers
                .all()
                .iter()
                .map(|(id, peer)| (cluster.table.workers[id].clone(), peer.clone()))
                .collect()
        };
        workers.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let (leader, link) = self.leader().unzip();
        let store = async { timeout(DESCRIBE_LIMIT, link?.describe_store()).await.ok()?.ok() };
        let (workers, store) = future::join(future::join_all(workers.into_iter().map(describe)), store).await;
        Ok(Response::new(v1::ClusterStatus { leader, workers, store }))
    }

    async fn list_leases(&self, _: Request<v1::ListLeasesRequest>) -> Answer<Self::ListLeasesStream> {
        let (_, leader) =
            self.leader().ok_or_else(|| Status::unavailable("no coordinator leads just now"))?;
        grpc::respond(leader.leases()).await
    }
}
