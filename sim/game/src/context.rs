use std::{marker::PhantomData, time::Duration};

use leasehold_plan::Plan;
use leasehold_world::{
    Address, Bounds, Capabilities, ChunkId, DVec3, EntityId, Entry, ObjectId, Op, Outcome, Sender, Space,
    UnitId, UtcMillis, WorldTime, Zone,
    demand::{BadNeed, Coverage, Need},
    entity::{Body, Due, Purpose, Standing, Timer, Timers},
    limits::{COORDINATE, MESSAGE_BYTES, SMALL_VALUE_BYTES, TIMERS, ZONE_CHUNKS},
    news::NearEvent,
    parcel::{Parcel, Post, Traveller, Way},
};

use crate::{EntityContext, Game, Parts, Random, Seen, Site, Spawn, erased::Host, spawn, value};

const PACKED_CHUNK_BYTES: usize = 16;
/// On x and z. Any chunk may be loaded and ask about itself, and the furthest of the widest is within this.
const QUERY_REACH: f64 = 1e13;

/// Why [`Context::try_apply`] did nothing. [`Context::request`] reaches any chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this worker does not hold {0}, so nothing was done")]
pub struct NotHeld(pub ChunkId);

/// What a timer does when it is due in a unit that sleeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// It loads the unit.
    Yes,
    /// It fires when the unit is next loaded.
    No,
}

/// One step's way to the world. The step belongs to an entity, a chunk or a region.
pub struct Context<'a, G> {
    pub(crate) host: &'a mut dyn Host,
    pub(crate) me: Sender,
    pub(crate) sent_at: Option<WorldTime>,

    game: PhantomData<G>,
}

impl<'a, G: Game> Context<'a, G> {
    pub(crate) fn new(host: &'a mut dyn Host, me: Sender) -> Self {
        Self { host, me, sent_at: None, game: PhantomData }
    }

    pub(crate) fn of_entity(host: &'a mut dyn Host, unit: UnitId, id: EntityId) -> EntityContext<'a, G> {
        EntityContext { id, context: Self::new(host, Sender { unit, entity: Some(id) }) }
    }

    /// Whose step this is.
    pub fn address(&self) -> Address {
        self.me.address()
    }

    /// The unit whose step this is, or that its entity is in.
    pub fn unit(&self) -> UnitId {
        self.me.unit
    }

    /// `None` if this is a unit's step.
    pub fn as_entity(&mut self) -> Option<EntityContext<'_, G>> {
        Some(EntityContext {
            id: self.me.entity?,
            context: Context { sent_at: self.sent_at, ..Context::new(self.host, self.me) },
        })
    }

