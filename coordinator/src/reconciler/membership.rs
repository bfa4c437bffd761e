//! Which workers have joined, have left, or should be evicted.

use std::time::{Duration, Instant};

use leasehold_cluster::table::{Key, Table};
use leasehold_proto::v1::cluster_event::Kind;
use leasehold_store::Roster;
use leasehold_world::Incarnation;
use tracing::Span;

use super::Reconciler;

impl Reconciler {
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
}
