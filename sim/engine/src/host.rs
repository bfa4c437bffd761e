//! What a step can do. Each change is logged, so that a panic can undo it.

use leasehold_game::{
    Random, Ray,
    erased::{Census, Exit, Found, Host, Loadout},
};
use leasehold_plan::Plan;
use leasehold_world::{
    Address, Bounds, ChunkId, DVec3, Doc, EntityId, Entry, Name, ObjectId, Op, Outcome, Sender, Space,
    UnitId, UtcMillis, WorldTime,
    broadcast::Broadcast,
    call::CallReply,
    door::{Door, Spot},
    entity::{Motion, Refusal, Soul, Standing},
    news::NearEvent,
    parcel::{Parcel, Post, Search, Traveller},
    player::OwnNews,
    stored::Desk,
};
use std::sync::Arc;

use crate::state::{State, Undo};

/// What a parcel or an event costs beyond the game's bytes in it.
const ENVELOPE_BYTES: usize = 128;

impl State {
    /// For the engine's own parcels.
    pub fn send(&mut self, to: impl Into<Address>, parcel: Parcel) {
        self.posts.push(Post { route: vec![to.into()], parcel });
    }

    /// To whoever asked, or to its unit if that entity is gone.
    pub fn send_back(&mut self, to: Sender, parcel: Parcel) {
        self.posts.push(Post { route: to.way_back(), parcel });
    }

    /// Says whether the entity is in the world, and so can go.
    fn teleport_in_step(&mut self, id: EntityId, target: Option<Spot>, is_door: bool) -> bool {
        self.pay(0);
        let is_live = self.soul(id).is_live();
        if is_live {
            // This also logs the soul as it is, which covers the changes below.
            self.soul_mut(id).detours = 0;
            self.start_teleport(id, target, is_door);
        } else {
            self.send(id, Parcel::teleport_failed(Refusal::Away));
        }
        is_live
    }

    fn pay(&mut self, bytes: usize) {
        self.spend(ENVELOPE_BYTES + bytes).unwrap_or_else(|rejection| panic!("{rejection}"));
    }
}

impl Host for State {
    fn now(&self) -> UtcMillis {
        self.now
    }

    fn world_time(&self) -> WorldTime {
        self.world_time
    }

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    fn new_entity_id(&mut self) -> EntityId {
        self.next_id.0 += 1;
        self.next_id
    }

    fn entry(&self, unit: UnitId, object: ObjectId) -> Option<&Entry> {
        self.units.get(&unit)?.entries.get(object).filter(|entry| !entry.is_expired(self.now))
    }

    fn apply(&mut self, unit: UnitId, op: Op) -> Option<Outcome> {
        let slot = self.units.get_index_of(&unit)?;
        Some(self.decide(slot, op.clone()).into_outcome(op))
    }

    fn is_behind(&self, unit: UnitId) -> bool {
        self.units.get(&unit).is_some_and(|unit| unit.is_behind(self.world_time))
    }

    fn loadout(&self, unit: UnitId) -> &Loadout {
        &self.units[&unit].loadout
    }

    fn desk(&self, unit: UnitId) -> &Desk {
        &self.units[&unit].desk
    }

    fn desk_mut(&mut self, unit: UnitId) -> &mut Desk {
        self.undo.push(Undo::Desk(unit, self.units[&unit].desk.clone()));
        self.change_desk(unit)
    }

    fn soul(&self, entity: EntityId) -> &Soul {
        &self.entities[&entity].soul
    }

    fn soul_mut(&mut self, entity: EntityId) -> &mut Soul {
        self.undo.push(Undo::Soul(entity, self.entities[&entity].soul.clone()));
        self.change_soul(entity)
    }

    fn motion(&self, entity: EntityId) -> &Motion {
        &self.entities[&entity].body.motion
    }

    fn motion_mut(&mut self, entity: EntityId) -> &mut Motion {
        if !matches!(self.undo.last(), Some(Undo::Motion(last, _)) if *last == entity) {
            self.undo.push(Undo::Motion(entity, *self.motion(entity)));
        }
        self.change_motion(entity)
    }

    fn post(&mut self, post: Post, bytes: usize) {
        self.pay(bytes);
        self.posts.push(post);
    }

    fn emit_to(&mut self, avatar: EntityId, event: Doc) {
        self.pay(event.json().len());
        match self.entities.get(&avatar) {
            Some(entity) => self
                .own_news
                .extend(entity.soul.session().map(|session| (session.seat, OwnNews::Event(event)))),
            None => self.send(avatar, Parcel::EventTo(event)),
        }
    }

