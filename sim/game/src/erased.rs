//! The seam between a game and the engine. The game's types end here, so that editing a rule rebuilds
//! only the game's crate.

use std::{any::Any, collections::BTreeMap, ops::RangeInclusive, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use leasehold_plan::Plan;
use leasehold_world::{
    Address, Bounds, Capabilities, ChunkId, DVec3, Doc, EntityId, Entry, EntryEvent, ExchangeId, JobId, Name,
    ObjectId, Op, Outcome, Passage, Sender, Shape, Space, UnitId, UtcMillis, WorldTime,
    call::CallReply,
    demand::Readiness,
    door::{Door, Spot},
    entity::{Motion, Refusal, Soul, Standing},
    escrow::{Half, Settlement},
    job::QueuedJob,
    limits::{MESSAGE_BYTES, REASON_BYTES},
    news::{NearEvent, Sighting},
    parcel::{Glimpse, Happening, Post, Traveller},
    stored::{Desk, UnitState},
};

use crate::{
    ChunkContext, Context, EntityContext, Failure, Game, Job, Member, Parts, PlayerDemand, Random, Ray,
    Registry, Seen, Site, Spawn, StoredState, Terms, ZoneEvent, value,
};
pub use crate::{
    participant::AnyParticipant,
    parts::{Part, Pieces},
    physics::AnyPhysics,
    pool::Pool,
    registry::Piece,
};

/// What the generator made for one chunk.
pub struct Generated {
    terrain: Box<dyn Any + Send + Sync>,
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
    fn built_in_world(&self) -> &'static str;
    fn page(&self) -> &'static [(&'static str, &'static [u8])];
    fn registry(&self) -> Registry;
    fn surroundings(&self, plan: &Plan, space: Space, avatar: Sighting) -> PlayerDemand;
    fn make_chunk(&self, site: Site) -> Generated;
    /// The avatar is stored, and not yet anybody's.
    fn make_avatar(&self, plan: &Plan, player: &str, home: Space) -> (Soul, Motion);
    fn upgrade(&self, soul: &mut Soul);
    fn upgrade_unit(&self, unit: UnitId, state: &UnitState) -> UnitState;
    fn server_only(&self) -> &'static [RangeInclusive<u64>];
    fn make_physics(&self, space: Space) -> Option<Box<dyn AnyPhysics>>;
    /// No game code runs until it is polled.
    fn attempt(self: Arc<Self>, id: JobId, job: QueuedJob) -> BoxFuture<'static, Result<Doc, Failure>>;
    fn run(&self, host: &mut dyn Host, me: Sender, step: Step);
}

fn in_chunk<'a, G: Game>(
    context: Context<'a, G>,
    chunk: ChunkId,
    generated: &'a Generated,
) -> ChunkContext<'a, G> {
    ChunkContext {
        context,
        chunk,
        terrain: generated.terrain.downcast_ref().expect("this game made the terrain"),
    }
}

fn answer<G: Game>(cx: &mut Context<'_, G>, result: Result<impl crate::Value, Failure>) {
    let refuse = |failure: Failure| {
        let text = failure.to_string();
        text[..text.floor_char_boundary(REASON_BYTES)].to_owned()
    };
    cx.host.reply(result.map(|reply| value::encode("a reply", &reply, MESSAGE_BYTES)).map_err(refuse));
}

fn run_entity<G: Game>(game: &G, cx: &mut EntityContext<'_, G>, step: EntityStep) {
    match step {
        EntityStep::Tick => game.tick_entity(cx),
        EntityStep::Happened(Happening::Joined) => game.joined(cx),
        EntityStep::Happened(Happening::Left) => game.left(cx),
        EntityStep::Input(input) => match serde_json::from_str(input.json()) {
            Ok(input) => game.input(cx, input),
            Err(error) => tracing::debug!(entity = %cx.id, "an input was dropped: {:?}", error.to_string()),
        },
        EntityStep::Happened(Happening::Spawned) => game.spawned(cx),
        EntityStep::Happened(Happening::Appeared) => game.appeared(cx),
        EntityStep::Happened(Happening::Evicted) => game.evicted(cx),
        EntityStep::Happened(Happening::Woke) => game.woke(cx),
        EntityStep::Despawned => game.despawned(cx),
        EntityStep::Happened(Happening::Teleported(result)) => game.teleported(cx, result),
        EntityStep::Zone(zone, event) => game.zone(cx, zone, event),
    }
}

impl<G: Game> Rules for G {
    fn generator_version(&self) -> u32 {
        G::GENERATOR_VERSION
    }

    fn state_version(&self) -> u32 {
        G::STATE_VERSION
    }

