//! A teleport reserves its spot at the destination, and is then an ordinary handover.
//!
//! Reservations are not stored. One that is lost in a crash has lapsed, and the entity stays or comes back.

use std::{sync::Arc, time::Duration};

use leasehold_world::{
    Capabilities, ChunkId, DVec3, EntityId, Space, UnitId,
    door::{Spot, Tenancy},
    entity::{Refusal, Teleport},
    parcel::{Applicant, Happening, Parcel, Traveller, Way},
};

use crate::{
    Engine,
    placement::DEFER_LIMIT,
    receipt::{Finding, Reservation},
    state::{Entity, State},
};

/// How long an entity waits to hear of its reservation.
const TELEPORT_LIMIT: Duration = Duration::from_secs(15);
/// How long a spot is kept for an entity that has been told of it.
const HOLD: Duration = Duration::from_secs(5);

impl State {
    /// In place of any that is under way. Without a target, it waits to be told one.
    pub fn start_teleport(&mut self, id: EntityId, target: Option<Spot>, is_door: bool) {
        self.abandon_teleport(id, Refusal::Superseded);
        let teleport = Teleport { target, is_door, until: self.now + TELEPORT_LIMIT };
        let soul = self.change_soul(id);
        (soul.teleport, soul.ticket, soul.doors) =
            (Some(teleport), soul.ticket + 1, soul.doors + u64::from(is_door));
        self.ask_for_reservation(id);
    }

    pub fn ask_for_reservation(&mut self, id: EntityId) {
        let soul = &self.entities[&id].soul;
        if let Some(spot) = soul.teleport.and_then(|teleport| teleport.target) {
            let (applicant, ticket) = (Applicant::of(id, soul), soul.ticket);
            self.send(self.plan.chunk_at(spot), Parcel::Reserve { applicant, ticket, target: spot.position });
        }
    }

    pub fn unreserve(&mut self, id: EntityId, teleport: Teleport) {
        if let Some(spot) = teleport.target {
            let ticket = self.entities[&id].soul.ticket;
            self.send(self.plan.chunk_at(spot), Parcel::Unreserve { entity: id, ticket });
        }
    }

    /// The teleport's door has been looked up, or its target is in an instance that was freed.
    pub fn redirect(&mut self, id: EntityId, ticket: u64, spot: Option<Spot>) {
        let soul = &self.entities[&id].soul;
        let Some(teleport) = soul.teleport.filter(|_| soul.ticket == ticket) else { return };
        let Some(spot) = spot else { return self.abandon_teleport(id, Refusal::NoDoor) };
        let target = Some(self.detour(id, spot));
        let soul = self.change_soul(id);
        (soul.teleport, soul.ticket) = (Some(Teleport { target, ..teleport }), ticket + 1);
        self.ask_for_reservation(id);
    }

    /// Ends the entity's teleport, if one is under way, with the entity where it is.
    pub fn abandon_teleport(&mut self, id: EntityId, refusal: Refusal) {
        if let Some(teleport) = self.entities[&id].soul.teleport {
            self.unreserve(id, teleport);
            self.change_soul(id).teleport = None;
            self.send(id, Parcel::teleport_failed(refusal));
        }
    }

    pub fn end_overdue_teleport(&mut self, id: EntityId) {
        if self.entities[&id].soul.teleport.is_some_and(|teleport| teleport.until <= self.now) {
            self.abandon_teleport(id, Refusal::Lapsed);
        }
    }

    /// An entity has at most one reservation on a worker: that of its highest ticket.
    pub fn reserve(&mut self, unit: UnitId, applicant: Applicant, ticket: u64, target: DVec3) {
        let id = applicant.id;
        if let Some(chunk) =
            unit.chunk().filter(|_| self.reservations.get(&id).is_none_or(|earlier| earlier.ticket < ticket))
        {
            self.drop_reservation(id, ticket);
            let until = self.now + DEFER_LIMIT;
            self.reservations
                .insert(id, Reservation { chunk, applicant, ticket, target, until, placed: None });
            self.review_reservation(id);
        }
    }

    /// Drops the entity's reservation, unless that has a later ticket.
    pub fn drop_reservation(&mut self, id: EntityId, ticket: u64) {
        if self.reservations.get(&id).is_some_and(|reservation| reservation.ticket <= ticket) {
            self.reservations.swap_remove(&id);
        }
    }