    fn emit_near(&mut self, chunk: ChunkId, event: NearEvent) {
        self.pay(event.event.json().len());
        match self.units.get_mut(&UnitId::Chunk(chunk)) {
            Some(unit) => {
                unit.untold_events.push(event);
                self.undo.push(Undo::EventNear(chunk));
            }
            None => self.send(chunk, Parcel::EventNear(event)),
        }
    }

    fn teleport(&mut self, entity: EntityId, target: Spot) {
        self.teleport_in_step(entity, Some(target), false);
    }

    fn use_door(&mut self, entity: EntityId, door: Door) {
        if self.teleport_in_step(entity, None, true) {
            let (ticket, from) = (self.soul(entity).ticket, self.entities[&entity].spot());
            self.seek(Search { door, asker: entity.into(), ticket, from, fallback: None });
        }
    }

    fn reserve_anew(&mut self, entity: EntityId) {
        if self.soul(entity).teleport.is_some_and(|teleport| teleport.target.is_some()) {
            self.pay(0);
            self.soul_mut(entity).ticket += 1;
            self.ask_for_reservation(entity);
        }
    }

    fn exit(&mut self, entity: EntityId, exit: Exit) {
        self.pay(0);
        if self.exits.get(&entity) != Some(&Exit::Despawn) {
            self.exits.insert(entity, exit);
        }
    }

    fn expects_newer_build(&self) -> bool {
        self.waiting.expects_newer_build(self.now)
    }

    fn reach(&self, id: EntityId, state_version: u32) -> Option<UnitId> {
        let entity = self.entities.get(&id)?;
        let (soul, unit) = (&entity.soul, &self.units[&entity.unit]);
        let may_run = self.bar(Sender { unit: entity.unit, entity: Some(id) }, |_| state_version).is_none()
            && soul.parked.is_none()
            && !matches!(soul.standing, Standing::Dormant(_));
        let is_behind = self.world_time >= unit.catch_up_at || unit.behind.contains(&id);
        let is_leaving = self.exits.contains_key(&id) || self.leaving.contains_key(&id);
        (may_run && !is_behind && !is_leaving).then_some(entity.unit)
    }

    fn launch(&mut self, chunk: ChunkId, traveller: Traveller, bytes: usize) {
        self.pay(bytes);
        if traveller.soul.is_transient && self.units.contains_key(&UnitId::Chunk(chunk)) {
            self.newborn.push((chunk, traveller));
        } else {
            self.send(chunk, Parcel::Arrive(traveller.into()));
        }
    }

    fn emit_in(&mut self, channel: Arc<str>, event: Doc) {
        self.pay(event.json().len());
        self.broadcasts.push(Broadcast::Channel(channel, event));
    }

    fn reply_to_input(&mut self, avatar: EntityId, reply: Doc) {
        assert!(
            self.may_reply.take() == Some(avatar),
            "only an input's own step can reply to it, and only once"
        );
        self.pay(reply.json().len());
        let entity = &self.entities[&avatar];
        self.own_news.extend(
            entity
                .soul
                .session()
                .map(|session| (session.seat, OwnNews::InputReply(entity.body.input, reply))),
        );
    }

    fn displace(&mut self, entity: EntityId, position: DVec3) -> bool {
        let may_go = self.may_be_put_at(entity, position);
        if may_go {
            self.motion_mut(entity);
            self.move_to(entity, position);
            self.entities[&entity].displaced_in = self.tick;
        }
        may_go
    }

    fn bodies_in(&self, chunk: ChunkId) -> Vec<Found> {
        self.sightings_of_chunk(chunk)
    }

    fn cast(&self, space: Space, ray: Ray) -> Vec<(f64, Option<Found>)> {
        self.hits_along(space, ray)
    }

    fn set_sleep(&mut self, avatar: EntityId, hours: Option<Option<u32>>) {
        let before = self.change_sleep(avatar, hours);
        self.undo.push(Undo::Sleep(avatar, before));
    }

    fn is_asleep(&self, avatar: EntityId) -> bool {
        self.entities[&avatar].sleep.is_some()
    }

    fn reply(&mut self, reply: CallReply) {
        self.reply = Some(reply);
    }

    fn look(&self, space: Space, bounds: Bounds) -> Vec<Found> {
        self.sightings_in(space, bounds)
    }

    fn find(&self, space: Space, entity: EntityId) -> Option<Found> {
        self.sighting_of(space, entity)
    }

    fn zone_census(&self, zone: Name) -> Census {
        self.take_census(zone)
    }
}
