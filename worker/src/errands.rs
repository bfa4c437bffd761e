//! Where participants prepare and clean up, and jobs run, so that no tick waits for them.

use std::sync::Arc;

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, RemoteHandle},
};
use leasehold_engine::{Attempt, Attempted, Done, Errand, Running};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

/// A node or a job has one errand at a time, so the queues both ways are bounded by the units that are held.
pub struct Errands {
    queue: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    /// For whoever watches for game code that never returns.
    pub running: Arc<Running>,
}

impl Errands {
    /// The future does the work, and should have a thread of its own. It ends after the worker.
    pub fn new() -> (Self, impl Future<Output = ()> + Send) {
        let (queue, errands) = mpsc::unbounded_channel();
        let work = UnboundedReceiverStream::new(errands).for_each_concurrent(None, std::convert::identity);
        (Self { queue, running: Arc::default() }, work.boxed())
    }

    /// Dropping the handle ends the attempt.
    pub(crate) fn attempt(&self, attempt: Attempt) -> RemoteHandle<Attempted> {
        let (work, handle) = attempt.run(self.running.clone()).remote_handle();
        self.queue.send(work.boxed()).ok();
        handle
    }

    pub(crate) fn start(&self, errand: Errand, results: mpsc::UnboundedSender<Done>) {
        self.queue.send(errand.map(move |done| drop(results.send(done))).boxed()).ok();
    }
}
