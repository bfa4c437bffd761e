//! Workers, coordinators and gateways as seen from another host.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use futures::{
    FutureExt, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use leasehold_cluster::{
    Delta,
    links::{CoordinatorLink, Feed, Links, LocalLinks, Report, Survey, Uplink, Whereabouts, WorkerLink},
};
use leasehold_proto::{
    LinkError, Replies,
    exchange::{Answers, Batch, Exchange},
    v1,
};
use leasehold_world::{
    Name, Space,
    demand::{Answer, AskId},
};

use crate::network::{Connection, Host, Loss, Network};

/// Something on the other side of the network.
pub struct Far<T: ?Sized> {
    pub network: Network,
    pub near: Host,
    pub far: Host,
    /// What runs there now, which a restart changes.
    pub target: Arc<dyn Fn() -> Arc<T> + Send + Sync>,
}

impl<T: ?Sized + Send + Sync + 'static> Far<T> {
    pub fn connect(&self) -> Connection {
        self.network.connect(self.near, self.far)
    }

    pub fn ask<V, E, F>(
        &self,
        call: impl FnOnce(Arc<T>) -> F + Send + 'static,
    ) -> BoxFuture<'static, Result<V, E>>
    where
        V: Send + 'static,
        E: From<Loss> + Send + 'static,
        F: Future<Output = Result<V, E>> + Send + 'static,
    {
        let target = self.target.clone();
        self.connect().call(async move { call(target()).await }).map(|reply| reply?).boxed()
    }

    fn stream<V: Send + 'static>(
        &self,
        open: impl FnOnce(Arc<T>) -> Replies<V> + Send + 'static,
    ) -> Replies<V> {
        let (connection, target) = (self.connect(), self.target.clone());
        let opened = connection.clone().call(async move { open(target()) }).map(move |opened| match opened {
            Ok(replies) => connection.replies(replies),
            Err(loss) => stream::iter([Err(loss.into())]).boxed(),
        });
        opened.flatten_stream().boxed()
    }
}

/// One host's links.
pub struct FarLinks {
    pub network: Network,
    pub host: Host,
    /// Weak, because a coordinator in it has links too.
    pub roles: Weak<LocalLinks>,
}

impl FarLinks {
    fn to<T: ?Sized + 'static>(&self, address: &str, find: fn(&LocalLinks, &str) -> Arc<T>) -> Arc<Far<T>> {
        let (roles, far, address) = (self.roles.clone(), Host::of(address), address.to_owned());
        let target = Arc::new(move || find(&roles.upgrade().unwrap_or_default(), &address));
        Arc::new(Far { network: self.network.clone(), near: self.host, far, target })
    }
}

impl Links for FarLinks {
    fn worker(&self, address: &str) -> Arc<dyn WorkerLink> {
        self.to(address, LocalLinks::worker)
    }

    fn coordinator(&self, address: &str) -> Arc<dyn CoordinatorLink> {
        self.to(address, LocalLinks::coordinator)
    }
}

impl<T: Exchange + ?Sized + 'static> Exchange for Far<T> {
    fn exchange(&self, batch: Batch) -> Replies<Answers> {
        self.stream(|target| target.exchange(batch))
    }
}

#[async_trait]
impl WorkerLink for Far<dyn WorkerLink> {
    fn replicate(&self, uplink: BoxStream<'static, Uplink>) -> Replies<Feed> {
        let uplink = self.connect().carry_out(uplink);
        self.stream(|worker| worker.replicate(uplink))
    }

    async fn wake(&self) -> Result<(), LinkError> {
        self.ask(|worker| async move { worker.wake().await }).await
    }

    async fn describe(&self) -> Result<v1::WorkerStatus, LinkError> {
        self.ask(|worker| async move { worker.describe().await }).await
    }

    async fn survey(&self, space: Space) -> Result<Survey, LinkError> {
        self.ask(move |worker| async move { worker.survey(space).await }).await
    }

    async fn whereabouts(&self) -> Result<Whereabouts, LinkError> {
        self.ask(|worker| async move { worker.whereabouts().await }).await
    }

    async fn zone(&self, name: Name) -> Result<v1::ZoneCensus, LinkError> {
        self.ask(move |worker| async move { worker.zone(name).await }).await
    }
}

#[async_trait]
impl CoordinatorLink for Far<dyn CoordinatorLink> {
    fn attend(&self, reports: BoxStream<'static, Report>) -> Replies<Delta<AskId, Answer>> {
        let reports = self.connect().carry_out(reports);
        self.stream(|leader| leader.attend(reports))
    }

    fn regions(&self, request: v1::ListRegionsRequest) -> Replies<v1::RegionPage> {
        self.stream(|leader| leader.regions(request))
    }

    async fn retry(&self, region: String) -> Result<v1::RetryRegionReply, LinkError> {
        self.ask(|leader| async move { leader.retry(region).await }).await
    }

    async fn describe_store(&self) -> Result<v1::ClusterStatus, LinkError> {
        self.ask(|leader| async move { leader.describe_store().await }).await
    }

    fn leases(&self) -> Replies<v1::LeasePage> {
        self.stream(|leader| leader.leases())
    }

    fn maps(&self) -> Replies<v1::MapPage> {
        self.stream(|leader| leader.maps())
    }

    fn bans(&self) -> Replies<v1::BanPage> {
        self.stream(|leader| leader.bans())
    }

    async fn time(&self, request: v1::TimeRequest) -> Result<v1::Clock, LinkError> {
        self.ask(move |leader| async move { leader.time(request).await }).await
    }

    fn entities(&self, request: v1::ListEntitiesRequest) -> Replies<v1::EntityPage> {
        self.stream(|leader| leader.entities(request))
    }

    async fn audit(&self) -> Result<v1::AuditReport, LinkError> {
        self.ask(|leader| async move { leader.audit().await }).await
    }

    async fn overview(&self, request: v1::GetOverviewRequest) -> Result<v1::Overview, LinkError> {
        self.ask(|leader| async move { leader.overview(request).await }).await
    }

    async fn drain(&self, request: v1::DrainWorkerRequest) -> Result<(), LinkError> {
        self.ask(|leader| async move { leader.drain(request).await }).await
    }

    fn backup(&self) -> Replies<v1::BackupPart> {
        self.stream(|leader| leader.backup())
    }

    async fn unpark(&self) -> Result<v1::UnparkReply, LinkError> {
        self.ask(|leader| async move { leader.unpark().await }).await
    }
}
