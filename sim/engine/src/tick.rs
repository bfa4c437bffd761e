//! One tick of one unit: its timers, its own step, and then each of its entities.
//!
//! Timers, expiry, placement and sessions go on in every tier. Steps and motion need the simulation.

use std::time::Duration;

use leasehold_game::erased::{EntityStep, Step};
use leasehold_world::{
    Capabilities, EntityId, Sender, UnitId, UtcMillis,
    entity::{Due, Standing, Timers},
    limits::CAUSE_BYTES,
    parcel::Parcel,
    prefetch,
};
use smallvec::SmallVec;

use crate::{
    Engine, Slot, Unit,
    state::State,
    steps::{Panic, STRIKES, Undone},
};

/// Plain motion is committed this often, all of it together. With the worker's limit on its lead over the
/// store, that keeps a rewind under a second.
const MOTION_SAVE_INTERVAL: Duration = Duration::from_millis(500);
/// About what a core's own cache holds.
const PREFETCHED_ENTITIES: usize = 1024;

/// How often a unit below full is looked at, if it has anything that time alone can change.
const VISITS_PER_SECOND: u32 = 4;

#[derive(Clone, Copy)]
struct Beat {
    tick: u64,
    save_period: u64,
    /// How many ticks this step stands for, if the unit steps.
    stride: Option<u32>,
    has_collision: bool,
}

/// The first tick after `last` on which a unit steps. Slow chunks take turns, so that no tick has them all.
fn next_step(id: UnitId, pace: u32, last: u64) -> u64 {
    let offset = id
        .chunk()
        .map_or(0, |chunk| u64::from(chunk.x.wrapping_add(chunk.z.wrapping_mul(7)).cast_unsigned()));
    (last + offset + 1).next_multiple_of(pace.into()) - offset
}

impl Unit {
    fn has_untold(&self) -> bool {
        self.untold_fixtures || !self.untold_gone.is_empty() || !self.untold_events.is_empty()
    }

    fn changes_with_time(&self) -> bool {
        !self.members.is_empty()
            || !self.desk.timers.is_empty()
            || self.entries.will_expire()
            || self.script.is_some()
            || self.desk.due_at().is_some()
    }
}

pub fn save_period(time: UtcMillis) -> u64 {
    time.0 / MOTION_SAVE_INTERVAL.as_millis() as u64
}

impl State {
    pub fn is_due(&self, due: Due) -> bool {
        match due {
            Due::Utc(time) => time <= self.now,
            Due::World(time) => time <= self.world_time,
        }
    }

    fn due_timers(&self, timers: &Timers) -> Vec<String> {
        let due = timers.iter().filter(|(_, timer)| self.is_due(timer.at));
        let mut due = Vec::from_iter(due.map(|(key, timer)| (timer.at, key.clone())));
        due.sort_unstable();
        due.into_iter().map(|(_, key)| key).collect()
    }
}

impl Engine {
    /// Gives the units that have anything to do or to tell in this tick.
    pub fn start_tick(&mut self, tick: u64) -> impl Iterator<Item = UnitId> {
        self.state.ghosts.mirror.expire(self.state.now);
        self.state.review_reservations();
        self.state.tick = tick;
        self.state.trails.start_tick(tick, self.state.oldest_tick());
        self.admit_newborn();
        self.step_physics();
        self.prefetch(tick);
        let now = self.state.world_time;
        self.state
            .units
            .iter()
            .filter(move |(_, unit)| unit.visit_at <= tick || unit.has_untold() || unit.is_behind(now))
            .map(|(id, _)| *id)
    }

    fn prefetch(&self, tick: u64) {
        let entities = self.state.entities.values().take(PREFETCHED_ENTITIES);
        let units = self.state.units.values().take(PREFETCHED_ENTITIES);
        entities.clone().for_each(prefetch);
        units.clone().for_each(prefetch);
        entities.for_each(|entity| prefetch(&*entity.soul));
        for unit in units.filter(|unit| unit.visit_at <= tick) {
            prefetch(&*unit.desk);
            prefetch(unit.members.as_slice());
            unit.loadout.terrain.as_deref().into_iter().for_each(prefetch);
        }
    }

