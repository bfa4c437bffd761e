//! Offers one worker ten times what it can do, whatever comes back, and then stops.

pub mod mill;
mod sources;

use std::{fmt, path::Path, time::Duration};

use futures::future::join_all;
pub use sources::Tally;
use sources::{Masher, Service, Source};
use tokio::time::{Instant, timeout};

use crate::{Cluster, PATIENCE, Shape, counters::chunk};

const FACTOR: f64 = 10.0;
const MEASURING_TIME: Duration = Duration::from_secs(2);
/// Over all sources. It keeps the worker busy, and queues little.
const OPEN_WHILE_MEASURING: u64 = 72;
const OFFER_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Load {
    /// Changes through the API, with the default deadline
    Api,
    /// Players' inputs
    Players,
}

pub struct Report {
    /// Steps a second, before and after.
    pub capacity: [f64; 2],
    third: Duration,
    pub thirds: Vec<Tally>,
    /// How long it took from the last offer to the last answer.
    pub recovery: Duration,
    /// With the offers that were answered in that time.
    pub total: Tally,
    pub afterwards: Tally,
    /// Each role's resident bytes: before, and after each third.
    pub memory: Vec<(String, Vec<u64>)>,
    pub was_worker_evicted: bool,
}

/// Panics if the world has lost a step that was acknowledged, or has run one that was refused.
pub async fn run(binary: &Path, load: Load, length: Duration) -> Report {
    let shape = Shape { workers: 1, environment: vec![(mill::VARIABLE, "1".into())], ..Shape::default() };
    let cluster = Cluster::start(binary, shape).await;
    match load {
        Load::Api => overload::<Service>(cluster, length / 3).await,
        Load::Players => overload::<Masher>(cluster, length / 3).await,
    }
}

async fn overload<S: Source>(mut cluster: Cluster, third: Duration) -> Report {
    let mut sources = S::connect_all(&cluster).await;
    let (warming, _) = measure(&mut sources).await;
    let (before, capacity) = measure(&mut sources).await;
    let mut memory = Vec::from_iter(cluster.processes().map(|role| (role.name.clone(), vec![role.memory()])));
    let (first_epoch, mut thirds) = (epoch(&cluster).await, Vec::new());
    for _ in 0..3 {
        thirds.push(drive(&mut sources, Pace::PerSecond(FACTOR * capacity), third).await);
        cluster.processes().zip(&mut memory).for_each(|(role, (_, bytes))| bytes.push(role.memory()));
    }
    let ended = Instant::now();
    let total = thirds.iter().fold(drive(&mut sources, Pace::Drain, PATIENCE).await, Tally::plus);
    let recovery = ended.elapsed();
    let (afterwards, capacity_afterwards) = measure(&mut sources).await;

    let all = [&before, &total, &afterwards].into_iter().fold(warming, Tally::plus);
    assert_eq!(all.offered, all.done + all.refusals() + all.timed_out, "some got no answer: {all:?}");
    let stored = S::stored(&cluster).await;
    assert!((all.done..=all.done + all.timed_out).contains(&stored), "it ran {stored} steps of {all:?}");
    let was_worker_evicted = epoch(&cluster).await != first_epoch;
    let capacity = [capacity, capacity_afterwards];
    Report { capacity, third, thirds, recovery, total, afterwards, memory, was_worker_evicted }
}

/// Of a chunk that both loads keep busy.
async fn epoch(cluster: &Cluster) -> Option<u64> {
    cluster.leases().await.iter().find(|lease| lease.unit == chunk(0).to_string()).map(|lease| lease.epoch)
}

/// With the steps that it did in a second.
async fn measure(sources: &mut [impl Source]) -> (Tally, f64) {
    let began = Instant::now();
    let tally = drive(sources, Pace::Open(OPEN_WHILE_MEASURING), MEASURING_TIME).await;
    let tally = tally.plus(&drive(sources, Pace::Drain, PATIENCE).await);
    let capacity = tally.done as f64 / began.elapsed().as_secs_f64();
    (tally, capacity)
}

/// Over all sources.
#[derive(Clone, Copy, PartialEq)]
enum Pace {
    Open(u64),
    PerSecond(f64),
    /// Offers nothing, and ends when nothing is open.
    Drain,
}

async fn drive<S: Source>(sources: &mut [S], pace: Pace, length: Duration) -> Tally {
    let (began, count) = (Instant::now(), sources.len() as u64);
    let busy = std::cell::Cell::new(count);
    let drive_one = async |source: &mut S| {
        let (mut tally, mut is_idle) = (Tally::default(), false);
        // An idle one goes on listening, as its client would.
        while began.elapsed() < length && busy.get() > 0 {
            let due = match pace {
                Pace::Open(open) => (open / count).saturating_sub(source.open()),
                Pace::PerSecond(rate) => {
                    (began.elapsed().as_secs_f64() * rate) as u64 / count - tally.offered
                }
                Pace::Drain => 0,
            };
            for _ in 0..due {
                tally.offered += 1;
                source.offer(&mut tally).await;
            }
            timeout(OFFER_INTERVAL, source.hear(&mut tally)).await.ok();
            if pace == Pace::Drain && source.open() == 0 && !std::mem::replace(&mut is_idle, true) {
                busy.set(busy.get() - 1);
            }
        }
        tally
    };
    join_all(sources.iter_mut().map(drive_one)).await.iter().fold(Tally::default(), Tally::plus)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = self.capacity;
        writeln!(f, "Capacity: {before:.0} steps a second before, and {after:.0} after")?;
        writeln!(f, "All was answered {:.1?} after the last offer", self.recovery)?;
        writeln!(f, "The worker was {}evicted\n", if self.was_worker_evicted { "" } else { "not " })?;
        writeln!(f, "| A second | Offered | Done | Refused | Timed out |\n| --- | --- | --- | --- | --- |")?;
        for (name, tally) in ["First third", "Second", "Last"].iter().zip(&self.thirds) {
            let rates = [tally.offered, tally.done, tally.refusals(), tally.timed_out]
                .map(|count| format!("{:.0}", count as f64 / self.third.as_secs_f64()));
            writeln!(f, "| {name} | {} |", rates.join(" | "))?;
        }
        writeln!(f, "\n| MiB | Before | First third | Second | Last |\n| --- | --- | --- | --- | --- |")?;
        for (role, bytes) in &self.memory {
            let sizes =
                Vec::from_iter(bytes.iter().map(|bytes| format!("{:.1}", *bytes as f64 / 1_048_576.0)));
            writeln!(f, "| {role} | {} |", sizes.join(" | "))?;
        }
        self.total.refused.iter().try_for_each(|(reason, count)| write!(f, "\n{count} refused: {reason}"))
    }
}
