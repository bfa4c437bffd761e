//! What one role can ask of another, whether in this process or over gRPC.

mod local;
mod messages;
mod nobody;
mod remote;
mod services;

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use leasehold_proto::{LinkError, Replies, exchange::Exchange, v1};
use leasehold_world::{
    Name, Space,
    demand::{Answer, AskId},
};
pub use local::LocalLinks;
pub use messages::{
    ChunkFrame, Cost, Feed, FrameContent, Owner, Report, Subscriber, Survey, SurveyedChunk, SurveyedPlayer,
    Uplink, Whereabouts,
};
use nobody::Nobody;
pub use remote::GrpcLinks;
pub use services::{CoordinatorService, WorkerService};

use crate::Delta;

#[async_trait]
pub trait WorkerLink: Exchange {
    fn replicate(&self, uplink: BoxStream<'static, Uplink>) -> Replies<Feed>;
    /// Says that parcels wait in the store, or that a unit can now be claimed. A lost call only costs time.
    async fn wake(&self) -> Result<(), LinkError>;
    async fn describe(&self) -> Result<v1::WorkerStatus, LinkError>;
    async fn survey(&self, space: Space) -> Result<Survey, LinkError>;
    async fn whereabouts(&self) -> Result<Whereabouts, LinkError>;
    async fn zone(&self, name: Name) -> Result<v1::ZoneCensus, LinkError>;
}

#[async_trait]
pub trait CoordinatorLink: Send + Sync {
    /// Lasts until either side goes away. Only the leader takes it.
    fn attend(&self, reports: BoxStream<'static, Report>) -> Replies<Delta<AskId, Answer>>;
    fn regions(&self, request: v1::ListRegionsRequest) -> Replies<v1::RegionPage>;
    /// A refusal is `Unsent`.
    async fn retry(&self, region: String) -> Result<v1::RetryRegionReply, LinkError>;
    /// The parts of the status that come from the store.
    async fn describe_store(&self) -> Result<v1::ClusterStatus, LinkError>;
    fn leases(&self) -> Replies<v1::LeasePage>;
    fn entities(&self, request: v1::ListEntitiesRequest) -> Replies<v1::EntityPage>;
    fn maps(&self) -> Replies<v1::MapPage>;

    fn bans(&self) -> Replies<v1::BanPage>;
    /// A refusal is `Unsent`.
    async fn time(&self, request: v1::TimeRequest) -> Result<v1::Clock, LinkError>;
    async fn audit(&self) -> Result<v1::AuditReport, LinkError>;
    async fn unpark(&self) -> Result<v1::UnparkReply, LinkError>;
    async fn overview(&self, request: v1::GetOverviewRequest) -> Result<v1::Overview, LinkError>;
    /// A refusal is `Unsent`.
    async fn drain(&self, request: v1::DrainWorkerRequest) -> Result<(), LinkError>;
    fn backup(&self) -> Replies<v1::BackupPart>;
}

/// Makes links, without connecting yet.
pub trait Links: Send + Sync {
    fn worker(&self, address: &str) -> Arc<dyn WorkerLink>;
    fn coordinator(&self, address: &str) -> Arc<dyn CoordinatorLink>;
}
