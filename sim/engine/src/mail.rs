//! Parcels that have come from the store.

use std::sync::Arc;

use leasehold_game::erased::{EntityStep, Step};
use leasehold_world::{
    Address, UnitId,
    entity::Standing,
    limits::CAUSE_BYTES,
    parcel::{Parcel, Post, Sender},
    player::OwnNews,
    stored::ParkedParcel,
};

use crate::{Engine, Slot, steps::STRIKES};

/// A unit that has parked this much takes no more parcels, which then wait in the store.
const PARKED_BYTES: usize = 4 << 20;
const PARKED_PARCELS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Delivery {
    /// The commit must delete the parcel.
    Taken,
    /// Its receiver cannot take it yet, nor any that come after it.
    NotNow,
}

impl Engine {
    /// `bytes` is the parcel's size in the store.
    pub fn deliver(&mut self, to: Address, parcel: Parcel, bytes: usize) -> Delivery {
        let me = match to {
            Address::Unit(unit) => Sender { unit, entity: None },
            Address::Entity(id) => match self.state.entities.get(&id) {
                Some(entity) if !matches!(entity.soul.standing, Standing::Dormant(_)) => self.sender_of(id),
                _ => return Delivery::NotNow,
            },
        };
        match self.slot(me.unit) {
            Some(Slot(slot)) if !self.state.units[slot].fixtures.is_closed && self.can_park(me.unit) => {
                self.begin(slot);
                self.take(me, parcel, bytes);
                Delivery::Taken
            }
            _ => Delivery::NotNow,
        }
    }

    pub(crate) fn can_park(&self, unit: UnitId) -> bool {
        let parked = &self.state.units[&unit].desk.parked_parcels;
        parked.len() < PARKED_PARCELS
            && parked.iter().map(|parked| parked.bytes).sum::<usize>() < PARKED_BYTES
    }

    pub(crate) fn take(&mut self, me: Sender, parcel: Parcel, bytes: usize) {
        let step = match (parcel.clone(), me.entity) {
            (Parcel::Message { from, to, message }, _) if to == me.address() => {
                Step::Message { from, message }
            }
            (Parcel::Message { to, message, .. }, _) => Step::Undeliverable { to, message },
            (Parcel::Timer(message), _) => Step::Timer(message),
            (Parcel::Answer { note, outcome }, _) => Step::Answered { note, outcome },
            (Parcel::SpawnFailed { soul, motion, refusal }, _) => Step::SpawnFailed { soul, motion, refusal },
            (Parcel::TeleportFailed(refusal), Some(id)) => {
                Step::Entity(id, EntityStep::Teleported(Err(refusal)))
            }
            (own, _) => return self.take_own(me, own),
        };
        let mut reason = String::new();
        for _ in 0..STRIKES {
            self.state.allowance = CAUSE_BYTES;
            match self.step(me, step.clone()) {
                Ok(()) => return,
                Err(panic) => reason = panic,
            }
        }
        let parked = ParkedParcel { to: me.address(), parcel, bytes, reason };
        self.state.change_desk(me.unit).parked_parcels.push(Arc::new(parked));
    }

    /// The parcels that are the engine's own business.
    fn take_own(&mut self, me: Sender, parcel: Parcel) {
        match (parcel, me.entity) {
            (Parcel::Request { from, op, note }, _) => {
                let slot = self.slot(me.unit).expect("the receiver is held");
                let outcome = self.decide(slot, op.clone()).into_outcome(op);
                self.state
                    .posts
                    .push(Post { route: from.way_back(), parcel: Parcel::Answer { note, outcome } });
            }
            (Parcel::Arrive(traveller), _) => self.arrive(me.unit, *traveller),
            (Parcel::Reserve { applicant, ticket, target }, _) => {
                self.state.reserve(me.unit, applicant, ticket, target)
            }
            (Parcel::Reserved { ticket, spot }, Some(id)) => self.on_reserved(id, ticket, spot),
            (Parcel::Unreserve { entity, ticket }, _) => self.state.drop_reservation(entity, ticket),
            (Parcel::Attach(attach), None) => self.attach_to_record(me.unit, attach),
            (Parcel::Attach(attach), Some(id)) => self.attach_to_avatar(id, attach),
            (Parcel::ForgetPlayer, _) => *self.state.change_desk(me.unit) = Default::default(),
            (Parcel::SetZone(name, zone), _) => self.state.set_zone(me.unit, name, zone),
            (Parcel::EventTo(event), Some(id)) => {
                let session = self.state.entities[&id].soul.session();
                self.state.own_news.extend(session.map(|session| (session.seat, OwnNews::Event(event))));
            }
            (Parcel::EventNear(event), _) => self.state.units[&me.unit].untold_events.push(event),
            // It was for an entity that is gone.
            _ => {}
        }
    }

    /// Gives the unit's tick, its entities and its parked parcels another try.
    pub fn unpark(&mut self, unit: UnitId) -> Delivery {
        let Some(Slot(slot)) = self.slot(unit) else { return Delivery::NotNow };
        for id in Vec::from_iter(self.state.units[slot].members.iter().copied()) {
            if self.state.entities[&id].soul.parked.is_some() {
                self.state.change_soul(id).parked = None;
            }
        }
        let desk = self.state.change_desk(unit);
        desk.parked = None;
        for parked in std::mem::take(&mut desk.parked_parcels) {
            let route = vec![parked.to, unit.into()];
            self.state.posts.push(Post { route, parcel: parked.parcel.clone() });
        }
        self.open(slot);
        Delivery::Taken
    }
}
