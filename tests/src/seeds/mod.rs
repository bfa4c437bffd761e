//! The whole cluster under seeded faults, in one thread. A seed picks all that happens, and replays exactly.

mod faults;
mod operators;
mod roles;
mod scenario;
mod trial;
mod visitor;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, mpsc},
    thread,
    time::Duration,
};

use leasehold_testkit::simulate;
use tokio::time::timeout;

use crate::fair::Fair;

/// In simulated time, so that a wait that never ends is a failure.
const LONGEST_TRIAL: Duration = Duration::from_secs(900);

/// What one seed came through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub faults: u64,
    /// Found linearizable.
    pub operations: u64,
    /// Peddlers' turns and players' inputs.
    pub acts: u64,
    pub skips: u64,
    pub simulated: Duration,
    /// From the end of the last fault until every chunk had taken a write.
    pub recovery: Duration,
    /// Of when each message was delivered.
    pub fingerprint: u64,
}

impl Tally {
    /// It keeps the longer recovery.
    pub fn add(&mut self, other: Self) {
        self.faults += other.faults;
        self.operations += other.operations;
        self.acts += other.acts;
        self.skips += other.skips;
        self.simulated += other.simulated;
        self.recovery = self.recovery.max(other.recovery);
        self.fingerprint ^= other.fingerprint;
    }
}

/// An error is the check that failed, and then what the seed had picked.
pub fn run(seed: u64) -> Result<Tally, String> {
    let mut picked = None;
    let trial = || {
        simulate(Fair, seed, async |cluster| {
            let scenario = picked.insert(scenario::Scenario::pick(&mut cluster.random()));
            timeout(LONGEST_TRIAL, trial::run(cluster, scenario)).await.expect("the trial ends")
        })
    };
    catch_unwind(AssertUnwindSafe(trial)).map_err(|panic| {
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        format!("{}\n{picked:?}", said.unwrap_or("a panic"))
    })
}

/// Runs them on `threads` threads, and tells of each as it ends. It stops early when told `false`.
pub fn run_all(
    seeds: impl Iterator<Item = u64> + Send,
    threads: usize,
    mut goes_on: impl FnMut(u64, Result<Tally, String>) -> bool,
) {
    let (seeds, (results, ended)) = (&Mutex::new(seeds), mpsc::channel());
    let next = move || seeds.lock().expect("taking one does not panic").next();
    thread::scope(|scope| {
        for results in vec![results; threads] {
            scope.spawn(move || {
                std::iter::from_fn(next).try_for_each(|seed| results.send((seed, run(seed))).ok())
            });
        }
        ended.into_iter().all(|(seed, result)| goes_on(seed, result));
    });
}
