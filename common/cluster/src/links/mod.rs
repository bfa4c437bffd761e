//! What one role can ask of another, whether in this process or over gRPC.

mod local;
mod remote;
mod services;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use leasehold_proto::{
    LinkError, Replies,
    exchange::Exchange,
    v1::{LeasePage, StoreStatus, WorkerStatus},
};
use leasehold_world::{ChunkId, Epoch, UtcMillis};
pub use local::LocalLinks;
pub use remote::GrpcLinks;
use serde::{Deserialize, Serialize};
pub use services::{CoordinatorService, WorkerService};

use crate::{SetDelta, demand::Report};

/// Changes to the chunks that a gateway wants from one worker. Each addition brings a snapshot.
pub type Subscriptions = SetDelta<ChunkId>;

/// Committed news from one worker for one gateway.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Feed {
    pub now: UtcMillis,
    pub chunks: Vec<ChunkFrame>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChunkFrame {
    pub epoch: Epoch,
    /// From `leasehold_proto::frame`.
    pub frame: Bytes,
}

#[async_trait]
pub trait WorkerLink: Exchange {
    fn replicate(&self, subscriptions: BoxStream<'static, Subscriptions>) -> Replies<Feed>;
    /// Says that parcels wait in the store. A lost call only delays them.
    async fn wake(&self) -> Result<(), LinkError>;
    async fn describe(&self) -> Result<WorkerStatus, LinkError>;
}

/// Only the leader answers.
#[async_trait]
pub trait CoordinatorLink: Send + Sync {
    /// Lasts until either side goes away.
    async fn attend(&self, reports: BoxStream<'static, Report>) -> Result<(), LinkError>;
    async fn describe_store(&self) -> Result<StoreStatus, LinkError>;
    fn leases(&self) -> Replies<LeasePage>;
}

/// Makes links, without connecting yet.
pub trait Links: Send + Sync {
    fn worker(&self, address: &str) -> Arc<dyn WorkerLink>;
    fn coordinator(&self, address: &str) -> Arc<dyn CoordinatorLink>;
}

/// Stands in for an address at which nobody can be reached.
struct Nobody(String);

impl Nobody {
    fn error<T>(&self) -> Result<T, LinkError> {
        Err(LinkError::Unsent(format!("nobody can be reached at {:?}", self.0)))
    }

    fn replies<T: Send + 'static>(&self) -> Replies<T> {
        Box::pin(futures::stream::iter([self.error()]))
    }
}

impl Exchange for Nobody {
    fn exchange(&self, _: leasehold_proto::exchange::Batch) -> Replies<leasehold_proto::exchange::Answers> {
        self.replies()
    }
}

#[async_trait]
impl WorkerLink for Nobody {
    fn replicate(&self, _: BoxStream<'static, Subscriptions>) -> Replies<Feed> {
        self.replies()
    }

    async fn wake(&self) -> Result<(), LinkError> {
        self.error()
    }

    async fn describe(&self) -> Result<WorkerStatus, LinkError> {
        self.error()
    }
}

#[async_trait]
impl CoordinatorLink for Nobody {
    async fn attend(&self, _: BoxStream<'static, Report>) -> Result<(), LinkError> {
        self.error()
    }

    async fn describe_store(&self) -> Result<StoreStatus, LinkError> {
        self.error()
    }

    fn leases(&self) -> Replies<LeasePage> {
        self.replies()
    }
}
