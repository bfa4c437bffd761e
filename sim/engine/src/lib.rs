//! The simulation of the units that one worker holds. It does no I/O: it is told what happened and the
//! time, and leaves writes, parcels and news for the worker to commit and send.

mod backlogs;
mod calls;
mod cast;
mod catch_up;
mod cells;
mod demand;
mod doors;
mod entries;
mod equipping;
mod errand;
mod exchanges;
mod host;
mod instances;
mod jobs;
mod loading;
mod mail;
mod moderation;
mod motion;
mod nearby;
mod news;
mod ops;
mod physics;
mod placement;
mod players;
mod receipt;
mod recent;
mod running;
mod saving;
mod showing;
mod sleep;
mod state;
mod steps;
mod stowing;
mod survey;
mod teleport;
#[cfg(test)]
mod tests;
mod tick;
mod trails;
mod travel;
mod unsaved;
mod waiting;
mod zones;

use std::{collections::BTreeMap, sync::Arc, vec::Drain};

pub use demand::Want;
pub use entries::Entries;
pub use jobs::{Attempt, Attempted};
use leasehold_game::{
    Random,
    erased::{Census, Host, Rules},
};
use leasehold_plan::Plan;
use leasehold_world::{
    Build, ChunkId, EntityId, Map, Name, ObjectId, Seat, Space, UnitId, UtcMillis, Version,
    broadcast::Broadcast, calendar::Calendar, call::CallReply, parcel::Post, player::OwnNews,
};
pub use loading::{Done, Errand, Loader};
pub use mail::Delivery;
pub use ops::Write;
pub use running::Running;
pub use saving::{Cell, Saved, UnitImage};
use state::State;
pub use state::Unit;

/// A held unit's place in the engine. It is good until any unit is unloaded.
#[derive(Clone, Copy, Debug)]
pub struct Slot(usize);

pub struct Engine {
    rules: Arc<dyn Rules>,
    running: Arc<Running>,
    state: State,
    /// The game has heard of the writes before this one.
    heard: usize,
    /// Of the last step that could refuse.
    reply: Option<CallReply>,
    jobs: jobs::Jobs,
    physics: Map<Space, physics::SpacePhysics>,
    handovers_by_ms: BTreeMap<u32, u64>,
}

impl Engine {
    /// New entities get ids from `first_id` up.
    pub fn new(
        rules: Arc<dyn Rules>,
        plan: Arc<Plan>,
        random: Random,
        first_id: EntityId,
        running: Arc<Running>,
    ) -> Self {
        Self {
            rules,
            running,
            state: State::new(plan, random, first_id),
            heard: 0,
            reply: None,

            jobs: Default::default(),
            physics: Map::default(),
            handovers_by_ms: BTreeMap::new(),
        }
    }

    pub fn plan(&self) -> &Plan {
        &self.state.plan
    }

    pub fn set_plan(&mut self, plan: Arc<Plan>) {
        // Ticks are numbered by the clock, so at a lower rate their numbers start again from lower down.
        let has_slowed = plan.tick_hz < self.state.plan.tick_hz;
        self.state.plan = plan;
        self.state.entities.values_mut().filter(|_| has_slowed).for_each(|entity| entity.ticked = 0);
        for slot in 0..self.state.units.len() {
            if has_slowed {
                let unit = &mut self.state.units[slot];
                (unit.ticked, unit.stepped, unit.visit_at) = (0, 0, 0);
            }
            self.state.gather_zones(slot);
        }
    }

    pub fn now(&self) -> UtcMillis {
        self.state.now
    }

    /// An earlier time is ignored.
    pub fn set_time(&mut self, now: UtcMillis) {
        let state = &mut self.state;
        state.now = state.now.max(now);
        state.world_time = state.world_time.max(state.calendar.at(state.now));
        state.is_skipping = state.calendar.skip_under_way(state.now).is_some();
    }

    pub fn calendar(&self) -> Calendar {
        self.state.calendar
    }

