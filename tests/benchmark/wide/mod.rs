//! Work of many shapes through each interface, at a usual size and at ten times that.

mod changes;
mod loading;

use std::time::Duration;

use anyhow::Context;
use clap::ValueEnum;
use leasehold_tests::{Cluster, Shape};
use tempfile::NamedTempFile;

use crate::Options;

const GROWTH: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Row {
    HotKey,
    ManyChunks,
    FullChunks,
    LargePayloads,
    Grpc,
    CommandLine,
    Logins,
    Zones,
    Dashboard,
}

impl Row {
    /// The work, its interface, and its usual size.
    fn describe(self) -> (&'static str, &'static str, usize) {
        match self {
            Self::HotKey => ("Changes of one key", "Rust", 100_000),
            Self::ManyChunks => ("Cold chunks, one change in each", "Rust", 10_000),
            Self::FullChunks => ("Chunks filled to 1 MiB, then listed", "Rust", 10),
            Self::LargePayloads => ("Changes with 4 KiB payloads", "Rust", 5000),
            Self::Grpc => ("Changes, 64 calls at a time", "gRPC", 5000),
            Self::CommandLine => ("Lines for `state apply`", "Command line", 100_000),
            Self::Logins => ("Logins at once, until each sees its avatar", "WebSocket", 300),
            Self::Zones => ("Chunks loaded, each with its own zone of the world file", "Rust", 500),
            Self::Dashboard => ("Live chunks in one overview", "Dashboard's API", 5000),
        }
    }

    /// The time of the work itself, and how much all Leasehold processes have grown by its end.
    async fn measure(self, options: &Options, size: usize) -> anyhow::Result<(Duration, u64)> {
        let (mut shape, world_file) = (Shape::default(), NamedTempFile::new()?);
        if self == Self::Zones {
            std::fs::write(&world_file, loading::world_with_zones(size))?;
            shape.environment.push(("LEASEHOLD_WORLD", world_file.path().display().to_string()));
        }
        let mut world = Cluster::start(&options.binary, shape).await;
        let memory = |world: &mut Cluster| world.processes().map(|process| process.memory()).sum::<u64>();
        let before = memory(&mut world);
        let time = match self {
            Self::HotKey => changes::hot_key(&world, size).await,
            Self::ManyChunks => changes::many_chunks(&world, size).await,
            Self::FullChunks => changes::full_chunks(&world, size).await,
            Self::LargePayloads => changes::large_payloads(&world, size).await,
            Self::Grpc => changes::by_grpc(&world, size).await,
            Self::CommandLine => changes::by_command_line(&world, size).await,
            Self::Logins => loading::logins(&world, size).await,
            Self::Zones => loading::zones(&world, size).await,
            Self::Dashboard => loading::overview(&world, size).await,
        }?;
        Ok((time, memory(&mut world).saturating_sub(before)))
    }

    async fn median(self, options: &Options, size: usize) -> anyhow::Result<(f64, f64)> {
        let mut runs = Vec::new();
        for _ in 0..options.runs {
            runs.push(
                self.measure(options, size).await.with_context(|| format!("{self:?} failed at {size}"))?,
            );
        }
        runs.sort_unstable();
        let (time, memory) = runs[runs.len() / 2];
        Ok((time.as_secs_f64() * 1e3, memory as f64 / 1e6))
    }
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    println!("\nOther shapes of work, separate roles, median of {}\n", options.runs);
    println!("| Work | Through | Sizes | Time, ms | Ratio | Memory, MB | Ratio |");
    println!("| --- | --- | --: | --: | --: | --: | --: |");
    for row in if options.shapes.is_empty() { Row::value_variants() } else { &options.shapes } {
        let (work, interface, usual) = row.describe();
        let (small, large) = (row.median(options, usual).await?, row.median(options, usual * GROWTH).await?);
        let both = |small: f64, large: f64| format!("{small:.0}, {large:.0} | {:.1}", large / small);
        let (times, memories) = (both(small.0, large.0), both(small.1, large.1));
        println!("| {work} | {interface} | {usual}, {} | {times} | {memories} |", usual * GROWTH);
    }
    Ok(())
}
