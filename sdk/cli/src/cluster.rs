//! `status`, `leases` and `drain`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use futures::TryStreamExt;
use leasehold_client::{ClusterStatus, Lease, Servers, WorkerStatus};
use serde_json::{Value, json};

use crate::output::{Output, Wide, plain, table};

pub async fn status(servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
    let status = servers.status().await?;
    output.say(&status_json(&status), &status_text(&status))?;
    Ok(ExitCode::SUCCESS)
}

fn status_json(status: &ClusterStatus) -> Value {
    let worker = |worker: &WorkerStatus| {
        json!({
            "name": worker.name, "address": worker.address, "reachable": worker.reachable,
            "chunks": worker.chunks, "regions": worker.regions, "entities": worker.entities,
            "in_transition": worker.in_transition, "draining": worker.draining, "load": worker.load,
        })
    };
    let store = status.store.map(|store| {
        json!({
            "records": store.records, "claims": store.claims,
            "parcels": store.parcels, "journal_records": store.journal_records,
        })
    });
    let parked = Vec::from_iter(
        status.parked.iter().map(|parked| json!({ "address": parked.address, "reason": parked.reason })),
    );
    json!({ "leader": status.leader, "workers": Vec::from_iter(status.workers.iter().map(worker)), "store": store, "parked": parked,
        "edition": status.edition, "rollout": status.rollout })
}

fn status_text(status: &ClusterStatus) -> String {
    let row = |worker: &WorkerStatus| {
        let state = match (worker.reachable, worker.draining) {
            (false, _) => "unreachable",
            (true, true) => "draining",
            (true, false) => "serving",
        };
        let [chunks, regions, entities] =
            [worker.chunks, worker.regions, worker.entities].map(|count| count.to_string());
        [worker.name.clone(), state.into(), format!("{:.0}%", worker.load * 100.0), chunks, regions, entities]
    };
    let store = status.store.map_or("unknown".into(), |store| {
        format!("{} records, {} claims, {} parcels waiting", store.records, store.claims, store.parcels)
    });
    let workers =
        table(["WORKER", "STATE", "LOAD", "CHUNKS", "REGIONS", "ENTITIES"], status.workers.iter().map(row));
    let parked: String = status
        .parked
        .iter()
        .map(|parked| format!("\nparked: {}: {}", parked.address, parked.reason.escape_debug()))
        .collect();
    let rollout = status.rollout.as_ref().map(|hindrance| format!("; {hindrance}")).unwrap_or_default();
    let edition = if status.edition.is_empty() { "unknown" } else { &status.edition };
    format!(
        "leader: {}\nworld file: {edition}{rollout}\nstore: {store}{parked}\n\n{workers}",
        status.leader.as_deref().unwrap_or("none")
    )
}

pub async fn drain(servers: &Servers, worker: &str, undo: bool, output: Output) -> anyhow::Result<ExitCode> {
    servers.drain(worker, undo).await?;
    let state =
        if undo { "takes units again" } else { "is draining; `leasehold status` shows what it has left" };
    output.say(&json!({ "worker": worker, "draining": !undo }), &format!("{} {state}", plain(worker)))?;
    Ok(ExitCode::SUCCESS)
}

pub async fn leases(servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
    let leases: Vec<Lease> = servers.leases().await?.try_collect().await?;
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    if output.json {
        for Lease { unit, worker, epoch } in leases {
            writeln!(stdout, "{}", json!({ "unit": unit, "worker": worker, "epoch": Wide(epoch) }))?;
        }
    } else {
        let rows = leases.into_iter().map(|lease| [lease.unit, lease.worker, lease.epoch.to_string()]);
        writeln!(stdout, "{}", table(["UNIT", "WORKER", "EPOCH"], rows))?;
    }
    stdout.flush()?;
    Ok(ExitCode::SUCCESS)
}
