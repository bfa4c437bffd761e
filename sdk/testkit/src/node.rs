use std::{
    fmt::Display,
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
};

use futures::task::AtomicWaker;
use leasehold_cluster::Health;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
struct Freezer {
    frozen: AtomicBool,
    thawed: AtomicWaker,
}

/// One simulated process. Dropping it is a crash.
#[must_use]
pub struct Node {
    name: String,
    task: JoinHandle<()>,
    freezer: Arc<Freezer>,
    stop: CancellationToken,
    health: Health,
}

impl Node {
    /// A role is one future, so to freeze it is to stop polling that.
    pub(crate) fn start<F, E: Display>(
        name: String,
        health: Health,
        role: impl FnOnce(CancellationToken) -> F,
    ) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        let (stop, freezer) = (CancellationToken::new(), Arc::<Freezer>::default());
        let (role, gate) = (role(stop.clone()), freezer.clone());
        let task = tokio::spawn(async move {
            let mut role = pin!(role);
            let ended = poll_fn(|context| {
                gate.thawed.register(context.waker());
                if gate.frozen.load(Ordering::Relaxed) { Poll::Pending } else { role.as_mut().poll(context) }
            });
            if let Err(error) = ended.await {
                panic!("the role stopped: {error}");
            }
        });
        Self { name, task, freezer, stop, health }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn set_frozen(&self, frozen: bool) {
        self.freezer.frozen.store(frozen, Ordering::Relaxed);
        self.freezer.thawed.wake();
    }

    pub fn crash(self) {}

    /// What its readiness probe would say.
    pub fn is_ready(&self) -> bool {
        self.health.is_ready()
    }

    /// SIGTERM, without waiting for the end.
    pub fn terminate(&self) {
        self.stop.cancel();
    }

    /// As on SIGTERM.
    pub async fn drain(mut self) {
        self.set_frozen(false);
        self.stop.cancel();
        (&mut self.task).await.expect("the role ends cleanly");
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let ended_by_itself = self.task.is_finished() && !self.stop.is_cancelled();
        self.task.abort();
        assert!(!ended_by_itself || std::thread::panicking(), "{} stopped or panicked", self.name);
    }
}
