//! The seam between a game and the engine. The game's types end here, so that editing a rule rebuilds
//! only the game's crate.

use std::{any::Any, collections::BTreeMap, ops::RangeInclusive, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use leasehold_plan::Plan;
use leasehold_world::{
    Address, Bounds, Build, Capabilities, ChunkId, DVec3, Doc, EntityId, Entry, EntryEvent, ExchangeId,
    JobId, Name, ObjectId, Op, Outcome, Passage, Sender, Shape, Space, UnitId, UtcMillis, WorldTime,
    call::CallReply,
    demand::Readiness,
    door::{Door, Spot},
    entity::{Motion, Refusal, Soul},
    escrow::{Half, Settlement},
    job::QueuedJob,
    news::{NearEvent, Sighting},
    parcel::{Glimpse, Happening, Post, Traveller},
    stored::{Desk, UnitState},
};

pub use crate::authorship::Program;
use crate::{Failure, Parts, PlayerDemand, Random, Ray, Registry, Site, ZoneEvent};
pub use crate::{
    participant::AnyParticipant,
    parts::{Part, Pieces},
    physics::AnyPhysics,
    pool::Pool,
    registry::Piece,
};

/// What a step unwinds with, in place of a panic, when it meets a value that only another build can read whole.
#[derive(Clone, Debug)]
pub struct Unreadable(pub String);

/// What the generator made for one chunk.
pub struct Generated {
    pub(crate) terrain: Box<dyn Any + Send + Sync>,
    pub obstacles: BTreeMap<ObjectId, Shape>,
    pub scenery: Option<Doc>,
}

/// What a unit's committed nodes give it, all at once.
#[derive(Clone, Default)]
pub struct Loadout {
    pub capabilities: Capabilities,
    pub parts: Parts,
    pub terrain: Option<Arc<Generated>>,
    pub has_collision: bool,
    /// It steps once in this many ticks.
    pub pace: Option<u32>,
    pub is_replicated: bool,
}

/// With its age, if it is a ghost.
pub type Found = (Sighting, Option<Duration>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Census {
    pub present: Vec<EntityId>,
    pub members: Vec<EntityId>,
}

/// The engine, as a step sees it. Entities and units that are named are held, and a call that passes the
/// step's allowance panics.
pub trait Host {
    fn now(&self) -> UtcMillis;
    fn world_time(&self) -> WorldTime;
    fn plan(&self) -> &Plan;
    /// A worker of a newer build is live, or was a moment ago.
    fn expects_newer_build(&self) -> bool;
    fn random(&mut self) -> &mut Random;
    fn new_entity_id(&mut self) -> EntityId;
    fn entry(&self, unit: UnitId, object: ObjectId) -> Option<&Entry>;
    /// `None` if the unit is not held.
    fn apply(&mut self, unit: UnitId, op: Op) -> Option<Outcome>;
    /// It is held, and yet to catch up.
    fn is_behind(&self, unit: UnitId) -> bool;
    fn loadout(&self, unit: UnitId) -> &Loadout;
    fn desk(&self, unit: UnitId) -> &Desk;
    fn desk_mut(&mut self, unit: UnitId) -> &mut Desk;
    fn soul(&self, entity: EntityId) -> &Soul;
    fn soul_mut(&mut self, entity: EntityId) -> &mut Soul;
    fn motion(&self, entity: EntityId) -> &Motion;
    fn motion_mut(&mut self, entity: EntityId) -> &mut Motion;
    fn post(&mut self, post: Post, bytes: usize);
    fn emit_to(&mut self, avatar: EntityId, event: Doc);
    fn emit_near(&mut self, chunk: ChunkId, event: NearEvent);
    fn teleport(&mut self, entity: EntityId, target: Spot);
    /// Voids the reservation of a teleport that is under way, and asks for another.
    fn reserve_anew(&mut self, entity: EntityId);
    fn use_door(&mut self, entity: EntityId, door: Door);
    /// A despawn is not taken back by a later one.
    fn exit(&mut self, entity: EntityId, exit: Exit);
    /// The unit of an entity that is held here, and whose code may run.
    fn reach(&self, entity: EntityId, state_version: u32) -> Option<UnitId>;
    /// Sends a new entity to its chunk.
    fn launch(&mut self, chunk: ChunkId, traveller: Traveller, bytes: usize);
    fn emit_in(&mut self, channel: Arc<str>, event: Doc);
    fn reply_to_input(&mut self, avatar: EntityId, reply: Doc);
    /// Says whether it may go there.
    fn displace(&mut self, entity: EntityId, position: DVec3) -> bool;
    fn bodies_in(&self, chunk: ChunkId) -> Vec<Found>;
    /// Each with its distance, nearest first. `None` is an obstacle.
    fn cast(&self, space: Space, ray: Ray) -> Vec<(f64, Option<Found>)>;
    /// `None` wakes it.
    fn set_sleep(&mut self, avatar: EntityId, hours: Option<Option<u32>>);
    fn is_asleep(&self, avatar: EntityId) -> bool;
    /// Of a step that can refuse. An error discards the step.
    fn reply(&mut self, reply: CallReply);
    fn look(&self, space: Space, bounds: Bounds) -> Vec<Found>;
    fn find(&self, space: Space, entity: EntityId) -> Option<Found>;
    fn zone_census(&self, zone: Name) -> Census;
}

/// How an entity leaves the world after its step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Despawn,
    Appear(Spot),
    Lodge(Spot, WorldTime),
}

/// One call of game code.
#[derive(Clone)]
pub enum Step {
    Tick(ChunkId, Arc<Generated>),
    EntryChanged {
        chunk: ChunkId,
        generated: Arc<Generated>,
        object: ObjectId,
        event: EntryEvent,
        previous: Option<Entry>,
    },
    TickRegion(Name),
    Entity(EntityId, EntityStep),
    Message {
        from: Address,
        message: Doc,
        sent_at: WorldTime,
    },
    Undeliverable {
        to: Address,
        message: Doc,
    },
    Timer(Doc),
    Answered {
        note: Doc,
        outcome: Outcome,
    },
    SpawnFailed {
        soul: Arc<Soul>,
        motion: Motion,
        refusal: Refusal,
    },
    Readiness(Name, Readiness),
    CatchUp(Passage),
    LookedUp(EntityId, Option<Box<Glimpse>>),
    Call(Doc),
    Login(Arc<str>),
    TakeGoods {
        exchange: ExchangeId,
        gives: Half,
        gets: Half,
    },
    ReceiveGoods(Doc, Settlement),
    Exchanged(ExchangeId, Result<(), String>),
    JobDone {
        job: JobId,
        request: Doc,
        result: Result<Doc, String>,
    },
}

#[derive(Clone)]
pub enum EntityStep {
    Tick,
    Input(Doc),
    Happened(Happening),
    Despawned,
    Zone(Name, ZoneEvent),
}

/// A game, as the engine sees it.
pub trait Rules: Send + Sync {
    fn generator_version(&self) -> u32;
    fn state_version(&self) -> u32;
    fn build(&self) -> Build;
    fn built_in_world(&self) -> &'static str;
    fn page(&self) -> &'static [(&'static str, &'static [u8])];
    fn registry(&self) -> Registry;
    fn surroundings(&self, plan: &Plan, space: Space, avatar: Sighting) -> PlayerDemand;
    fn make_chunk(&self, site: Site) -> Generated;
    /// The avatar is stored, and not yet anybody's.
    fn make_avatar(&self, plan: &Plan, player: &str, home: Space) -> (Soul, Motion);
    fn upgrade(&self, soul: &mut Soul);
    fn upgrade_ghost(&self, ghost: &mut Sighting);
    fn upgrade_unit(&self, unit: UnitId, state: &UnitState) -> UnitState;
    fn server_only(&self) -> Option<RangeInclusive<u64>>;
    fn make_physics(&self, space: Space) -> Option<Box<dyn AnyPhysics>>;
    /// Unwinds as a step that was given this message would.
    fn read_message(&self, message: &Doc);
    /// No game code runs until it is polled.
    fn attempt(self: Arc<Self>, id: JobId, job: QueuedJob) -> BoxFuture<'static, Result<Doc, Failure>>;
    fn run(&self, host: &mut dyn Host, me: Sender, step: Step);
}
