use std::{
    fmt::Display,
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
    time::{Duration, Instant},
};

use futures::{FutureExt, task::AtomicWaker};
use leasehold_cluster::Health;
use parking_lot::Mutex;
use tokio::task::{JoinHandle, unconstrained};
use tokio_util::sync::CancellationToken;

use crate::network::{Condition, Host, Network};

#[derive(Default)]
struct Freezer {
    frozen: AtomicBool,
    thawed: AtomicWaker,
}

/// One simulated process. Dropping it is a crash.
#[must_use]
pub struct Node {
    name: String,
    network: Network,
    /// `None` once it has drained.
    task: Option<JoinHandle<()>>,
    freezer: Arc<Freezer>,
    busy: Arc<Mutex<Duration>>,
    stop: CancellationToken,
    health: Health,
}

impl Node {
    /// A role is one future, so to freeze it is to stop polling that.
    pub(crate) fn start<F, E: Display>(
        network: &Network,
        name: &str,
        health: Health,
        role: impl FnOnce(CancellationToken) -> F,
    ) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        let (stop, freezer) = (CancellationToken::new(), Arc::<Freezer>::default());
        let (role, gate, busy) = (role(stop.clone()), freezer.clone(), Arc::<Mutex<Duration>>::default());
        let total = busy.clone();
        let task = tokio::spawn(async move {
            let mut role = pin!(role);
            let ended = poll_fn(|context| {
                gate.thawed.register(context.waker());
                if gate.frozen.load(Ordering::Relaxed) {
                    return Poll::Pending;
                }
                let (start, polled) = (Instant::now(), role.as_mut().poll(context));
                *total.lock() += start.elapsed();
                polled
            });
            if let Err(error) = ended.await {
                panic!("the role stopped: {error}");
            }
        });
        network.set_condition(Host::of(name), None);
        Self { name: name.into(), network: network.clone(), task: Some(task), freezer, busy, stop, health }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// How much real time its code has taken.
    pub fn busy_time(&self) -> Duration {
        *self.busy.lock()
    }

    pub fn set_frozen(&self, frozen: bool) {
        self.freezer.frozen.store(frozen, Ordering::Relaxed);
        self.freezer.thawed.wake();
        self.network.set_condition(Host::of(&self.name), frozen.then_some(Condition::Frozen));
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
        self.task.as_mut().expect("it drains once").await.expect("the role ends cleanly");
        self.task = None;
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let host = Host::of(&self.name);
        self.network.set_condition(host, Some(Condition::Down));
        let Some(mut task) = self.task.take() else { return };
        match unconstrained(&mut task).now_or_never() {
            Some(ended) => {
                let was_told_to = ended.is_ok() && self.stop.is_cancelled();
                assert!(was_told_to || std::thread::panicking(), "{} ended: {ended:?}", self.name);
            }
            None => task.abort(),
        }
        self.network.cut_all(host);
    }
}
