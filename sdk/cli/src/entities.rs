//! `audit`, `entities`, `zone` and `unpark`.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    process::ExitCode,
};

use clap::Args;
use futures::TryStreamExt;
use leasehold_client::{AuditReport, ChunkId, EntityFilter, Name, Servers, StoredEntity};
use serde_json::{Value, json};

use crate::{
    output::{Output, Wide, table},
    progress,
};

#[derive(Debug, Args)]
pub struct Filter {
    /// Only these
    #[arg(value_name = "ID")]
    ids: Vec<u64>,
    /// Only those of this kind
    #[arg(long)]
    kind: Option<Name>,
    /// Only this player's avatar
    #[arg(long, value_name = "NAME")]
    player: Option<String>,
    /// Only the members of this group
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Only those in this chunk
    #[arg(long, allow_hyphen_values = true)]
    chunk: Option<ChunkId>,
}

fn presence(entity: &StoredEntity) -> String {
    entity.presence().as_str_name().trim_start_matches("PRESENCE_").to_lowercase()
}

pub async fn audit(servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
    let AuditReport { entities, in_transit, in_escrow, parked, problems } =
        progress::during("auditing", servers.audit()).await?;
    let verdict =
        if problems.is_empty() { "ok: each exists exactly once".into() } else { problems.join("\n") };
    output.say(
        &json!({ "ok": problems.is_empty(), "entities": entities, "in_transit": in_transit, "in_escrow": in_escrow, "parked": parked, "problems": problems }),
        &format!("{entities} entities, {in_transit} of them in transit; {in_escrow} halves of exchanges in escrow; {parked} things parked\n{verdict}"),
    )?;
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn entity_json(entity: &StoredEntity) -> serde_json::Result<Value> {
    Ok(json!({
        "id": Wide(entity.id), "kind": entity.kind, "unit": entity.unit, "space": entity.space,
        "position": [entity.x, entity.y, entity.z], "presence": presence(entity), "world_ms": Wide(entity.world_ms),
        "map": Some(&entity.map).filter(|name| !name.is_empty()),
        "player": Some(&entity.player).filter(|name| !name.is_empty()),
        "public": serde_json::from_str::<Value>(&entity.public_json)?,
        "private": serde_json::from_str::<Value>(&entity.private_json)?,
    }))
}

pub async fn list(servers: &Servers, filter: Filter, output: Output) -> anyhow::Result<ExitCode> {
    let Filter { ids, kind, player, group, chunk } = filter;
    let filter = EntityFilter {
        ids,
        kind: kind.map(|kind| kind.to_string()),
        player,
        group,
        unit: chunk.map(|chunk| chunk.to_string()),
    };
    let spinner = progress::spinner("{human_pos} entities found");
    let (mut entities, mut rows) = (servers.find_entities(&filter).await?, Vec::new());
    if output.json {
        spinner.finish_and_clear();
    }
    let mut stdout = io::BufWriter::new(io::stdout());
    while let Some(entity) = entities.try_next().await? {
        if output.json {
            writeln!(stdout, "{}", entity_json(&entity)?)?;
        } else {
            spinner.inc(1);
            let position = format!("{:.1}, {:.1}, {:.1}", entity.x, entity.y, entity.z);
            rows.push([
                entity.id.to_string(),
                presence(&entity),
                entity.kind,
                entity.unit,
                position,
                entity.player.escape_debug().to_string(),
            ]);
        }
    }
    drop(spinner);
    if !output.json {
        writeln!(stdout, "{}", table(["ID", "PRESENCE", "KIND", "UNIT", "POSITION", "PLAYER"], rows))?;
    }
    stdout.flush()?;
    Ok(ExitCode::SUCCESS)
}

pub async fn zone(servers: &Servers, name: &str, output: Output) -> anyhow::Result<ExitCode> {
    let census = servers.zone(name).await?;
    let (present, members, wide) =
        (&census.present, &census.members, |ids: &[u64]| Vec::from_iter(ids.iter().copied().map(Wide)));
    let [is_present, is_member] = [present, members].map(BTreeSet::from_iter);
    let rows = is_present.union(&is_member).map(|id| {
        let among = |ids: &BTreeSet<&u64>| if ids.contains(id) { "yes" } else { "no" }.into();
        [id.to_string(), among(&is_present), among(&is_member)]
    });
    output.say(
        &json!({ "present": wide(present), "members": wide(members) }),
        &table(["ENTITY", "PRESENT", "MEMBER"], rows),
    )?;
    Ok(ExitCode::SUCCESS)
}

pub async fn unpark(servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
    let count = servers.unpark().await?;
    output
        .say(&json!({ "count": count }), &format!("{count} units, entities and parcels get another try"))?;
    Ok(ExitCode::SUCCESS)
}