    /// Says whether it is newer than the one in use. An older one is ignored.
    pub fn set_calendar(&mut self, calendar: Calendar) -> bool {
        let is_newer = calendar.revision > self.state.calendar.revision;
        if is_newer {
            self.state.calendar = calendar;
            self.set_time(self.state.now);
        }
        is_newer
    }

    pub fn is_skipping(&self) -> bool {
        self.state.is_skipping
    }

    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        self.state.units.keys().copied()
    }

    pub fn last_version(&self) -> Version {
        self.state.last_version
    }

    pub fn unit(&self, id: UnitId) -> Option<&Unit> {
        self.state.units.get(&id)
    }

    pub fn slot(&self, id: UnitId) -> Option<Slot> {
        self.state.units.get_index_of(&id).map(Slot)
    }

    pub fn has_entities(&self) -> bool {
        !self.state.entities.is_empty()
    }

    pub fn live_entities(&self) -> usize {
        self.state.entities.values().filter(|entity| entity.soul.is_live()).count()
    }

    /// Each stored entity with its unit.
    pub fn whereabouts(&self) -> impl Iterator<Item = (EntityId, UnitId)> {
        self.state
            .entities
            .iter()
            .filter(|(_, entity)| !entity.soul.is_transient)
            .map(|(id, entity)| (*id, entity.unit))
    }

    /// Of this worker's own entities.
    pub fn census(&self, zone: Name) -> Census {
        let mut census = self.state.zone_census(zone);
        for ids in [&mut census.present, &mut census.members] {
            ids.retain(|id| self.state.entities.contains_key(id));
        }
        census
    }

    /// How many entities walked in from other workers, by how long that took.
    pub fn handovers_by_ms(&self) -> &BTreeMap<u32, u64> {
        &self.handovers_by_ms
    }

    /// Whether the calls below would all give nothing, as after most ticks.
    pub fn is_quiet(&self) -> bool {
        let State { writes, posts, parked, own_news, broadcasts, wants, wants_mail, spent, .. } = &self.state;
        writes.len() + posts.len() + parked.len() + own_news.len() + broadcasts.len() + wants.len() + spent
            == 0
            && !wants_mail
    }

    /// The entries written and the parcels sent since the last call. They must go into the same commit as
    /// the next [`save`](Self::save).
    pub fn drain(&mut self) -> (Drain<'_, Write>, Drain<'_, Post>) {
        (self.heard, self.state.spent) = (0, 0);
        (self.state.writes.drain(..), self.state.posts.drain(..))
    }

    /// The parcels that could not be taken, with the reasons. They too must go into that commit.
    pub fn take_parked(&mut self) -> Drain<'_, (Post, String)> {
        self.state.parked.drain(..)
    }

    /// What players are to be told once the next commit is made.
    pub fn take_own_news(&mut self) -> Drain<'_, (Seat, OwnNews)> {
        self.state.own_news.drain(..)
    }

    /// What all gateways are to be told once the next commit is made.
    pub fn take_broadcasts(&mut self) -> Drain<'_, Broadcast> {
        self.state.broadcasts.drain(..)
    }

    /// Whether players and watchers may be sent this entry.
    pub fn is_public(&self, chunk: ChunkId, object: ObjectId) -> bool {
        !steps::rules_in(&self.rules, chunk.space)
            .server_only()
            .is_some_and(|range| range.contains(&object.0))
    }

    /// What players, placements and named demands need loaded.
    pub fn take_wants(&mut self) -> Drain<'_, Want> {
        self.state.wants.drain(..)
    }

    /// The newest build that any worker runs which can be given units.
    pub fn set_newest_build(&mut self, newest: Build) {
        self.state.waiting.set_newer_live(newest > self.rules.build(), self.state.now);
    }

    /// The held units in which something has had to wait since the last call, while a newer build was live.
    pub fn take_outdone(&mut self) -> Vec<UnitId> {
        self.state
            .waiting
            .take_outdone()
            .into_iter()
            .filter(|unit| self.state.units.contains_key(unit))
            .collect()
    }

    /// Whether an entity has become able to take the parcels that wait for it.
    pub fn take_wants_mail(&mut self) -> bool {
        std::mem::take(&mut self.state.wants_mail)
    }
}
