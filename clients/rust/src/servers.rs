use std::{sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use leasehold_proto::{
    DEFAULT_TIMEOUT, LinkError, Pipeline, Replies,
    exchange::{Exchange, SenderId},
    grpc::{self, BadUrl, MAX_MESSAGE_BYTES, RemoteExchange},
    v1::{self, ClusterStatus, Lease, world_client::WorldClient},
};
use tokio::time::timeout;
use tonic::{Response, Status, transport::Channel};

use crate::{Area, Client, Watch};

/// Where a world is served. When one server fails, the next is used. Nothing connects until it is needed.
#[derive(Clone)]
pub struct Servers {
    channels: Vec<Channel>,
    timeout: Duration,
}

impl Servers {
    /// `urls` are gateways' API ports, separated by commas. Workers serve operations too, but nothing else.
    /// Needs a Tokio runtime.
    pub fn new(urls: &str) -> Result<Self, BadUrl> {
        let channels = urls.split(',').map(|url| grpc::channel(url.trim())).collect::<Result<_, _>>()?;
        Ok(Self { channels, timeout: DEFAULT_TIMEOUT })
    }

    /// The deadline of each operation: 5 s by default, and 60 s at most.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn client(&self) -> Client {
        Client::spawn(self.pipeline())
    }

    /// The fastest way to run many operations from one task.
    pub fn pipeline<T>(&self) -> Pipeline<T> {
        let link = |channel: &Channel| Arc::new(RemoteExchange::new(channel.clone())) as Arc<dyn Exchange>;
        Pipeline::new(self.channels.iter().map(link).collect(), SenderId(rand::random()), self.timeout)
    }

    pub fn watch(&self, area: Area) -> Watch {
        Watch::new(self.channels.iter().map(world).collect(), area, self.timeout)
    }

    pub async fn status(&self) -> Result<ClusterStatus, LinkError> {
        self.ask(|mut world| async move { world.get_status(v1::GetStatusRequest {}).await }).await
    }

    pub async fn leases(&self) -> Result<Replies<Lease>, LinkError> {
        let pages =
            self.ask(|mut world| async move { world.list_leases(v1::ListLeasesRequest {}).await }).await?;
        Ok(pages
            .map_err(LinkError::from)
            .map_ok(|page| stream::iter(page.leases).map(Ok))
            .try_flatten()
            .boxed())
    }

    /// All entities as of one commit. None is woken.
    pub async fn entities(&self) -> Result<Replies<v1::StoredEntity>, LinkError> {
        let pages = self
            .ask(|mut world| async move { world.list_entities(v1::ListEntitiesRequest {}).await })
            .await?;
        Ok(pages
            .map_err(LinkError::from)
            .map_ok(|page| stream::iter(page.entities).map(Ok))
            .try_flatten()
            .boxed())
    }

    /// It reads the whole store twice, so it is given a minute.
    pub async fn audit(&self) -> Result<v1::AuditReport, LinkError> {
        self.clone()
            .with_timeout(leasehold_proto::MAX_TIMEOUT)
            .ask(|mut world| async move { world.audit(v1::AuditRequest {}).await })
            .await
    }

    pub async fn zone(&self, name: &str) -> Result<v1::ZoneCensus, LinkError> {
        self.ask(|mut world| async move { world.get_zone(v1::GetZoneRequest { name: name.into() }).await })
            .await
    }

    /// Gives all that was parked or set aside another try, and says how many things that is.
    pub async fn unpark(&self) -> Result<u64, LinkError> {
        Ok(self.ask(|mut world| async move { world.unpark(v1::UnparkRequest {}).await }).await?.count)
    }

    async fn ask<T, F>(&self, call: impl Fn(WorldClient<Channel>) -> F) -> Result<T, LinkError>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        self.ask_any(|channel| call(world(channel))).await
    }

    pub(crate) async fn ask_any<T, F>(&self, call: impl Fn(&Channel) -> F) -> Result<T, LinkError>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut failure = LinkError::Broken("no answer came in time".into());
        for channel in &self.channels {
            match timeout(self.timeout, call(channel)).await {
                Ok(Ok(response)) => return Ok(response.into_inner()),
                Ok(Err(status)) => failure = status.into(),
                Err(_) => {}
            }
        }
        Err(failure)
    }
}

fn world(channel: &Channel) -> WorldClient<Channel> {
    WorldClient::new(channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
}
