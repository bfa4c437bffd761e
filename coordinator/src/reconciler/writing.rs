//! Works out the writes that make the directory say what the leader wants.

use leasehold_cluster::{
    directory::{CHANGES_PER_WRITE, Change},
    table::{Key, Lease, Table, to_json},
};
use leasehold_world::Set;
use tracing::Span;

use super::Reconciler;

impl Reconciler {
    /// Notices what differs from the wanted state, whether by a late write, a restore or another hand.
    pub fn on_table(&mut self, table: &Table, changed: impl Iterator<Item = Key>) {
        let is_own = |key: &Key| !matches!(key, Key::Leader | Key::Presence(_) | Key::Candidate(_));
        let changed = changed.inspect(|key| {
            if let Key::Presence(_) = key {
                self.watchdog.on_presence();
            }
        });
        let mut changed = Set::from_iter(changed.filter(is_own));
        // Each reload names the world's key, but none that a restore took back before the watch had shown it.
        if changed.contains(&Key::World) {
            changed.append(&mut self.unconfirmed);
        }
        for key in changed {
            self.unconfirmed.swap_remove(&key);
            if let Key::Barrier(region) = key {
                self.planner.on_barrier_record(region, table.barriers.contains(&region));
            }
            if table.value(key) != self.wanted(key) {
                self.unwritten.insert(key);
            }
        }
    }

    /// The next transaction. If it fails, its keys go to [`on_write_failed`](Self::on_write_failed).
    pub fn next_write(&mut self) -> Option<(Vec<Key>, Vec<Change>)> {
        let mut keys: Set<_> = self.unwritten.drain(..self.unwritten.len().min(CHANGES_PER_WRITE)).collect();
        keys.extend(std::iter::from_fn(|| self.unwritten_ends.pop()).take(CHANGES_PER_WRITE - keys.len()));
        let keys = Vec::from_iter(keys);
        let changes: Vec<_> = keys.iter().map(|key| (key.to_string(), self.wanted(*key))).collect();
        for (key, (_, value)) in keys.iter().zip(&changes) {
            match value {
                Some(_) => self.unconfirmed.insert(*key),
                None => self.unconfirmed.swap_remove(key),
            };
        }
        (!keys.is_empty()).then_some((keys, changes))
    }

    /// For a write of these keys. It is none unless they are part of a failover.
    pub fn span_of_write(&self, keys: &[Key]) -> Span {
        let failover = keys.iter().find_map(|key| match key {
            Key::Lease(unit) => self.history.span_of(*unit),
            _ => None,
        });
        failover.map_or_else(Span::none, |failover| tracing::info_span!(parent: failover, "write leases"))
    }

    pub fn on_write_failed(&mut self, keys: Vec<Key>) {
        self.unwritten.extend(keys);
    }

    fn wanted(&self, key: Key) -> Option<String> {
        match key {
            Key::World => Some(to_json(&self.world)),
            Key::Worker(worker) => self.watchdog.contact(worker).map(to_json),
            Key::Lease(unit) => {
                let (holder, target) = (self.planner.holder(unit)?, self.planner.target(unit)?);
                Some(Lease { holder, target, successor: self.moves.successor(unit) }.to_string())
            }
            Key::Drain(worker) => {
                self.watchdog.contact(worker).and(self.watchdog.drain(worker)).as_ref().map(to_json)
            }
            Key::Takeover(worker) => self.history.takeover(worker),
            Key::Barrier(region) => self.planner.is_barred(region).then(String::new),
            Key::Leader | Key::Presence(_) | Key::Candidate(_) => unreachable!("their owners write these"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::Arc,
        time::{Duration, Instant},
    };

    use leasehold_cluster::{directory::Update, table::PublishedWorld};
    use leasehold_plan::Plan;
    use leasehold_store::{Member, Roster};
    use leasehold_world::{Incarnation, WorldId};

    use super::*;

    #[test]
    fn a_write_that_a_restore_takes_back_before_it_is_seen_is_made_again() {
        let plan: Arc<Plan> = Arc::new("".parse().unwrap());
        let (world, mut table) = (PublishedWorld::new(WorldId(1), 1, &*plan), Table::default());
        let worker = Member { incarnation: Incarnation(7), name: "w".into(), address: "a".into() };
        let members = vec![(worker, Duration::ZERO)];
        let roster =
            Roster { world: None, format: 0, members, time: Default::default(), all_have_caught_up: true };
        let mut reconciler = Reconciler::new((plan, world), 0, &table, roster, Instant::now());
        for _ in 0..2 {
            assert!(reconciler.next_write().unwrap().0.contains(&Key::Worker(Incarnation(7))));
            assert_eq!(reconciler.next_write(), None);
            let changed = table.apply(Update::Reset(Vec::new()));
            reconciler.on_table(&table, changed.into_iter());
        }
    }
}
