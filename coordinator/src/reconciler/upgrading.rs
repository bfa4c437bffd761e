//! Where units go while workers run different builds of the game. An older build may be unable to run a unit that
//! a newer one has had, so units go up and not down, for as long as the newer workers have room.

use std::time::Instant;

use leasehold_proto::v1::cluster_event::Kind;
use leasehold_world::{Build, Incarnation, UnitId};

use super::{Reconciler, moving::Move};
use crate::assignment::Scale;

/// In microseconds of work for each second.
const FULL_LOAD: u64 = 700_000;

impl Reconciler {
    pub(super) fn build_of(&self, worker: Incarnation) -> Build {
        self.builds.get(&worker).copied().unwrap_or_default()
    }

    pub(super) fn has_room(&self, worker: Incarnation, scale: Scale) -> bool {
        self.assignment.load(worker, scale) < FULL_LOAD
    }

    /// Among the eligible workers that have room, and whose build is at least this.
    pub(super) fn choose_from_build(&self, least: Build, unit: UnitId, scale: Scale) -> Option<Incarnation> {
        let fits = |worker: &Incarnation| self.build_of(*worker) >= least && self.has_room(*worker, scale);
        self.assignment.choose(unit, &Vec::from_iter(self.eligible.iter().copied().filter(fits)), scale)
    }

    /// For units in which something waits. Any player can cause that, so these moves are no more forceful than
    /// those for balance. What stays is reported again.
    pub(super) fn plan_upgrades(&mut self, from: Incarnation, units: Vec<UnitId>, now: Instant) {
        let newest = self.eligible.iter().map(|worker| self.build_of(*worker)).max();
        let Some(newest) = newest.filter(|newest| *newest > self.build_of(from)) else { return };
        let (scale, mut event) = (self.assignment.scale(&self.eligible, &[]), None);
        for unit in units {
            let may_move = self.planner.holder(unit) == Some(from)
                && !self.moves.is_planned(unit)
                && !self.planner.is_pinned(unit);
            if let Some(to) = may_move.then(|| self.choose_from_build(newest, unit, scale)).flatten()
                && !self.balancer.shuns(unit, to, now)
            {
                let event = *event.get_or_insert_with(|| self.open_event(Kind::Moved, from, now));
                self.plan_move(unit, Move { from, to, is_forced: false, deadline: None }, event, now);
            }
        }
    }
}
