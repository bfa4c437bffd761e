//! An owner's handles on its demands and barriers, over any transport.

use std::sync::{Arc, Weak};

use futures::{StreamExt, stream::BoxStream};
use leasehold_world::{Map, demand::Readiness, participant_call};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::CancellationToken;

use crate::{
    Replies,
    v1::{self, scope_request::Action},
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScopeError {
    /// Nothing has changed.
    #[error("{0}")]
    Refused(String),
    #[error("demand cannot be changed from inside a participant")]
    InsideParticipant,
    /// All its demands have ended with it.
    #[error("the scope has ended: {0}")]
    Disposed(String),
}

/// More wait for room, so that callers who give up and ask again cannot fill memory while the connection is stalled.
const QUEUED_REQUESTS: usize = 1024;

type Verdict = oneshot::Sender<Result<(), ScopeError>>;

#[derive(Default)]
struct Book {
    last_number: u64,
    /// By revision. The verdict waits until the request is accepted or rejected.
    revisions: Map<u64, (watch::Sender<Readiness>, Option<Verdict>)>,
    ended: Option<String>,
}

struct Line {
    owner: String,
    /// It holds what has `room`, and the releases of the demands that were asked for.
    requests: mpsc::UnboundedSender<(v1::ScopeRequest, Option<OwnedSemaphorePermit>)>,
    room: Arc<Semaphore>,
    book: Mutex<Book>,
    closed: CancellationToken,
}

/// One owner's demands. All of them end when it is dropped, or when its connection does.
pub struct Scope(Arc<Line>);

/// It is released when dropped.
pub struct Demand {
    hold: Option<Hold>,
    revision: Revision,
}

/// While it is held, nothing in its region loads or unloads. It is released when dropped.
pub struct Barrier(Demand);

/// One version of a demand, to wait on.
#[derive(Clone, Debug)]
pub struct Revision {
    number: u64,
    readiness: watch::Receiver<Readiness>,
}

struct Hold {
    id: u64,
    line: Weak<Line>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        let request = v1::ScopeRequest {
            id: self.id,
            action: Some(Action::Release(v1::Release {})),
            ..Default::default()
        };
        self.line.upgrade().map(|line| line.requests.send((request, None)).ok());
    }
}

impl Line {
    fn hear(&self, event: v1::ScopeEvent) {
        let mut book = self.book.lock();
        let Some((readiness, verdict)) = book.revisions.get_mut(&event.revision) else { return };
        let (kind, reason) = (event.readiness(), event.reason);
        let is_rejected = kind == v1::Readiness::Rejected;
        verdict.take().map(|verdict| {
            verdict.send(if is_rejected { Err(ScopeError::Refused(reason.clone())) } else { Ok(()) })
        });
        readiness.send_replace(kind.with_reason(reason));
        if is_rejected || kind == v1::Readiness::Superseded {
            book.revisions.swap_remove(&event.revision);
        }
    }

    fn end(&self, cause: &str) {
        let mut book = self.book.lock();
        let cause = book.ended.get_or_insert(cause.into()).clone();
        self.room.close();
        for (readiness, verdict) in std::mem::take(&mut book.revisions).into_values() {
            readiness.send_replace(Readiness::Disposed);
            verdict.map(|verdict| verdict.send(Err(ScopeError::Disposed(cause.clone()))));
        }
    }

    fn supersede(&self, revision: &Revision) {
        let found = self.book.lock().revisions.swap_remove(&revision.number);
        found.map(|(readiness, _)| readiness.send_replace(Readiness::Superseded));
    }

    fn new_number(&self) -> u64 {
        let mut book = self.book.lock();
        book.last_number += 1;
        book.last_number
    }

    async fn make_room(&self) -> Result<OwnedSemaphorePermit, ScopeError> {
        if participant_call::is_under_way() {
            return Err(ScopeError::InsideParticipant);
        }
        let room = self.room.clone().acquire_owned().await;
        room.map_err(|_| ScopeError::Disposed(self.book.lock().ended.clone().unwrap_or_default()))
    }

    async fn ask(&self, room: OwnedSemaphorePermit, id: u64, action: Action) -> Result<Revision, ScopeError> {
        let (number, (verdict, heard), (sender, readiness)) =
            (self.new_number(), oneshot::channel(), watch::channel(Readiness::Pending));
        match &mut *self.book.lock() {
            Book { ended: Some(cause), .. } => return Err(ScopeError::Disposed(cause.clone())),
            Book { revisions, .. } => revisions.insert(number, (sender, Some(verdict))),
        };
        let request =
            v1::ScopeRequest { id, revision: number, owner: self.owner.clone(), action: Some(action) };
        self.requests.send((request, Some(room))).ok();
        heard.await.unwrap_or_else(|_| Err(ScopeError::Disposed("its runtime has stopped".into())))?;
        Ok(Revision { number, readiness })
    }
}

