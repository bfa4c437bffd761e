use std::{
    fmt,
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use clap::{Args, value_parser};
use hdrhistogram::Histogram;
use leasehold_client::{ChunkId, Content, Expect, ObjectId, Op, Outcome, Servers, Space};
use rand::{RngExt, rngs::SmallRng};
use serde::Serialize;

use crate::output::ShownResult;

const KEYS: u32 = 100_000;
const SETUP_IN_FLIGHT: usize = 8192;

#[derive(Debug, Args)]
pub struct Options {
    /// Operations kept in flight
    #[arg(long, value_name = "N", default_value_t = 8192, value_parser = value_parser!(u32).range(1..=65_536))]
    in_flight: u32,
    /// How long to measure
    #[arg(long, value_name = "S", default_value_t = 5, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// How many chunks the 100,000 keys are spread over
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(4..=100_000))]
    chunks: u32,
}

#[derive(Debug, Serialize)]
pub struct Figures {
    ops_per_s: u64,
    p50_ms: f64,
    p99_ms: f64,
    applied: u64,
    conflicts: u64,
    in_flight: u32,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ops_per_s, p50_ms, p99_ms, applied, conflicts, in_flight } = self;
        writeln!(f, "{ops_per_s} durable changes a second with {in_flight} in flight")?;
        write!(f, "p50 {p50_ms} ms, p99 {p99_ms} ms; {applied} applied, {conflicts} conflicts")
    }
}

struct Keys {
    space: Space,
    chunks: u32,
    content: Content,
}

impl Keys {
    fn place(&self, key: u32) -> (ChunkId, ObjectId) {
        let (chunk, side) = (key % self.chunks, self.chunks.isqrt());
        let (x, z) = ((chunk / side).cast_signed(), (chunk % side).cast_signed());
        (ChunkId { space: self.space, x, z }, ObjectId((key / self.chunks).into()))
    }

    async fn set_all(&self, servers: &Servers, to: Option<&Content>) -> anyhow::Result<()> {
        let mut pipeline = servers.pipeline();
        pipeline.now().await?;
        let mut keys = (0..KEYS).map(|key| self.place(key));
        let mut room = SETUP_IN_FLIGHT;
        loop {
            for (chunk, object) in keys.by_ref().take(room) {
                pipeline.submit(chunk, Op::cas(object, Expect::Anything, to.cloned()), ());
            }
            match pipeline.next().await {
                Some(((), Outcome::Applied(_))) => room = 1,
                Some(((), failed)) => bail!("{}", ShownResult::of(&failed)),
                None => return Ok(()),
            }
        }
    }
}

pub async fn run(servers: &Servers, options: &Options) -> anyhow::Result<Figures> {
    servers.pipeline::<()>().now().await?;
    let content = Content::new(1).with_payload("0123456789abcdef");
    let keys = Keys { space: Space::Scratch(rand::random()), chunks: options.chunks, content };
    let work = async {
        keys.set_all(servers, Some(&keys.content)).await.context("the keys could not be loaded")?;
        measure(servers, &keys, options).await
    };
    let figures = tokio::select! {
        figures = work => figures,
        _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("interrupted")),
    };
    let removed =
        keys.set_all(servers, None).await.with_context(|| format!("{} could not be removed", keys.space));
    removed.and(figures)
}

async fn measure(servers: &Servers, keys: &Keys, options: &Options) -> anyhow::Result<Figures> {
    let mut pipeline = servers.pipeline();
    let mut random: SmallRng = rand::make_rng();
    let mut latencies = Histogram::<u64>::new(3)?;
    let (mut applied, mut conflicts) = (0, 0);
    let start = Instant::now();
    let end = start + Duration::from_secs(options.seconds);
    let (mut now, mut room) = (start, options.in_flight);
    loop {
        for _ in (0..room).take_while(|_| now < end) {
            let (chunk, object) = keys.place(random.random_range(0..KEYS));
            let op = Op::cas(object, Expect::Content(keys.content.clone()), Some(keys.content.clone()));
            pipeline.submit(chunk, op, now);
        }
        let Some(first) = pipeline.next().await else { break };
        (now, room) = (Instant::now(), 0);
        for (sent, outcome) in std::iter::once(first).chain(std::iter::from_fn(|| pipeline.try_next())) {
            match outcome {
                Outcome::Applied(_) => applied += 1,
                Outcome::Conflict { .. } => conflicts += 1,
                failed => bail!("{}", ShownResult::of(&failed)),
            }
            latencies.record((now - sent).as_micros().try_into()?)?;
            room += 1;
        }
    }
    let milliseconds = |quantile| latencies.value_at_quantile(quantile) as f64 / 1000.0;
    Ok(Figures {
        ops_per_s: (applied as f64 / (now - start).as_secs_f64()) as u64,
        p50_ms: milliseconds(0.5),
        p99_ms: milliseconds(0.99),
        applied,
        conflicts,
        in_flight: options.in_flight,
    })
}
