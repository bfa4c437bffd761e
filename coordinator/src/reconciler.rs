//! The leader as a state machine. All its state is rebuilt by the next leader.

mod draining;
mod hearing;
mod leasing;
mod membership;
mod moving;
mod upgrading;
mod writing;

use std::{sync::Arc, time::Instant};

use leasehold_cluster::table::{Key, PublishedWorld, Table};
use leasehold_plan::{
    Plan,
    planner::{Planner, Retried},
};
use leasehold_proto::v1::{self, cluster_event::Kind};
use leasehold_store::{Claim, Roster};
use leasehold_world::{Build, Incarnation, Map, Name, Set, Space, UnitId};
use moving::Moves;

use crate::{
    assignment::Assignment,
    balancer::Balancer,
    history::{EventId, History},
    overview::Outline,
    owners::{Owners, StreamId},
    snapshot,
    watchdog::Watchdog,
};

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
    /// Keys that were put, and that the watch has not shown since.
    unconfirmed: Set<Key>,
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
            unconfirmed: Set::default(),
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

    fn open_event(&mut self, kind: Kind, worker: Incarnation, now: Instant) -> EventId {
        let name = self.watchdog.contact(worker).map_or(worker.to_string(), |contact| contact.name.clone());
        self.history.open(kind, (worker, &name), now)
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
}
