//! Brings units and entities up to the world clock.
//!
//! Each has its own time, which is committed with whatever else it changes. So a crash takes both back
//! together, and no hour is given twice.

use std::time::Duration;

use leasehold_game::erased::{Exit, Step};
use leasehold_world::{
    EntityId, Passage, Sender, UnitId, WorldTime, entity::Standing, limits::CAUSE_BYTES, parcel::Parcel,
};

use crate::{
    Engine, Unit,
    state::State,
    steps::{Panic, Undone},
};

/// Going unsimulated for this long beyond a unit's own pace, as in a handover, is not yet sleep.
const MOMENT: Duration = Duration::from_secs(5);

/// The engine's own records have no rules that time could matter to.
fn has_time(unit: UnitId) -> bool {
    matches!(unit, UnitId::Region(_) | UnitId::Record(_))
        || unit.chunk().is_some_and(|chunk| !chunk.space.is_scratch())
}

impl Unit {
    #[inline]
    pub(crate) fn is_behind(&self, now: WorldTime) -> bool {
        now >= self.catch_up_at || !self.behind.is_empty()
    }

    fn is_bare(&self) -> bool {
        self.entries.weight() == 0
            && self.members.is_empty()
            && self.zone_copies.is_empty()
            && *self.desk == Default::default()
    }
}

impl State {
    /// Call it with each durable change of a unit, so that the store never has its state with an older time.
    #[inline]
    pub fn save_time(&mut self, slot: usize) {
        let (&id, unit) = self.units.get_index_mut(slot).expect("the slot is in use");
        if has_time(id) && unit.saved_time.replace(unit.time.time) != Some(unit.time.time) {
            self.unsaved.times.insert(id);
        }
    }

    pub fn note_durable_step(&mut self, id: UnitId, is_catch_up: bool) {
        let slot = self.units.get_index_of(&id).expect("a step's own unit is held");
        if is_catch_up && !std::mem::replace(&mut self.units[slot].time.is_kept, true) {
            self.unsaved.times.insert(id);
        }
        self.save_time(slot);
    }

    /// A unit that has nothing else leaves no time behind. One that was only read is not written again.
    pub fn settle_time(&mut self, slot: usize) {
        let (&id, unit) = self.units.get_index_mut(slot).expect("the slot is in use");
        if unit.is_bare() && !unit.time.is_kept {
            self.unsaved.times.extend(unit.saved_time.take().map(|_| id));
        } else if unit.saved_time.is_none() || unit.stepped > 0 {
            self.save_time(slot);
        }
    }

    fn is_moment_ago(&self, time: WorldTime, unit: UnitId) -> bool {
        let pace = self.plan.tick() * self.units[&unit].loadout.pace.unwrap_or(1);
        !self.is_skipping
            && self.world_time.since(time) <= (MOMENT + pace).mul_f64(self.calendar.speed_at(self.now))
    }
}

impl Engine {
    /// It stops once it has sent about as much as one commit should hold, and goes on at the next call.
    pub(crate) fn catch_up(&mut self, slot: usize) {
        if self.state.world_time >= self.state.units[slot].catch_up_at {
            self.catch_up_unit(slot);
        }
        let is_simulated = self.state.units[slot].is_simulated;
        while self.state.spent <= CAUSE_BYTES
            && let Some(member) = self.state.units[slot].behind.pop()
        {
            self.catch_up_member(member, is_simulated);
        }
        // Only now, so that a last hook finds its neighbours caught up.
        let State { units, entities, leaving, .. } = &mut self.state;
        if units[slot].behind.is_empty() {
            let despawned = units[slot].members.iter().filter(|id| entities[*id].soul.awaits_last_step());
            leaving.extend(despawned.map(|id| (*id, Exit::Despawn)));
        }
    }

    fn catch_up_unit(&mut self, slot: usize) {
        let to = self.state.world_time;
        let (&id, unit) = self.state.units.get_index_mut(slot).expect("the slot is in use");
        (unit.catch_up_at, unit.behind) = (to.next_hour(), unit.members.iter().rev().copied().collect());
        let (from, is_simulated) = (unit.time.time, unit.is_simulated);
        if !has_time(id) || from >= to || unit.fixtures.is_closed || unit.desk.parked.is_some() {
            return;
        }
        unit.time.time = to;
        let passage = Passage { from, to, was_simulated: is_simulated && self.state.is_moment_ago(from, id) };
        if let Err(reason) = self.pass_time(Sender { unit: id, entity: None }, passage) {
            self.state.units[slot].time.time = from;
            self.state.change_desk(id).parked = Some(reason);
            self.state.save_time(slot);
        } else if !passage.hours().is_empty() && self.state.units[slot].saved_time.is_some() {
            self.state.save_time(slot);
        }
    }

    /// For an entity that has just come, if it is still here.
    pub(crate) fn catch_up_newcomer(&mut self, id: EntityId) {
        let Some(entity) = self.state.entities.get(&id) else { return };
        let is_same_hour = entity.body.time.hours() >= self.state.world_time.hours();
        if !(is_same_hour && self.state.is_moment_ago(entity.body.time, entity.unit)) {
            self.catch_up_member(id, true);
        }
    }

    fn catch_up_member(&mut self, id: EntityId, is_simulated: bool) {
        let (me, entity) = (self.sender_of(id), &self.state.entities[&id]);
        let (from, to) = (entity.body.time, self.state.world_time);
        let may_run = entity.soul.parked.is_none() && !matches!(entity.soul.standing, Standing::Dormant(_));
        if from >= to || !may_run || self.bar(me).is_some() {
            return;
        }
        let was_simulated = is_simulated && entity.soul.is_live() && self.state.is_moment_ago(from, me.unit);
        self.state.entities[&id].body.time = to;
        // Even if nothing comes of it, since the same hours could have an effect once its surroundings differ.
        self.state.unsaved.body(id);
        if let Err(reason) = self.pass_time(me, Passage { from, to, was_simulated }) {
            self.state.entities[&id].body.time = from;
            self.state.park(id, reason);
        }
    }

    fn pass_time(&mut self, me: Sender, passage: Passage) -> Result<(), Panic> {
        if passage.was_simulated && passage.hours().is_empty() {
            return Ok(());
        }
        match self.step_until_struck(me, &Step::CatchUp(passage)) {
            Ok(()) => {}
            Err(Undone::Failed(reason)) => return Err(reason),
            Err(Undone::Waits) => {
                self.state.send(me.address(), Parcel::CatchUp(passage));
                // The hours now belong to the parcel, so the unit's time goes into the same commit.
                if me.entity.is_none() {
                    self.state.note_durable_step(me.unit, false);
                }
            }
        }
        Ok(())
    }
}
