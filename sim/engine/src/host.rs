//! What a step can do. Each change is logged, so that a panic can undo it.

use leasehold_game::{
    Random,
    erased::{Census, Found, Host, Loadout},
};
use leasehold_plan::Plan;
use leasehold_world::{
    Address, Bounds, ChunkId, DVec3, Doc, EntityId, Entry, Name, ObjectId, Op, Outcome, Space, UnitId,
    UtcMillis,
    entity::{Motion, Refusal, Soul, Teleport},
    news::NearEvent,
    parcel::{Parcel, Post},
    player::OwnNews,
    stored::Desk,
};

use crate::{
    state::{State, Undo},
    teleport::TELEPORT_LIMIT,
};

/// What a parcel or an event costs beyond the game's bytes in it.
const ENVELOPE_BYTES: usize = 128;

impl State {
    /// For the engine's own parcels.
    pub fn send(&mut self, to: impl Into<Address>, parcel: Parcel) {
        self.posts.push(Post { route: vec![to.into()], parcel });
    }

    fn pay(&mut self, bytes: usize) {
        self.spend(ENVELOPE_BYTES + bytes).unwrap_or_else(|rejection| panic!("{rejection}"));
    }
}

impl Host for State {
    fn now(&self) -> UtcMillis {
        self.now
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
        if !matches!(self.undo.last(), Some(Undo::Motion(..))) {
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

    fn teleport(&mut self, entity: EntityId, chunk: ChunkId, target: DVec3) {
        self.pay(0);
        if !self.soul(entity).is_live() {
            return self.send(entity, Parcel::teleport_failed(Refusal::Away));
        }
        let until = self.now + TELEPORT_LIMIT;
        if let Some(earlier) = self.soul_mut(entity).teleport.replace(Teleport { chunk, target, until }) {
            self.unreserve(entity, earlier);
            self.send(entity, Parcel::teleport_failed(Refusal::Superseded));
        }
        self.reserve_anew(entity);
    }

    fn reserve_anew(&mut self, entity: EntityId) {
        if let Some(teleport) = self.soul(entity).teleport {
            self.pay(0);
            self.soul_mut(entity).ticket += 1;
            self.ask_for_reservation(entity, teleport);
        }
    }

    fn despawn(&mut self) {
        self.despawns = true;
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
