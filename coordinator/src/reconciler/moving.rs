//! Planned moves. The receiver prepares while the holder goes on serving, and then the lease changes hands.
//!
//! A unit pauses from its release until it is claimed and loaded. That takes longer the more move together, so
//! one small batch changes hands at a time.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use leasehold_cluster::{
    directory::CHANGES_PER_WRITE,
    table::{Drain, Key, Table},
};
use leasehold_plan::planner::Rehearsal;
use leasehold_proto::v1::cluster_event::Kind;
use leasehold_world::{Incarnation, Map, Set, UnitId};

use super::Reconciler;
use crate::{balancer::Transfer, history::EventId};

const REBALANCE_INTERVAL: Duration = Duration::from_millis(500);
const REHEARSED_UNITS: usize = 2 * BATCH_UNITS;
const BATCH_UNITS: usize = CHANGES_PER_WRITE / 2;
const BATCH_BYTES: u32 = 256 << 10;
/// The next batch waits no longer than this for the last one.
const BATCH_LIMIT: Duration = Duration::from_secs(1);
/// After this, a move for balance is called off, and one for a drain goes ahead unprepared.
const REHEARSAL_LIMIT: Duration = Duration::from_secs(60);
/// The same for all units of a worker that is stopping, counted from the decision.
const STOPPING_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Move {
    pub from: Incarnation,
    pub to: Incarnation,
    /// It goes ahead even if the receiver cannot prepare.
    pub is_forced: bool,
    pub deadline: Option<Instant>,
}

pub struct Moves {
    /// Until their leases change hands.
    planned: Map<UnitId, Move>,
    queue: VecDeque<UnitId>,
    /// Their leases name a successor.
    rehearsing: Set<UnitId>,
    /// The batch that is changing hands.
    landing: Vec<UnitId>,
    landing_until: Instant,
    rebalance_at: Instant,
}

impl Moves {
    pub fn new(now: Instant) -> Self {
        Self {
            planned: Map::default(),
            queue: VecDeque::new(),
            rehearsing: Set::default(),
            landing: Vec::new(),
            landing_until: now,
            rebalance_at: now + REBALANCE_INTERVAL,
        }
    }

    pub fn is_planned(&self, unit: UnitId) -> bool {
        !self.planned.is_empty() && self.planned.contains_key(&unit)
    }

    pub fn successor(&self, unit: UnitId) -> Option<Incarnation> {
        self.rehearsing.contains(&unit).then(|| self.planned[&unit].to)
    }

    /// Says whether its lease had named a successor.
    pub fn forget(&mut self, unit: UnitId) -> bool {
        self.planned.swap_remove(&unit).is_some() && self.rehearsing.shift_remove(&unit)
    }
}

impl Reconciler {
    pub(super) fn advance_moves(&mut self, table: &Table, now: Instant) {
        if self.eligible.is_empty() {
            return;
        }
        self.plan_drains(table, now);
        if now >= self.moves.rebalance_at && self.moves.queue.is_empty() && self.unwritten.is_empty() {
            self.moves.rebalance_at = now + REBALANCE_INTERVAL;
            self.plan_balance(now);
        }
        self.moves
            .landing
            .retain(|unit| self.planner.holder(*unit).is_some() && !self.planner.is_running(*unit));
        if self.moves.landing.is_empty() || now >= self.moves.landing_until {
            self.hand_over_batch(table, now);
        }
        self.start_rehearsals(now);
    }

    /// For when the workers have changed. Only moves that are being prepared, and are not moot, go on. What
    /// is still needed is planned again.
    pub(super) fn call_off_moves(&mut self, is_moot: impl Fn(&Move) -> bool, now: Instant) {
        let Moves { planned, queue, rehearsing, .. } = &mut self.moves;
        queue.clear();
        let off = planned.iter().filter(|(unit, planned)| !rehearsing.contains(*unit) || is_moot(planned));
        Vec::from_iter(off.map(|(unit, _)| *unit)).into_iter().for_each(|unit| self.call_off(unit, now));
    }

    fn call_off(&mut self, unit: UnitId, now: Instant) {
        self.assignment.set(unit, Some(self.moves.planned[&unit].from));
        self.unwritten.extend(self.moves.forget(unit).then_some(Key::Lease(unit)));
        self.history.settle(unit, None, now);
    }

