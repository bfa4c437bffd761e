//! How a load is timed at two sizes.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures::{future::try_join_all, join, try_join};
use leasehold_tests::{Cluster, PATIENCE, Shape};
use tokio::time::{sleep, sleep_until};

use super::game::VARIABLE;
use crate::{cpu_time, median};

pub const GROWTH: usize = 10;
/// For how long a load starts operations.
pub const WORK: Duration = Duration::from_millis(1500);
const IDLE: Duration = Duration::from_secs(2);
/// A unit's demand outlasts its last use by 3 s, and its lease outlasts that by 2 s.
const LINGER: Duration = Duration::from_millis(5250);
/// Asking for the status costs CPU too.
const POLL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Scale {
    pub size: usize,
    /// Rates follow this, so that they are the same at both sizes.
    pub usual: usize,
}

pub trait Load: Sized {
    /// Each operation leases a unit, whose release is part of its cost.
    const TAKES_LEASES: bool = false;
    /// The value of the server's [`VARIABLE`].
    const SERVER: &str = "plain";

    /// Makes the world whose idle cost is subtracted.
    async fn prepare(world: &Cluster, scale: Scale) -> anyhow::Result<Self>;
    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work>;
    /// Fails unless the world holds just what the work should have left.
    async fn check(&mut self, world: &Cluster) -> anyhow::Result<()>;
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub at: Instant,
    cpu: Duration,
}

impl Reading {
    pub async fn take(world: &Cluster) -> anyhow::Result<Self> {
        Ok(Self { cpu: cpu_time(world).await?, at: Instant::now() })
    }
}

pub struct Work {
    pub from: Reading,
    pub to: Reading,
    pub operations: f64,
    pub latencies: Vec<Duration>,
}

impl Work {
    /// `operations` gives the latency of each.
    pub async fn time(
        world: &Cluster,
        operations: impl Future<Output = anyhow::Result<Vec<Duration>>>,
    ) -> anyhow::Result<Self> {
        let from = Reading::take(world).await?;
        let latencies = operations.await?;
        Ok(Self { from, to: Reading::take(world).await?, operations: latencies.len() as f64, latencies })
    }

    /// Lets the world run by itself.
    pub async fn watch(world: &Cluster, time: Duration) -> anyhow::Result<Self> {
        let wait = async {
            sleep(time).await;
            Ok(Vec::new())
        };
        Self::time(world, wait).await
    }

    pub fn seconds(&self) -> f64 {
        (self.to.at - self.from.at).as_secs_f64()
    }

    fn cpu_seconds(&self) -> f64 {
        (self.to.cpu - self.from.cpu).as_secs_f64()
    }
}

#[derive(Clone, Copy)]
pub struct Figures {
    /// In seconds. Noise in the idle cost can make it negative.
    pub cpu_per_operation: f64,
    /// Of all CPU in the measurement, what was subtracted.
    pub idle_share: f64,
    pub operations: f64,
    pub latency: Option<Duration>,
}

impl Figures {
    fn of(work: Work, idle: &Work) -> anyhow::Result<Self> {
        ensure!(work.operations > 0.0, "nothing was done");
        let idle_cpu = idle.cpu_seconds() / idle.seconds() * work.seconds();
        Ok(Self {
            cpu_per_operation: (work.cpu_seconds() - idle_cpu) / work.operations,
            idle_share: idle_cpu / work.cpu_seconds(),
            operations: work.operations,
            latency: (!work.latencies.is_empty()).then(|| median(work.latencies)),
        })
    }
}

/// Starts `count` operations evenly over `time`, whether or not earlier ones have ended, and says when.
pub async fn paced(
    count: usize,
    time: Duration,
    start: impl AsyncFn(usize) -> anyhow::Result<()>,
) -> anyhow::Result<Vec<Instant>> {
    let first = Instant::now();
    let in_turn = async |index| {
        sleep_until((first + time * index as u32 / count as u32).into()).await;
        let at = Instant::now();
        start(index).await.map(|()| at)
    };
    try_join_all((0..count).map(in_turn)).await
}

/// Waits until leases have stopped ending and `at_most` are left, and gives their number.
async fn settle(world: &Cluster, at_most: u64) -> anyhow::Result<u64> {
    let (start, mut earlier) = (Instant::now(), None);
    sleep(LINGER).await;
    loop {
        let now = claims(world).await?;
        if earlier.replace(now) == Some(now) && now <= at_most {
            return Ok(now);
        }
        ensure!(start.elapsed() < PATIENCE, "{now} units stay claimed");
        sleep(POLL).await;
    }
}

pub async fn claims(world: &Cluster) -> anyhow::Result<u64> {
    Ok(world.servers().status().await?.store.context("the store does not answer")?.claims)
}

struct Trial<L> {
    load: L,
    world: Cluster,
    resting_claims: u64,
}

impl<L: Load> Trial<L> {
    async fn prepare(world: Cluster, scale: Scale) -> anyhow::Result<Self> {
        let load = L::prepare(&world, scale).await?;
        Ok(Self { resting_claims: settle(&world, u64::MAX).await?, load, world })
    }

    async fn include_releases(&self, work: &mut Work) -> anyhow::Result<()> {
        settle(&self.world, self.resting_claims).await?;
        work.to = Reading::take(&self.world).await?;
        Ok(())
    }

    async fn check(&mut self) -> anyhow::Result<()> {
        self.load.check(&self.world).await?;
        let audit = self.world.servers().audit().await?;
        ensure!(
            audit.problems.is_empty() && audit.parked + audit.in_escrow == 0,
            "the audit fails: {audit:?}"
        );
        Ok(())
    }
}

/// Each size has a fresh world. The two wait at the same time, and work in turn.
pub async fn at_both_sizes<L: Load>(usual: usize) -> anyhow::Result<[Figures; 2]> {
    let binary = std::env::current_exe()?;
    let shape = Shape { environment: vec![(VARIABLE, L::SERVER.into())], ..Shape::default() };
    let worlds = join!(Cluster::start(&binary, shape.clone()), Cluster::start(&binary, shape));
    let (mut small, mut large) = try_join!(
        Trial::<L>::prepare(worlds.0, Scale { size: usual, usual }),
        Trial::<L>::prepare(worlds.1, Scale { size: usual * GROWTH, usual }),
    )?;
    let rest = async |small, large| try_join!(Work::watch(small, IDLE), Work::watch(large, IDLE));
    // While leases linger, the world is as the work has left it, so that is the one to subtract.
    let before = if L::TAKES_LEASES { None } else { Some(rest(&small.world, &large.world).await?) };
    let mut work = (small.load.work(&small.world).await?, large.load.work(&large.world).await?);
    let idle = match before {
        Some(idle) => idle,
        None => {
            try_join!(small.include_releases(&mut work.0), large.include_releases(&mut work.1))?;
            rest(&small.world, &large.world).await?
        }
    };
    try_join!(small.check(), large.check())?;
    Ok([Figures::of(work.0, &idle.0)?, Figures::of(work.1, &idle.1)?])
}
