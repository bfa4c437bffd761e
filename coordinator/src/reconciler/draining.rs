//! Which workers are draining, by an operator's order or because they are stopping.

use std::time::Instant;

use leasehold_cluster::table::{Drain, Key};
use leasehold_proto::v1::{self, cluster_event::Kind};
use leasehold_world::Incarnation;

use super::Reconciler;

const SHOWN_NAME_CHARS: usize = 80;

impl Reconciler {
    /// An operator's order. It gives the worker that it concerns.
    pub fn drain(&mut self, request: &v1::DrainWorkerRequest, now: Instant) -> Result<Incarnation, String> {
        let name = String::from_iter(request.name.chars().take(SHOWN_NAME_CHARS));
        let worker = self.watchdog.find(&request.name);
        let worker =
            worker.ok_or_else(|| format!("no worker is named {name:?}; `leasehold status` lists them"))?;
        match (self.watchdog.drain(worker), request.undo) {
            (Some(Drain::Stopping), true) => {
                return Err(format!("{name:?} is stopping, which cannot be taken back"));
            }
            (None, false) if self.eligible.iter().all(|other| *other == worker) => {
                return Err(format!("no other worker can take the units of {name:?}; start one first"));
            }
            (None, false) => self.set_drain(worker, Some(Drain::Ordered), now),
            (Some(Drain::Ordered), true) => self.set_drain(worker, None, now),
            (Some(_), false) | (None, true) => {}
        }
        Ok(worker)
    }

    pub(super) fn set_drain(&mut self, worker: Incarnation, drain: Option<Drain>, now: Instant) {
        let before = self.watchdog.set_drain(worker, drain);
        if before != drain {
            self.unwritten.insert(Key::Drain(worker));
            self.call_off_moves(|planned| planned.from == worker || !planned.is_forced, now);
            if before.is_none() {
                self.open_event(Kind::Drained, worker, now);
            }
        }
    }
}
