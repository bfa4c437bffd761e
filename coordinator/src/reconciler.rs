//! The leader as a state machine. It finds holders for the planner's targets, and works out the writes that
//! make the directory say the same. All its state is rebuilt by the next leader.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use leasehold_cluster::{
    SharedMap,
    directory::{CHANGES_PER_WRITE, Change},
    links::{Owner, Report},
    table::{Key, Lease, PublishedWorld, Table, to_json},
};
use leasehold_plan::{
    Plan,
    planner::{Planner, Retried},
};
use leasehold_proto::v1;
use leasehold_store::{Claim, Member};
use leasehold_world::{
    Incarnation, Map, Name, Set, UnitId,
    demand::{Answer, AskId},
    player::Vote,
};

use crate::{
    assignment::Assignment,
    owners::{Owners, StreamId},
    snapshot,
    watchdog::Watchdog,
};

const REBALANCE_INTERVAL: Duration = Duration::from_millis(500);
/// With this many writes waiting, unhurried units wait too.
const BACKLOG_KEYS: usize = 1024;

pub struct Reconciler {
    world: PublishedWorld,
    planner: Planner,
    owners: Owners,
    watchdog: Watchdog,
    assignment: Assignment,
    /// Only a worker's latest stream says how its units stand.
    latest_streams: Map<Incarnation, (u64, StreamId)>,
    unassigned: Set<UnitId>,
    /// Chunks that no request or player waits for. They are leased as fast as the directory keeps up.
    unhurried: Set<UnitId>,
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
        (plan, world): (Arc<Plan>, PublishedWorld),
        first_serial: u64,
        table: &Table,
        members: Vec<(Member, Duration)>,
        now: Instant,
    ) -> Self {
        let mut reconciler = Self {
            world,
            planner: Planner::new(plan, first_serial, now),
            owners: Owners::default(),
            watchdog: Watchdog::default(),
            assignment: Assignment::default(),
            latest_streams: Map::default(),
            unassigned: Set::default(),
            unhurried: Set::default(),
            stray_claims: Set::default(),
            unwritten: Set::default(),
            unwritten_ends: Set::default(),
            rebalance_at: now + REBALANCE_INTERVAL,
        };
        for (unit, lease) in &table.leases {
            reconciler.assignment.set(*unit, Some(lease.holder));
            reconciler.planner.inherit(*unit, lease.holder, lease.target);
        }
        table.barriers.iter().for_each(|region| reconciler.planner.inherit_barrier(*region));
        reconciler.on_roster(members);
        reconciler.on_table(table, table.keys());
        reconciler
    }

    /// Notices what differs from the wanted state, whether by a late write, a restore or another hand.
    pub fn on_table(&mut self, table: &Table, changed: impl Iterator<Item = Key>) {
        for key in changed.filter(|key| !matches!(key, Key::Leader | Key::Presence(_) | Key::Candidate(_))) {
            if let Key::Barrier(region) = key {
                self.planner.on_barrier_record(region, table.barriers.contains(&region));
            }
            if table.value(key) != self.wanted(key) {
                self.unwritten.insert(key);
            }
        }
    }

    pub fn on_stream_opened(&mut self, stream: StreamId, answers: SharedMap<AskId, Answer>) {
        self.owners.open(stream, answers);
    }

    pub fn on_report(&mut self, stream: StreamId, report: Report, now: Instant) {
        match (report, self.owners.worker_on(stream)) {
            (Report::Hello(Owner::Worker(worker), attempt), _) => {
                self.owners.name_worker(stream, worker);
                self.watchdog.on_stream_opened(worker);
                if self.latest_streams.get(&worker).is_none_or(|(latest, _)| *latest < attempt) {
                    self.latest_streams.insert(worker, (attempt, stream));
                    self.planner.forget_reports(worker);
                }
                self.review_hearing(worker);
            }
            (Report::Units(delta), worker) => {
                self.owners.on_units(stream, &delta, &mut self.planner);
                let hurried = delta.0.iter().filter(|(unit, need)| {
                    worker.is_some() && need.is_some() && self.unhurried.swap_remove(unit)
                });
                self.unassigned.extend(hurried.map(|(unit, _)| *unit));
            }
            (Report::Vote(vote), _) => self.owners.on_vote(stream, vote),
            (Report::Asks(delta), _) => self.owners.on_asks(stream, delta, &mut self.planner, now),
            (Report::Progress(delta), Some(worker))
                if self.latest_streams.get(&worker).is_some_and(|(_, latest)| *latest == stream)
                    && self.watchdog.contact(worker).is_some() =>
            {
                delta
                    .0
                    .into_iter()
                    .for_each(|(unit, progress)| self.planner.on_progress(worker, unit, progress));
            }
            (Report::Draining, Some(worker)) => {
                self.watchdog.on_draining(worker);
                self.unassigned.extend(self.assignment.held_by(worker));
            }
            (Report::Hello(Owner::Gateway, _) | Report::Progress(_) | Report::Draining, _) => {}
        }
    }

    pub fn on_stream_closed(&mut self, stream: StreamId, now: Instant) {
        if let Some(worker) = self.owners.worker_on(stream) {
            self.watchdog.on_stream_closed(worker);
            self.latest_streams.retain(|_, (_, latest)| *latest != stream);
            self.review_hearing(worker);
        }
        self.owners.close(stream, now);
    }

    pub fn on_awaited(&mut self, units: Vec<UnitId>) {
        self.unassigned.extend(units.iter().filter(|unit| self.unhurried.swap_remove(*unit)));
        self.owners.on_awaited(units, &mut self.planner);
    }

    pub fn on_roster(&mut self, members: Vec<(Member, Duration)>) {
        let listed = Vec::from_iter(members.iter().map(|(member, _)| member.incarnation));
        let changed = self.watchdog.on_roster(members);
        self.unwritten.extend(changed.iter().copied().map(Key::Worker));
        listed.into_iter().chain(changed).for_each(|worker| self.review_hearing(worker));
        // A sealed worker's units all go to others, demanded or not, which also clears what they remember.
        for worker in self.assignment.workers().filter(|worker| self.watchdog.contact(*worker).is_none()) {
            self.unassigned.extend(self.assignment.held_by(worker));
        }
    }

    fn review_hearing(&mut self, worker: Incarnation) {
        match self.watchdog.contact(worker) {
            Some(_) => self.planner.set_heard(
                worker,
                self.watchdog.is_well(worker) && self.latest_streams.contains_key(&worker),
            ),
            None => self.planner.forget_reports(worker),
        }
    }

    /// Until all gateways have had time to report, somebody may be awake.
    pub fn vote(&self) -> Option<Vote> {
        if self.planner.has_heard_owners() { self.owners.vote() } else { Some(Vote::SomebodyAwake) }
    }

    pub fn to_evict(&self, table: &Table) -> Vec<(Incarnation, Duration)> {
        self.watchdog.to_evict(table)
    }

    /// The store decides who holds a unit. If a worker goes on holding one that is not leased to it, as
    /// when it is cut off from the directory, the lease follows the claim, so that requests find it.
    pub fn on_claims(&mut self, claims: Vec<Claim>) {
        let before = std::mem::take(&mut self.stray_claims);
        for claim in claims {
            let can_keep =
                self.watchdog.contact(claim.holder).is_some() && !self.watchdog.is_draining(claim.holder);
            if !can_keep || self.assignment.holder(claim.unit) == Some(claim.holder) {
                continue;
            }
            if before.contains(&claim) {
                self.lease(claim.unit, Some(claim.holder));
            } else {
                self.stray_claims.insert(claim);
            }
        }
    }

    pub fn snapshot(&self, request: &v1::ListRegionsRequest) -> Result<Vec<v1::RegionPage>, String> {
        snapshot::take(&self.planner, &self.watchdog, request)
    }

    pub fn retry(&mut self, region: &str) -> Result<v1::RetryRegionReply, String> {
        let Retried { units, beyond_retry } =
            self.planner.retry(region.parse::<Name>().map_err(|error| error.to_string())?)?;
        Ok(v1::RetryRegionReply { retried: units, beyond_retry })
    }

    /// Ends, grants and moves leases, and answers owners.
    pub fn advance(&mut self, table: &Table, now: Instant) {
        self.owners.end_overdue(&mut self.planner, now);
        self.follow_planner(now);
        if self.unassigned.is_empty() && self.unwritten.len() + self.unwritten_ends.len() < BACKLOG_KEYS {
            self.unassigned.extend(self.unhurried.drain(self.unhurried.len().saturating_sub(BACKLOG_KEYS)..));
        }
        if !self.unassigned.is_empty() || now >= self.rebalance_at {
            self.assign(&self.watchdog.eligible(table), now);
        }
        self.unwritten.extend(self.planner.take_rebarred().map(Key::Barrier));
        self.owners.send_answers(&mut self.planner);
    }

    fn follow_planner(&mut self, now: Instant) {
        loop {
            self.planner.advance(now);
            let regranted = self.planner.take_regranted();
            if regranted.is_empty() {
                return;
            }
            for unit in regranted {
                match (self.planner.target(unit), self.assignment.holder(unit)) {
                    (None, _) => self.lease(unit, None),
                    (Some(_), Some(_)) => drop(self.unwritten.insert(Key::Lease(unit))),
                    (Some(_), None) if unit.chunk().is_none() || self.planner.is_urgent(unit) => {
                        self.unassigned.insert(unit);
                    }
                    (Some(_), None) => drop(self.unhurried.insert(unit)),
                }
            }
        }
    }

    fn assign(&mut self, workers: &[Incarnation], now: Instant) {
        while !workers.is_empty() && !self.unassigned.is_empty() {
            let mut units: Vec<_> = self.unassigned.drain(..).collect();
            units.sort_unstable();
            let ceiling = self.assignment.ceiling(workers, units.len());
            for unit in units {
                self.lease(unit, self.assignment.choose(unit, workers, ceiling));
            }
            self.follow_planner(now);
        }
        if now >= self.rebalance_at {
            self.rebalance_at = now + REBALANCE_INTERVAL;
            let may_move = |unit| !self.planner.is_pinned(unit);
            if let Some((units, to)) =
                self.assignment.rebalance(workers, may_move).filter(|_| self.unwritten.is_empty())
            {
                units.into_iter().for_each(|unit| self.lease(unit, Some(to)));
                self.follow_planner(now);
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
            Key::Lease(unit) => Some(
                Lease { holder: self.assignment.holder(unit)?, target: self.planner.target(unit)? }
                    .to_string(),
            ),
            Key::Barrier(region) => self.planner.is_barred(region).then(String::new),
            Key::Leader | Key::Presence(_) | Key::Candidate(_) => unreachable!("their owners write these"),
        }
    }

    /// A new holder is written once the planner has granted it a target.
    fn lease(&mut self, unit: UnitId, holder: Option<Incarnation>) {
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
    use leasehold_cluster::Delta;
    use leasehold_world::{Capabilities, ChunkId, WorldId};

    use super::*;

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
            members,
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
