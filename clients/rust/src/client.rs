use leasehold_proto::{LinkError, Pipeline, grpc::BadUrl};
use leasehold_world::{ChunkId, Content, Expect, ObjectId, Op, Outcome, Transaction, UtcMillis};
use tokio::sync::{mpsc, oneshot};

use crate::Servers;

const QUEUED_COMMANDS: usize = 4096;
const STOPPED: &str = "the client's runtime has stopped";

enum Command {
    Apply(ChunkId, Op, oneshot::Sender<Outcome>),
    Now(oneshot::Sender<Result<UtcMillis, LinkError>>),
}

/// Clones share one connection, and their operations are batched together.
///
/// Each operation is retried through moves and failovers until its deadline, and applies at most once.
#[derive(Clone)]
pub struct Client(mpsc::Sender<Command>);

impl Client {
    /// Short for [`Servers::new`] and [`Servers::client`].
    pub fn new(urls: &str) -> Result<Self, BadUrl> {
        Ok(Servers::new(urls)?.client())
    }

    pub(crate) fn spawn(pipeline: Pipeline<oneshot::Sender<Outcome>>) -> Self {
        let (commands, queue) = mpsc::channel(QUEUED_COMMANDS);
        tokio::spawn(serve(pipeline, queue));
        Self(commands)
    }

    pub async fn apply(&self, chunk: ChunkId, op: Op) -> Outcome {
        let (caller, outcome) = oneshot::channel();
        self.0.send(Command::Apply(chunk, op, caller)).await.ok();
        outcome.await.unwrap_or_else(|_| Outcome::TimedOut(STOPPED.into()))
    }

    pub async fn get(&self, chunk: ChunkId, object: ObjectId) -> Outcome {
        self.apply(chunk, Op::Get(object)).await
    }

    pub async fn list(&self, chunk: ChunkId) -> Outcome {
        self.apply(chunk, Op::List).await
    }

    pub async fn set(&self, chunk: ChunkId, object: ObjectId, content: impl Into<Content>) -> Outcome {
        self.apply(chunk, Op::set(object, content)).await
    }

    pub async fn clear(&self, chunk: ChunkId, object: ObjectId) -> Outcome {
        self.apply(chunk, Op::clear(object)).await
    }

    /// `to: None` makes the object untouched.
    pub async fn cas(
        &self,
        chunk: ChunkId,
        object: ObjectId,
        expect: Expect,
        to: Option<Content>,
    ) -> Outcome {
        self.apply(chunk, Op::cas(object, expect, to)).await
    }

    pub async fn transact(&self, chunk: ChunkId, transaction: Transaction) -> Outcome {
        self.apply(chunk, Op::Transact(transaction)).await
    }

    /// The server's time, from which to work out an expiry.
    pub async fn now(&self) -> Result<UtcMillis, LinkError> {
        let (caller, time) = oneshot::channel();
        self.0.send(Command::Now(caller)).await.ok();
        time.await.map_err(|_| LinkError::Unsent(STOPPED.into()))?
    }
}

async fn serve(mut pipeline: Pipeline<oneshot::Sender<Outcome>>, mut queue: mpsc::Receiver<Command>) {
    let mut commands = Vec::new();
    loop {
        tokio::select! {
            biased;
            1.. = queue.recv_many(&mut commands, QUEUED_COMMANDS), if !pipeline.is_full() => {}
            Some(first) = pipeline.next() => {
                for (caller, outcome) in std::iter::once(first).chain(std::iter::from_fn(|| pipeline.try_next())) {
                    caller.send(outcome).ok();
                }
            }
            else => return,
        }
        // Asked once for all, so that callers do not each wait out a server that is away.
        let mut now = None;
        for command in commands.drain(..) {
            match command {
                Command::Apply(chunk, op, caller) => pipeline.submit(chunk, op, caller),
                Command::Now(caller) => {
                    if now.is_none() {
                        now = Some(pipeline.now().await);
                    }
                    now.clone().map(|now| caller.send(now));
                }
            }
        }
    }
}
