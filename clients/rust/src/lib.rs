//! The Rust client: [`Client`] for services and tools, and [`Player`] for games and bots.
//!
//! ```no_run
//! # async fn mine() -> Result<(), Box<dyn std::error::Error>> {
//! use leasehold_client::{ChunkId, Client, Expect, ObjectId, Outcome};
//!
//! let client = Client::new("http://127.0.0.1:7701")?;
//! let (chunk, node) = (ChunkId::overworld(3, -2), ObjectId(7));
//! match client.cas(chunk, node, Expect::Value(1), Some(0.into())).await {
//!     Outcome::Applied(_) => println!("the last unit is ours"),
//!     Outcome::Conflict { found, .. } => println!("too late: {found:?}"),
//!     failed => println!("{failed:?}"),
//! }
//! # Ok(()) }
//! ```

mod client;
mod moderation;
mod operations;
mod player;
mod regions;
mod servers;
mod time;
mod watch;

pub use client::Client;
pub use leasehold_proto::{
    DEFAULT_TIMEOUT, LinkError, Pipeline, close_code,
    grpc::BadUrl,
    scene::{Pose, Scene, SceneEvent, SeenChunk, SeenEntity},
    scope::{Barrier, Demand, Revision, Scope, ScopeError},
    token,
    v1::{
        AuditReport, Ban, Clock, ClusterEvent, ClusterStatus, DemandState, Lease,
        ListEntitiesRequest as EntityFilter, MapState, Need as WireNeed, Overview, Presence, RegionState,
        RetryRegionReply, Skip, StoreStatus, StoredEntity, UnitState, WorkerStatus, ZoneCensus,
    },
};
pub use leasehold_world::{
    Capabilities, ChunkId, ChunkView, Content, DVec3, EntityId, Entry, EntryEvent, Expect, Name, ObjectId,
    Op, Outcome, Payload, Rejection, Space, Transaction, UtcMillis, Version, WorldTime,
    demand::{Coverage, Need, Readiness},
    limits,
};
pub use player::{Login, PlayError, Player, Progress};
pub use regions::RegionSnapshot;
pub use servers::Servers;
pub use watch::{Area, Watch, WatchError, WatchEvent};
