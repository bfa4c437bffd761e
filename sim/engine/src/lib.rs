//! The simulation of the units that one worker holds. It does no I/O: it is told what happened and the
//! time, and leaves a log of writes and parcels for the worker to commit.

mod entries;
mod state;
#[cfg(test)]
mod tests;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    vec::Drain,
};

pub use entries::Entries;
use leasehold_game::{
    Site,
    erased::{Rules, Step},
};
use leasehold_plan::Plan;
use leasehold_world::{Op, Outcome, Space, UnitId, UtcMillis, Verdict, Version, limits::CAUSE_BYTES};
use serde::{Deserialize, Serialize};
use state::State;
pub use state::{Unit, Write};

/// A durable message between units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Parcel {
    Request { from: UnitId, op: Op, token: u64 },
    Answer { token: u64, outcome: Outcome },
}

/// A held unit's place in the engine. It is good until any unit is unloaded.
#[derive(Clone, Copy, Debug)]
pub struct Slot(usize);

pub struct Engine {
    rules: Arc<dyn Rules>,
    state: State,
    /// The game has heard of the writes before this one.
    heard: usize,
}

impl Engine {
    pub fn new(rules: Arc<dyn Rules>, plan: Arc<Plan>) -> Self {
        Self { rules, state: State::new(plan), heard: 0 }
    }

    pub fn plan(&self) -> &Plan {
        &self.state.plan
    }

    pub fn set_plan(&mut self, plan: Arc<Plan>) {
        self.state.plan = plan;
    }

    pub fn now(&self) -> UtcMillis {
        self.state.now
    }

    /// An earlier time is ignored.
    pub fn set_time(&mut self, now: UtcMillis) {
        self.state.now = self.state.now.max(now);
    }

    pub fn last_version(&self) -> Version {
        self.state.last_version
    }

    /// `highest_version` is the highest that the unit can ever have had.
    pub fn load(&mut self, id: UnitId, entries: Entries, highest_version: Version) {
        let played = id.chunk().filter(|chunk| !matches!(chunk.space, Space::Scratch(_)));
        let terrain = played.and_then(|chunk| {
            let site = Site::new(&self.state.plan, chunk);
            guarded(id, || self.rules.make_terrain(&site))
        });
        self.state.last_version = self.state.last_version.max(highest_version);
        let (slot, _) =
            self.state.units.insert_full(id, Unit { entries, revision: highest_version, terrain });
        self.begin(slot);
    }

    pub fn unload(&mut self, id: UnitId) {
        self.state.units.swap_remove(&id);
    }

    pub fn unit(&self, id: UnitId) -> Option<&Unit> {
        self.state.units.get(&id)
    }

    pub fn slot(&self, id: UnitId) -> Option<Slot> {
        self.state.units.get_index_of(&id).map(Slot)
    }

    pub fn decide(&mut self, Slot(slot): Slot, op: Op) -> Verdict {
        self.begin(slot);
        let verdict = self.state.decide(slot, op);
        self.tell_game();
        verdict
    }

    pub fn tick(&mut self, Slot(slot): Slot) {
        self.begin(slot);
        match self.state.units.get_index(slot) {
            Some((&id @ UnitId::Region(region), _)) => self.step(id, Step::TickRegion(region)),
            Some((&id @ UnitId::Chunk(chunk), Unit { terrain: Some(terrain), .. })) => {
                self.step(id, Step::Tick(chunk, terrain.clone()));
            }
            _ => {}
        }
        self.tell_game();
    }

    pub fn deliver(&mut self, slot: Slot, parcel: Parcel) {
        match parcel {
            Parcel::Request { from, op, token } => {
                let outcome = self.decide(slot, op.clone()).into_outcome(op);
                self.state.sends.push((from, Parcel::Answer { token, outcome }));
            }
            Parcel::Answer { token, outcome } => {
                self.begin(slot.0);
                let (&unit, _) = self.state.units.get_index(slot.0).expect("the slot is in use");
                self.step(unit, Step::Answered { unit, token, outcome });
                self.tell_game();
            }
        }
    }

    /// All that was written and sent since the last call. It must go into one commit.
    pub fn drain(&mut self) -> (Drain<'_, Write>, Drain<'_, (UnitId, Parcel)>) {
        self.heard = 0;
        (self.state.writes.drain(..), self.state.sends.drain(..))
    }

    /// Starts a cause. What has expired goes first, so that the game has reacted to it by then.
    fn begin(&mut self, slot: usize) {
        self.state.allowance = CAUSE_BYTES;
        self.state.expire(slot);
        self.tell_game();
        self.state.allowance = CAUSE_BYTES;
    }

    /// Runs the hook for each new write, and for the writes that those make. The allowance ends any loop.
    fn tell_game(&mut self) {
        while let Some(Write { unit, object, event, previous, .. }) = self.state.writes.get(self.heard) {
            self.heard += 1;
            if let Some(chunk) = unit.chunk().filter(|chunk| !matches!(chunk.space, Space::Scratch(_)))
                && let Some(terrain) = self.state.units[unit].terrain.clone()
            {
                let (object, event, previous) = (*object, event.clone(), previous.clone());
                self.step(*unit, Step::EntryChanged { chunk, terrain, object, event, previous });
            }
        }
    }

    fn step(&mut self, unit: UnitId, step: Step) {
        let savepoint = self.state.savepoint();
        if guarded(unit, || self.rules.run(&mut self.state, step)).is_none() {
            self.state.roll_back(savepoint);
        }
    }
}

fn guarded<T>(unit: UnitId, game_code: impl FnOnce() -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(game_code));
    result.inspect_err(|_| tracing::error!(%unit, "game code panicked, and its step was discarded")).ok()
}
