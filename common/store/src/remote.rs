//! A store over gRPC.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use leasehold_proto::{
    LinkError,
    grpc::{self, BadUrl, Channel, Dialer, MAX_MESSAGE_BYTES},
    v1::{Packed, store_client::StoreClient, store_server, store_server::StoreServer},
};
use tonic::{Request, Response, Status};

use crate::{Call, Reply, Store, StoreError};

pub struct RemoteStore {
    bulk: StoreClient<Channel>,
    /// A connection of its own, so that a heartbeat never waits behind a large commit.
    urgent: StoreClient<Channel>,
}

impl RemoteStore {
    pub fn new(url: &str, dialer: &Dialer) -> Result<Self, BadUrl> {
        let client =
            || Ok(StoreClient::new(dialer.channel(url)?).max_decoding_message_size(MAX_MESSAGE_BYTES));
        Ok(Self { bulk: client()?, urgent: client()? })
    }
}

impl Store for RemoteStore {
    fn call(&self, call: Call) -> BoxFuture<'static, Result<Reply, StoreError>> {
        let is_urgent = matches!(call, Call::Heartbeat { .. } | Call::Roster {});
        let mut client = if is_urgent { &self.urgent } else { &self.bulk }.clone();
        let request = grpc::traced(Packed::of(&call));
        async move {
            let reply = client.call(request).await.map_err(LinkError::from);
            reply
                .and_then(|reply| reply.get_ref().open())
                .map_err(|error| StoreError::Unavailable(error.to_string()))?
        }
        .boxed()
    }
}

pub struct StoreService(Arc<dyn Store>);

impl StoreService {
    pub fn server(store: Arc<dyn Store>) -> StoreServer<Self> {
        StoreServer::new(Self(store)).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

#[tonic::async_trait]
impl store_server::Store for StoreService {
    async fn call(&self, request: Request<Packed>) -> Result<Response<Packed>, Status> {
        Ok(Response::new(Packed::of(&self.0.call(request.get_ref().open()?).await)))
    }
}
