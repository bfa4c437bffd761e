//! The leader as a state machine. It works out the wanted leases, and the writes that make the directory
//! say the same. All its state is rebuilt by the next leader.

use std::{collections::VecDeque, time::Duration};

use leasehold_cluster::{
    directory::{CHANGES_PER_WRITE, Change},
    links::{Owner, Report},
    table::{Key, PublishedWorld, Table, to_json},
};
use leasehold_plan::Plan;
use leasehold_store::{Claim, Member};
use leasehold_world::{Incarnation, Map, Set, UnitId};
use tokio::time::Instant;

use crate::{assignment::Assignment, watchdog::Watchdog};

/// How long a lease outlasts its demand. It also gives owners the time to report to a new leader.
const LINGER: Duration = Duration::from_secs(2);
const REBALANCE_INTERVAL: Duration = Duration::from_millis(500);
/// With this many writes waiting, unhurried units wait too.
const BACKLOG_KEYS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId(pub u64);

/// Who has a demand. Each ends with its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Scope {
    Stream(StreamId),
    /// Parcels and wake times that wait in the store for a unit that nobody holds.
    Store,
}

pub struct Reconciler {
    plan: Plan,
    world: PublishedWorld,
    watchdog: Watchdog,
    assignment: Assignment,
    workers_by_stream: Map<StreamId, Incarnation>,
    scopes: Map<Scope, Set<UnitId>>,
    /// How many scopes demand each unit. A region also counts its leased chunks.
    demand: Map<UnitId, usize>,
    unassigned: Set<UnitId>,
    /// Units that only gateways want. They are leased as fast as the directory keeps up, after the others.
    unhurried: Set<UnitId>,
    /// Leases without demand and when they end, and the same in order of time.
    lingering: Map<UnitId, Instant>,
    linger_queue: VecDeque<(Instant, UnitId)>,
    /// Claims that disagreed with their lease at the last look.
    stray_claims: Set<Claim>,
    /// Keys whose value in the directory may not be the wanted one.
    unwritten: Set<Key>,
    /// Those of them that are ended leases, for which nobody waits.
    unwritten_ends: Set<Key>,
    rebalance_at: Instant,
}

impl Reconciler {
    pub fn new(
        plan: Plan,
        world: PublishedWorld,
        table: &Table,
        members: Vec<(Member, Duration)>,
        now: Instant,
    ) -> Self {
        let mut reconciler = Self {
            plan,
            world,
            watchdog: Watchdog::default(),
            assignment: Assignment::default(),
            workers_by_stream: Map::default(),
            scopes: Map::default(),
            demand: Map::default(),
            unassigned: Set::default(),
            unhurried: Set::default(),
            lingering: Map::default(),
            linger_queue: VecDeque::new(),
            stray_claims: Set::default(),
            unwritten: Set::default(),
            unwritten_ends: Set::default(),
            rebalance_at: now + REBALANCE_INTERVAL,
        };
        table.leases.iter().for_each(|(unit, holder)| reconciler.lease(*unit, Some(*holder), now));
        reconciler.unwritten.clear();
        reconciler.on_roster(members);
        reconciler.on_table(table, table.keys());
        reconciler
    }

    /// Notices what differs from the wanted state, whether by a late write, a restore or another hand.
    pub fn on_table(&mut self, table: &Table, changed: impl Iterator<Item = Key>) {
        for key in changed.filter(|key| !matches!(key, Key::Leader | Key::Presence(_))) {
            if table.value(key) != self.wanted(key) {
                self.unwritten.insert(key);
            }
        }
    }

    pub fn on_report(&mut self, stream: StreamId, report: Report, now: Instant) {
        match report {
            Report::Hello(Owner::Gateway) => {}
            Report::Hello(Owner::Worker(worker)) => {
                self.workers_by_stream.insert(stream, worker);
                self.watchdog.on_stream_opened(worker);
            }
            Report::Demand(delta) => {
                delta
                    .0
                    .into_iter()
                    .for_each(|(unit, wanted)| self.set_demand(Scope::Stream(stream), unit, wanted, now));
            }
            Report::Draining => {
                if let Some(&worker) = self.workers_by_stream.get(&stream) {
                    self.watchdog.on_draining(worker);
                    self.unassigned.extend(self.assignment.held_by(worker));
                }
            }
        }
    }

