use std::sync::Arc;

use async_trait::async_trait;
use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use leasehold_proto::{
    LinkError, Replies,
    exchange::{Answers, Batch, Exchange},
    grpc::{self, BadUrl, Channel, Dialer, HangUp, MAX_MESSAGE_BYTES, RemoteExchange},
    v1::{
        self, LeasePage, Nothing, Packed, WorkerStatus, coordinator_client::CoordinatorClient,
        worker_client::WorkerClient,
    },
};
use leasehold_world::{
    Space,
    demand::{Answer, AskId},
};
use serde::{Serialize, de::DeserializeOwned};

use super::{CoordinatorLink, Feed, Links, Nobody, Report, Survey, Uplink, Whereabouts, WorkerLink};
use crate::Delta;

/// Addresses are `host:port`.
#[derive(Clone)]
pub struct GrpcLinks(pub Dialer);

impl GrpcLinks {
    fn channel(&self, address: &str) -> Result<Channel, BadUrl> {
        self.0.channel(&self.0.url_of(address))
    }

    fn coordinator_client(&self, address: &str) -> Result<CoordinatorClient<Channel>, BadUrl> {
        Ok(CoordinatorClient::new(self.channel(address)?).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }
}

impl Links for GrpcLinks {
    fn worker(&self, address: &str) -> Arc<dyn WorkerLink> {
        match (self.channel(address), self.channel(address)) {
            (Ok(requests), Ok(replication)) => Arc::new(RemoteWorker {
                exchange: RemoteExchange::new(requests.clone()),
                control: WorkerClient::new(requests).max_decoding_message_size(MAX_MESSAGE_BYTES),
                replication: WorkerClient::new(replication).max_decoding_message_size(MAX_MESSAGE_BYTES),
            }),
            _ => Arc::new(Nobody(address.into())),
        }
    }

    fn coordinator(&self, address: &str) -> Arc<dyn CoordinatorLink> {
        match self.coordinator_client(address) {
            Ok(kept) => Arc::new(RemoteCoordinator { kept, links: self.clone(), address: address.into() }),
            Err(_) => Arc::new(Nobody(address.into())),
        }
    }
}

struct RemoteWorker {
    exchange: RemoteExchange,
    control: WorkerClient<Channel>,
    /// On its own connection, so that unread frames cannot stall requests.
    replication: WorkerClient<Channel>,
}

impl Exchange for RemoteWorker {
    fn exchange(&self, batch: Batch) -> Replies<Answers> {
        self.exchange.exchange(batch)
    }
}

#[async_trait]
impl WorkerLink for RemoteWorker {
    fn replicate(&self, uplink: BoxStream<'static, Uplink>) -> Replies<Feed> {
        let (mut client, (packed, hang_up)) = (self.replication.clone(), pack_all(uplink));
        open_all(grpc::replies(async move { client.replicate(packed).await }), hang_up)
    }

    async fn wake(&self) -> Result<(), LinkError> {
        self.control.clone().wake(Nothing {}).await?;
        Ok(())
    }

    async fn describe(&self) -> Result<WorkerStatus, LinkError> {
        Ok(self.control.clone().describe(Nothing {}).await?.into_inner())
    }

    async fn survey(&self, space: Space) -> Result<Survey, LinkError> {
        self.control.clone().survey(Packed::of(&space)).await?.get_ref().open()
    }

    async fn whereabouts(&self) -> Result<Whereabouts, LinkError> {
        self.control.clone().list_whereabouts(Nothing {}).await?.get_ref().open()
    }

    async fn zone(&self, name: leasehold_world::Name) -> Result<v1::ZoneCensus, LinkError> {
        Ok(self.control.clone().get_zone(v1::GetZoneRequest { name: name.to_string() }).await?.into_inner())
    }
}

struct RemoteCoordinator {
    kept: CoordinatorClient<Channel>,
    links: GrpcLinks,
    address: String,
}

impl RemoteCoordinator {
    /// For a scan. Its caller may read slowly, and unread streams would stall a connection that they shared.
    fn own_connection(&self) -> CoordinatorClient<Channel> {
        self.links.coordinator_client(&self.address).expect("the address has been dialled before")
    }
}

#[async_trait]
impl CoordinatorLink for RemoteCoordinator {
    fn attend(&self, reports: BoxStream<'static, Report>) -> Replies<Delta<AskId, Answer>> {
        let (mut client, (packed, hang_up)) = (self.kept.clone(), pack_all(reports));
        open_all(grpc::replies(async move { client.attend(packed).await }), hang_up)
    }

    fn regions(&self, request: v1::ListRegionsRequest) -> Replies<v1::RegionPage> {
        let mut client = self.kept.clone();
        // Read at once, so that a slow caller holds up nobody else on the connection.
        let pages = grpc::replies(async move { client.list_regions(request).await }).collect::<Vec<_>>();
        pages.map(stream::iter).flatten_stream().boxed()
    }

    async fn retry(&self, region: String) -> Result<v1::RetryRegionReply, LinkError> {
        Ok(self.kept.clone().retry_region(v1::RetryRegionRequest { region }).await?.into_inner())
    }

    async fn describe_store(&self) -> Result<v1::ClusterStatus, LinkError> {
        Ok(self.kept.clone().describe_store(Nothing {}).await?.into_inner())
    }

    fn leases(&self) -> Replies<LeasePage> {
        let mut client = self.own_connection();
        grpc::replies(async move { client.list_leases(Nothing {}).await })
    }

    fn maps(&self) -> Replies<v1::MapPage> {
        let mut client = self.own_connection();
        grpc::replies(async move { client.list_maps(Nothing {}).await })
    }

    fn bans(&self) -> Replies<v1::BanPage> {
        let mut client = self.own_connection();
        grpc::replies(async move { client.list_bans(Nothing {}).await })
    }

    async fn time(&self, request: v1::TimeRequest) -> Result<v1::Clock, LinkError> {
        Ok(self.kept.clone().time(request).await?.into_inner())
    }

    fn entities(&self, request: v1::ListEntitiesRequest) -> Replies<v1::EntityPage> {
        let mut client = self.own_connection();
        grpc::replies(async move { client.list_entities(request).await })
    }

    async fn audit(&self) -> Result<v1::AuditReport, LinkError> {
        Ok(self.kept.clone().audit(Nothing {}).await?.into_inner())
    }

    async fn overview(&self, request: v1::GetOverviewRequest) -> Result<v1::Overview, LinkError> {
        Ok(self.kept.clone().get_overview(request).await?.into_inner())
    }

    async fn drain(&self, request: v1::DrainWorkerRequest) -> Result<(), LinkError> {
        self.kept.clone().drain_worker(request).await?;
        Ok(())
    }

    fn backup(&self) -> Replies<v1::BackupPart> {
        let mut client = self.own_connection();
        grpc::replies(async move { client.backup(Nothing {}).await })
    }

    async fn unpark(&self) -> Result<v1::UnparkReply, LinkError> {
        Ok(self.kept.clone().unpark(Nothing {}).await?.into_inner())
    }
}

fn pack_all<T: Serialize + 'static>(
    values: BoxStream<'static, T>,
) -> (impl futures::Stream<Item = Packed> + Send + 'static, HangUp) {
    HangUp::of(values.map(|value| Packed::of(&value)))
}

fn open_all<T: DeserializeOwned>(replies: Replies<Packed>, hang_up: HangUp) -> Replies<T> {
    hang_up.with(replies).map(|reply| reply?.open()).boxed()
}
