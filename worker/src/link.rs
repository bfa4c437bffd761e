//! The way into a running worker.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use leasehold_cluster::links::{Feed, Survey, Uplink, Whereabouts, WorkerLink};
use leasehold_proto::{
    LinkError, Replies,
    exchange::{Answers, Batch, Exchange, Fate, REQUESTS_PER_BATCH},
    v1::{WorkerStatus, ZoneCensus},
};
use leasehold_world::{Name, Space};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    time::Instant,
};
use tokio_stream::wrappers::ReceiverStream;
use tracing::Span;

const QUEUED_INPUTS: usize = 1024;
const QUEUED_BATCH_BYTES: usize = 64 << 20;
/// A batch that has waited this long is refused, so that under overload all answers still come in time.
const QUEUE_TIME_LIMIT: Duration = Duration::from_millis(250);
const OVERLOADED: &str = "the worker is overloaded";
/// A subscriber that falls this far behind is cut off, and subscribes afresh.
const QUEUED_FEEDS: usize = 128;
/// Each request is answered once, or twice if the worker that it was sent on to fails.
const QUEUED_ANSWERS: usize = 2 * REQUESTS_PER_BATCH + 1;

pub(crate) enum Input {
    Batch {
        batch: Batch,
        answers: mpsc::Sender<Answers>,
        span: Span,
        queued_at: Instant,
        _room: OwnedSemaphorePermit,
    },
    Replicate {
        uplink: BoxStream<'static, Uplink>,
        feed: mpsc::Sender<Feed>,
    },
    Wake,
    Describe(oneshot::Sender<WorkerStatus>),
    Survey(Space, oneshot::Sender<Survey>),
    Whereabouts(oneshot::Sender<Whereabouts>),
    Zone(Name, oneshot::Sender<ZoneCensus>),
}

impl Input {
    fn unless_stale(self) -> Option<Self> {
        if matches!(self, Self::Batch { queued_at, .. } if queued_at.elapsed() > QUEUE_TIME_LIMIT) {
            self.refuse(OVERLOADED);
            return None;
        }
        Some(self)
    }

    pub fn refuse(self, reason: &str) {
        if let Self::Batch { batch, answers, .. } = self {
            answers.try_send(batch.answer_all(Fate::Refused, reason)).ok();
        }
    }
}

pub struct Inbox(pub(crate) mpsc::Receiver<Input>);

impl Inbox {
    /// Cancel safe.
    pub(crate) async fn next(&mut self) -> Option<Input> {
        loop {
            if let Some(input) = self.0.recv().await?.unless_stale() {
                return Some(input);
            }
        }
    }

    /// It never ends.
    pub(crate) async fn refuse_all(&mut self, reason: &str) {
        while let Some(input) = self.0.recv().await {
            input.refuse(reason);
        }
        std::future::pending().await
    }
}

/// A link, and the inbox at its other end for [`crate::run`].
pub fn link() -> (Arc<dyn WorkerLink>, Inbox) {
    let (inputs, inbox) = mpsc::channel(QUEUED_INPUTS);
    (Arc::new(Handle { inputs, room: Semaphore::new(QUEUED_BATCH_BYTES).into() }), Inbox(inbox))
}

struct Handle {
    inputs: mpsc::Sender<Input>,
    room: Arc<Semaphore>,
}

impl Handle {
    fn send(&self, input: Input) -> Result<(), LinkError> {
        self.inputs.try_send(input).map_err(|error| match error {
            mpsc::error::TrySendError::Full(_) => LinkError::Unsent(OVERLOADED.into()),
            mpsc::error::TrySendError::Closed(_) => LinkError::Unsent("the worker has stopped".into()),
        })
    }

    async fn ask<T>(&self, input: impl FnOnce(oneshot::Sender<T>) -> Input) -> Result<T, LinkError> {
        let (asker, answer) = oneshot::channel();
        self.send(input(asker))?;
        answer.await.map_err(|_| LinkError::Broken("the worker has not joined".into()))
    }

    fn open<T: Send + 'static>(
        &self,
        capacity: usize,
        input: impl FnOnce(mpsc::Sender<T>) -> Input,
    ) -> Replies<T> {
        let (sender, receiver) = mpsc::channel(capacity);
        match self.send(input(sender)) {
            Ok(()) => ReceiverStream::new(receiver).map(Ok).boxed(),
            Err(error) => stream::iter([Err(error)]).boxed(),
        }
    }
}

impl Exchange for Handle {
    fn exchange(&self, batch: Batch) -> Replies<Answers> {
        let bytes = batch.requests.len().try_into().unwrap_or(u32::MAX);
        let Ok(_room) = self.room.clone().try_acquire_many_owned(bytes) else {
            return stream::iter([Err(LinkError::Unsent(OVERLOADED.into()))]).boxed();
        };
        let (span, queued_at) = (Span::current(), Instant::now());
        self.open(QUEUED_ANSWERS, |answers| Input::Batch { batch, answers, span, queued_at, _room })
    }
}

#[async_trait]
impl WorkerLink for Handle {
    fn replicate(&self, uplink: BoxStream<'static, Uplink>) -> Replies<Feed> {
        self.open(QUEUED_FEEDS, |feed| Input::Replicate { uplink, feed })
    }

    async fn wake(&self) -> Result<(), LinkError> {
        self.send(Input::Wake)
    }

    async fn describe(&self) -> Result<WorkerStatus, LinkError> {
        self.ask(Input::Describe).await
    }

    async fn survey(&self, space: Space) -> Result<Survey, LinkError> {
        self.ask(|asker| Input::Survey(space, asker)).await
    }

    async fn whereabouts(&self) -> Result<Whereabouts, LinkError> {
        self.ask(Input::Whereabouts).await
    }

    async fn zone(&self, name: Name) -> Result<ZoneCensus, LinkError> {
        self.ask(|asker| Input::Zone(name, asker)).await
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn batches_are_refused_past_the_queues_bytes_and_time() {
        let (link, mut inbox) = link();
        let batch = Batch { requests: vec![0; QUEUED_BATCH_BYTES / 16].into(), ..Batch::default() };
        let queued = Vec::from_iter((0..16).map(|_| link.exchange(batch.clone())));
        let refusal = link.exchange(batch.clone()).next().await;
        assert!(matches!(refusal, Some(Err(LinkError::Unsent(reason))) if reason == OVERLOADED));

        tokio::time::sleep(2 * QUEUE_TIME_LIMIT).await;
        assert!(inbox.next().now_or_never().is_none());
        for mut replies in queued {
            assert_eq!(replies.next().await.unwrap().unwrap(), batch.answer_all(Fate::Refused, OVERLOADED));
        }
        let _replies = link.exchange(batch);
        assert!(inbox.next().await.is_some());
    }
}