    /// Says whether the tick is whole. If it has written or sent too much for one commit, call it again.
    pub fn tick(&mut self, Slot(slot): Slot, tick: u64) -> bool {
        self.begin(slot);
        if !self.state.units[slot].behind.is_empty() {
            return false;
        }
        let save_period = save_period(self.state.plan.start_of(tick));
        let (is_skipping, world_time) = (self.state.is_skipping, self.state.world_time);
        let (&id, unit) = self.state.units.get_index_mut(slot).expect("the slot is in use");
        let stride = unit
            .loadout
            .pace
            .filter(|_| !is_skipping && unit.is_habitable(id))
            .filter(|pace| unit.stepped == tick || next_step(id, *pace, unit.stepped) <= tick);
        let beat = Beat { tick, save_period, stride, has_collision: unit.loadout.has_collision };
        if stride.is_some() {
            (unit.stepped, unit.is_simulated) = (tick, true);
            if unit.desk.parked.is_none() && !unit.fixtures.is_closed {
                unit.time.time = unit.time.time.max(world_time);
            }
        }
        if std::mem::replace(&mut unit.ticked, tick) < tick {
            self.tick_unit(slot, Sender { unit: id, entity: None }, beat);
        }
        for member in SmallVec::<_, 32>::from_iter(self.state.units[slot].members.iter().copied()) {
            if self.state.spent > CAUSE_BYTES {
                return false;
            }
            self.tick_entity(member, beat);
        }
        self.state.units[slot].visit_at = self.next_visit(slot, id, tick);
        true
    }

    fn next_visit(&self, slot: usize, id: UnitId, tick: u64) -> u64 {
        let unit = &self.state.units[slot];
        let step = unit.loadout.pace.map_or(u64::MAX, |pace| next_step(id, pace, tick));
        let is_restless = |member: &EntityId| self.state.entities[member].soul.is_restless();
        if step == tick + 1 || unit.members.iter().any(is_restless) {
            tick + 1
        } else if unit.changes_with_time() {
            step.min(tick + u64::from(self.state.plan.tick_hz.div_ceil(VISITS_PER_SECOND)))
        } else {
            step
        }
    }

    fn tick_unit(&mut self, slot: usize, me: Sender, beat: Beat) {
        if self.state.units[slot].script.is_some() {
            self.state.want(me.unit, Capabilities::NONE);
        }
        match me.unit {
            UnitId::Call(_) => self.state.forget_old_call(me.unit),
            UnitId::Exchange(id) => self.state.review_exchange(id),
            UnitId::Job(id) => self.review_job(id),
            UnitId::Player(_) => drop(self.state.review_ban(me.unit)),
            _ => {}
        }
        self.review_instance(me.unit);
        if self.state.units[slot].fixtures.is_closed || self.state.is_skipping {
            return;
        }
        if !self.state.units[slot].desk.timers.is_empty() {
            self.fire_timers(me);
        }
        let unit = &self.state.units[slot];
        let step = match (me.unit, &unit.loadout.terrain) {
            _ if unit.desk.parked.is_some() || beat.stride.is_none() => return,
            (UnitId::Chunk(chunk), Some(generated)) => Step::Tick(chunk, generated.clone()),
            (UnitId::Region(region), _) => Step::TickRegion(region),
            _ => return,
        };
        let result = self.step(me, step);
        if let Some(reason) = strike(&mut self.state.units[slot].strikes, result) {
            self.state.change_desk(me.unit).parked = Some(reason);
        }
    }

