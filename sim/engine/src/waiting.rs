//! What only another build of the game can read. A step that meets such a value is undone, and its cause
//! waits: an input at its gateway, a parcel in its inbox, and anything else as a parcel to its own inbox.

use std::time::Duration;

use leasehold_game::erased::Unreadable;
use leasehold_world::{Build, Sender, Set, UnitId, UtcMillis};

use crate::{Engine, state::State};

/// A newer build that is gone may only be restarting, and its clients are still there.
const ABSENCE: Duration = Duration::from_secs(30);
const WARNING_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Waiting {
    is_newer_live: bool,
    newer_expected_until: UtcMillis,
    outdone: Set<UnitId>,
    warn_at: UtcMillis,
}

impl State {
    pub fn expects_newer_build(&self) -> bool {
        self.waiting.is_newer_live || self.now < self.waiting.newer_expected_until
    }

    pub fn note_wait(&mut self, me: Sender, Unreadable(cause): &Unreadable) {
        if self.waiting.is_newer_live {
            self.waiting.outdone.insert(me.unit);
        } else if self.now >= self.waiting.warn_at {
            self.waiting.warn_at = self.now + WARNING_INTERVAL;
            tracing::warn!(
                unit = %me.unit,
                entity = me.entity.map(tracing::field::display),
                ?cause,
                "a step waits for a build that can read its data. If this build is meant to drop that, raise \
                 RELEASE; if it changes a type, raise STATE_VERSION and migrate"
            );
        }
    }
}

impl Engine {
    /// The newest build that any live worker runs.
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
