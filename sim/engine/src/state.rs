//! The held units, and the log of what was done to them.

use std::sync::Arc;

use leasehold_game::erased::{Host, Terrain};
use leasehold_plan::Plan;
use leasehold_world::{
    ChunkId, Content, Entry, EntryEvent, Expect, Map, ObjectId, Op, Outcome, Rejection, Transaction, UnitId,
    UtcMillis, Verdict, Version,
    limits::{CAUSE_BYTES, CHUNK_BYTES},
};

use crate::{Entries, Parcel};

/// What a parcel costs beyond the operation in it.
const PARCEL_WEIGHT: usize = 128;

pub struct Unit {
    pub entries: Entries,
    /// The version of its latest change, or one above that.
    pub revision: Version,
    /// `None` for a region, and for a chunk in which the game does not run.
    pub(crate) terrain: Option<Terrain>,
}

/// One change of one entry.
#[derive(Debug)]
pub struct Write {
    pub unit: UnitId,
    pub object: ObjectId,
    pub event: EntryEvent,
    pub previous: Option<Entry>,
    previous_revision: Version,
}

/// A place in the log to go back to.
#[derive(Clone, Copy)]
pub(crate) struct Savepoint {
    writes: usize,
    sends: usize,
}

pub(crate) struct State {
    pub plan: Arc<Plan>,
    pub now: UtcMillis,
    pub units: Map<UnitId, Unit>,
    pub last_version: Version,
    pub writes: Vec<Write>,
    pub sends: Vec<(UnitId, Parcel)>,
    /// What the present cause may still write and send.
    pub allowance: usize,
}

impl State {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self {
            plan,
            now: UtcMillis::default(),
            units: Map::default(),
            last_version: Version::default(),
            writes: Vec::new(),
            sends: Vec::new(),
            allowance: CAUSE_BYTES,
        }
    }

    pub fn savepoint(&self) -> Savepoint {
        Savepoint { writes: self.writes.len(), sends: self.sends.len() }
    }

    pub fn roll_back(&mut self, to: Savepoint) {
        self.sends.truncate(to.sends);
        for write in self.writes.drain(to.writes..).rev() {
            let unit = &mut self.units[&write.unit];
            unit.entries.replace(write.object, write.previous);
            unit.revision = write.previous_revision;
        }
    }

    /// `slot` is the unit's index, here and below.
    pub fn expire(&mut self, slot: usize) {
        while let Some(object) = self.units[slot].entries.next_expired(self.now) {
            self.last_version.0 += 1;
            self.write(slot, object, EntryEvent::Expired);
        }
    }

    pub fn decide(&mut self, slot: usize, op: Op) -> Verdict {
        self.expire(slot);
        if let Err(rejection) = op.check() {
            return Verdict::Rejected(rejection);
        }
        let entries = &self.units[slot].entries;
        match op {
            Op::Get(object) => Verdict::Read(entries.get(object).cloned()),
            Op::List => {
                let mut all: Vec<_> = entries.iter().map(|(object, entry)| (object, entry.clone())).collect();
                all.sort_unstable_by_key(|(object, _)| *object);
                Verdict::Listed(all)
            }
            Op::Change { object, expect, to } => self.change(slot, &[(object, expect)], [(object, to)]),
            Op::Transact(Transaction { conditions, changes }) => self.change(slot, &conditions, changes),
        }
    }

    fn change<C>(&mut self, slot: usize, conditions: &[(ObjectId, Expect)], changes: C) -> Verdict
    where
        C: AsRef<[(ObjectId, Option<Content>)]> + IntoIterator<Item = (ObjectId, Option<Content>)>,
    {
        let entries = &self.units[slot].entries;
        for (object, expect) in conditions {
            let found = entries.get(*object);
            if !expect.is_met_by(found) {
                return Verdict::Conflict(*object, found.cloned());
            }
        }
        let (mut added, mut removed) = (0, 0);
        for (object, to) in changes.as_ref() {
            added += to.as_ref().map_or(0, Content::weight);
            removed += entries.get(*object).map_or(0, |entry| entry.weight());
        }
        let weight = entries.weight() + added - removed;
        if weight > CHUNK_BYTES {
            return Verdict::Rejected(Rejection::ChunkFull(weight));
        }
        if let Err(rejection) = self.spend(added) {
            return Verdict::Rejected(rejection);
        }
        let first = Version(self.last_version.0 + 1);
        for (object, to) in changes {
            self.last_version.0 += 1;
            let entry = to.map(|content| Entry { version: self.last_version, content });
            self.write(slot, object, entry.map_or(EntryEvent::Cleared, EntryEvent::Set));
        }
        Verdict::Applied(first)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Rejection> {
        self.allowance = self.allowance.checked_sub(bytes).ok_or(Rejection::StepTooLarge)?;
        Ok(())
    }

    fn write(&mut self, slot: usize, object: ObjectId, event: EntryEvent) {
        let (&id, unit) = self.units.get_index_mut(slot).expect("the slot is in use");
        let previous = unit.entries.replace(object, event.entry().cloned());
        if previous.is_some() || event.entry().is_some() {
            let previous_revision = std::mem::replace(&mut unit.revision, self.last_version);
            self.writes.push(Write { unit: id, object, event, previous, previous_revision });
        }
    }
}

impl Host for State {
    fn now(&self) -> UtcMillis {
        self.now
    }

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn entry(&self, unit: UnitId, object: ObjectId) -> Option<&Entry> {
        self.units.get(&unit)?.entries.get(object).filter(|entry| !entry.is_expired(self.now))
    }

    fn apply(&mut self, unit: UnitId, op: Op) -> Option<Outcome> {
        let slot = self.units.get_index_of(&unit)?;
        Some(self.decide(slot, op.clone()).into_outcome(op))
    }

    fn request(&mut self, from: UnitId, chunk: ChunkId, op: Op, token: u64) -> Result<(), Rejection> {
        self.plan.require_space(chunk.space)?;
        self.spend(PARCEL_WEIGHT + op.check()?)?;
        self.sends.push((chunk.into(), Parcel::Request { from, op, token }));
        Ok(())
    }
}
