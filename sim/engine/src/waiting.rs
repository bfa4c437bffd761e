//! What only another build of the game can read. A step that meets such a value is undone, and its cause
//! waits: an input at its gateway, a timer or a parcel where it is, and anything else as a parcel to its own inbox.
//! With no newer build in sight that would hold up inboxes for ever, so after a while parcels fail instead.

use std::time::Duration;

use leasehold_game::erased::Unreadable;
use leasehold_world::{Address, Build, Sender, Set, UnitId, UtcMillis};

use crate::{Engine, state::State};

/// A newer build that is gone may only be restarting, and its clients are still there.
const ABSENCE: Duration = Duration::from_secs(30);
/// How long steps wait although no newer build is expected.
const PATIENCE: Duration = Duration::from_secs(30);
/// Each try of a timer costs a write.
const TIMER_RETRY: Duration = Duration::from_secs(1);
const WARNING_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Waiting {
    is_newer_live: bool,
    newer_expected_until: UtcMillis,
    outdone: Set<UnitId>,
    warn_at: UtcMillis,
    /// The first and the last of a run of waits for which no newer build was expected.
    in_vain: Option<(UtcMillis, UtcMillis)>,
    resting_timers: Set<Address>,
    timers_rest_until: UtcMillis,
}

impl State {
    pub fn expects_newer_build(&self) -> bool {
        self.waiting.is_newer_live || self.now < self.waiting.newer_expected_until
    }

    /// Whether a parcel that has just had to wait should fail, so that those behind it go on.
    pub fn is_waiting_in_vain(&self) -> bool {
        self.waiting.in_vain.is_some_and(|(first, last)| last.since(first) >= PATIENCE)
    }

    pub fn rest_timers(&mut self, me: Sender) {
        if self.now >= self.waiting.timers_rest_until {
            self.waiting.resting_timers.clear();
            self.waiting.timers_rest_until = self.now + TIMER_RETRY;
        }
        self.waiting.resting_timers.insert(me.address());
    }

    pub fn are_timers_resting(&self, me: Sender) -> bool {
        self.now < self.waiting.timers_rest_until && self.waiting.resting_timers.contains(&me.address())
    }

    pub fn note_wait(&mut self, me: Sender, Unreadable(cause): &Unreadable) {
        let run = self.waiting.in_vain.filter(|(_, last)| self.now.since(*last) < PATIENCE);
        let first = run.map_or(self.now, |(first, _)| first);
        self.waiting.in_vain = (!self.expects_newer_build()).then_some((first, self.now));
        if self.waiting.is_newer_live {
            self.waiting.outdone.insert(me.unit);
        } else if self.now >= self.waiting.warn_at {
            self.waiting.warn_at = self.now + WARNING_INTERVAL;
            tracing::warn!(
                unit = %me.unit,
                entity = me.entity.map(tracing::field::display),
                ?cause,
                "a step waits for a build that can read its data, and its parcels will be parked. If this build is meant to drop that, raise \
                 RELEASE; if it changes a type, raise STATE_VERSION and migrate"
            );
        }
    }
}

impl Engine {
    /// The newest build that any worker runs which can be given units.
    pub fn set_newest_build(&mut self, newest: Build) {
        let waiting = &mut self.state.waiting;
        if std::mem::replace(&mut waiting.is_newer_live, newest > self.rules.build()) {
            waiting.newer_expected_until = self.state.now + ABSENCE;
        }
    }

    /// The held units in which something has had to wait since the last call, while a newer build was live.
    pub fn take_outdone(&mut self) -> Vec<UnitId> {
        let State { waiting, units, .. } = &mut self.state;
        waiting.outdone.drain(..).filter(|unit| units.contains_key(unit)).collect()
    }
}
