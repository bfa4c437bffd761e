use std::time::Duration;

use leasehold_world::{JobId, UnitId, UtcMillis, job::QueuedJob, limits::MESSAGE_BYTES, parcel::Parcel};

use crate::{Context, Game, value};

/// One attempt at a job.
pub struct Job<G: Game> {
    /// The same in each attempt. Give it to a service as the idempotency key.
    pub id: JobId,
    /// From 1. A crash can skip a number.
    pub attempt: u32,
    /// No attempt starts after it.
    pub deadline: UtcMillis,
    /// As it was queued.
    pub request: G::Message,
}

impl<G: Game> Context<'_, G> {
    /// Has [`Game::job`] run on some worker after this step is committed, and again with growing pauses until
    /// it succeeds or `within` has passed. The result comes to [`Game::job_done`] exactly once.
    pub fn queue_job(&mut self, request: &G::Message, within: Duration) -> JobId {
        let (id, request) =
            (JobId(self.host.new_entity_id().0), value::store::<G, _>("a job", request, MESSAGE_BYTES));
        let bytes = request.json().len();
        let job = QueuedJob {
            request,
            by: self.me,
            deadline: self.now() + within,
            attempts: 0,
            unfinished: 0,
            start_at: UtcMillis::default(),
        };
        self.post(vec![UnitId::Job(id).into()], Parcel::Job(job.into()), bytes);
        id
    }
}
