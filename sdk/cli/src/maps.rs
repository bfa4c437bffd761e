//! `maps`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use futures::TryStreamExt;
use leasehold_client::{MapState, Servers, WorldTime};
use serde_json::{Value, json};

use crate::{
    output::{Output, Wide, plain, table},
    progress,
};

fn map_json(state: MapState) -> serde_json::Result<Value> {
    let map = state.map.unwrap_or_default();
    Ok(json!({
        "map": map.name, "space": map.space, "region": state.region,
        "min": [map.min_x, map.min_z], "max": [map.max_x, map.max_z],
        "awake": state.awake, "present": Vec::from_iter(state.present.into_iter().map(Wide)),
        "players": state.players, "sleeping": state.sleeping, "last_simulated_ms": Wide(state.last_simulated_ms),
        "shown": serde_json::from_str::<Value>(&map.json)?,
    }))
}

fn row(state: MapState) -> [String; 8] {
    let map = state.map.unwrap_or_default();
    [
        map.name,
        state.region,
        format!("{:.0},{:.0} to {:.0},{:.0}", map.min_x, map.min_z, map.max_x, map.max_z),
        if state.awake { "awake" } else { "asleep" }.into(),
        state.present.len().to_string(),
        state.sleeping.to_string(),
        WorldTime(state.last_simulated_ms).to_string(),
        plain(&state.players.join(", ")),
    ]
}

pub async fn list(servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
    let reading = async { servers.maps().await?.try_collect().await };
    let maps: Vec<MapState> = progress::during("reading the maps", reading).await?;
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    if output.json {
        for map in maps {
            writeln!(stdout, "{}", map_json(map)?)?;
        }
    } else {
        let header = ["MAP", "REGION", "BOUNDS", "STATE", "PRESENT", "SLEEPING", "LAST SIMULATED", "PLAYERS"];
        writeln!(stdout, "{}", table(header, maps.into_iter().map(row)))?;
    }
    stdout.flush()?;
    Ok(ExitCode::SUCCESS)
}