impl Scope {
    /// `connect` carries the requests to a gateway, and gives its events. Needs a Tokio runtime.
    pub fn open(
        owner: &str,
        connect: impl FnOnce(BoxStream<'static, v1::ScopeRequest>) -> Replies<v1::ScopeEvent>,
    ) -> Self {
        let ((requests, queue), closed) = (mpsc::unbounded_channel(), CancellationToken::new());
        let queue = UnboundedReceiverStream::new(queue)
            .map(|(request, _room)| request)
            .take_until(closed.clone().cancelled_owned());
        let mut events = connect(queue.boxed()).take_until(Box::pin(closed.clone().cancelled_owned()));
        let room = Arc::new(Semaphore::new(QUEUED_REQUESTS));
        let line = Arc::new(Line { owner: owner.into(), requests, room, book: Mutex::default(), closed });
        let scope = Self(line.clone());
        tokio::spawn(async move {
            loop {
                match events.next().await {
                    Some(Ok(event)) => line.hear(event),
                    Some(Err(error)) => return line.end(&error.to_string()),
                    None => return line.end("it was closed"),
                }
            }
        });
        scope
    }

    /// It returns once the demand is accepted. Wait on its revision for it to be ready.
    pub async fn demand(&self, need: impl Into<v1::Need>) -> Result<Demand, ScopeError> {
        self.take(Action::Demand(need.into())).await
    }

    /// Stops new transitions in the region, and waits up to 10 s for those that are running.
    pub async fn barrier(&self, region: &str) -> Result<Barrier, ScopeError> {
        let barrier = Barrier(self.take(Action::Barrier(region.into())).await?);
        match barrier.0.revision.wait().await {
            Readiness::Ready => Ok(barrier),
            Readiness::Failed(reason) => Err(ScopeError::Refused(reason)),
            _ => Err(ScopeError::Disposed(self.ended().unwrap_or_default())),
        }
    }

    /// Why the scope has ended, if it has.
    pub fn ended(&self) -> Option<String> {
        self.0.book.lock().ended.clone()
    }

    async fn take(&self, action: Action) -> Result<Demand, ScopeError> {
        let room = self.0.make_room().await?;
        // Made first, so that giving up on this call releases what it may have taken.
        let hold = Hold { id: self.0.new_number(), line: Arc::downgrade(&self.0) };
        Ok(Demand { revision: self.0.ask(room, hold.id, action).await?, hold: Some(hold) })
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.0.end("it was dropped");
        participant_call::drop_outside(self.0.closed.clone().drop_guard());
    }
}

impl Demand {
    /// The latest.
    pub fn revision(&self) -> Revision {
        self.revision.clone()
    }

    /// Supersedes the revision before. After a refusal the demand is as it was.
    pub async fn update(&mut self, need: impl Into<v1::Need>) -> Result<Revision, ScopeError> {
        let hold = self.hold.as_ref().ok_or_else(|| ScopeError::Refused("the demand was released".into()))?;
        let line = hold.line.upgrade().ok_or_else(|| ScopeError::Disposed("it was closed".into()))?;
        let revision = line.ask(line.make_room().await?, hold.id, Action::Demand(need.into())).await?;
        line.supersede(&std::mem::replace(&mut self.revision, revision));
        Ok(self.revision())
    }

    /// Twice is harmless. From inside a participant, it takes effect when that transition is over.
    pub fn release(&mut self) {
        let Some(hold) = self.hold.take() else { return };
        hold.line.upgrade().inspect(|line| line.supersede(&self.revision));
        participant_call::drop_outside(hold);
    }
}

impl Drop for Demand {
    fn drop(&mut self) {
        self.release();
    }
}

impl Barrier {
    /// Ends if the barrier is lost, and gives the reason.
    pub async fn lost(&self) -> Readiness {
        let mut known = Readiness::Ready;
        while matches!(known, Readiness::Ready | Readiness::Pending) {
            known = self.0.revision.change_from(&known).await;
        }
        known
    }

    /// False while a new leader confirms it or a worker is silent, and once it is lost.
    pub fn is_held(&self) -> bool {
        self.0.revision.readiness() == Readiness::Ready
    }
}

impl Revision {
    pub fn number(&self) -> u64 {
        self.number
    }

    /// As last heard. One that was ready is pending again while a worker that it needs is replaced.
    pub fn readiness(&self) -> Readiness {
        self.readiness.borrow().clone()
    }

    /// Until it is not pending.
    pub async fn wait(&self) -> Readiness {
        self.change_from(&Readiness::Pending).await
    }

    /// As [`wait`](Self::wait), but cancelled if `cancel` ends first.
    pub async fn wait_unless(&self, cancel: impl Future) -> Readiness {
        tokio::select! {
            biased;
            readiness = self.wait() => readiness,
            _ = cancel => Readiness::Cancelled,
        }
    }

    /// Until it is other than `known`, or can no longer change.
    pub async fn change_from(&self, known: &Readiness) -> Readiness {
        let mut readiness = self.readiness.clone();
        readiness.wait_for(|now| now != known).await.ok();
        self.readiness()
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, stream};

    use super::*;

    #[tokio::test]
    async fn callers_who_give_up_on_a_stalled_connection_fill_no_memory() {
        let mut unsent = None;
        let scope = Scope::open("owner", |requests| {
            unsent = Some(requests);
            stream::pending().boxed()
        });
        let give_up = || scope.demand(v1::Need::default()).now_or_never();
        tokio::task::unconstrained(async {
            assert!((0..10 * QUEUED_REQUESTS).all(|_| give_up().is_none()));
            let queued = std::iter::from_fn(|| unsent.as_mut()?.next().now_or_never()).count();
            assert_eq!((queued, scope.0.book.lock().revisions.len()), (2 * QUEUED_REQUESTS, QUEUED_REQUESTS));
        })
        .await;
    }
}