    /// Another entity of this step's unit, to be changed in the same atomic step. `None` if it is elsewhere, if
    /// only just over the border, has been despawned, or may not run. Send a message or start an exchange then.
    pub fn entity(&mut self, id: EntityId) -> Option<EntityContext<'_, G>> {
        let unit = self.host.reach(id, G::STATE_VERSION).filter(|unit| *unit == self.me.unit)?;
        value::require_version::<G>(self.host.soul(id).state_version);
        Some(Context::of_entity(self.host, unit, id))
    }

    /// The space of this step's entity or chunk. For a region it is the overworld.
    pub fn space(&self) -> Space {
        match (self.me.entity, self.me.unit) {
            (Some(entity), _) => self.host.soul(entity).space,
            (None, unit) => unit.chunk().map_or(Space::Overworld, |chunk| chunk.space),
        }
    }

    /// The server's clock. It never runs backwards for a unit, wherever the unit moves.
    pub fn now(&self) -> UtcMillis {
        self.host.now()
    }

    /// The compiled world file, with the grid and the regions.
    pub fn plan(&self) -> &Plan {
        self.host.plan()
    }

    /// The time from one tick of this unit to the next, which is longer at background.
    pub fn tick_length(&self) -> Duration {
        self.plan().tick() * self.host.loadout(self.me.unit).pace.unwrap_or(1)
    }

    /// What this unit's committed tier has.
    pub fn capabilities(&self) -> &Capabilities {
        &self.host.loadout(self.me.unit).capabilities
    }

    /// This unit's participants, authored content and pools.
    pub fn parts(&self) -> &Parts {
        &self.host.loadout(self.me.unit).parts
    }

    /// Seeded, so that a simulated run replays exactly.
    pub fn random(&mut self) -> &mut Random {
        self.host.random()
    }

    /// For running the generator on any chunk, held or not.
    pub fn site(&self, chunk: ChunkId) -> Site {
        Site::new(self.plan(), chunk)
    }

    /// This unit's entry for an object. `None` means untouched.
    pub fn entry(&self, object: ObjectId) -> Option<&Entry> {
        self.host.entry(self.me.unit, object)
    }

    /// Applies an operation to this unit's entries, at once.
    pub fn apply(&mut self, op: Op) -> Outcome {
        self.host.apply(self.me.unit, op).expect("a step's own unit is held")
    }

    /// Applies an operation to a chunk at once, as part of this step, if this worker holds it. It does
    /// not in the moment before that chunk has caught up with a new hour.
    pub fn try_apply(&mut self, chunk: ChunkId, op: Op) -> Result<Outcome, NotHeld> {
        if self.me.unit != chunk.into() && self.host.is_behind(chunk.into()) {
            return Err(NotHeld(chunk));
        }
        self.host.apply(chunk.into(), op).ok_or(NotHeld(chunk))
    }

    /// Applies an operation to a chunk wherever it is, exactly once, after this step is committed. That
    /// loads the chunk if need be. The outcome comes to [`Game::answered`] exactly once, with `note`.
    pub fn request(&mut self, chunk: ChunkId, op: Op, note: &G::Message) {
        let note = value::store::<G, _>("a note", note, MESSAGE_BYTES);
        let bytes = note.json().len();
        match spawn::require_reachable(self.plan(), self.space(), chunk).and_then(|()| op.check()) {
            Ok(weight) => {
                self.post(vec![chunk.into()], Parcel::Request { from: self.me, op, note }, bytes + weight)
            }
            Err(rejection) => self.post(
                self.me.way_back(),
                Parcel::Answer { note, outcome: Outcome::Rejected(rejection) },
                bytes,
            ),
        }
    }

    /// Sends a message to an entity, a chunk, a region or a record, and wakes that if it sleeps. It
    /// arrives exactly once, in order for each sender and receiver, or comes back to [`Game::undeliverable`].
    pub fn send(&mut self, to: impl Into<Address>, message: &G::Message) {
        let (to, message) = (to.into(), value::store::<G, _>("a message", message, MESSAGE_BYTES));
        let route = match to {
            Address::Entity(_) => [vec![to], self.me.way_back()].concat(),
            Address::Unit(UnitId::Chunk(chunk))
                if spawn::require_reachable(self.plan(), self.space(), chunk).is_ok() =>
            {
                vec![to]
            }
            Address::Unit(UnitId::Region(region)) if self.plan().has_region(region) => vec![to],
            Address::Unit(UnitId::Record(record)) if self.plan().has_record(record) => vec![to],
            Address::Unit(_) => self.me.way_back(),
        };
        let bytes = message.json().len();
        self.post(
            route,
            Parcel::Message { from: self.address(), to, message, sent_at: self.world_time() },
            bytes,
        );
    }

    /// Sets a durable timer on this step's entity or unit, in place of any with the same key.
    pub fn set_timer(&mut self, key: &str, after: Duration, wake: Wake, message: &G::Message) {
        self.put_timer(key, Due::Utc(self.now() + after), wake, message);
    }

    pub(crate) fn put_timer(&mut self, key: &str, at: Due, wake: Wake, message: &G::Message) {
        let message = value::store::<G, _>(
            "a timer, without its key,",
            message,
            SMALL_VALUE_BYTES.saturating_sub(key.len()),
        );
        let timer = Timer { at, wakes: wake == Wake::Yes, message };
        self.timers().insert(key.into(), timer);
        assert!(self.timers().len() <= TIMERS, "the limit is {TIMERS} timers an entity or unit");
    }

    /// Cancelling one that is not set is harmless.
    pub fn cancel_timer(&mut self, key: &str) {
        self.timers().remove(key);
    }

    /// Places a new entity after this step is committed. One of [`Game::spawned`] and
    /// [`Game::spawn_failed`] follows. Messages to the id wait until then.
    pub fn spawn(&mut self, spawn: Spawn<G>) -> EntityId {
        let (soul, motion) =
            spawn.build(self.plan(), self.space(), Standing::Dormant(Purpose::Spawn(self.me)));
        let (id, chunk) = (self.host.new_entity_id(), self.plan().grid.chunk_of(soul.space, motion.position));
        let bytes = soul.public.json().len() + soul.private.json().len();
        let body = Body { motion, input: 0, time: self.world_time() };
        let traveller =
            Traveller { id, soul: soul.into(), body, way: Way::Carried, ticked: 0, heard_at: self.now() };
        self.host.launch(chunk, traveller, bytes);
        id
    }

    /// Sends an event to an avatar's player, after this step is committed. A player who is away misses it.
    pub fn emit_to(&mut self, avatar: EntityId, event: &G::Event) {
        self.host.emit_to(avatar, value::encode("an event", event, SMALL_VALUE_BYTES));
    }

    /// Sends an event to the players within `radius` of a point in this step's space, after the commit.
    /// It reaches no further than they can see.
    pub fn emit_near(&mut self, point: DVec3, radius: f64, event: &G::Event) {
        let chunk = spawn::locate(self.plan(), self.space(), self.space(), point);
        spawn::check_radius(radius, COORDINATE);
        self.host.emit_near(
            chunk,
            NearEvent { point, radius, event: value::encode("an event", event, SMALL_VALUE_BYTES) },
        );
    }

    /// The live entities in a box of this step's space: all of this worker's, and ghosts of other workers'
    /// out to the ghost range.
    pub fn in_box(&self, bounds: Bounds) -> Vec<Seen<G>> {
        for corner in [bounds.min, bounds.max] {
            let is_sound = corner.is_finite() && corner.x.abs().max(corner.z.abs()) <= QUERY_REACH;
            assert!(
                is_sound,
                "a query reaches {:?}, which is not within ±{QUERY_REACH:?}",
                corner.to_array()
            );
        }
        if bounds.min.cmpgt(bounds.max).any() {
            return Vec::new();
        }
        self.host.look(self.space(), bounds).into_iter().map(Seen::new).collect()
    }

    /// As [`in_box`](Self::in_box), for a sphere, nearest first.
    pub fn within(&self, centre: DVec3, radius: f64) -> Vec<Seen<G>> {
        spawn::check_radius(radius, COORDINATE);
        let mut found = self.in_box(Bounds::around(centre, radius));
        found.retain(|seen| seen.distance(centre) <= radius);
        found.sort_by(|a, b| a.distance(centre).total_cmp(&b.distance(centre)));
        found
    }

    /// A live entity of this step's space, if a query could find it.
    pub fn find(&self, entity: EntityId) -> Option<Seen<G>> {
        self.host.find(self.space(), entity).map(Seen::new)
    }

    /// Makes or changes a zone, or with `None` removes it. It takes effect in each chunk a few commits later.
    pub fn set_zone(&mut self, name: &str, zone: Option<Zone>) {
        let (name, plan) = (spawn::name(name), self.plan());
        assert!(
            plan.zones.iter().all(|(fixed, _)| *fixed != name),
            "the zone \"{name}\" belongs to the world file"
        );
        if let Some(zone) = &zone {
            zone.check().unwrap_or_else(|error| panic!("the zone \"{name}\" is refused: {error}"));
            spawn::locate(plan, self.space(), zone.space, DVec3::ZERO);
            let mut reached = plan.grid.chunks_in(zone.space, zone.shape.bounds().grown(plan.ghost_range));
            assert!(
                reached.nth(ZONE_CHUNKS).is_none(),
                "a zone made at run time may reach {ZONE_CHUNKS} chunks at most"
            );
        }
        self.post(
            vec![UnitId::Zone(name).into()],
            Parcel::SetZone(name, zone.map(Into::into)),
            SMALL_VALUE_BYTES,
        );
    }

    /// Raw presence: of the entities that a query could find, those inside the zone's shape.
    pub fn zone_presence(&self, name: &str) -> Vec<EntityId> {
        self.host.zone_census(spawn::name(name)).present
    }

    /// Effective membership: of the entities that a query could find, those that the game has been told
    /// are in the zone.
    pub fn zone_members(&self, name: &str) -> Vec<EntityId> {
        self.host.zone_census(spawn::name(name)).members
    }

    /// Makes or updates the demand of this name, after this step is committed. It is durable, and lasts until
    /// any step [releases](Self::release_demand) it. The result comes to [`Game::readiness`].
    pub fn set_demand(&mut self, name: &str, need: Need) -> Result<(), BadNeed> {
        self.plan().resolve(&need)?;
        let named = if let Coverage::Chunks(chunks) = &need.coverage { chunks.len() } else { 0 };
        self.post_demand(name, Some(need), named * PACKED_CHUNK_BYTES);
        Ok(())
    }

    /// Releasing one that does not exist is harmless.
    pub fn release_demand(&mut self, name: &str) {
        self.post_demand(name, None, 0);
    }

    fn post_demand(&mut self, name: &str, need: Option<Need>, bytes: usize) {
        self.post(
            vec![UnitId::Demand(spawn::name(name)).into()],
            Parcel::SetDemand { by: self.me, need },
            bytes,
        );
    }

    pub(crate) fn post(&mut self, route: Vec<Address>, parcel: Parcel, bytes: usize) {
        self.host.post(Post { route, parcel }, bytes);
    }

    fn timers(&mut self) -> &mut Timers {
        match self.me.entity {
            Some(entity) => &mut self.host.soul_mut(entity).timers,
            None => &mut self.host.desk_mut(self.me.unit).timers,
        }
    }
}

/// Lets a wrapper of [`Context`] be used as one.
macro_rules! deref_to_context {
    ($wrapper:ident) => {
        impl<'a, G: Game> std::ops::Deref for $wrapper<'a, G> {
            type Target = Context<'a, G>;

            fn deref(&self) -> &Self::Target {
                &self.context
            }
        }

        impl<G: Game> std::ops::DerefMut for $wrapper<'_, G> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.context
            }
        }
    };
}
pub(crate) use deref_to_context;
