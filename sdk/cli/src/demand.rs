//! `demand` and `regions barrier`, which hold something until they are interrupted.

use std::{pin::pin, process::ExitCode, time::Duration};

use anyhow::{Context, bail};
use clap::{ArgGroup, Args};
use leasehold_client::{Capabilities, ChunkId, Name, Need, Readiness, Servers};
use serde_json::json;

use crate::{
    output::{Output, plain},
    progress,
};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
pub struct Options {
    /// The region, as `leasehold regions` lists it
    region: Name,
    /// Ask for all that this tier has, such as background or full
    #[arg(long, group = "what")]
    tier: Option<Name>,
    /// Ask for a capability, such as enterable, or namespace.name for one of the game's
    #[arg(long, value_name = "NAME", group = "what")]
    capability: Vec<Capabilities>,
    /// A chunk to cover [default: all of the region's]
    #[arg(long, allow_hyphen_values = true)]
    chunk: Vec<ChunkId>,
    /// Give up if it is not ready in this time, such as 30s
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

fn owner() -> String {
    format!("the command line, process {}", std::process::id())
}

/// Ends on Ctrl-C or SIGTERM. It listens from this call on.
pub fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let [mut interrupt, mut terminate] = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

fn say(readiness: &Readiness, output: Output) -> std::io::Result<()> {
    output.say(
        &json!({ "readiness": readiness.name(), "reason": readiness.reason() }),
        &plain(&readiness.to_string()),
    )
}

/// Prints the first outcome, and each change after it. One that has failed is held, so that it can be retried.
pub async fn hold(servers: &Servers, options: Options, output: Output) -> anyhow::Result<ExitCode> {
    let mut interrupted = pin!(interruption()?);
    let need = Need::new(options.region, options.capability.into_iter().collect());
    let need = if options.chunk.is_empty() { need } else { need.in_chunks(options.chunk) };
    let scope = servers.scope(&owner()).await?;
    let demand = scope
        .demand(leasehold_client::WireNeed { tier: options.tier.map(|tier| tier.to_string()), ..need.into() })
        .await?;
    let (revision, mut known) = (demand.revision(), Readiness::Pending);
    let mut patience = pin!(tokio::time::sleep(options.timeout.unwrap_or(Duration::MAX)));
    let mut was_ready = false;
    loop {
        let spinner = (!was_ready).then(|| progress::spinner("loading"));
        known = tokio::select! {
            readiness = revision.change_from(&known) => readiness,
            () = &mut interrupted => break,
            () = &mut patience, if !was_ready => break,
        };
        drop(spinner);
        was_ready |= known == Readiness::Ready;
        say(&known, output)?;
        if known == Readiness::Disposed {
            bail!("the demand has ended with its connection: {}", scope.ended().unwrap_or_default());
        }
    }
    if was_ready {
        return Ok(ExitCode::SUCCESS);
    }
    say(&Readiness::Cancelled, output)?;
    Ok(ExitCode::FAILURE)
}

pub async fn hold_barrier(servers: &Servers, region: &str, output: Output) -> anyhow::Result<ExitCode> {
    let (interrupted, scope) = (interruption()?, servers.scope(&owner()).await?);
    let hold = async {
        let barrier = scope.barrier(region).await.context("the barrier is refused")?;
        output.say(&json!({ "barrier": "held" }), "held")?;
        bail!("the barrier is lost: {}", barrier.lost().await)
    };
    tokio::select! {
        lost = hold => lost,
        () = interrupted => Ok(ExitCode::SUCCESS),
    }
}