    fn tick_entity(&mut self, id: EntityId, beat: Beat) {
        let Beat { tick, save_period, stride, .. } = beat;
        let Some(entity) = self.state.entities.get_mut(&id).filter(|entity| entity.ticked < tick) else {
            return;
        };
        entity.ticked = tick;
        // A slow step's motion is saved at once, since the unit's next visit could be too late.
        let is_save_tick =
            std::mem::replace(&mut entity.save_period, save_period) != save_period || stride > Some(1);
        let me = Sender { unit: entity.unit, entity: Some(id) };
        let (has_session, has_timers) = (entity.soul.session().is_some(), !entity.soul.timers.is_empty());
        let (standing, is_teleporting) = (entity.soul.standing, entity.soul.teleport.is_some());
        let is_lodger = entity.soul.lodges_until.is_some();
        if has_session {
            self.refresh_surroundings(id);
        }
        if let Standing::Dormant(purpose) = standing {
            return self.try_to_activate(id, purpose);
        }
        if is_teleporting {
            self.state.end_overdue_teleport(id);
        }
        if has_session && is_save_tick && !self.keep_session(id) {
            return;
        }
        if has_session {
            self.review_sleep(id);
        }
        if self.state.is_skipping {
            return;
        }
        if is_lodger && me.unit.chunk().is_some() && self.state.has_outstayed(id) {
            return self.state.gather(id);
        }
        if standing == Standing::Stowed && is_save_tick {
            self.try_to_appear(id);
        }
        if !self.state.entities.contains_key(&id) || self.bar(me).is_some() {
            return;
        }
        if has_timers {
            self.fire_timers(me);
        }
        if stride.is_some()
            && self
                .state
                .entities
                .get(&id)
                .is_some_and(|entity| entity.soul.is_live() && entity.soul.parked.is_none())
        {
            self.simulate(id, beat, is_save_tick);
        }
        if is_save_tick && self.state.entities.get(&id).is_some_and(|entity| entity.is_body_unsaved) {
            self.state.unsaved.body(id);
        }
    }

    fn simulate(&mut self, id: EntityId, beat: Beat, is_save_tick: bool) {
        let time = &mut self.state.entities[&id].body.time;
        *time = self.state.world_time.max(*time);
        let mut result = self.entity_step(id, EntityStep::Tick);
        if result.is_ok() && self.state.entities.contains_key(&id) {
            beat.stride
                .filter(|_| beat.has_collision)
                .into_iter()
                .for_each(|ticks| self.state.advance(id, ticks));
            self.state.flush_map(id);
            result = self.flush_zone(id);
        }
        let Some(entity) = self.state.entities.get_mut(&id) else { return };
        match strike(&mut entity.strikes, result) {
            Some(reason) => self.state.park(id, reason),
            None => self.state.cross_if_due(id, is_save_tick),
        }
    }

    /// A timer is taken off before its step, so one that panics is parked and not fired for ever. One that
    /// waits for another build is put back.
    fn fire_timers(&mut self, me: Sender) {
        if self.state.waiting.are_timers_resting(me, self.state.now) {
            return;
        }
        for key in self.timers_of(me).map(|timers| self.state.due_timers(timers)).unwrap_or_default() {
            // An earlier one may have changed it, or despawned its entity.
            if self
                .timers_of(me)
                .and_then(|timers| timers.get(&key))
                .is_some_and(|timer| self.state.is_due(timer.at))
            {
                let timer = self.change_timers(me).remove(&key).expect("it was there above");
                if self.try_to_take(me, Parcel::Timer(timer.message.clone())).is_err() {
                    self.change_timers(me).insert(key, timer);
                    return self.state.waiting.rest_timers(me, self.state.now);
                }
            }
        }
    }

    fn change_timers(&mut self, me: Sender) -> &mut Timers {
        match me.entity {
            Some(id) => &mut self.state.change_soul(id).timers,
            None => &mut self.state.change_desk(me.unit).timers,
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
fn strike(strikes: &mut u8, result: Result<(), Undone>) -> Option<Panic> {
    let Err(Undone::Failed(reason)) = result else {
        *strikes = 0;
        return None;
    };
    *strikes = (*strikes + 1) % STRIKES;
    (*strikes == 0).then_some(reason)
}