    fn built_in_world(&self) -> &'static str {
        G::WORLD
    }

    fn page(&self) -> &'static [(&'static str, &'static [u8])] {
        G::PAGE
    }

    fn registry(&self) -> Registry {
        let mut registry = Registry::default();
        self.register(&mut registry);
        registry
    }

    fn surroundings(&self, plan: &Plan, space: Space, avatar: Sighting) -> PlayerDemand {
        self.player_demand(plan, space, &Seen::new((avatar, None)))
    }

    fn make_chunk(&self, mut site: Site) -> Generated {
        Generated {
            terrain: Box::new(self.generate(&mut site)),
            obstacles: site.obstacles,
            scenery: site.scenery,
        }
    }

    fn make_avatar(&self, plan: &Plan, player: &str, home: Space) -> (Soul, Motion) {
        self.new_player(player).build(plan, home, Standing::Stored)
    }

    fn upgrade(&self, soul: &mut Soul) {
        let (public, private) = (value::decode(&soul.public), value::decode(&soul.private));
        let mut stored = StoredState { version: soul.state_version, kind: soul.kind, public, private };
        self.migrate(&mut stored);
        let (public, private) = (Doc::new(stored.public.to_string()), Doc::new(stored.private.to_string()));
        // A migration that leaves either unreadable panics here, before anything is replaced.
        value::state::<G::Public>(&public);
        value::state::<G::Private>(&private);
        (soul.public, soul.private, soul.state_version) = (public, private, G::STATE_VERSION);
    }

    fn upgrade_unit(&self, unit: UnitId, state: &UnitState) -> UnitState {
        let kind = Name::new(match &unit {
            UnitId::Record(record) => record.kind(),
            UnitId::Chunk(_) => "chunk",
            UnitId::Region(_) => "region",
            _ => "login",
        });
        let mut stored = StoredState {
            version: state.version,
            kind,
            public: crate::Json::Null,
            private: value::decode(&state.doc),
        };
        self.migrate(&mut stored);
        UnitState { version: G::STATE_VERSION, doc: Doc::new(stored.private.to_string()) }
    }

    fn server_only(&self) -> &'static [RangeInclusive<u64>] {
        G::SERVER_ONLY
    }

    fn make_physics(&self, space: Space) -> Option<Box<dyn AnyPhysics>> {
        Some(Box::new(self.physics(space)?))
    }

    fn attempt(self: Arc<Self>, id: JobId, job: QueuedJob) -> BoxFuture<'static, Result<Doc, Failure>> {
        async move {
            let job = Job {
                id,
                attempt: job.attempts,
                deadline: job.deadline,
                request: value::decode(&job.request),
            };
            Ok(value::encode("a job's result", &self.job(job).await?, MESSAGE_BYTES))
        }
        .boxed()
    }

    fn run(&self, host: &mut dyn Host, me: Sender, step: Step) {
        let mut cx = Context::new(host, me);
        match step {
            Step::Tick(chunk, generated) => self.tick(&mut in_chunk(cx, chunk, &generated)),
            Step::EntryChanged { chunk, generated, object, event, previous } => {
                self.entry_changed(&mut in_chunk(cx, chunk, &generated), object, &event, previous.as_ref());
            }
            Step::TickRegion(region) => self.tick_region(&mut cx, region),
            Step::Entity(id, step) => run_entity(self, &mut EntityContext { context: cx, id }, step),
            Step::Message { from, message, sent_at } => {
                cx.sent_at = Some(sent_at);
                self.message(&mut cx, from, value::decode(&message));
            }
            Step::CatchUp(passage) => self.catch_up(&mut cx, passage),
            Step::LookedUp(id, found) => self.looked_up(&mut cx, id, found.map(|found| Member::new(*found))),
            Step::Call(request) => {
                let reply = self.call(&mut cx, value::decode(&request));
                answer(&mut cx, reply);
            }
            Step::Login(player) => {
                let admitted = self.login(&mut cx, &player);
                answer(&mut cx, admitted);
            }
            Step::TakeGoods { exchange, gives, gets } => {
                let terms = Terms {
                    exchange,
                    partner: gets.owner,
                    gives: value::decode(&gives.goods),
                    gets: value::decode(&gets.goods),
                };
                let mut owner = EntityContext { context: cx, id: gives.owner };
                let taken = self.take_goods(&mut owner, terms);
                answer(&mut owner, taken);
            }
            Step::ReceiveGoods(goods, settlement) => {
                self.receive_goods(&mut cx, value::decode(&goods), settlement)
            }
            Step::Exchanged(exchange, result) => self.exchanged(&mut cx, exchange, result),
            Step::JobDone { job, request, result } => self.job_done(
                &mut cx,
                job,
                value::decode(&request),
                result.map(|result| value::decode(&result)),
            ),
            Step::Undeliverable { to, message } => self.undeliverable(&mut cx, to, value::decode(&message)),
            Step::Timer(message) => self.timer(&mut cx, value::decode(&message)),
            Step::Answered { note, outcome } => self.answered(&mut cx, value::decode(&note), outcome),
            Step::Readiness(demand, readiness) => self.readiness(&mut cx, demand, readiness),
            Step::SpawnFailed { soul, motion, refusal } => {
                self.spawn_failed(&mut cx, Spawn::unbuild(&soul, motion), refusal)
            }
        }
    }
}
