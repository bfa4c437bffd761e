use std::{sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use leasehold_proto::{
    DEFAULT_TIMEOUT, LinkError, Pipeline, Replies,
    exchange::{Exchange, SenderId},
    grpc::{BadUrl, Channel, Dialer, MAX_MESSAGE_BYTES, RemoteExchange},
    v1::{
        self, ClusterStatus, Lease, ListEntitiesRequest as EntityFilter, send_reply::Kind,
        world_client::WorldClient,
    },
};
use tokio::time::timeout;
use tonic::{Response, Status, Streaming};

use crate::{Area, Client, Watch};

/// Where a world is served. When one server fails, the next is used. Nothing connects until it is needed.
#[derive(Clone)]
pub struct Servers {
    channels: Vec<Channel>,
    timeout: Duration,
    repeats_in_doubt: bool,
}

impl Servers {
    /// `urls` are gateways' API ports, separated by commas. Workers serve operations too, but nothing else.
    /// Needs a Tokio runtime.
    pub fn new(urls: &str) -> Result<Self, BadUrl> {
        Self::dial(urls, &Dialer::default())
    }

    /// For gateways that have an `--api-secret`. `leasehold token` makes a token.
    pub fn with_token(urls: &str, token: &str) -> Result<Self, BadUrl> {
        Self::dial(urls, &Dialer::with_token(token))
    }

    fn dial(urls: &str, dialer: &Dialer) -> Result<Self, BadUrl> {
        let channels = urls.split(',').map(|url| dialer.channel(url.trim())).collect::<Result<_, _>>()?;
        Ok(Self { channels, timeout: DEFAULT_TIMEOUT, repeats_in_doubt: true })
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
        Ok(items(pages, |page| page.leases))
    }

    /// All entities as of one commit. None is woken.
    pub async fn entities(&self) -> Result<Replies<v1::StoredEntity>, LinkError> {
        self.find_entities(&EntityFilter::default()).await
    }

    pub async fn find_entities(&self, filter: &EntityFilter) -> Result<Replies<v1::StoredEntity>, LinkError> {
        let pages = self
            .for_scans()
            .ask(|mut world| async move { world.list_entities(filter.clone()).await })
            .await?;
        Ok(items(pages, |page| page.entities))
    }

    /// All maps as of one commit. It reads the whole store.
    pub async fn maps(&self) -> Result<Replies<v1::MapState>, LinkError> {
        let pages = self
            .for_scans()
            .ask(|mut world| async move { world.list_maps(v1::ListMapsRequest {}).await })
            .await?;
        Ok(items(pages, |page| page.maps))
    }

    /// Hands a request to the game's code at a chunk, `region/NAME`, `record/KIND/KEY`, `entity/ID` or
    /// `player/NAME`, and gives its reply or why nothing was done. Only one that has a key is sent again to
    /// another server.
    pub async fn send(
        &self,
        address: &str,
        json: &str,
        key: Option<&str>,
    ) -> Result<Result<String, String>, LinkError> {
        let mut servers = self.clone().with_timeout(leasehold_proto::MAX_TIMEOUT);
        servers.repeats_in_doubt = key.is_some();
        let request =
            &v1::SendRequest { address: address.into(), json: json.into(), key: key.map(Into::into) };
        match servers.ask(|mut world| async move { world.send(request.clone()).await }).await?.kind {
            Some(Kind::Json(reply)) => Ok(Ok(reply)),
            Some(Kind::Refusal(reason)) => Ok(Err(reason)),
            None => Err(LinkError::Broken("the reply is empty".into())),
        }
    }

    /// It reads the whole store twice.
    pub async fn audit(&self) -> Result<v1::AuditReport, LinkError> {
        self.for_scans().ask(|mut world| async move { world.audit(v1::AuditRequest {}).await }).await
    }

    pub async fn zone(&self, name: &str) -> Result<v1::ZoneCensus, LinkError> {
        self.ask(|mut world| async move { world.get_zone(v1::GetZoneRequest { name: name.into() }).await })
            .await
    }

    /// Gives all that was parked or set aside another try, and says how many things that is.
    pub async fn unpark(&self) -> Result<u64, LinkError> {
        Ok(self.ask(|mut world| async move { world.unpark(v1::UnparkRequest {}).await }).await?.count)
    }

    /// A server that has gone is noticed by pings.
    pub(crate) fn for_scans(&self) -> Self {
        self.clone().with_timeout(leasehold_proto::SCAN_TIMEOUT)
    }

    pub(crate) async fn ask<T, F>(&self, call: impl Fn(WorldClient<Channel>) -> F) -> Result<T, LinkError>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        self.ask_any(|channel| call(world(channel))).await
    }

    pub(crate) async fn ask_any<T, F>(&self, call: impl Fn(&Channel) -> F) -> Result<T, LinkError>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let late = || LinkError::Broken("no answer came in time".into());
        let mut failure = late();
        for channel in &self.channels {
            let attempt = async {
                match call(channel).await {
                    Err(status) if leasehold_proto::grpc::was_still_queued(&status) => call(channel).await,
                    answer => answer,
                }
            };
            failure = match timeout(self.timeout, attempt).await {
                Ok(Ok(response)) => return Ok(response.into_inner()),
                Ok(Err(status)) => status.into(),
                Err(_) => late(),
            };
            if !self.repeats_in_doubt && matches!(failure, LinkError::Broken(_)) {
                break;
            }
        }
        Err(failure)
    }
}

pub(crate) fn items<P: 'static, T: Send + 'static>(pages: Streaming<P>, of: fn(P) -> Vec<T>) -> Replies<T> {
    pages.map_err(LinkError::from).map_ok(move |page| stream::iter(of(page)).map(Ok)).try_flatten().boxed()
}

fn world(channel: &Channel) -> WorldClient<Channel> {
    WorldClient::new(channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
}