    pub fn review_reservations(&mut self) {
        for id in Vec::from_iter(self.reservations.keys().copied()) {
            self.review_reservation(id);
        }
    }

    fn review_reservation(&mut self, id: EntityId) {
        self.want(self.reservations[&id].chunk.into(), Capabilities::ENTERABLE);
        if let Some(Tenancy::Freed(exit)) = self.tenancy(self.reservations[&id].chunk) {
            let ticket = self.reservations[&id].ticket;
            self.drop_reservation(id, ticket);
            return self.send(id, Parcel::Found { ticket, spot: Some(exit) });
        }
        let Reservation { chunk, ref applicant, ticket, target, until, ref placed } = self.reservations[&id];
        if placed.is_some() {
            return if until <= self.now {
                self.drop_reservation(id, ticket)
            };
        }
        let receipt = self.evaluate(chunk, applicant, target);
        let spot = match receipt.finding {
            Finding::Deferred if self.now < until => return self.want_sealed(&receipt),
            Finding::Deferred => Err(Refusal::NotReady),
            Finding::Rejected(refusal) => Err(refusal),
            Finding::Placed(spot) => Ok(spot),
        };
        match spot {
            Ok(spot) => {
                let reservation = &mut self.reservations[&id];
                (reservation.placed, reservation.until) = (Some((spot, receipt)), self.now + HOLD);
            }
            Err(_) => self.drop_reservation(id, ticket),
        }
        self.send(id, Parcel::Reserved { ticket, spot });
    }

    pub fn reserved_spots(&self, space: Space) -> impl Iterator<Item = (EntityId, DVec3, f64)> {
        let here = self.reservations.iter().filter(move |(_, reservation)| reservation.chunk.space == space);
        here.filter_map(|(id, reservation)| {
            Some((*id, reservation.placed.as_ref()?.0, reservation.applicant.radius))
        })
    }

    /// The spot for an entity that has arrived. If anything that the receipt sealed has changed since, the
    /// placement is evaluated again.
    pub fn claim_reservation(&mut self, id: EntityId, entity: &Entity) -> Result<DVec3, Refusal> {
        let own = self
            .reservations
            .get(&id)
            .filter(|reservation| reservation.ticket == entity.soul.ticket && self.now < reservation.until);
        let Some(Reservation { chunk, applicant, target, placed: Some((spot, receipt)), .. }) = own else {
            return Err(Refusal::Lapsed);
        };
        let finding = if self.is_current(receipt) {
            Finding::Placed(*spot)
        } else {
            self.evaluate(*chunk, applicant, *target).finding
        };
        self.reservations.swap_remove(&id);
        match finding {
            Finding::Placed(spot) => Ok(spot),
            Finding::Deferred => Err(Refusal::NotReady),
            Finding::Rejected(refusal) => Err(refusal),
        }
    }

    /// The entity was never in this unit, so nothing here has to be undone.
    pub fn turn_back(
        &mut self,
        id: EntityId,
        entity: Entity,
        origin: ChunkId,
        position: DVec3,
        refusal: Refusal,
    ) {
        let Entity { mut soul, mut body, ticked, heard_at, .. } = entity;
        (Arc::make_mut(&mut soul).space, body.motion.position) = (origin.space, position);
        let traveller = Traveller { id, soul, body, way: Way::TurnedBack(refusal), ticked, heard_at };
        self.send(origin, Parcel::Arrive(traveller.into()));
    }
}

impl Engine {
    pub(crate) fn on_reserved(&mut self, id: EntityId, ticket: u64, spot: Result<DVec3, Refusal>) {
        let entity = &self.state.entities[&id];
        let Some(Teleport { target: Some(target), .. }) =
            entity.soul.teleport.filter(|_| entity.soul.ticket == ticket)
        else {
            return;
        };
        let chunk = self.state.plan.chunk_at(target);
        let way = Way::Teleported { origin: entity.chunk(), position: entity.body.motion.position };
        self.state.change_soul(id).teleport = None;
        match spot {
            Ok(spot) => self.state.depart(id, chunk.into(), way, |entity| {
                (Arc::make_mut(&mut entity.soul).space, entity.body.motion.position) = (chunk.space, spot);
            }),
            Err(refusal) => self.run_hook(id, Happening::Teleported(Err(refusal))),
        }
    }
}
