//! Moving things on a square of chunks. No player watches.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use futures::future::try_join_all;
use leasehold_client::{Capabilities, ChunkId, Demand, Name, Need, Presence, Readiness, Scope};
use leasehold_tests::{Cluster, PATIENCE};
use tokio::time::sleep;

use super::{call, stored_entities, total};
use crate::features::{
    game::Call,
    measure::{Load, Scale, WORK, Work},
    motion::{FLIGHT, IN_FLIGHT_PER_CHUNK, Population, STRIDE, Tally, WITH_PHYSICS},
};

const POLL: Duration = Duration::from_millis(200);

pub struct Field {
    chunks: Vec<ChunkId>,
    _held: (Demand, Scope),
}

/// Tries until `check` passes, for what the store learns a little later.
async fn soon(check: impl AsyncFn() -> anyhow::Result<()>) -> anyhow::Result<()> {
    let start = Instant::now();
    loop {
        sleep(POLL).await;
        let result = check().await;
        if result.is_ok() || start.elapsed() > PATIENCE {
            return result;
        }
    }
}

/// Asks each worker, through one of its chunks.
async fn tally(world: &Cluster) -> anyhow::Result<(Tally, Instant)> {
    let leases = world.leases().await.into_iter().filter(|lease| lease.unit.starts_with("overworld/"));
    let chunks: HashMap<_, _> = leases.map(|lease| (lease.worker, lease.unit)).collect();
    let (servers, at) = (world.servers(), Instant::now());
    let asked = chunks.values().map(|chunk| call::<Tally>(&servers, chunk, &Call::Tally, None));
    let add = |a: Tally, b: Tally| Tally { steps: a.steps + b.steps, hits: a.hits + b.hits };
    Ok((try_join_all(asked).await?.into_iter().fold(Tally::default(), add), at))
}

/// Counts the steps that really ran. The counts are read outside the measurement, and scaled to its length.
pub async fn time_steps(world: &Cluster) -> anyhow::Result<Work> {
    let (before, start) = tally(world).await?;
    let work = Work::watch(world, WORK).await?;
    let (after, end) = tally(world).await?;
    let rate = (after.steps - before.steps) as f64 / (end - start).as_secs_f64();
    Ok(Work { operations: rate * work.seconds(), ..work })
}

impl Field {
    /// Holds them at full, with a margin for what leaves them.
    pub async fn hold(world: &Cluster, count: usize) -> anyhow::Result<Self> {
        let (count, side) = (count as i32, count.isqrt() as i32);
        let chunks = (0..count).map(|index| ChunkId::overworld(index % side, index / side)).collect();
        let rows = -1..=(count - 1) / side + 1;
        let held = rows.flat_map(|z| (-1..=side).map(move |x| ChunkId::overworld(x, z)));
        let scope = world.servers().scope("the benchmark").await?;
        let demand =
            scope.demand(Need::new(Name::new("wilderness"), Capabilities::FULL).in_chunks(held)).await?;
        let readiness = demand.revision().wait().await;
        ensure!(readiness == Readiness::Ready, "the field is {readiness}");
        Ok(Self { chunks, _held: (demand, scope) })
    }

    async fn call_all(&self, world: &Cluster, request: Call) -> anyhow::Result<()> {
        let servers = world.servers();
        let ask = async |chunk: &ChunkId| call::<()>(&servers, &chunk.to_string(), &request, None).await;
        try_join_all(self.chunks.iter().map(ask)).await.map(drop)
    }

    pub async fn populate(&self, world: &Cluster, population: Population) -> anyhow::Result<()> {
        self.call_all(world, Call::Populate(population)).await?;
        let wanted = self.chunks.len() * population.per_chunk();
        soon(async || {
            let stored = stored_entities(world).await?;
            let placed = stored.iter().filter(|(entity, _)| entity.presence() == Presence::Live).count();
            // Some are always on their way between workers.
            ensure!(stored.len() == wanted && placed * 100 >= wanted * 98, "{placed} of {wanted} are placed");
            Ok(())
        })
        .await
    }
}

