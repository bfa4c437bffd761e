//! This worker's part in a time skip: it takes all its units to each hour, and says so with a commit.

use std::{collections::VecDeque, time::Duration};

use leasehold_world::UnitId;
use tokio::time::Instant;

use super::{Machine, ticking::TICKS_PER_TURN};

/// How often it asks the store whether the skip has moved on.
const ASK_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Skipping {
    behind: VecDeque<UnitId>,
    /// A revision of the calendar.
    caught_up_to: u64,
    /// `None` if there is news for the store.
    asked_at: Option<Instant>,
}

impl Skipping {
    pub fn has_work(&self) -> bool {
        !self.behind.is_empty()
    }

    /// For a commit that is about to go.
    pub fn report(&mut self, now: Instant) -> u64 {
        self.asked_at = Some(now);
        self.caught_up_to
    }
}

impl Machine {
    pub(super) fn on_new_calendar(&mut self) {
        self.replication.set_calendar(self.engine.calendar());
        self.skipping.behind = self.engine.units().filter(|_| self.engine.is_skipping()).collect();
    }

    pub(super) fn skip_some(&mut self) {
        for _ in 0..TICKS_PER_TURN {
            if self.is_congested() {
                return;
            }
            let Some(unit) = self.skipping.behind.pop_front() else { break };
            if let Some(slot) = self.engine.slot(unit) {
                if !self.engine.follow_skip(slot) {
                    self.skipping.behind.push_front(unit);
                }
                self.record_steps();
            }
        }
        let revision = self.engine.calendar().revision;
        if !self.skipping.has_work() && self.skipping.caught_up_to < revision {
            (self.skipping.caught_up_to, self.skipping.asked_at) = (revision, None);
        }
    }

    pub(super) fn ask_for_hour_at(&self) -> Option<Instant> {
        (self.engine.is_skipping() && self.in_flight.is_none() && !self.skipping.has_work())
            .then(|| self.skipping.asked_at.map_or(self.now, |asked_at| asked_at + ASK_INTERVAL))
    }
}
