//! A job's record runs it until it has a result, and then hands that over in the commit that forgets it.

use std::{sync::Arc, time::Duration, vec::Drain};

use futures::future::{AbortHandle, AbortRegistration};
use leasehold_game::erased::Rules;
use leasehold_world::{Capabilities, Doc, JobId, Map, UnitId, UtcMillis, job::QueuedJob, parcel::Parcel};

use crate::{Engine, Running, errand};

/// On one worker. The others wait their turn.
const AT_ONCE: usize = 1024;
/// Even a job that is overdue gets this long.
const SHORTEST_ATTEMPT: Duration = Duration::from_secs(1);
const LONGEST_ATTEMPT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// It is to be run off the tick, and its result given to [`Engine::on_attempted`].
pub struct Attempt {
    id: JobId,
    serial: u64,
    job: QueuedJob,
    rules: Arc<dyn Rules>,
    abort: AbortRegistration,
}

pub struct Attempted {
    id: JobId,
    serial: u64,
    result: Result<Doc, String>,
}

struct UnderWay {
    /// Tells it from an attempt that was made before the record was last loaded.
    serial: u64,
    abort: AbortHandle,
    cut_at: UtcMillis,
}

#[derive(Default)]
pub struct Jobs {
    under_way: Map<JobId, UnderWay>,
    to_start: Vec<Attempt>,
    last_serial: u64,
}

impl Attempt {
    pub async fn run(self, running: Arc<Running>) -> Attempted {
        let Self { id, serial, job, rules, abort } = self;
        Attempted {
            id,
            serial,
            result: errand::run(&running, UnitId::Job(id), abort, rules.attempt(id, job)).await,
        }
    }
}

impl Jobs {
    pub fn abandon(&mut self, id: JobId) {
        self.under_way.swap_remove(&id).into_iter().for_each(|attempt| attempt.abort.abort());
    }
}

impl Engine {
    pub fn take_attempts(&mut self) -> Drain<'_, Attempt> {
        self.jobs.to_start.drain(..)
    }

    pub(crate) fn review_job(&mut self, id: JobId) {
        let (record, now) = (UnitId::Job(id), self.state.now);
        let unit = &self.state.units[&record];
        let Some(job) = unit.desk.job.as_deref().filter(|job| job.start_at <= now).cloned() else { return };
        let is_closed = unit.fixtures.is_closed;
        self.state.want(record, Capabilities::NONE);
        match self.jobs.under_way.get(&id) {
            Some(attempt) if attempt.cut_at <= now => attempt.abort.abort(),
            Some(_) => {}
            None if is_closed => self.settle_job(id, Err("its code is set aside".into())),
            None if self.jobs.under_way.len() < AT_ONCE => {
                self.jobs.last_serial += 1;
                let ((handle, abort), serial) = (AbortHandle::new_pair(), self.jobs.last_serial);
                let cut_at = job.deadline.clamp(now + SHORTEST_ATTEMPT, now + LONGEST_ATTEMPT);
                self.jobs.under_way.insert(id, UnderWay { serial, abort: handle, cut_at });
                self.jobs.to_start.push(Attempt { id, serial, job, rules: self.rules.clone(), abort });
            }
            None => {}
        }
    }

    pub fn on_attempted(&mut self, Attempted { id, serial, result }: Attempted) {
        if self.jobs.under_way.get(&id).is_some_and(|attempt| attempt.serial == serial) {
            self.jobs.under_way.swap_remove(&id);
            self.settle_job(id, result);
        }
    }

    fn settle_job(&mut self, id: JobId, result: Result<Doc, String>) {
        let now = self.state.now;
        let kept = &mut self.state.change_desk(UnitId::Job(id)).job;
        let Some(mut job) = kept.take() else { return };
        job.start_at =
            now + FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(job.attempts)).min(LONGEST_PAUSE);
        job.attempts += 1;
        if result.is_err() && job.start_at < job.deadline {
            *kept = Some(job);
        } else {
            self.state.send_back(job.by, Parcel::JobDone { job: id, request: job.request, result });
        }
    }
}
