//! What a game implements, and what it calls. A game gets all of it through the `leasehold` crate, and [`Game`] has
//! an example.

#![warn(missing_docs)]

mod authorship;
mod cast;
mod chunk;
mod context;
mod dispatch;
mod doors;
mod entity;
#[doc(hidden)]
pub mod erased;
mod exchange;
mod jobs;
mod maps;
mod member;
mod participant;
mod parts;
mod physics;
mod players;
mod pool;
mod records;
mod registry;
mod rings;
mod seen;
mod site;
mod spawn;
mod time;
mod unknown;
mod value;
#[doc(hidden)]
pub mod walkers;

use std::ops::RangeInclusive;

pub use cast::{Hit, Ray};
pub use chunk::ChunkContext;
pub use context::{Context, NotHeld, Wake};
pub use entity::EntityContext;
pub use exchange::Terms;
pub use jobs::Job;
use leasehold_plan::Plan;
use leasehold_world::{
    Address, DVec3, EntityId, Entry, EntryEvent, ExchangeId, JobId, Name, ObjectId, Outcome, Passage, Space,
    demand::Readiness, entity::Refusal, escrow::Settlement,
};
pub use member::Member;
pub use participant::{Failure, Node, Participant};
pub use parts::Parts;
pub use physics::{Physics, SpaceContext};
pub use pool::Pooled;
pub use registry::Registry;
pub use rings::{PlayerDemand, Rings};
pub use seen::Seen;
pub use serde_json::Value as Json;
pub use site::{Random, Site};
pub use spawn::Spawn;
pub use value::{State, StoredState, Value};

/// What [`Game::zone`] hears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ZoneEvent {
    /// The zone has become the entity's innermost.
    Enter,
    /// On each later tick.
    Stay,
    /// It no longer is.
    Exit,
}

