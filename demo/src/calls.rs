//! What operators and services can ask for with `leasehold send`.

use std::collections::BTreeMap;

use leasehold::{Address, ChunkId, Context, DVec2, Failure, Json, RngExt, Space, UnitId, living};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Demo, Looks,
    geography::{ground, outdoors},
    routine::{Haunts, Resident},
    terrain::Terrain,
    villager::Villager,
};

const MOST_SETTLERS: u32 = 500;
const SETTLER_NAMES: [&str; 8] = ["Ash", "Briar", "Clover", "Fern", "Heath", "Ivy", "Reed", "Tansy"];
/// How far a settler's workplace is from its hearth, along each axis.
const COMMUTE: f64 = 3.0;
const TRIES: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    Grant(BTreeMap<Resource, u64>),
    Settle { villagers: u32 },
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Resource {
    Ore,
    Wood,
}

pub fn answer(cx: &mut Context<'_, Demo>, request: Json) -> Result<Json, Failure> {
    match cx.address() {
        Address::Unit(UnitId::Region(_)) => living::call(&Demo, cx, request),
        address => match (serde_json::from_value(request)?, address) {
            (Call::Grant(amounts), _) => grant(cx, amounts),
            (Call::Settle { villagers }, Address::Unit(UnitId::Chunk(chunk)))
                if chunk.space == Space::Overworld =>
            {
                settle(cx, chunk, villagers)
            }
            (Call::Settle { .. }, _) => Err("send that to a chunk of the overworld".into()),
        },
    }
}

/// Gives the new totals.
fn grant(cx: &mut Context<'_, Demo>, mut amounts: BTreeMap<Resource, u64>) -> Result<Json, Failure> {
    let avatar = cx.as_entity().filter(|entity| entity.player().is_some());
    avatar.ok_or("send that to a player, as player/NAME")?.edit_private(|pack| {
        for (resource, amount) in &mut amounts {
            let held = if *resource == Resource::Ore { &mut pack.ore } else { &mut pack.wood };
            *held = held.checked_add(*amount).ok_or("the player cannot hold that much")?;
            *amount = *held;
        }
        Ok(json!(amounts))
    })
}

/// Settlers are not solid and keep away from the chunk's edges, so placing one never needs a neighbour.
fn settle(cx: &mut Context<'_, Demo>, chunk: ChunkId, villagers: u32) -> Result<Json, Failure> {
    if villagers > MOST_SETTLERS {
        return Err(format!("the limit is {MOST_SETTLERS} villagers a call").into());
    }
    let (terrain, grid, now) = (Terrain::of(&cx.site(chunk)), cx.plan().grid, cx.world_time());
    let (middle, spread) =
        (grid.origin(chunk) + grid.chunk_size / 2.0, (0.45 * grid.chunk_size - COMMUTE).max(0.0));
    for name in SETTLER_NAMES.iter().cycle().take(villagers as usize) {
        let mut clear_spot = |around: DVec2, reach: f64| {
            let spots = (0..TRIES)
                .map(|_| around + (DVec2::from(cx.random().random::<[f64; 2]>()) * 2.0 - 1.0) * reach);
            let is_clear = |spot: &DVec2| terrain.is_clear(ground(spot.x, spot.y), 0.5);
            spots.map(|spot| (spot * 10.0).round() / 10.0).find(is_clear).unwrap_or(around)
        };
        let hearth = clear_spot(middle, spread);
        let [hearth, work] =
            [hearth, clear_spot(hearth, COMMUTE)].map(|spot| outdoors(ground(spot.x, spot.y)));
        let resident = Resident {
            villager: Villager::default(),
            haunts: Haunts { work, hearth, home: None },
            is_leader: false,
        };
        let looks = Looks { name: (*name).into(), hue: cx.random().random_range(0..360), ..Looks::default() };
        cx.spawn(resident.into_spawn(looks, 0.0, now));
    }
    Ok(json!({ "villagers": villagers }))
}
