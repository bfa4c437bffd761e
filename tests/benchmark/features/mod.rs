//! What each of the features for games costs, at a usual size and at ten times that.

mod crowd;
pub mod game;
mod loads;
mod measure;
mod motion;
pub mod swarm;

use anyhow::Context;
use clap::{Args, ValueEnum};
use measure::{Figures, GROWTH, at_both_sizes};

const ALLOWED_RATIO: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Row {
    Trades,
    Records,
    Chat,
    Replies,
    Calls,
    Jobs,
    Physics,
    Projectiles,
    Border,
    Bans,
}

#[derive(Debug, Args)]
pub struct Selection {
    /// Only these rows of `features`
    #[arg(long = "row", value_delimiter = ',')]
    rows: Vec<Row>,
    /// Divides the sizes and rates of `features`, for a debug build
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=10))]
    shrink: u8,
}

impl Row {
    /// What one operation is, what the size counts, and the usual size.
    fn describe(self) -> (&'static str, &'static str, usize) {
        match self {
            Self::Trades => ("A trade by exchange", "traders at once", 50),
            Self::Records => ("A change of a shown record", "live records", 200),
            Self::Chat => ("A chat event delivered", "players in channels", 100),
            Self::Replies => ("An input with its reply", "players", 100),
            Self::Calls => ("A keyed call", "keys remembered", 1000),
            Self::Jobs => ("A job that waits 100 ms", "jobs outstanding", 100),
            Self::Physics => ("A body for one tick", "bodies", 1000),
            Self::Projectiles => ("A projectile for one tick", "in flight", 400),
            Self::Border => ("An entity on a border between workers, for one tick", "in the crowd", 200),
            Self::Bans => ("A ban, until the close", "players", 100),
        }
    }

    async fn measure(self, usual: usize) -> anyhow::Result<[Figures; 2]> {
        match self {
            Self::Trades => at_both_sizes::<loads::Trades>(usual).await,
            Self::Records => at_both_sizes::<loads::Records>(usual).await,
            Self::Chat => at_both_sizes::<loads::Chat>(usual).await,
            Self::Replies => at_both_sizes::<loads::Replies>(usual).await,
            Self::Calls => at_both_sizes::<loads::Calls>(usual).await,
            Self::Jobs => at_both_sizes::<loads::Jobs>(usual).await,
            Self::Physics => at_both_sizes::<loads::Bodies>(usual).await,
            Self::Projectiles => at_both_sizes::<loads::Projectiles>(usual).await,
            Self::Border => at_both_sizes::<loads::Border>(usual).await,
            Self::Bans => at_both_sizes::<loads::Bans>(usual).await,
        }
    }
}

fn ratio([usual, large]: &[Figures; 2]) -> String {
    match large.cpu_per_operation / usual.cpu_per_operation {
        _ if usual.cpu_per_operation.min(large.cpu_per_operation) <= 0.0 => "**lost in noise**".into(),
        ratio if ratio > ALLOWED_RATIO => format!("**{ratio:.2}, over {ALLOWED_RATIO}**"),
        ratio => format!("{ratio:.2}"),
    }
}

fn cells(figures: &[Figures; 2]) -> String {
    let both =
        |show: fn(&Figures) -> Option<String>| figures.iter().filter_map(show).collect::<Vec<_>>().join(", ");
    let cells = [
        both(|of| Some(format!("{:.1}", of.cpu_per_operation * 1e6))),
        ratio(figures),
        both(|of| Some(format!("{:.1}", of.latency?.as_secs_f64() * 1e3))),
        both(|of| Some(format!("{:.0}", of.operations))),
        both(|of| Some(format!("{:.0}%", of.idle_share * 100.0))),
    ];
    cells.join(" | ")
}

pub async fn run(options: &crate::Options) -> anyhow::Result<()> {
    let Selection { rows, shrink } = &options.features;
    println!("\nFeatures, separate roles, median of {}. Each pair is usual, then large.\n", options.runs);
    println!("| Operation | Sizes | CPU each, µs | Ratio | p50, ms | Operations | Idle, subtracted |");
    println!("| --- | --- | --: | --: | --: | --: | --: |");
    for row in if rows.is_empty() { Row::value_variants() } else { rows } {
        let (operation, counted, usual) = row.describe();
        let (usual, mut runs) = (usual / usize::from(*shrink), Vec::new());
        for _ in 0..options.runs {
            runs.push(row.measure(usual).await.with_context(|| format!("{row:?} failed"))?);
        }
        let medians = [0, 1].map(|size| {
            runs.sort_by(|a, b| a[size].cpu_per_operation.total_cmp(&b[size].cpu_per_operation));
            runs[runs.len() / 2][size]
        });
        println!("| {operation} | {usual}, {} {counted} | {} |", usual * GROWTH, cells(&medians));
    }
    Ok(())
}