/// A game's rules.
///
/// Each call that takes a context is one atomic step: all that it changes and sends is committed together,
/// or, if it panics, not at all. A call that would pass a limit panics, and names it. Steps must not block.
/// Keep state in the world, not in `self`, because the next step may run in another process.
///
/// Only the types, [`GENERATOR_VERSION`](Self::GENERATOR_VERSION) and [`generate`](Self::generate) are required.
/// Here the first player to dig in a chunk gets its gold, and the others are told that they are late:
///
/// ```
/// # mod leasehold { pub use {leasehold_game::*, leasehold_world::{Expect, ObjectId, Op}}; }
/// use leasehold::{EntityContext, Expect, Game, ObjectId, Op, Site};
///
/// const TREASURE: ObjectId = ObjectId(0);
///
/// struct GoldRush;
///
/// impl Game for GoldRush {
///     const GENERATOR_VERSION: u32 = 1;
///     type Terrain = ();
///     type Public = ();
///     /// The player's gold.
///     type Private = u32;
///     type Input = ();
///     type Message = ();
///     type Event = String;
///
///     fn generate(&self, _: &mut Site) {}
///
///     fn input(&self, cx: &mut EntityContext<'_, Self>, _dig: ()) {
///         if cx.apply(Op::cas(TREASURE, Expect::Untouched, Some(1.into()))).is_applied() {
///             cx.edit_private(|gold| *gold += 10);
///         } else {
///             cx.reply(&"Somebody was here first.".into());
///         }
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Game: Send + Sync + Sized + 'static {
    /// Raise it when [`generate`](Self::generate) gives an object id another meaning. A world refuses a
    /// version other than the one that it was made with.
    const GENERATOR_VERSION: u32;

    /// Raise it when stored entities need [`migrate`](Self::migrate). Adding a field does not.
    const STATE_VERSION: u32 = 1;

    /// Raise it with each build that adds or removes a field or a variant of the types below. In a rolling
    /// upgrade it tells which workers are the newer, and so where to move what the others cannot read.
    const RELEASE: u32 = 1;

    /// The world file that is used without `--world`.
    const WORLD: &'static str = "";

    /// Files that the gateway serves on the players' port, by name. `index.html` is also served at `/`.
    const PAGE: &'static [(&'static str, &'static [u8])] = &[];

    /// The objects whose entries players and watchers are never sent. Game code and the API still read them.
    const SERVER_ONLY: Option<RangeInclusive<u64>> = None;

    /// What the generator makes for one chunk. It is never stored.
    type Terrain: Send + Sync + 'static;
    /// The state of an entity that all who are near it see.
    type Public: State;
    /// The state of an entity that only game code and, for an avatar, its player see.
    type Private: State;
    /// What a player sends.
    type Input: Value;
    /// What game code sends to game code: in messages, in timers, and as notes on requests.
    type Message: Value;
    /// What players are sent.
    type Event: Value;

    /// Names the participant types and the authored content that a world file may use.
    fn register(&self, registry: &mut Registry) {}

    /// Must give the same result for the same site, in every process. It runs off the tick.
    fn generate(&self, site: &mut Site) -> Self::Terrain;

    /// Brings state that was stored under an earlier [`STATE_VERSION`](Self::STATE_VERSION) up to date. In a
    /// rolling upgrade it also runs on copies of older workers' ghosts, whose `private` is null.
    fn migrate(&self, stored: &mut StoredState) {}

    /// The avatar of a player who logs in for the first time. Its position also serves when a returning
    /// player cannot be placed where they were.
    fn new_player(&self, player: &str) -> Spawn<Self> {
        Spawn::new("player", DVec3::ZERO)
    }

    /// What must be loaded around an avatar. It is asked every two seconds, and whenever the avatar has
    /// moved a quarter of a chunk. The avatar's own chunk is always kept enterable.
    fn player_demand(&self, plan: &Plan, space: Space, avatar: &Seen<Self>) -> PlayerDemand {
        Rings::standard(plan).around(plan, space, avatar.position)
    }

    /// Runs for each chunk on every tick at full, and on the slow tick at background.
    fn tick(&self, cx: &mut ChunkContext<'_, Self>) {}

    /// The same for a region, whose tier is the highest that any of its demands asks for.
    fn tick_region(&self, cx: &mut Context<'_, Self>, region: Name) {}

    /// Runs for each live entity when its chunk ticks. If that is enterable, it then moves by its velocity.
    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {}

    /// An entry of this chunk was set, was cleared or expired, whoever caused it. What expired while the
    /// chunk was unloaded is heard when it is next loaded.
    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        event: &EntryEvent,
        previous: Option<&Entry>,
    ) {
    }

    /// The player's avatar has been placed in the world. A resume, or a second login, is not a join.
    fn joined(&self, cx: &mut EntityContext<'_, Self>) {}

    /// The avatar is about to be stored.
    fn left(&self, cx: &mut EntityContext<'_, Self>) {}

    /// Inputs come once and in order. One that is not an `Input` of the newest live build is dropped.
    ///
    /// To refuse one, say why with [`EntityContext::reply`] before changing anything. Only a panic undoes a step.
    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Self::Input) {}

    /// The entity of a [`Context::spawn`] has been placed.
    fn spawned(&self, cx: &mut EntityContext<'_, Self>) {}

    /// A [`Context::spawn`] was refused. This runs for whoever asked, and gives back what it held.
    fn spawn_failed(&self, cx: &mut Context<'_, Self>, spawn: Spawn<Self>, refusal: Refusal) {}

    /// The entity's last step, after [`EntityContext::despawn`]. If it panics, the entity is kept and parked.
    fn despawned(&self, cx: &mut EntityContext<'_, Self>) {}

    /// The one result of an [`EntityContext::teleport`]. After a refusal the entity is where it was.
    fn teleported(&self, cx: &mut EntityContext<'_, Self>, result: Result<DVec3, Refusal>) {}

    /// The innermost zone that an entity is in has changed, or has not.
    fn zone(&self, cx: &mut EntityContext<'_, Self>, zone: Name, event: ZoneEvent) {}

    /// A message for this entity, chunk, region or record. An avatar gets its messages while its player is away too.
    fn message(&self, cx: &mut Context<'_, Self>, from: Address, message: Self::Message) {}

    /// A message came back, because `to` does not exist. If its sender is gone too, this runs for the unit
    /// that the sender was in.
    fn undeliverable(&self, cx: &mut Context<'_, Self>, to: Address, message: Self::Message) {}

    /// A timer of this entity, chunk or region is due.
    fn timer(&self, cx: &mut Context<'_, Self>, message: Self::Message) {}

    /// The outcome of a [`Context::request`], with its note. If the entity that asked is gone, this runs
    /// for the unit that it was in.
    fn answered(&self, cx: &mut Context<'_, Self>, note: Self::Message, outcome: Outcome) {}

    /// How a [`Context::set_demand`] came out, for whoever made it: ready, failed, or superseded before it
    /// was either. One that failed is heard of again if it becomes ready.
    fn readiness(&self, cx: &mut Context<'_, Self>, demand: Name, readiness: Readiness) {}

    /// Game time has gone by for this entity, chunk or region. It runs on waking, before any other step and
    /// before any player sees it; on each hour of a skip; and as each hour strikes while it is loaded. No
    /// hour or midnight is missed or given twice. Work out the result from [`Passage::steps`].
    ///
    /// A chunk or region that has nothing stored has no past, so its time starts when it is loaded.
    fn catch_up(&self, cx: &mut Context<'_, Self>, passage: Passage) {}

    /// An entity that was stowed, by [`EntityContext::appear_at`] or [`EntityContext::lodge`], is live again.
    fn appeared(&self, cx: &mut EntityContext<'_, Self>) {}

    /// Its instance has been freed. Unless it despawns now, it goes to the way out.
    fn evicted(&self, cx: &mut EntityContext<'_, Self>) {}

    /// A time skip has ended, and has woken this avatar.
    fn woke(&self, cx: &mut EntityContext<'_, Self>) {}

    /// The result of a [`Context::look_up`]. `None` means that there is no such entity.
    fn looked_up(&self, cx: &mut Context<'_, Self>, entity: EntityId, found: Option<Member<Self>>) {}

    /// A request to this entity, chunk or region from an operator or a service, by `leasehold send`. Players
    /// cannot make one. An error goes back to the caller, and discards what the step did.
    fn call(&self, cx: &mut Context<'_, Self>, request: Json) -> Result<Json, Failure> {
        Err("this game takes no calls".into())
    }

    /// Runs in the player's record before each login, but not before a resume. An error refuses the login,
    /// is shown to the player, and discards what the step did.
    fn login(&self, cx: &mut Context<'_, Self>, player: &str) -> Result<(), Failure> {
        Ok(())
    }

    /// Takes `terms.gives` from this entity for a [`Context::exchange`]. Check here that it has the goods and
    /// has agreed. An error or a panic calls the exchange off, and discards what the step did.
    fn take_goods(&self, cx: &mut EntityContext<'_, Self>, terms: Terms<Self>) -> Result<(), Failure> {
        Err("this game does not trade".into())
    }

    /// Runs exactly once for each side that gave. If that entity is gone, it runs for the unit that it was in.
    fn receive_goods(&self, cx: &mut Context<'_, Self>, goods: Self::Message, settlement: Settlement) {
        panic!("this game takes goods, and has no `receive_goods`");
    }

    /// How a [`Context::exchange`] was decided, once, for whoever started it.
    fn exchanged(&self, cx: &mut Context<'_, Self>, exchange: ExchangeId, result: Result<(), String>) {}

    /// Does a [`Context::queue_job`], off the tick and at least once. An error or a panic is tried again until
    /// the deadline, so give a lasting refusal as a result. It must not block: see `leasehold::off_thread`.
    fn job(&self, job: Job<Self>) -> impl Future<Output = Result<Self::Message, Failure>> + Send {
        async { Err("this game has no jobs".into()) }
    }

    /// A job's one result, or its last error, for whoever queued it. If that entity is gone, this runs for the
    /// unit that it was in.
    fn job_done(
        &self,
        cx: &mut Context<'_, Self>,
        job: JobId,
        request: Self::Message,
        result: Result<Self::Message, String>,
    ) {
    }

    /// What this worker keeps for a space while it has any of its chunks, if anything.
    fn physics(&self, space: Space) -> Option<Box<dyn Physics<Self>>> {
        None
    }
}
