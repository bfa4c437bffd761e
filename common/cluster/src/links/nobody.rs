use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use leasehold_proto::{
    LinkError, Replies,
    exchange::{Answers, Batch, Exchange},
    v1,
};
use leasehold_world::{
    Name, Space,
    demand::{Answer, AskId},
};

use super::{CoordinatorLink, Feed, Report, Survey, Uplink, Whereabouts, WorkerLink};
use crate::Delta;

/// Stands in for an address at which nobody can be reached.
pub struct Nobody(pub String);

impl Nobody {
    fn error<T>(&self) -> Result<T, LinkError> {
        Err(LinkError::Unsent(format!("nobody can be reached at {:?}", self.0)))
    }

    fn replies<T: Send + 'static>(&self) -> Replies<T> {
        Box::pin(stream::iter([self.error()]))
    }
}

impl Exchange for Nobody {
    fn exchange(&self, _: Batch) -> Replies<Answers> {
        self.replies()
    }
}

#[async_trait]
impl WorkerLink for Nobody {
    fn replicate(&self, _: BoxStream<'static, Uplink>) -> Replies<Feed> {
        self.replies()
    }

    async fn wake(&self) -> Result<(), LinkError> {
        self.error()
    }

    async fn describe(&self) -> Result<v1::WorkerStatus, LinkError> {
        self.error()
    }

    async fn survey(&self, _: Space) -> Result<Survey, LinkError> {
        self.error()
    }

    async fn whereabouts(&self) -> Result<Whereabouts, LinkError> {
        self.error()
    }

    async fn zone(&self, _: Name) -> Result<v1::ZoneCensus, LinkError> {
        self.error()
    }
}

#[async_trait]
impl CoordinatorLink for Nobody {
    fn attend(&self, _: BoxStream<'static, Report>) -> Replies<Delta<AskId, Answer>> {
        self.replies()
    }

    fn regions(&self, _: v1::ListRegionsRequest) -> Replies<v1::RegionPage> {
        self.replies()
    }

    async fn retry(&self, _: String) -> Result<v1::RetryRegionReply, LinkError> {
        self.error()
    }

    async fn describe_store(&self) -> Result<v1::ClusterStatus, LinkError> {
        self.error()
    }

    fn leases(&self) -> Replies<v1::LeasePage> {
        self.replies()
    }

    fn maps(&self) -> Replies<v1::MapPage> {
        self.replies()
    }

    fn bans(&self) -> Replies<v1::BanPage> {
        self.replies()
    }

    async fn time(&self, _: v1::TimeRequest) -> Result<v1::Clock, LinkError> {
        self.error()
    }

    fn entities(&self, _: v1::ListEntitiesRequest) -> Replies<v1::EntityPage> {
        self.replies()
    }

    async fn audit(&self) -> Result<v1::AuditReport, LinkError> {
        self.error()
    }

    async fn overview(&self, _: v1::GetOverviewRequest) -> Result<v1::Overview, LinkError> {
        self.error()
    }

    async fn drain(&self, _: v1::DrainWorkerRequest) -> Result<(), LinkError> {
        self.error()
    }

    fn backup(&self) -> Replies<v1::BackupPart> {
        self.replies()
    }

    async fn unpark(&self) -> Result<v1::UnparkReply, LinkError> {
        self.error()
    }
}
