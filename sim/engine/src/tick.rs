//! One tick of one unit: its timers, its own step, and then each of its entities.

use std::time::Duration;

use leasehold_game::erased::{EntityStep, Step};
use leasehold_world::{
    EntityId, Sender, UnitId, UtcMillis,
    entity::{Standing, Timers},
    limits::CAUSE_BYTES,
    parcel::Parcel,
    prefetch,
};

use crate::{
    Engine, Slot,
    steps::{Panic, STRIKES},
};

/// Plain motion is committed this often, all of it together. With the worker's limit on its lead over the
/// store, that keeps a rewind under a second.
const MOTION_SAVE_INTERVAL: Duration = Duration::from_millis(500);
/// About what a core's own cache holds.
const PREFETCHED_ENTITIES: usize = 1024;

pub fn save_period(time: UtcMillis) -> u64 {
    time.0 / MOTION_SAVE_INTERVAL.as_millis() as u64
}

fn due_timers(timers: &Timers, now: UtcMillis) -> Vec<String> {
    let mut due: Vec<_> = timers
        .iter()
        .filter(|(_, timer)| timer.at <= now)
        .map(|(key, timer)| (timer.at, key.clone()))
        .collect();
    due.sort_unstable();
    due.into_iter().map(|(_, key)| key).collect()
}

impl Engine {
    /// Comes before the units' ticks.
    pub fn start_tick(&mut self) {
        self.state.ghosts.mirror.expire(self.state.now);
        self.state.review_reservations();
        self.prefetch();
    }

    fn prefetch(&self) {
        let entities = self.state.entities.values().take(PREFETCHED_ENTITIES);
        let units = self.state.units.values().take(PREFETCHED_ENTITIES);
        entities.clone().for_each(prefetch);
        units.clone().for_each(prefetch);
        entities.for_each(|entity| prefetch(&*entity.soul));
        for unit in units {
            prefetch(&*unit.desk);
            prefetch(unit.members.as_slice());
            unit.generated.as_deref().into_iter().for_each(prefetch);
        }
    }

    /// Says whether the tick is whole. If it has written or sent too much for one commit, call it again.
    pub fn tick(&mut self, Slot(slot): Slot, tick: u64) -> bool {
        self.begin(slot);
        let (&id, unit) = self.state.units.get_index_mut(slot).expect("the slot is in use");
        if std::mem::replace(&mut unit.ticked, tick) < tick && !unit.fixtures.is_closed {
            let me = Sender { unit: id, entity: None };
            if !unit.desk.timers.is_empty() {
                self.fire_timers(me);
            }
            self.tick_unit(slot, me);
        }
        let save_period = save_period(self.state.plan.start_of(tick));
        for member in Vec::from_iter(self.state.units[slot].members.iter().copied()) {
            if self.state.spent > CAUSE_BYTES {
                return false;
            }
            self.tick_entity(member, tick, save_period);
        }
        true
    }

    fn tick_unit(&mut self, slot: usize, me: Sender) {
        let unit = &self.state.units[slot];
        let step = match (me.unit, &unit.generated) {
            _ if unit.desk.parked.is_some() => return,
            (UnitId::Chunk(chunk), Some(generated)) => Step::Tick(chunk, generated.clone()),
            (UnitId::Region(region), _) => Step::TickRegion(region),
            _ => return,
        };
        let result = self.step(me, step);
        if let Some(reason) = strike(&mut self.state.units[slot].strikes, result) {
            self.state.change_desk(me.unit).parked = Some(reason);
        }
    }

    fn tick_entity(&mut self, id: EntityId, tick: u64, save_period: u64) {
        let Some(entity) = self.state.entities.get_mut(&id).filter(|entity| entity.ticked < tick) else {
            return;
        };
        entity.ticked = tick;
        let is_save_tick = std::mem::replace(&mut entity.save_period, save_period) != save_period;
        let me = Sender { unit: entity.unit, entity: Some(id) };
        if let Standing::Dormant(purpose) = entity.soul.standing {
            return self.try_to_activate(id, purpose);
        }
        let (has_session, has_timers) = (entity.soul.session().is_some(), !entity.soul.timers.is_empty());
        if entity.soul.teleport.is_some() {
            self.state.end_overdue_teleport(id);
        }
        if has_session && is_save_tick && !self.keep_session(id) {
            return;
        }
        if self.bar(me).is_some() {
            return;
        }
        if has_timers {
            self.fire_timers(me);
        }
        if self
            .state
            .entities
            .get(&id)
            .is_some_and(|entity| entity.soul.is_live() && entity.soul.parked.is_none())
        {
            self.simulate(id, is_save_tick);
        }
        if is_save_tick && self.state.entities.get(&id).is_some_and(|entity| entity.is_body_unsaved) {
            self.state.unsaved.body(id);
        }
    }

    fn simulate(&mut self, id: EntityId, is_save_tick: bool) {
        let mut result = self.entity_step(id, EntityStep::Tick);
        if result.is_ok() && self.state.entities.contains_key(&id) {
            self.state.advance(id);
            result = self.flush_zone(id);
        }
        let Some(entity) = self.state.entities.get_mut(&id) else { return };
        match strike(&mut entity.strikes, result) {
            Some(reason) => self.state.change_soul(id).parked = Some(reason),
            None => self.state.cross_if_due(id, is_save_tick),
        }
    }

    /// A timer is taken off before its step, so one that panics is parked and not fired for ever.
    fn fire_timers(&mut self, me: Sender) {
        let now = self.state.now;
        for key in self.timers_of(me).map(|timers| due_timers(timers, now)).unwrap_or_default() {
            // An earlier one may have changed it, or despawned its entity.
            if self.timers_of(me).and_then(|timers| timers.get(&key)).is_some_and(|timer| timer.at <= now) {
                let timers = match me.entity {
                    Some(id) => &mut self.state.change_soul(id).timers,
                    None => &mut self.state.change_desk(me.unit).timers,
                };
                let message = timers.remove(&key).expect("it was there above").message;
                self.take(me, Parcel::Timer(message));
            }
        }
    }

    fn timers_of(&self, me: Sender) -> Option<&Timers> {
        match me.entity {
            Some(id) => self.state.entities.get(&id).map(|entity| &entity.soul.timers),
            None => Some(&self.state.units[&me.unit].desk.timers),
        }
    }
}

/// Counts a result, and gives the reason if it is time to park.
fn strike(strikes: &mut u8, result: Result<(), Panic>) -> Option<Panic> {
    *strikes = if result.is_ok() { 0 } else { *strikes + 1 };
    result.err().filter(|_| *strikes >= STRIKES).inspect(|_| *strikes = 0)
}
