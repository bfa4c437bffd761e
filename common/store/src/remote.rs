//! A store over gRPC.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use leasehold_proto::{
    LinkError,
    grpc::{self, BadUrl, Channel, Dialer, MAX_MESSAGE_BYTES},
    v1::{Packed, store_client::StoreClient, store_server, store_server::StoreServer},
};
use tonic::{Request, Response, Status};

use crate::{Call, Reply, RestoreStep, Store, StoreError, format::FORMAT_VERSION};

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
        let mut client = if call.is_urgent() { &self.urgent } else { &self.bulk }.clone();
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

pub struct StoreService(pub(crate) Arc<dyn Store>);

impl StoreService {
    pub fn server(store: Arc<dyn Store>) -> StoreServer<Self> {
        StoreServer::new(Self(store)).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

#[tonic::async_trait]
impl store_server::Store for StoreService {
    async fn call(&self, request: Request<Packed>) -> Result<Response<Packed>, Status> {
        // This process folds journals, so it too must support the format in force.
        let answer = match request.get_ref().open()? {
            Call::RaiseFormat { format } => {
                self.0.call(Call::RaiseFormat { format: format.min(FORMAT_VERSION) }).await
            }
            Call::Restore { step: RestoreStep::Finish(summit), .. } if summit.format > FORMAT_VERSION => {
                Err(StoreError::Refused("the store role is too old for this backup; upgrade it first".into()))
            }
            call => self.0.call(call).await,
        };
        Ok(Response::new(Packed::of(&answer)))
    }
}
