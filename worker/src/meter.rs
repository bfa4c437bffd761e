//! The clocks by which a worker measures its work.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use cpu_time::ThreadTime;
use leasehold_engine::Running;
use tokio::time::Instant;

/// Only after a longer gap is the thread's own clock asked, since that takes a system call.
const SHORT_GAP: Duration = Duration::from_micros(50);
const COUNTED_CALL: Duration = Duration::from_micros(50);
const COUNTED_LAP: Duration = Duration::from_micros(5);

/// How a worker finds out what its units cost.
#[derive(Clone, Copy, Debug)]
pub enum Meter {
    /// By the CPU time of the thread that it runs on, which must be its own.
    Cpu,
    /// By counting calls of game code, so that a simulation replays exactly.
    Counted,
}

pub(crate) enum Stopwatch {
    Cpu { wall: Instant, cpu: Duration },
    Counted { running: Arc<Running>, calls: u64 },
}

impl Stopwatch {
    pub fn new(meter: Meter, running: Arc<Running>) -> Self {
        match meter {
            Meter::Cpu => Self::Cpu { wall: Instant::now(), cpu: ThreadTime::now().as_duration() },
            Meter::Counted => Self::Counted { calls: running.finished_calls(), running },
        }
    }

    /// The work since the last lap.
    pub fn lap(&mut self) -> Duration {
        match self {
            Self::Cpu { wall, cpu } => {
                let now = Instant::now();
                let gap = now - std::mem::replace(wall, now);
                if gap < SHORT_GAP {
                    *cpu += gap;
                    return gap;
                }
                // Otherwise a unit would be charged for the time in which the thread was put aside.
                let used = ThreadTime::now().as_duration();
                gap.min(used.saturating_sub(std::mem::replace(cpu, used)))
            }
            Self::Counted { running, calls } => {
                let now = running.finished_calls();
                COUNTED_LAP + COUNTED_CALL * (now - std::mem::replace(calls, now)) as u32
            }
        }
    }
}

/// The time in which a future was not waiting. That includes waiting for a core, so a worker that is starved
/// of CPU counts as busy.
#[derive(Clone, Default)]
pub(crate) struct BusyTime(Arc<AtomicU64>);

impl BusyTime {
    pub async fn of<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            let start = Instant::now();
            let polled = work.as_mut().poll(context);
            self.0.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
            polled
        })
        .await
    }

    pub fn take(&self) -> Duration {
        Duration::from_nanos(self.0.swap(0, Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_in_which_the_thread_did_not_run_is_not_charged() {
        let mut stopwatch = Stopwatch::new(Meter::Cpu, Arc::default());
        std::thread::sleep(Duration::from_millis(100));
        assert!(stopwatch.lap() < Duration::from_millis(50));
        let start = ThreadTime::now();
        while start.elapsed() < Duration::from_millis(20) {}
        assert!(stopwatch.lap() >= Duration::from_millis(19));
    }
}