/// The idle world has no bodies, so an operation is all that a body costs.
pub struct Bodies(Field);

impl Load for Bodies {
    const SERVER: &str = WITH_PHYSICS;

    async fn prepare(world: &Cluster, scale: Scale) -> anyhow::Result<Self> {
        Ok(Self(Field::hold(world, scale.size.div_ceil(Population::Bodies.per_chunk())).await?))
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        self.0.populate(world, Population::Bodies).await?;
        time_steps(world).await
    }

    /// The way that the bodies have come must lie between two counts of their steps.
    async fn check(&mut self, world: &Cluster) -> anyhow::Result<()> {
        let (wanted, least) =
            (self.0.chunks.len() * Population::Bodies.per_chunk(), tally(world).await?.0.steps);
        soon(async || {
            let bodies = stored_entities(world).await?;
            let strides = Vec::from_iter(
                bodies.iter().map(|(body, own)| ((body.x - own.home.x) / STRIDE).round() as u64),
            );
            let (made, most) = (strides.iter().sum(), tally(world).await?.0.steps);
            ensure!(
                bodies.len() == wanted && !strides.contains(&0),
                "some of {wanted} bodies are gone or still"
            );
            ensure!((least..=most).contains(&made), "{made} steps are stored, of {least} to {most}");
            Ok(())
        })
        .await
    }
}

/// The idle world has the targets. An operation has its cast, and its share of spawning and of wounds.
pub struct Projectiles(Field);

impl Load for Projectiles {
    async fn prepare(world: &Cluster, scale: Scale) -> anyhow::Result<Self> {
        let field = Field::hold(world, scale.size.div_ceil(IN_FLIGHT_PER_CHUNK)).await?;
        field.populate(world, Population::Targets).await?;
        Ok(Self(field))
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        self.0.call_all(world, Call::Fire(true)).await?;
        sleep(FLIGHT).await;
        let work = time_steps(world).await?;
        self.0.call_all(world, Call::Fire(false)).await?;
        sleep(FLIGHT).await;
        Ok(work)
    }

    async fn check(&mut self, world: &Cluster) -> anyhow::Result<()> {
        soon(async || {
            let (wounds, hits) = (total(world, |own| own.received).await?, tally(world).await?.0.hits);
            ensure!(hits > 0 && wounds == hits, "{hits} hits made {wounds} wounds");
            Ok(())
        })
        .await
    }
}

/// A crowd that runs in a ring around a corner where both workers' chunks meet.
pub struct Border {
    size: usize,
    _field: Field,
}

impl Load for Border {
    async fn prepare(world: &Cluster, Scale { size, .. }: Scale) -> anyhow::Result<Self> {
        Ok(Self { size, _field: Field::hold(world, 16).await? })
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        let holders: HashMap<_, _> =
            world.leases().await.into_iter().map(|lease| (lease.unit, lease.worker)).collect();
        let holder = |x, z| &holders[&ChunkId::overworld(x, z).to_string()];
        let mut corners = (0..=4).flat_map(|x| (0..=4).map(move |z| (x, z)));
        let (x, z) =
            corners.find(|&(x, z)| holder(x, z) != holder(x - 1, z - 1)).context("one worker has all")?;
        call::<()>(&world.servers(), &ChunkId::overworld(x, z).to_string(), &Call::Ring(self.size), None)
            .await?;
        sleep(FLIGHT).await;
        time_steps(world).await
    }

    async fn check(&mut self, world: &Cluster) -> anyhow::Result<()> {
        let workers = world.servers().status().await?.workers;
        let handovers: u64 = workers.iter().flat_map(|worker| worker.handovers_by_ms.values()).sum();
        let stored = stored_entities(world).await?.len();
        ensure!(stored == self.size, "{stored} of {} are left", self.size);
        ensure!(handovers * 4 >= stored as u64, "only {handovers} have crossed");
        Ok(())
    }
}