    pub(super) fn plan_move(&mut self, unit: UnitId, planned: Move, event: EventId, now: Instant) {
        self.assignment.set(unit, Some(planned.to));
        self.moves.planned.insert(unit, planned);
        self.moves.queue.push_back(unit);
        self.history.expect(event, &[unit], now);
    }

    fn plan_drains(&mut self, table: &Table, now: Instant) {
        for (from, drain) in
            Vec::from_iter(self.watchdog.drains().filter(|(id, _)| table.present.contains_key(id)))
        {
            let mut units = Vec::from_iter(self.assignment.held_by(from));
            if units.is_empty() {
                continue;
            }
            units.sort_unstable();
            let event =
                self.history.latest_drain(from).unwrap_or_else(|| self.open_event(Kind::Drained, from, now));
            let (scale, deadline) = (
                self.assignment.scale(&self.eligible, &units),
                (drain == Drain::Stopping).then(|| now + STOPPING_LIMIT),
            );
            for unit in units {
                let to = (self.choose_from_build(self.build_of(from), unit, scale))
                    .or_else(|| self.assignment.choose(unit, &self.eligible, scale))
                    .expect("some are eligible");
                self.plan_move(unit, Move { from, to, is_forced: true, deadline }, event, now);
            }
        }
    }

    fn plan_balance(&mut self, now: Instant) {
        let scale = self.assignment.scale(&self.eligible, &[]);
        let full =
            Set::from_iter(self.eligible.iter().copied().filter(|worker| !self.has_room(*worker, scale)));
        let may_move = |unit, from, to| {
            // A move would end a job's attempt.
            !matches!(unit, UnitId::Job(_))
                && self.planner.holder(unit) == Some(from)
                && !self.planner.is_pinned(unit)
                && (self.builds.get(&to) >= self.builds.get(&from) || full.contains(&from))
        };
        for Transfer { from, to, units } in
            self.balancer.round(&mut self.assignment, &self.eligible, may_move, now)
        {
            let event = self.open_event(Kind::Moved, from, now);
            for unit in units {
                self.plan_move(unit, Move { from, to, is_forced: false, deadline: None }, event, now);
            }
        }
    }

    fn start_rehearsals(&mut self, now: Instant) {
        while self.moves.rehearsing.len() < REHEARSED_UNITS
            && let Some(unit) = self.moves.queue.pop_front()
        {
            let Some(planned) = self.moves.planned.get_mut(&unit) else { continue };
            self.moves.rehearsing.insert(unit);
            if self.planner.has_failed(unit) {
                planned.deadline = Some(now);
            }
            if *planned.deadline.get_or_insert(now + REHEARSAL_LIMIT) > now {
                self.unwritten.insert(Key::Lease(unit));
            }
        }
    }

    fn hand_over_batch(&mut self, table: &Table, now: Instant) {
        self.moves.landing.clear();
        self.moves.landing_until = now + BATCH_LIMIT;
        let mut bytes = 0;
        for unit in Vec::from_iter(self.moves.rehearsing.iter().copied()) {
            if self.moves.landing.len() == BATCH_UNITS || bytes >= BATCH_BYTES {
                break;
            }
            let Some(&Move { from, to, is_forced, deadline }) = self.moves.planned.get(&unit) else {
                continue;
            };
            let (rehearsal, is_late) =
                (self.planner.rehearsal(unit, to), deadline.is_some_and(|end| end <= now));
            if !table.present.contains_key(&from) {
                // It is cut off from the directory, so it would never hear that it should release the unit.
                self.call_off(unit, now);
            } else if !is_forced
                && (is_late || rehearsal == Rehearsal::Failed || self.planner.is_under_barrier(unit))
            {
                self.balancer.shun(unit, to, now);
                self.call_off(unit, now);
            } else if is_late || (rehearsal != Rehearsal::Running && !self.planner.is_held_back(unit)) {
                if !is_forced {
                    self.balancer.shun(unit, from, now);
                }
                bytes += self.assignment.cost(unit).bytes;
                self.moves.landing.push(unit);
                self.lease(unit, Some(to), now);
                // At once, so that the units which need this one wait until it runs again.
                self.follow_planner(now);
            }
        }
    }
}
