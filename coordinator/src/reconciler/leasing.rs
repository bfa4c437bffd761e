//! Finds holders for the planner's targets.

use std::time::Instant;

use leasehold_cluster::table::{Drain, Key, Table};
use leasehold_store::Claim;
use leasehold_world::{Incarnation, UnitId};

use super::Reconciler;

/// With this many writes waiting, unhurried units wait too.
const BACKLOG_KEYS: usize = 1024;

impl Reconciler {
    /// Ends, grants and moves leases, and answers owners.
    pub fn advance(&mut self, table: &Table, now: Instant) {
        self.owners.end_overdue(&mut self.planner, now);
        self.follow_planner(now);
        if self.unassigned.is_empty() && self.unwritten.len() + self.unwritten_ends.len() < BACKLOG_KEYS {
            self.unassigned.extend(self.unhurried.drain(self.unhurried.len().saturating_sub(BACKLOG_KEYS)..));
        }
        if let Some(eligible) =
            self.watchdog.take_eligible(table).filter(|eligible| *eligible != self.eligible)
        {
            self.call_off_moves(|planned| !eligible.contains(&planned.to), now);
            self.builds = table.builds.clone();
            self.eligible = eligible;
        }
        self.assign(now);
        self.advance_moves(table, now);
        self.unwritten.extend(self.history.take_changed_keys());
        self.unwritten.extend(self.planner.take_rebarred().map(Key::Barrier));
        self.owners.send_answers(&mut self.planner);
    }

    /// The store decides who holds a unit. If a worker goes on holding one that is not leased to it, as
    /// when it is cut off from the directory, the lease follows the claim, so that requests find it.
    pub fn on_claims(&mut self, claims: Vec<Claim>, now: Instant) {
        let before = std::mem::take(&mut self.stray_claims);
        for claim in claims {
            let can_keep = self.watchdog.contact(claim.holder).is_some()
                && self.watchdog.drain(claim.holder) != Some(Drain::Stopping);
            if !can_keep || self.planner.holder(claim.unit) == Some(claim.holder) {
                continue;
            }
            if before.contains(&claim) {
                self.history.settle(claim.unit, None, now);
                self.lease(claim.unit, Some(claim.holder), now);
            } else {
                self.stray_claims.insert(claim);
            }
        }
    }

    pub(super) fn follow_planner(&mut self, now: Instant) {
        loop {
            self.planner.advance(now);
            let regranted = self.planner.take_regranted();
            if regranted.is_empty() {
                return;
            }
            for unit in regranted {
                match (self.planner.target(unit), self.assignment.holder(unit)) {
                    (None, _) => self.lease(unit, None, now),
                    (Some(_), Some(_)) => drop(self.unwritten.insert(Key::Lease(unit))),
                    (Some(_), None) if unit.chunk().is_none() || self.planner.is_urgent(unit) => {
                        self.unassigned.insert(unit);
                    }
                    (Some(_), None) => drop(self.unhurried.insert(unit)),
                }
            }
        }
    }

    fn assign(&mut self, now: Instant) {
        while !self.eligible.is_empty() && !self.unassigned.is_empty() {
            let mut units: Vec<_> = self.unassigned.drain(..).collect();
            units.sort_unstable();
            let scale = self.assignment.scale(&self.eligible, &units);
            for unit in units {
                self.lease(unit, self.assignment.choose(unit, &self.eligible, scale), now);
            }
            self.follow_planner(now);
        }
    }

    /// A new holder is written once the planner has granted it a target.
    pub(super) fn lease(&mut self, unit: UnitId, holder: Option<Incarnation>, now: Instant) {
        self.unwritten.extend(self.moves.forget(unit).then_some(Key::Lease(unit)));
        match holder {
            Some(holder) => self.history.on_leased(unit, holder),
            None => self.history.settle(unit, None, now),
        }
        // Before the lease, so that its holder knows of the trace when it claims.
        self.unwritten.extend(self.history.take_changed_keys());
        if self.assignment.set(unit, holder).is_some() && holder.is_none() {
            self.unwritten_ends.insert(Key::Lease(unit));
        }
        self.planner.set_holder(unit, holder);
        self.unhurried.swap_remove(&unit);
        self.unassigned.swap_remove(&unit);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use leasehold_cluster::{
        Delta, SharedMap,
        links::{Owner, Report},
        table::PublishedWorld,
    };
    use leasehold_plan::Plan;
    use leasehold_store::{Member, Roster};
    use leasehold_world::{Capabilities, ChunkId, WorldId};

    use super::*;
    use crate::owners::StreamId;

    #[test]
    fn watchers_that_want_more_than_the_directory_can_take_do_not_hold_up_requests() {
        let (worker, now, plan) = (Incarnation(1), Instant::now(), "".parse::<Plan>().unwrap());
        let table = Table { present: [(worker, String::new())].into_iter().collect(), ..Table::default() };
        let members =
            vec![(Member { incarnation: worker, name: "w".into(), address: "a".into() }, Duration::ZERO)];
        let mut reconciler = Reconciler::new(
            (plan.clone().into(), PublishedWorld::new(WorldId(1), 1, &plan)),
            0,
            &table,
            Roster { world: None, format: 1, members, time: Default::default(), all_have_caught_up: true },
            now,
        );
        let mut demand = |stream, owner, chunks: Vec<ChunkId>| {
            reconciler.on_stream_opened(StreamId(stream), SharedMap::default());
            reconciler.on_report(StreamId(stream), Report::Hello(owner, 0), now);
            let units = chunks.into_iter().map(|chunk| (chunk.into(), Some(vec![Capabilities::REPRESENTED])));
            reconciler.on_report(StreamId(stream), Report::Units(Delta(units.collect())), now);
            (0..10).for_each(|_| reconciler.advance(&table, now));
        };
        let requested = ChunkId::overworld(-1, -1);
        demand(1, Owner::Worker(worker), vec![]);
        demand(2, Owner::Gateway, (0..50_000).map(|x| ChunkId::overworld(x, 0)).collect());
        demand(3, Owner::Worker(worker), vec![requested]);
        let written: Vec<_> =
            std::iter::from_fn(|| reconciler.next_write()).flat_map(|(keys, _)| keys).collect();
        assert!(written.len() < 3 * BACKLOG_KEYS && written.contains(&Key::Lease(requested.into())));
    }
}
