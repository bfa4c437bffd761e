//! What only another build of the game can read. A step that meets such a value is undone, and its cause
//! waits: an input at its gateway, a timer or a parcel where it is, and anything else as a parcel to its own inbox.
//! With no newer build in sight that would hold up inboxes for ever, so after a while parcels fail instead.

use std::time::Duration;

use leasehold_game::erased::Unreadable;
use leasehold_world::{Address, Sender, Set, UnitId, UtcMillis};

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
    /// The last step that had to wait did so for room in an inbox, which is never in vain.
    lacked_room: bool,
    resting_timers: Set<Address>,
    timers_rest_until: UtcMillis,
}

impl Waiting {
    pub fn expects_newer_build(&self, now: UtcMillis) -> bool {
        self.is_newer_live || now < self.newer_expected_until
    }

    /// Whether a parcel that has just had to wait should fail, so that those behind it go on.
    pub fn is_in_vain(&self) -> bool {
        !self.lacked_room && self.in_vain.is_some_and(|(first, last)| last.since(first) >= PATIENCE)
    }

    pub fn rest_timers(&mut self, me: Sender, now: UtcMillis) {
        if now >= self.timers_rest_until {
            self.resting_timers.clear();
            self.timers_rest_until = now + TIMER_RETRY;
        }
        self.resting_timers.insert(me.address());
    }

    pub fn are_timers_resting(&self, me: Sender, now: UtcMillis) -> bool {
        now < self.timers_rest_until && self.resting_timers.contains(&me.address())
    }

    pub fn note_lack_of_room(&mut self) {
        self.lacked_room = true;
    }

    pub fn note(&mut self, me: Sender, Unreadable(cause): &Unreadable, now: UtcMillis) {
        self.lacked_room = false;
        let run = self.in_vain.filter(|(_, last)| now.since(*last) < PATIENCE);
        let first = run.map_or(now, |(first, _)| first);
        self.in_vain = (!self.expects_newer_build(now)).then_some((first, now));
        if self.is_newer_live {
            self.outdone.insert(me.unit);
        } else if now >= self.warn_at {
            self.warn_at = now + WARNING_INTERVAL;
            tracing::warn!(
                unit = %me.unit,
                entity = me.entity.map(tracing::field::display),
                ?cause,
                "a step waits for a build that can read its data, and its parcels will be parked. If this build is meant to drop that, raise \
                 RELEASE; if it changes a type, raise STATE_VERSION and migrate"
            );
        }
    }

    pub fn set_newer_live(&mut self, is_live: bool, now: UtcMillis) {
        if std::mem::replace(&mut self.is_newer_live, is_live) {
            self.newer_expected_until = now + ABSENCE;
        }
    }

    pub fn take_outdone(&mut self) -> Set<UnitId> {
        std::mem::take(&mut self.outdone)
    }
}
