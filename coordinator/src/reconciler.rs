//! The leader as a state machine. It finds holders for the planner's targets, and works out the writes that
//! make the directory say the same. All its state is rebuilt by the next leader.

mod draining;
mod moving;
mod upgrading;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use leasehold_cluster::{
    SharedMap,
    directory::{CHANGES_PER_WRITE, Change},
    links::{Owner, Report},
    table::{Drain, Key, Lease, PublishedWorld, Table, to_json},
};
use leasehold_plan::{
    Plan,
    planner::{Planner, Retried},
};
use leasehold_proto::v1::{self, cluster_event::Kind};
use leasehold_store::{Claim, Roster};
use leasehold_world::{
    Build, Incarnation, Map, Name, Set, Space, UnitId,
    demand::{Answer, AskId},
    player::Vote,
};
use moving::Moves;
use tracing::Span;

use crate::{
    assignment::Assignment,
    balancer::Balancer,
    history::{EventId, History},
    overview::Outline,
    owners::{Owners, StreamId},
    snapshot,
    watchdog::Watchdog,
};

/// With this many writes waiting, unhurried units wait too.
const BACKLOG_KEYS: usize = 1024;

pub struct Reconciler {
    world: PublishedWorld,
    planner: Planner,
    owners: Owners,
    watchdog: Watchdog,
    assignment: Assignment,
    balancer: Balancer,
    moves: Moves,
    history: History,
    /// The workers that may be given units.
    eligible: Vec<Incarnation>,
    /// Of the present workers.
    builds: Map<Incarnation, Build>,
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
}

impl Reconciler {
    pub fn new(
        (plan, world): (Arc<Plan>, PublishedWorld),
        first_serial: u64,
        table: &Table,
        roster: Roster,
        now: Instant,
    ) -> Self {
        let mut reconciler = Self {
            world,
            planner: Planner::new(plan, first_serial, now),
            owners: Owners::default(),
            watchdog: Watchdog::default(),
            assignment: Assignment::default(),
            balancer: Balancer::default(),
            moves: Moves::new(now),
            history: History::default(),
            eligible: Vec::new(),
            builds: Map::default(),
            latest_streams: Map::default(),
            unassigned: Set::default(),
            unhurried: Set::default(),
            stray_claims: Set::default(),
            unwritten: Set::default(),
            unwritten_ends: Set::default(),
        };
        for (unit, lease) in &table.leases {
            reconciler.assignment.set(*unit, Some(lease.holder));
            reconciler.planner.inherit(*unit, lease.holder, lease.target);
        }
        table.barriers.iter().for_each(|region| reconciler.planner.inherit_barrier(*region));
        // They joined under an earlier leader, so they are no news.
        let known = reconciler.watchdog.on_roster(roster.members.clone());
        reconciler.unwritten.extend(known.into_iter().map(|(worker, _)| Key::Worker(worker)));
        table
            .drains
            .iter()
            .for_each(|(worker, drain)| _ = reconciler.watchdog.set_drain(*worker, Some(*drain)));
        reconciler.on_roster(roster, now);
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
                for (unit, progress) in delta.0 {
                    self.planner.on_progress(worker, unit, progress);
                    if self.history.awaits(unit)
                        && !self.moves.is_planned(unit)
                        && self.planner.is_running(unit)
                    {
                        let receiver =
                            self.planner.holder(unit).and_then(|holder| self.watchdog.contact(holder));
                        self.history.settle(unit, receiver.map(|contact| &*contact.name), now);
                    }
                }
            }
            (Report::Costs(delta), Some(worker)) => {
                for (unit, cost) in delta.0 {
                    if let Some(cost) = cost.filter(|_| self.planner.holder(unit) == Some(worker)) {
                        self.assignment.set_cost(unit, cost);
                    }
                }
            }
            (Report::Outdone(units), Some(worker)) => self.plan_upgrades(worker, units, now),
            (Report::Draining, Some(worker)) => self.set_drain(worker, Some(Drain::Stopping), now),
            (
                Report::Hello(Owner::Gateway, _)
                | Report::Progress(_)
                | Report::Costs(_)
                | Report::Outdone(_)
                | Report::Draining,
                _,
            ) => {}
        }
    }

    fn open_event(&mut self, kind: Kind, worker: Incarnation, now: Instant) -> EventId {
        let name = self.watchdog.contact(worker).map_or(worker.to_string(), |contact| contact.name.clone());
        self.history.open(kind, (worker, &name), now)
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

    pub fn on_roster(&mut self, roster: Roster, now: Instant) {
        self.history.time = roster.time.utc;
        let listed = Vec::from_iter(roster.members.iter().map(|(member, _)| member.incarnation));
        for (worker, name) in self.watchdog.on_roster(roster.members) {
            self.unwritten.insert(Key::Worker(worker));
            if self.watchdog.contact(worker).is_some() {
                self.history.open(Kind::Joined, (worker, &name), now);
            } else {
                self.unwritten.insert(Key::Drain(worker));
                self.call_off_moves(|planned| planned.from == worker || planned.to == worker, now);
                self.history.on_left((worker, &name), &Vec::from_iter(self.assignment.held_by(worker)), now);
                self.review_hearing(worker);
            }
        }
        listed.into_iter().for_each(|worker| self.review_hearing(worker));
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

    /// The workers to evict, each with the silence that the store must confirm, and its failover's span.
    pub fn suspects(&mut self, table: &Table, now: Instant) -> Vec<(Incarnation, Duration, Span)> {
        let overdue = self.watchdog.to_evict(table);
        self.history.keep_suspects(|suspect| overdue.iter().any(|(worker, _)| *worker == suspect));
        let with_span = |(worker, limit)| {
            let name = &self.watchdog.contact(worker)?.name;
            Some((worker, limit, self.history.suspect(worker, name, self.watchdog.silence(worker), now)))
        };
        overdue.into_iter().filter_map(with_span).collect()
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

    pub fn snapshot(&self, request: &v1::ListRegionsRequest) -> Result<Vec<v1::RegionPage>, String> {
        snapshot::take(&self.planner, &self.watchdog, request)
    }

    pub fn outline(&self, space: Space, chunk_size: f64) -> Outline {
        let workers = self.watchdog.contacts().map(|(worker, contact)| (worker, contact.clone())).collect();
        Outline::new((space, chunk_size), &self.planner, workers, self.history.events())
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
        let eligible = self.watchdog.eligible(table);
        if eligible != self.eligible {
            self.call_off_moves(|planned| !eligible.contains(&planned.to), now);
            self.builds = table.present.keys().map(|worker| (*worker, table.build_of(*worker))).collect();
            self.eligible = eligible;
        }
        self.assign(now);
        self.advance_moves(table, now);
        self.unwritten.extend(self.history.take_changed_keys());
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

    /// The next transaction. If it fails, its keys go to [`on_write_failed`](Self::on_write_failed).
    pub fn next_write(&mut self) -> Option<(Vec<Key>, Vec<Change>)> {
        let mut keys: Set<_> = self.unwritten.drain(..self.unwritten.len().min(CHANGES_PER_WRITE)).collect();
        keys.extend(std::iter::from_fn(|| self.unwritten_ends.pop()).take(CHANGES_PER_WRITE - keys.len()));
        let keys = Vec::from_iter(keys);
        let changes: Vec<_> = keys.iter().map(|key| (key.to_string(), self.wanted(*key))).collect();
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

    /// A new holder is written once the planner has granted it a target.
    fn lease(&mut self, unit: UnitId, holder: Option<Incarnation>, now: Instant) {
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
    use leasehold_cluster::Delta;
    use leasehold_store::Member;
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
