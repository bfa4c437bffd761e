//! Demand, barriers, and what regions have loaded.

use futures::{FutureExt, StreamExt, TryStreamExt, channel::oneshot, stream::BoxStream};
use leasehold_proto::{
    LinkError,
    scope::Scope,
    v1::{self, regions_client::RegionsClient},
};

use crate::Servers;

/// All as of one moment.
#[derive(Clone, Debug, Default)]
pub struct RegionSnapshot {
    pub regions: Vec<v1::RegionState>,
    pub units: Vec<v1::UnitState>,
    pub demands: Vec<v1::DemandState>,
}

impl Servers {
    /// Opens a scope on the first gateway that answers. `owner` is shown to operators.
    pub async fn scope(&self, owner: &str) -> Result<Scope, LinkError> {
        let (supply, events) = self
            .ask_any(|channel| {
                let (mut client, (supply, requests)) = (
                    RegionsClient::new(channel.clone()),
                    oneshot::channel::<BoxStream<'static, v1::ScopeRequest>>(),
                );
                let requests = requests
                    .map(|requests| requests.unwrap_or_else(|_| futures::stream::empty().boxed()))
                    .flatten_stream()
                    .boxed();
                async move { Ok(client.open_scope(requests).await?.map(|events| (supply, events))) }
            })
            .await?;
        Ok(Scope::open(owner, |requests| {
            supply.send(requests).ok();
            events.map_err(LinkError::from).boxed()
        }))
    }

    /// One region or all. Units and demands are listed only with `details`.
    pub async fn regions(&self, region: Option<&str>, details: bool) -> Result<RegionSnapshot, LinkError> {
        let mut pages = self
            .ask_any(|channel| {
                let mut client = RegionsClient::new(channel.clone())
                    .max_decoding_message_size(leasehold_proto::grpc::MAX_MESSAGE_BYTES);
                async move {
                    client
                        .list_regions(v1::ListRegionsRequest { region: region.map(Into::into), details })
                        .await
                }
            })
            .await?;
        let mut snapshot = RegionSnapshot::default();
        while let Some(page) = pages.message().await? {
            snapshot.regions.extend(page.regions);
            snapshot.units.extend(page.units);
            snapshot.demands.extend(page.demands);
        }
        Ok(snapshot)
    }

    /// Tries the region's failed and degraded units again. A refusal is [`LinkError::Unsent`].
    pub async fn retry(&self, region: &str) -> Result<v1::RetryRegionReply, LinkError> {
        self.ask_any(|channel| {
            let mut client = RegionsClient::new(channel.clone());
            async move { client.retry_region(v1::RetryRegionRequest { region: region.into() }).await }
        })
        .await
    }
}
