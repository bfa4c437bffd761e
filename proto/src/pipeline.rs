use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt, StreamExt,
    stream::{BoxStream, SelectAll},
};
use leasehold_world::{ChunkId, Op, Outcome, UtcMillis};
use tokio::{
    task::unconstrained,
    time::{Instant, Interval, MissedTickBehavior, interval_at, timeout_at},
};

use crate::{
    LinkError, Replies,
    exchange::{Answers, Exchange, Fate, SenderId},
    session::{AttemptId, Session},
};

const RETRY_DELAY: Duration = Duration::from_millis(20);
/// After this long, the way that a batch took is presumed dead.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_ATTEMPTS_IN_FLIGHT: usize = 256;
const MAX_OPEN_OPERATIONS: usize = 1 << 16;

enum Progress {
    Answers(Answers),
    /// `was_useful` is whether this server decided anything, or told the time when asked.
    Ended {
        link: usize,
        was_useful: bool,
        error: LinkError,
    },
}

/// Many operations in flight, batched and retried, with no task or channel per operation.
///
/// It works only while [`next`](Self::next) or [`now`](Self::now) is awaited. Both are cancel safe.
/// Operations on one chunk apply in the order submitted.
pub struct Pipeline<T> {
    session: Session<T>,
    timeout: Duration,
    links: Vec<Arc<dyn Exchange>>,
    current_link: usize,
    attempts: SelectAll<BoxStream<'static, (AttemptId, Progress)>>,
    sweeps: Interval,
}

impl<T> Pipeline<T> {
    /// `links` must not be empty, and `sender` must be random.
    pub fn new(links: Vec<Arc<dyn Exchange>>, sender: SenderId, timeout: Duration) -> Self {
        let mut sweeps = interval_at(Instant::now() + RETRY_DELAY, RETRY_DELAY);
        sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            session: Session::new(sender, timeout),
            timeout,
            links,
            current_link: 0,
            attempts: SelectAll::new(),
            sweeps,
        }
    }

    /// `tag` comes back with the outcome. Stop submitting while [`is_full`](Self::is_full).
    pub fn submit(&mut self, chunk: ChunkId, op: Op, tag: T) {
        self.session.submit(chunk, op, tag, Instant::now());
    }

    pub fn is_full(&self) -> bool {
        self.session.open() >= MAX_OPEN_OPERATIONS
    }

    pub fn is_empty(&self) -> bool {
        self.session.open() == 0
    }

    /// The next operation to end, or `None` if none is open.
    pub async fn next(&mut self) -> Option<(T, Outcome)> {
        while !self.is_empty() {
            if let Some(finished) = self.try_next() {
                return Some(finished);
            }
            self.make_progress().await;
        }
        None
    }

    /// An operation that has already ended, without waiting.
    pub fn try_next(&mut self) -> Option<(T, Outcome)> {
        self.session.take_finished()
    }

    /// The server's time. The first call may have to ask for it.
    pub async fn now(&mut self) -> Result<UtcMillis, LinkError> {
        let deadline = Instant::now() + self.timeout;
        loop {
            let now = Instant::now();
            match (self.session.clock().at(now), self.session.clock_failure()) {
                (Some(time), _) => return Ok(time),
                (None, denied @ LinkError::Denied(_)) => return Err(denied),
                (None, failure) if now >= deadline => return Err(LinkError::Unsent(failure.to_string())),
                (None, _) => self.make_progress().await,
            }
        }
    }

    async fn make_progress(&mut self) {
        let now = Instant::now();
        while self.attempts.len() < MAX_ATTEMPTS_IN_FLIGHT
            && let Some((attempt, batch)) = self.session.next_batch(now)
        {
            let link = self.current_link;
            let progress = follow(self.links[link].exchange(batch), link, now + ATTEMPT_TIMEOUT);
            self.attempts.push(progress.map(move |progress| (attempt, progress)).boxed());
        }
        let is_sweep_due = tokio::select! {
            biased;
            _ = self.sweeps.tick() => true,
            Some((attempt, progress)) = self.attempts.next() => {
                self.on_progress(attempt, progress);
                false
            }
        };
        // All that has arrived is taken now, so that the next batch is large, and so that a caller who was
        // slow to ask is not told "timed out".
        while let Some(Some((attempt, progress))) = unconstrained(self.attempts.next()).now_or_never() {
            self.on_progress(attempt, progress);
        }
        if is_sweep_due {
            self.session.sweep(Instant::now());
        }
    }

    fn on_progress(&mut self, attempt: AttemptId, progress: Progress) {
        match progress {
            Progress::Answers(answers) => self.session.on_answers(attempt, &answers, Instant::now()),
            Progress::Ended { link, was_useful, error } => {
                if link == self.current_link && !was_useful {
                    self.current_link = (link + 1) % self.links.len();
                }
                self.session.on_attempt_ended(attempt, &error);
            }
        }
    }
}

fn follow(
    mut replies: Replies<Answers>,
    link: usize,
    deadline: Instant,
) -> impl futures::Stream<Item = Progress> {
    async_stream::stream! {
        let mut was_useful = false;
        let error = loop {
            match timeout_at(deadline, replies.next()).await {
                Ok(Some(Ok(answers))) => {
                    was_useful |= answers.now_ms.is_some() && answers.iter().flatten().all(|answer| answer.fate == Fate::Decided);
                    yield Progress::Answers(answers);
                }
                Ok(None) => break LinkError::Broken("the server is not ready, or stopped before it answered".into()),
                Ok(Some(Err(error))) => break error,
                Err(_) => break LinkError::Broken("no answer came in time".into()),
            }
        };
        yield Progress::Ended { link, was_useful, error };
    }
}
