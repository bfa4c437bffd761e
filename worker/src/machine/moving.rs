//! This worker's part in planned moves: preparing for the units that are coming, asking for a newer build, and
//! draining.

use std::time::Duration;

use leasehold_cluster::table::Drain;
use leasehold_world::UnitId;

use super::{Effect, Machine};

/// How long a stopping worker goes on serving while the leader moves its units.
const HANDOVER_LIMIT: Duration = Duration::from_secs(10);
/// The others are named in a later report.
const OUTDONE_PER_REPORT: usize = 4096;

impl Machine {
    /// Starts or ends the work that can be done for a unit before it is claimed.
    pub(super) fn follow_successor(&mut self, unit: UnitId, is_mine: bool) {
        let lease = self.table.leases.get(&unit).copied();
        let (me, is_unheld) = (Some(self.incarnation), self.holdings.phase(unit).is_none());
        match lease.filter(|lease| lease.successor == me && is_unheld && self.stopping_since.is_none()) {
            Some(lease) => {
                if self.rehearsals.insert(unit) {
                    self.set_bordering(unit, true);
                }
                self.loader.rehearse(unit, lease.target, self.veto_of(unit), self.now.into_std());
                self.follow_loader();
            }
            None if !is_mine && self.end_rehearsal(unit) => {
                self.loader.shut_down(unit, self.now.into_std());
                self.follow_loader();
            }
            None => {}
        }
        // That opens the connection, over which requests will soon be sent on.
        if is_mine && let Some(successor) = lease.and_then(|lease| lease.successor) {
            self.to_wake.insert(successor);
        }
    }

    /// Says whether there was one.
    pub(super) fn end_rehearsal(&mut self, unit: UnitId) -> bool {
        let was_rehearsed = !self.rehearsals.is_empty() && self.rehearsals.swap_remove(&unit);
        if was_rehearsed {
            self.set_bordering(unit, false);
        }
        was_rehearsed
    }

    pub(super) fn flush_wakes(&mut self) {
        self.effects.extend(self.to_wake.drain(..).map(Effect::Wake));
    }

    pub(super) fn follow_builds(&mut self) {
        let takers = self.table.builds.iter().filter(|(worker, _)| !self.table.drains.contains_key(*worker));
        self.engine.set_newest_build(takers.map(|(_, build)| *build).max().unwrap_or_default());
    }

    pub(super) fn report_outdone(&mut self) {
        let mut units = self.engine.take_outdone();
        units.truncate(OUTDONE_PER_REPORT);
        self.effects.extend((!units.is_empty()).then_some(Effect::Outdone(units)));
    }

    /// It goes on serving until the leader has moved its units, or nobody can take them.
    pub fn drain(&mut self) {
        self.stopping_since = Some(self.now);
        self.loader.drain();
        Vec::from_iter(self.rehearsals.iter().copied()).into_iter().for_each(|unit| self.follow_lease(unit));
        self.review_drain();
    }

    pub(super) fn review_drain(&mut self) {
        let Some(since) = self.stopping_since.filter(|_| !self.has_given_up) else { return };
        let (table, me) = (&self.table, self.incarnation);
        // Others' drains count only once the table is new enough to show this one.
        let is_current = table.drains.get(&me) == Some(&Drain::Stopping);
        let has_heir =
            table.present.keys().any(|id| *id != me && !(is_current && table.drains.contains_key(id)));
        if !has_heir || table.candidates.is_empty() || self.now - since >= HANDOVER_LIMIT {
            if !self.holdings.is_empty() {
                tracing::info!(
                    "no worker has taken over {} units, so they are released",
                    self.holdings.len()
                );
            }
            self.has_given_up = true;
            Vec::from_iter(self.holdings.units()).into_iter().for_each(|unit| self.follow_lease(unit));
        }
    }

    /// Whether it is stopping, or an operator has said that it should hold nothing.
    pub fn is_draining(&self) -> bool {
        self.stopping_since.is_some() || self.table.drains.contains_key(&self.incarnation)
    }

    pub fn is_drained(&self) -> bool {
        self.stopping_since.is_some() && self.holdings.is_empty() && self.in_flight.is_none()
    }
}