    pub fn on_stream_closed(&mut self, stream: StreamId, now: Instant) {
        if let Some(worker) = self.workers_by_stream.swap_remove(&stream) {
            self.watchdog.on_stream_closed(worker);
        }
        self.close_scope(Scope::Stream(stream), now);
    }

    pub fn on_awaited(&mut self, units: Vec<UnitId>, now: Instant) {
        self.close_scope(Scope::Store, now);
        units.into_iter().for_each(|unit| self.set_demand(Scope::Store, unit, true, now));
    }

    pub fn on_roster(&mut self, members: Vec<(Member, Duration)>) {
        self.unwritten.extend(self.watchdog.on_roster(members).into_iter().map(Key::Worker));
        // A sealed worker's units all go to others, demanded or not, which also clears what they remember.
        for worker in self.assignment.workers().filter(|worker| self.watchdog.contact(*worker).is_none()) {
            self.unassigned.extend(self.assignment.held_by(worker));
        }
    }

    pub fn to_evict(&self, table: &Table) -> Vec<(Incarnation, Duration)> {
        self.watchdog.to_evict(table)
    }

    /// The store decides who holds a unit. If a worker goes on holding one that is not leased to it, as
    /// when it is cut off from the directory, the lease follows the claim, so that requests find it.
    pub fn on_claims(&mut self, claims: Vec<Claim>, now: Instant) {
        let before = std::mem::take(&mut self.stray_claims);
        for claim in claims {
            let can_keep =
                self.watchdog.contact(claim.holder).is_some() && !self.watchdog.is_draining(claim.holder);
            if !can_keep || self.assignment.holder(claim.unit) == Some(claim.holder) {
                continue;
            }
            if before.contains(&claim) {
                self.lease(claim.unit, Some(claim.holder), now);
            } else {
                self.stray_claims.insert(claim);
            }
        }
    }

    /// Ends, grants and moves leases.
    pub fn advance(&mut self, table: &Table, now: Instant) {
        while let Some((end, unit)) = self.linger_queue.pop_front_if(|(end, _)| *end <= now) {
            if self.lingering.get(&unit) == Some(&end) {
                self.lease(unit, None, now);
            }
        }
        if self.unassigned.is_empty() && self.unwritten.len() + self.unwritten_ends.len() < BACKLOG_KEYS {
            self.unassigned.extend(self.unhurried.drain(self.unhurried.len().saturating_sub(BACKLOG_KEYS)..));
        }
        if self.unassigned.is_empty() && now < self.rebalance_at {
            return;
        }
        let workers = self.watchdog.eligible(table);
        while !workers.is_empty() && !self.unassigned.is_empty() {
            let mut units: Vec<_> = self.unassigned.drain(..).collect();
            units.sort_unstable();
            let ceiling = self.assignment.ceiling(&workers, units.len());
            for unit in units {
                self.lease(unit, self.assignment.choose(unit, &workers, ceiling), now);
            }
        }
        if now >= self.rebalance_at {
            self.rebalance_at = now + REBALANCE_INTERVAL;
            if let Some((units, to)) =
                self.assignment.rebalance(&workers).filter(|_| self.unwritten.is_empty())
            {
                units.into_iter().for_each(|unit| self.lease(unit, Some(to), now));
            }
        }
    }

    /// The next transaction. If it fails, its keys go to [`on_write_failed`](Self::on_write_failed).
    pub fn next_write(&mut self) -> Option<(Vec<Key>, Vec<Change>)> {
        let mut keys: Set<_> = self.unwritten.drain(..self.unwritten.len().min(CHANGES_PER_WRITE)).collect();
        keys.extend(std::iter::from_fn(|| self.unwritten_ends.pop()).take(CHANGES_PER_WRITE - keys.len()));
        let keys = Vec::from_iter(keys);
        let changes: Vec<_> = keys.iter().map(|key| (key.to_string(), self.wanted(*key))).collect();
        (!keys.is_empty()).then_some((keys, changes))
    }

    pub fn on_write_failed(&mut self, keys: Vec<Key>) {
        self.unwritten.extend(keys);
    }

    fn wanted(&self, key: Key) -> Option<String> {
        match key {
            Key::World => Some(to_json(&self.world)),
            Key::Worker(worker) => self.watchdog.contact(worker).map(to_json),
            Key::Lease(unit) => self.assignment.holder(unit).map(|holder| holder.to_string()),
            Key::Leader | Key::Presence(_) => unreachable!("their owners write these"),
        }
    }

