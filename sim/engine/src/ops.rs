//! Operations on a unit's entries.

use leasehold_world::{
    Content, Entry, EntryEvent, Expect, ObjectId, Op, Rejection, Transaction, UnitId, Verdict, Version,
    limits::CHUNK_BYTES,
};

use crate::{Engine, Slot, state::State};

/// One change of one entry.
#[derive(Debug)]
pub struct Write {
    pub unit: UnitId,
    pub object: ObjectId,
    pub event: EntryEvent,
    pub previous: Option<Entry>,
    previous_revision: Version,
}

impl Engine {
    pub fn decide(&mut self, Slot(slot): Slot, op: Op) -> Verdict {
        self.begin(slot);
        let single = if let Op::Change { object, .. } = op { Some(object) } else { None };
        let verdict = self.state.decide(slot, op);
        let own_writes = self.state.writes.len();
        self.tell_game();
        match (single, &verdict) {
            (Some(object), Verdict::Applied(_)) if self.state.writes.len() > own_writes => {
                Verdict::Rewritten(self.state.units[slot].entries.get(object).cloned())
            }
            _ => verdict,
        }
    }
}

impl State {
    pub fn undo_writes(&mut self, from: usize) {
        for write in self.writes.drain(from..).rev() {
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

    pub fn spend(&mut self, bytes: usize) -> Result<(), Rejection> {
        self.allowance = self.allowance.checked_sub(bytes).ok_or(Rejection::StepTooLarge)?;
        self.spent += bytes;
        Ok(())
    }

    pub fn write(&mut self, slot: usize, object: ObjectId, event: EntryEvent) {
        let (&id, unit) = self.units.get_index_mut(slot).expect("the slot is in use");
        let previous = unit.entries.replace(object, event.entry().cloned());
        if previous.is_some() || event.entry().is_some() {
            let previous_revision = std::mem::replace(&mut unit.revision, self.last_version);
            unit.visit_at = 0;
            self.writes.push(Write { unit: id, object, event, previous, previous_revision });
            self.save_time(slot);
        }
    }
}
