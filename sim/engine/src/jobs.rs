//! A job's record runs it until it has a result, and then hands that over in the commit that forgets it.

use std::{sync::Arc, time::Duration, vec::Drain};

use futures::future::{AbortHandle, AbortRegistration};
use leasehold_game::erased::Rules;
use leasehold_world::{
    Capabilities, Doc, JobId, Map, Sender, UnitId, UtcMillis, job::QueuedJob, parcel::Parcel,
};

use crate::{
    Engine, Running, errand,
    steps::{NO_BUILD, caught},
};

/// On one worker. The others wait their turn.
const AT_ONCE: usize = 1024;
/// Even a job that is overdue gets this long.
const SHORTEST_ATTEMPT: Duration = Duration::from_secs(1);
/// A job that is running at so many crashes in a row may be their cause, in a thread that nobody watches.
const MOST_CRASHES: u8 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// It is to be run off the tick after the next commit, and its result given to [`Engine::on_attempted`].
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
    /// `None` while it waits for its commit.
    cut_at: Option<UtcMillis>,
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
            Some(attempt) if attempt.cut_at.is_some_and(|time| time <= now) => attempt.abort.abort(),
            Some(_) => {}
            None if is_closed => self.finish_job(id, Err("its code is set aside".into())),
            None if job.unfinished >= MOST_CRASHES => {
                self.finish_job(id, Err(format!("{MOST_CRASHES} workers in a row died while it ran")))
            }
            None if self.jobs.under_way.len() < AT_ONCE => {
                let me = Sender { unit: record, entity: None };
                if let Ok(Err(unreadable)) =
                    caught(&self.running, me, || self.rules.read_message(&job.request))
                {
                    if job.deadline <= now && !self.state.waiting.expects_newer_build(now) {
                        return self.finish_job(id, Err(NO_BUILD.into()));
                    }
                    return self.state.waiting.note(me, &unreadable, self.state.now);
                }
                let job = QueuedJob { attempts: job.attempts + 1, unfinished: job.unfinished + 1, ..job };
                self.state.change_desk(record).job = Some(job.clone().into());
                self.jobs.last_serial += 1;
                let ((handle, abort), serial) = (AbortHandle::new_pair(), self.jobs.last_serial);

                self.jobs.under_way.insert(id, UnderWay { serial, abort: handle, cut_at: None });
                self.jobs.to_start.push(Attempt { id, serial, job, rules: self.rules.clone(), abort });
            }
            None => {}
        }
    }

    pub fn on_attempt_started(&mut self, Attempt { id, serial, job, .. }: &Attempt) {
        if let Some(attempt) = self.jobs.under_way.get_mut(id).filter(|attempt| attempt.serial == *serial) {
            attempt.cut_at = Some(job.deadline.max(self.state.now + SHORTEST_ATTEMPT));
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
        let Some(job) = &mut self.state.change_desk(UnitId::Job(id)).job else { return };
        let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(job.attempts - 1));
        (job.start_at, job.unfinished) = (now + pause.min(LONGEST_PAUSE), 0);
        if result.is_ok() || job.start_at >= job.deadline {
            self.finish_job(id, result);
        }
    }

    fn finish_job(&mut self, id: JobId, result: Result<Doc, String>) {
        if let Some(job) = self.state.change_desk(UnitId::Job(id)).job.take() {
            self.state.send_back(job.by, Parcel::JobDone { job: id, request: job.request, result });
        }
    }

    /// The record is to be released, which is no crash.
    pub(crate) fn abandon_job(&mut self, id: JobId) {
        if let Some(attempt) = self.jobs.under_way.swap_remove(&id) {
            attempt.abort.abort();
            self.state.change_desk(UnitId::Job(id)).job.iter_mut().for_each(|job| job.unfinished = 0);
        }
    }
}
