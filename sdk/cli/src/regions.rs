//! `regions` and `regions retry`.

use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Subcommand};
use leasehold_client::{DemandState, LinkError, RegionSnapshot, RegionState, Servers, UnitState};
use serde_json::{Value, json};

use crate::{
    demand,
    output::{Output, Wide, plain, table},
};

#[derive(Debug, Args)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    /// Show only this region, with each of its units and demands
    name: Option<String>,
    /// Show each unit and demand of all regions
    #[arg(long, value_parser = clap::builder::FalseyValueParser::new())]
    details: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Try the failed and degraded units of a region again
    Retry {
        /// As `regions` lists it
        region: String,
    },
    /// Keep a region as it is loaded now, until interrupted
    Barrier {
        /// As `regions` lists it
        region: String,
    },
}

pub async fn run(servers: &Servers, options: Options, output: Output) -> anyhow::Result<ExitCode> {
    match options.command {
        Some(Command::Retry { region }) => retry(servers, &region, output).await?,
        Some(Command::Barrier { region }) => return demand::hold_barrier(servers, &region, output).await,
        None => {
            let details = options.details || options.name.is_some();
            show(&servers.regions(options.name.as_deref(), details).await?, details, output)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn retry(servers: &Servers, region: &str, output: Output) -> anyhow::Result<()> {
    let reply = match servers.retry(region).await {
        Err(LinkError::Unsent(refusal)) => Err(anyhow::Error::msg(refusal)).context("nothing was retried")?,
        reply => reply?,
    };
    let mut text = format!("{} units get another try", reply.retried);
    if reply.beyond_retry > 0 {
        text += &format!("; {} stay blocked until they are released", reply.beyond_retry);
    }
    Ok(output.say(&json!({ "retried": reply.retried, "beyond_retry": reply.beyond_retry }), &text)?)
}

fn show(snapshot: &RegionSnapshot, details: bool, output: Output) -> std::io::Result<()> {
    if !output.json {
        return output.say(&Value::Null, &text(snapshot));
    }
    snapshot.regions.iter().try_for_each(|region| {
        let mut line = region_json(region);
        if details {
            line["units"] =
                snapshot.units.iter().filter(|unit| unit.region == region.region).map(unit_json).collect();
            line["demands"] = snapshot
                .demands
                .iter()
                .filter(|demand| demand.region == region.region)
                .map(demand_json)
                .collect();
        }
        output.say(&line, "")
    })
}

fn region_json(region: &RegionState) -> Value {
    let barriers = Vec::from_iter(
        region.barriers.iter().map(|barrier| json!({ "owner": barrier.owner, "held": barrier.held })),
    );
    json!({
        "region": region.region, "profile": region.profile, "tiers": region.tiers,
        "desired": region.desired, "committed": region.committed,
        "chunks": region.chunks, "in_transition": region.in_transition, "degraded": region.degraded,
        "blockers": region.blockers, "barriers": barriers, "peak_nodes": region.peak_nodes,
    })
}

fn unit_json(unit: &UnitState) -> Value {
    let nodes = Vec::from_iter(
        unit.nodes.iter().map(|node| json!({ "slot": node.slot, "phase": node.phase, "role": node.role })),
    );
    json!({
        "unit": unit.unit, "desired": unit.desired, "committed": unit.committed, "worker": unit.worker,
        "nodes": nodes, "blocker": unit.blocker, "absent": unit.absent, "peak_nodes": unit.peak_nodes,
    })
}

fn demand_json(demand: &DemandState) -> Value {
    let readiness = demand.readiness().with_reason(demand.reason.clone());
    json!({
        "owner": demand.owner, "revision": Wide(demand.revision), "capabilities": demand.capabilities,
        "tier": demand.tier, "chunks": demand.chunks, "readiness": readiness.name(), "reason": readiness.reason(),
    })
}

fn text(RegionSnapshot { regions, units, demands }: &RegionSnapshot) -> String {
    let mut parts = vec![table(
        ["REGION", "PROFILE", "DESIRED", "COMMITTED", "CHUNKS", "STATE"],
        regions.iter().map(region_row),
    )];
    let blockers = regions.iter().flat_map(|region| {
        region.blockers.iter().map(|blocker| format!("{}: {}", region.region, plain(blocker)))
    });
    parts.push(Vec::from_iter(blockers).join("\n"));
    if !demands.is_empty() {
        parts.push(table(
            ["DEMAND OF", "REVISION", "REGION", "TIER", "CHUNKS", "READINESS"],
            demands.iter().map(demand_row),
        ));
    }
    if !units.is_empty() {
        parts.push(table(
            ["UNIT", "DESIRED", "COMMITTED", "WORKER", "PEAK", "NODES"],
            units.iter().map(unit_row),
        ));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn region_row(region: &RegionState) -> [String; 6] {
    let barriers = region.barriers.iter().map(|barrier| {
        format!("{} for {}", if barrier.held { "barred" } else { "being barred" }, plain(&barrier.owner))
    });
    let notes = [
        (region.in_transition > 0).then(|| format!("{} in transition", region.in_transition)),
        region.degraded.then(|| "degraded".into()),
        (!region.blockers.is_empty()).then(|| "blocked".into()),
    ];
    let state = Vec::from_iter(notes.into_iter().flatten().chain(barriers)).join(", ");
    [
        region.region.clone(),
        region.profile.clone(),
        region.desired.clone(),
        region.committed.clone(),
        region.chunks.to_string(),
        state,
    ]
}

fn demand_row(demand: &DemandState) -> [String; 6] {
    let readiness = plain(&demand.readiness().with_reason(demand.reason.clone()).to_string());
    [
        plain(&demand.owner),
        demand.revision.to_string(),
        demand.region.clone(),
        demand.tier.clone(),
        demand.chunks.to_string(),
        readiness,
    ]
}

fn unit_row(unit: &UnitState) -> [String; 6] {
    let nodes = unit.nodes.iter().map(|node| match node.role.as_str() {
        "committed" => node.slot.clone(),
        role => format!("{} ({})", node.slot, role.replace('_', " ")),
    });
    let absent = unit.absent.iter().map(|(slot, reason)| format!("{slot} (absent: {})", plain(reason)));
    let (worker, nodes) =
        (plain(unit.worker.as_deref().unwrap_or("none")), Vec::from_iter(nodes.chain(absent)).join(", "));
    [
        unit.unit.clone(),
        unit.desired.clone(),
        unit.committed.clone(),
        worker,
        unit.peak_nodes.to_string(),
        nodes,
    ]
}
