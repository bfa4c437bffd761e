use bytes::Bytes;
use leasehold_world::{
    Capabilities, ChunkId, EntityId, Epoch, GatewayId, Incarnation, UnitId, UtcMillis,
    broadcast::Broadcast,
    calendar::Calendar,
    demand::{Ask, AskId},
    fidelity::Progress,
    player::{OwnNews, PlayerCall, Vote},
};
use serde::{Deserialize, Serialize};

use crate::Delta;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subscriber {
    Gateway(GatewayId),
    /// A worker that wants ghosts, and no entries.
    Neighbour,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Uplink {
    /// The first message.
    Hello(Subscriber),
    /// Each chunk that is added brings a snapshot.
    Subscriptions(Delta<ChunkId>),
    Players(Vec<PlayerCall>),
}

/// News from one worker for one subscriber. All but plain motion in it has been committed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Feed {
    pub now: UtcMillis,
    pub calendar: Calendar,
    /// Set if it ends a tick of a worker that has entities.
    pub tick: Option<u64>,
    pub chunks: Vec<ChunkFrame>,
    /// By connection.
    pub own: Vec<(u64, OwnNews)>,
    pub broadcasts: Vec<Broadcast>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChunkFrame {
    pub chunk: ChunkId,
    pub epoch: Epoch,
    pub content: FrameContent,
}

/// Encoded once, for all subscribers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FrameContent {
    /// From `leasehold_proto::frame`.
    Entries(Bytes),
    /// A packed `ChunkNews`.
    Entities(Bytes),
}

/// What a worker holds, as of a commit that was made before this was sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Whereabouts {
    pub units: Vec<UnitId>,
    pub entities: Vec<(EntityId, UnitId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Owner {
    /// For its players and game code, and the requests and parcels that it has seen lately.
    Worker(Incarnation),
    /// For its watchers and the scopes that are open on it.
    Gateway,
}

/// What it takes to run a unit, and to move it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// For its ticks, requests, inputs and parcels.
    pub micros_per_second: u32,
    pub bytes: u32,
}

/// A worker's part of the overview of one space.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub chunks: Vec<SurveyedChunk>,
    pub players: Vec<SurveyedPlayer>,
}

impl Survey {
    pub const CHUNKS: usize = 50_000;
    pub const PLAYERS: usize = 10_000;
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SurveyedChunk {
    pub x: i32,
    pub z: i32,
    pub tick_ns: u32,
    pub entities: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SurveyedPlayer {
    pub name: String,
    pub avatar: EntityId,
    pub x: f64,
    pub z: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    /// With a number that rises with each stream that the owner opens.
    Hello(Owner, u64),
    Units(Delta<UnitId, Vec<Capabilities>>),
    Asks(Delta<AskId, Ask>),
    Progress(Delta<UnitId, Progress>),
    Costs(Delta<UnitId, Cost>),
    /// Of a gateway's players, or `None` if it has none.
    Vote(Option<Vote>),
    /// From a worker that wants its leases moved, and no new ones.
    Draining,
    /// Units in which something waits for a newer build of the game. Each is named again while that lasts.
    Outdone(Vec<UnitId>),
}
