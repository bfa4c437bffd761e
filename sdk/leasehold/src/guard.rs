//! Runs a worker and its errands on a thread each, and blames the entity or unit whose game code hangs or aborts it.
//!
//! The store sets it aside at its second blame, so one culprit costs two restarts and no more.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::Duration,
};

use anyhow::Context;
use leasehold_store::Store;
use leasehold_worker::{Inbox, Running, Worker};
use leasehold_world::Sender;
use tokio::{
    runtime::Handle,
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

const STACK_BYTES: usize = 16 << 20;
/// Time is counted in looks, so that a process that was frozen blames nobody.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// By 1.5 s: before the worker is sealed, so that the next holder already knows.
const LOOKS_TO_BLAME: u32 = 5;
const LOOKS_TO_EXIT: u32 = 20;
/// How long a dying thread waits for its blame to be stored.
const LAST_WORDS: Duration = Duration::from_secs(1);

thread_local! {
    /// Set on a watched thread.
    static IS_DYING: Cell<Option<&'static AtomicBool>> = const { Cell::new(None) };
}

/// `errands` is the future that came with the worker's.
pub async fn run_worker(
    worker: Worker,
    errands: impl Future<Output = ()> + Send + 'static,
    inbox: Inbox,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    #[cfg(unix)]
    delay_fatal_signals()?;
    let (on_tick, off_tick, store) =
        (worker.running.clone(), worker.errands.running.clone(), worker.store.clone());
    let work = async {
        Ok(run_watched("worker", &on_tick, &*store, move || leasehold_worker::run(worker, inbox, stop))
            .await??)
    };
    futures::try_join!(work, run_watched("errands", &off_tick, &*store, || errands)).map(drop)
}

async fn run_watched<F: Future<Output: Send + 'static>>(
    name: &str,
    running: &Running,
    store: &(dyn Store + 'static),
    work: impl FnOnce() -> F + Send + 'static,
) -> anyhow::Result<F::Output> {
    let is_dying: &AtomicBool = Box::leak(Box::default());
    let ((mut ended, result), runtime) = (oneshot::channel(), Handle::current());
    thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(move || {
        IS_DYING.set(Some(is_dying));
        // The work ends with whoever waits for it.
        runtime.block_on(async {
            tokio::select! {
                biased;
                output = work() => drop(ended.send(output)),
                () = ended.closed() => {}
            }
        });
    })?;
    tokio::select! {
        result = result => result.with_context(|| format!("the {name} thread panicked")),
        stuck = watch(running, store, is_dying) => Err(stuck),
    }
}

async fn watch(running: &Running, store: &(dyn Store + 'static), is_dying: &AtomicBool) -> anyhow::Error {
    let (mut last, mut looks) = (None, 0);
    loop {
        sleep(LOOK_INTERVAL).await;
        let current = running.current();
        looks = if current == last { looks + 1 } else { 0 };
        last = current;
        let Some((_, Sender { unit, entity })) = current else { continue };
        let has_aborted = is_dying.swap(false, SeqCst);
        if has_aborted || looks == LOOKS_TO_BLAME {
            tracing::error!(%unit, entity = entity.map(tracing::field::display), "its game code has {}", if has_aborted { "aborted" } else { "hung" });
            timeout(LAST_WORDS, store.blame(unit, entity)).await.ok();
        }
        if looks == LOOKS_TO_EXIT {
            return anyhow::anyhow!("game code in {unit} does not return, so this process stops");
        }
    }
}

/// Holds up a worker thread's abort, stack overflow or bad access for a moment. The signal then takes its
/// usual course.
#[cfg(unix)]
#[allow(unsafe_code)]
fn delay_fatal_signals() -> nix::Result<()> {
    use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};

    extern "C" fn linger(number: i32) {
        if let Some(is_dying) = IS_DYING.get() {
            is_dying.store(true, SeqCst);
            thread::sleep(LAST_WORDS);
        }
        Signal::try_from(number).and_then(raise).ok();
    }

    let action = SigAction::new(
        SigHandler::Handler(linger),
        SaFlags::SA_ONSTACK | SaFlags::SA_RESETHAND,
        SigSet::empty(),
    );
    for signal in [Signal::SIGABRT, Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE] {
        // SAFETY: the handler only reads a thread-local that needs no set-up, stores an atomic, sleeps and
        // raises, all of which a signal handler may do.
        unsafe { sigaction(signal, &action) }?;
    }
    Ok(())
}