    fn lease(&mut self, unit: UnitId, holder: Option<Incarnation>, now: Instant) {
        let before = self.assignment.set(unit, holder);
        if holder.is_some() { &mut self.unwritten } else { &mut self.unwritten_ends }
            .insert(Key::Lease(unit));
        self.unhurried.swap_remove(&unit);
        self.unassigned.swap_remove(&unit);
        self.lingering.swap_remove(&unit);
        if holder.is_some() && !self.demand.contains_key(&unit) {
            self.linger(unit, now);
        }
        if let Some(chunk) = unit.chunk().filter(|_| before.is_some() != holder.is_some()) {
            self.count_demand(UnitId::Region(self.plan.region_of(chunk)), holder.is_some(), now);
        }
    }

    fn linger(&mut self, unit: UnitId, now: Instant) {
        self.lingering.insert(unit, now + LINGER);
        self.linger_queue.push_back((now + LINGER, unit));
    }

    fn set_demand(&mut self, scope: Scope, unit: UnitId, wanted: bool, now: Instant) {
        let units = self.scopes.entry(scope).or_default();
        let changed = if wanted { units.insert(unit) } else { units.swap_remove(&unit) };
        if changed {
            self.count_demand(unit, wanted, now);
        }
        if matches!(scope, Scope::Stream(stream) if !self.workers_by_stream.contains_key(&stream))
            && self.demand.get(&unit) == Some(&1)
            && wanted
            && self.assignment.holder(unit).is_none()
        {
            self.unassigned.swap_remove(&unit);
            self.unhurried.insert(unit);
        }
    }

    fn close_scope(&mut self, scope: Scope, now: Instant) {
        for unit in self.scopes.swap_remove(&scope).into_iter().flatten() {
            self.count_demand(unit, false, now);
        }
    }

    fn count_demand(&mut self, unit: UnitId, more: bool, now: Instant) {
        let is_leased = self.assignment.holder(unit).is_some();
        let count = self.demand.entry(unit).or_default();
        if more {
            *count += 1;
            self.lingering.swap_remove(&unit);
            self.unassigned.extend((!is_leased).then_some(unit));
        } else if *count > 1 {
            *count -= 1;
        } else {
            self.demand.swap_remove(&unit);
            if is_leased {
                self.linger(unit, now);
            } else {
                self.unassigned.swap_remove(&unit);
                self.unhurried.swap_remove(&unit);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use leasehold_cluster::SetDelta;
    use leasehold_world::{ChunkId, WorldId};

    use super::*;

    #[test]
    fn watchers_that_want_more_than_the_directory_can_take_do_not_hold_up_requests() {
        let (worker, now, plan) = (Incarnation(1), Instant::now(), "".parse::<Plan>().unwrap());
        let table = Table { present: [worker].into_iter().collect(), ..Table::default() };
        let members =
            vec![(Member { incarnation: worker, name: "w".into(), address: "a".into() }, Duration::ZERO)];
        let mut reconciler =
            Reconciler::new(plan.clone(), PublishedWorld::new(WorldId(1), 1, &plan), &table, members, now);
        let mut demand = |stream, owner, chunks: Vec<ChunkId>| {
            reconciler.on_report(StreamId(stream), Report::Hello(owner), now);
            reconciler.on_report(
                StreamId(stream),
                Report::Demand(SetDelta(chunks.into_iter().map(|chunk| (chunk.into(), true)).collect())),
                now,
            );
            (0..10).for_each(|_| reconciler.advance(&table, now));
        };
        let requested = ChunkId::overworld(-1, -1);
        demand(1, Owner::Worker(worker), vec![]);
        demand(2, Owner::Gateway, (0..50_000).map(|x| ChunkId::overworld(x, 0)).collect());
        demand(3, Owner::Worker(worker), vec![requested]);
        reconciler.on_stream_closed(StreamId(2), now);

        let written: Vec<_> =
            std::iter::from_fn(|| reconciler.next_write()).flat_map(|(keys, _)| keys).collect();
        assert!(written.len() < 3 * BACKLOG_KEYS && written.contains(&Key::Lease(requested.into())));
    }
}
