//! Parcels that have come from the store.

use leasehold_game::erased::{EntityStep, Step};
use leasehold_world::{
    Address, EntityId, Sender, UnitId,
    entity::Standing,
    escrow::ExchangeMail,
    parcel::{Glimpse, Happening, Parcel, Post},
    player::OwnNews,
};

use crate::{
    Engine, Slot,
    steps::{NO_BUILD, Undone, Waits},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Delivery {
    /// The commit must delete the parcel.
    Taken,
    /// Its receiver is loading, travelling or being placed, or needs another build or room in an inbox. It and those after it come again.
    NotNow,
}

impl Engine {
    /// The receiver's unit, if that is held and no game code runs in it.
    pub fn closed_unit_of(&self, to: Address) -> Option<UnitId> {
        let unit = match to {
            Address::Unit(unit) => unit,
            Address::Entity(id) => self.state.entities.get(&id)?.unit,
        };
        self.unit(unit)?.fixtures.is_closed.then_some(unit)
    }

    pub fn deliver(&mut self, to: Address, parcel: Parcel) -> Delivery {
        let me = match to {
            Address::Unit(unit) => Sender { unit, entity: None },
            Address::Entity(id) => match self.state.entities.get(&id) {
                Some(entity) if !matches!(entity.soul.standing, Standing::Dormant(_)) => self.sender_of(id),
                _ => return Delivery::NotNow,
            },
        };
        let Some(Slot(slot)) = self.slot(me.unit) else { return Delivery::NotNow };
        self.begin(slot);
        if me.entity.is_some_and(|id| !self.state.entities.contains_key(&id))
            || !self.state.units[slot].behind.is_empty()
        {
            self.state.wants_mail = true;
            return Delivery::NotNow;
        }
        self.state.backlogs.taking = Some(to);
        let taken = match (parcel, me.entity) {
            (Parcel::Request { op, .. }, _)
                if !op.is_read()
                    && self.feeds_full_inbox(me.unit)
                    && self.state.backlogs.may_wait_longer() =>
            {
                Err(Waits)
            }
            (Parcel::Late(happening), Some(id)) => {
                // First, since the entity may have gone elsewhere afterwards.
                let soul = self.state.change_soul(id);
                soul.late_hooks = soul.late_hooks.saturating_sub(1);
                let taken = self.try_to_take(me, Parcel::Happened(happening));
                taken.inspect_err(|_| self.state.change_soul(id).late_hooks += 1)
            }
            (parcel, _) => self.try_to_take(me, parcel),
        };
        self.state.backlogs.taking = None;
        taken.map_or(Delivery::NotNow, |()| Delivery::Taken)
    }

    /// A parcel for it cannot be read. That may have been a late hook, which it must not wait for.
    pub fn give_up_late_hooks(&mut self, to: Address) {
        if let Address::Entity(id) = to
            && self.state.entities.get(&id).is_some_and(|entity| entity.soul.late_hooks > 0)
        {
            self.state.change_soul(id).late_hooks = 0;
        }
    }

    /// A hook that has to wait goes to the entity's inbox, which a transient one lacks.
    pub(crate) fn run_hook(&mut self, id: EntityId, happening: Happening) {
        let is_next = self.state.entities[&id].soul.late_hooks == 0;
        let has_run = is_next && self.try_to_take(self.sender_of(id), Parcel::Happened(happening)).is_ok();
        if !has_run && !self.state.entities[&id].soul.is_transient {
            self.state.change_soul(id).late_hooks += 1;
            self.state.send(id, Parcel::Late(happening));
        }
    }

    /// A parcel whose step keeps panicking, or may not run, is parked, and those after it go on.
    pub(crate) fn try_to_take(&mut self, me: Sender, parcel: Parcel) -> Result<(), Waits> {
        let step = match (parcel.clone(), me.entity) {
            (Parcel::Message { from, to, message, sent_at }, _) if to == me.address() => {
                Step::Message { from, message, sent_at }
            }
            (Parcel::Message { to, message, .. }, _) => Step::Undeliverable { to, message },
            (Parcel::Timer(message), _) => Step::Timer(message),
            (Parcel::CatchUp(passage), _) => Step::CatchUp(passage),
            (Parcel::EntryChanged { object, event, previous }, _) => {
                let Some(step) = self.entry_step(me.unit, object, &event, previous.as_ref()) else {
                    return Ok(());
                };
                step
            }
            (Parcel::Answer { note, outcome }, _) => Step::Answered { note, outcome },
            (Parcel::Readiness { demand, readiness }, _) => Step::Readiness(demand, readiness),
            (Parcel::SpawnFailed { soul, motion, refusal }, _) => Step::SpawnFailed { soul, motion, refusal },
            (Parcel::Happened(happening), Some(id)) => Step::Entity(id, EntityStep::Happened(happening)),
            (Parcel::LookUp { entity, .. }, own) if own != Some(entity) => Step::LookedUp(entity, None),
            (Parcel::LookedUp(entity, found), _) => Step::LookedUp(entity, found),
            (Parcel::JobDone { job, request, result }, _) => Step::JobDone { job, request, result },
            (Parcel::Exchange(id, mail), _) => match *mail {
                ExchangeMail::Goods(goods, settlement) => Step::ReceiveGoods(goods, settlement),
                ExchangeMail::Ended(result) => Step::Exchanged(id, result),
                mail => return self.on_exchange_mail(me, id, mail),
            },
            (Parcel::Attach(attach), None) => return self.attach_to_record(me.unit, attach),
            (Parcel::Ask { record, request }, _) => return self.on_ask(me, record, request),
            (own, _) => {
                self.take_own(me, own);
                return Ok(());
            }
        };
        let reason = match self.step_until_struck(me, &step) {
            Ok(()) => return Ok(()),
            Err(Undone::Waits) if self.state.waiting.is_in_vain() => NO_BUILD.into(),
            Err(Undone::Waits) => return Err(Waits),
            Err(Undone::Failed(reason)) => reason,
        };
        let route = match &parcel {
            Parcel::Message { from, to, .. } if *to == me.address() => vec![*to, *from, me.unit.into()],
            Parcel::Timer(_) | Parcel::Happened(_) | Parcel::CatchUp(_) => vec![me.address()],
            _ => me.way_back(),
        };
        self.state.parked.push((Post { route, parcel }, reason));
        Ok(())
    }

    /// The parcels that are the engine's own business.
    fn take_own(&mut self, me: Sender, parcel: Parcel) {
        match (parcel, me.entity) {
            (Parcel::Request { from, op, note }, _) => {
                let slot = self.slot(me.unit).expect("the receiver is held");
                let outcome = self.decide(slot, op.clone()).into_outcome(op);
                self.state.send_back(from, Parcel::Answer { note, outcome });
            }
            (Parcel::Arrive(traveller), _) => self.arrive(me.unit, *traveller),
            (Parcel::Reserve { applicant, ticket, target }, _) => {
                self.state.reserve(me.unit, applicant, ticket, target)
            }
            (Parcel::Reserved { ticket, spot }, Some(id)) => self.on_reserved(id, ticket, spot),
            (Parcel::Unreserve { entity, ticket }, _) => self.state.drop_reservation(entity, ticket),
            (Parcel::Attach(attach), Some(id)) => self.attach_to_avatar(id, attach),
            (Parcel::ForgetPlayer, _) => *self.state.change_desk(me.unit) = Default::default(),
            (Parcel::SetZone(name, zone), _) => self.state.set_zone(me.unit, name, zone),
            (Parcel::SetDemand { by, need }, _) => self.state.set_script_demand(me.unit, by, need),
            (Parcel::EventTo(event), Some(id)) => {
                let session = self.state.entities[&id].soul.session();
                self.state.own_news.extend(session.map(|session| (session.seat, OwnNews::Event(event))));
            }
            (Parcel::EventNear(event), _) => self.state.units[&me.unit].untold_events.push(event),
            (Parcel::Seek(search), _) => self.state.on_search(me, *search),
            (Parcel::Found { ticket, spot }, Some(id)) => self.state.redirect(id, ticket, spot),
            (Parcel::Found { spot, .. }, None) => self.on_way_out_found(me.unit, spot.unwrap_or_default()),
            (Parcel::Instance(mail), _) => self.on_instance_mail(me.unit, mail),
            (Parcel::LookUp { entity, by }, _) => {
                let found = &self.state.entities[&entity];
                let glimpse =
                    Glimpse { unit: me.unit, is_loaded: true, soul: found.soul.clone(), body: found.body };
                self.state.send_back(by, Parcel::LookedUp(entity, Some(glimpse.into())));
            }
            (Parcel::Call(call), _) => self.state.on_call(me.unit, *call),
            (Parcel::Reply { reply, is_final }, _) => self.state.on_reply(me.unit, reply, is_final),
            (Parcel::Job(job), _) => {
                if let UnitId::Job(id) = me.unit {
                    self.state.change_desk(me.unit).job = Some(job);
                    self.review_job(id);
                }
            }
            (Parcel::Sanction(sanction), _) => self.state.sanction(me.unit, *sanction),
            (Parcel::Dismiss(why), Some(id)) if self.state.entities[&id].soul.session().is_some() => {
                self.log_out(id, why)
            }
            (Parcel::Viewing(address), _) => self.state.set_viewing(me.unit, address, true),
            (Parcel::Hidden(hidden), _) => self.state.hide(me.unit, hidden),
            (Parcel::ShowAgain(address), _) if address == me.address() => {
                self.state.show_again(address);
            }
            (Parcel::ShowAgain(address), _) => self.state.set_viewing(me.unit, address, false),
            // It was for an entity that is gone.
            _ => {}
        }
    }

    /// Gives the unit's own code and its entities another try.
    pub fn unpark(&mut self, unit: UnitId) -> Delivery {
        let Some(Slot(slot)) = self.slot(unit) else { return Delivery::NotNow };
        for id in Vec::from_iter(self.state.units[slot].members.iter().copied()) {
            if self.state.entities[&id].soul.parked.is_some() {
                self.state.change_soul(id).parked = None;
            }
        }
        self.state.change_desk(unit).parked = None;
        self.open(slot);
        self.begin(slot);
        Delivery::Taken
    }
}
