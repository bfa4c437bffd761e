//! `time`.

use std::process::ExitCode;

use anyhow::ensure;
use clap::{Subcommand, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use leasehold_client::{
    Clock, Servers, WorldTime,
    limits::{CLOCK_SPEED, SKIP_HOURS},
};
use serde_json::json;

use crate::{
    interruption,
    output::{Output, Wide},
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show the time, its speed, and any skip that is under way
    Show,
    /// Pause the world, and move its clock to the start of a later hour. Ctrl-C aborts
    Skip {
        /// Game hours
        #[arg(value_parser = value_parser!(u32).range(1..=i64::from(SKIP_HOURS)))]
        hours: u32,
        /// Put every player to sleep. Without it, all who are connected must be asleep already
        #[arg(long)]
        force: bool,
    },
    /// End the skip that is under way, at the hour that it has reached
    Abort,
    /// Set how many game seconds pass in a real one. 0 stops the clock
    Speed {
        /// Such as 60, for a game minute in each second
        #[arg(value_parser = read_speed)]
        speed: f64,
    },
}

fn read_speed(text: &str) -> Result<f64, String> {
    let speed = text.parse().ok().filter(|speed| (0.0..=CLOCK_SPEED).contains(speed));
    speed.ok_or(format!("it must be a number from 0 to {CLOCK_SPEED}"))
}

impl Command {
    pub async fn run(self, servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
        match self {
            Self::Show => show(servers.clock().await?, output),
            Self::Abort => show(servers.abort_skip().await?, output),
            Self::Speed { speed } => show(servers.set_clock_speed(speed).await?, output),
            Self::Skip { hours, force } => skip(servers, hours, force, output).await,
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn skip(servers: &Servers, hours: u32, force: bool, output: Output) -> anyhow::Result<()> {
    let interrupted = interruption()?;
    let skip = servers.start_skip(hours, force).await?;
    let bar = ProgressBar::new(hours.into())
        .with_style(ProgressStyle::with_template("{wide_bar} {pos} of {len} hours")?);
    let clock = tokio::select! {
        ended = servers.follow_skip(skip, |latest| bar.set_position(latest.reached_hour - latest.from_hour)) => ended?,
        () = interrupted => servers.abort_skip().await?,
    };
    bar.finish_and_clear();
    show(clock, output)?;
    let done = WorldTime(clock.world_ms).hours() - skip.from_hour;
    ensure!(done >= hours.into(), "the skip was aborted or has stalled, after {done} of {hours} hours");
    Ok(())
}

fn show(clock: Clock, output: Output) -> anyhow::Result<()> {
    let (now, skip) = (WorldTime(clock.world_ms), clock.skip.filter(|skip| skip.under_way));
    let skipping =
        skip.map(|skip| (skip.reached_hour - skip.from_hour, skip.to_hour - skip.from_hour, skip.forced));
    let progress = skipping.map(|(done, hours, _)| format!("; skipping, at {done} of {hours} hours"));
    output.say(
        &json!({
            "hours": now.hours() - WorldTime(clock.began_ms).hours(), "day": now.day(), "hour_of_day": now.hour_of_day(),
            "world_ms": Wide(now.0), "speed": clock.speed,
            "skip": skipping.map(|(done, hours, forced)| json!({ "done": done, "hours": hours, "forced": forced })),
        }),
        &format!("{now}, at {} game seconds a second{}", clock.speed, progress.unwrap_or_default()),
    )?;
    Ok(())
}
