mod maps;
mod shire;
mod time;
mod wilderness;

use std::collections::BTreeMap;

use futures::TryStreamExt;
use leasehold::{
    DVec3, Json, Name, Space, Spot,
    living::{Build, Building, Community, CommunityId, Map, Order, Plot, Refused, Reply, Request},
};
use leasehold_proto::v1::{self, send_reply::Kind, time_request::Change};
use leasehold_testkit::{Player, simulate};
use leasehold_tests::{eventually, until};
use serde::Serialize;
use shire::{Input, Journal, MOOR, Shire, VALE};
use tokio::time::timeout;

use super::{LONGEST_TEST, World, at, position, seeds};

fn in_shire(test: impl AsyncFn(&mut World<'_>)) {
    seeds().for_each(|seed| in_shire_once(seed, &test));
}

fn in_shire_once<T>(seed: u64, test: impl AsyncFn(&mut World<'_>) -> T) -> T {
    simulate(Shire, seed, async |cluster| {
        let mut world = World::start(cluster, 3).await;
        let result = timeout(LONGEST_TEST, test(&mut world)).await.expect("the test ends");
        assert_eq!(world.audit().await.problems, [""; 0]);
        result
    })
}

fn hut(community: Option<CommunityId>, position: DVec3) -> Request {
    let spot = Spot { space: Space::Overworld, position };
    Request::Build(Build { kind: Name::new("hut"), spot, radius: 3, community, title: "Ham".into() })
}

fn journal(player: &Player) -> Journal {
    player.scene.private_json.as_deref().map(|json| serde_json::from_str(json).unwrap()).unwrap_or_default()
}

fn plot_of(map: &v1::Map) -> Plot {
    Plot { min: [map.min_x as i64, map.min_z as i64], max: [map.max_x as i64, map.max_z as i64] }
}

async fn replies(player: &mut Player, count: usize) -> Vec<Result<Reply, Refused>> {
    player.until("it has its replies", |player| journal(player).replies.len() >= count).await;
    journal(player).replies
}

async fn ask(player: &mut Player, request: Request) -> Result<Reply, Refused> {
    let count = journal(player).replies.len() + 1;
    player.send(&Input::Ask(request));
    replies(player, count).await.pop().unwrap()
}

async fn build(player: &mut Player, community: Option<CommunityId>, position: DVec3) -> Building {
    match ask(player, hut(community, position)).await {
        Ok(Reply::Built(building)) => building,
        other => panic!("{other:?}"),
    }
}

async fn travel(player: &mut Player, target: DVec3) {
    player.send(&Input::Teleport(target));
    player.until("it is there", |player| position(player).distance(target) < 0.1).await;
}

async fn leave(mut player: Player) {
    player.leave();
    player.closed().await;
}

/// As an operator.
async fn tell(world: &World<'_>, region: Name, request: impl Serialize) -> Result<Json, String> {
    let (address, json) = (format!("region/{region}"), serde_json::to_string(&request).unwrap());
    match world.gateway.send(v1::SendRequest { address, json, key: None }).await.unwrap().kind.unwrap() {
        Kind::Json(reply) => Ok(serde_json::from_str(&reply).unwrap()),
        Kind::Refusal(refusal) => Err(refusal),
    }
}

async fn recorded_maps(world: &World<'_>, region: Name) -> Vec<Map> {
    serde_json::from_value(tell(world, region, Order::Describe { skip: 0 }).await.unwrap()["page"].take())
        .unwrap()
}

async fn community(world: &World<'_>, id: CommunityId) -> Community {
    serde_json::from_value(tell(world, id.region, Order::Community { id, after: 0 }).await.unwrap()).unwrap()
}

/// The maps of all regions, once the zones agree with the records. They must keep the gap.
async fn settled_maps(world: &World<'_>) -> BTreeMap<Name, Map> {
    let mut maps = BTreeMap::new();
    for region in [VALE, MOOR, Name::new("wilderness")] {
        maps.extend(recorded_maps(world, region).await.into_iter().map(|map| (map.name, map)));
    }
    let recorded = BTreeMap::from_iter(maps.values().map(|map| (map.name.to_string(), map.plot)));
    let listed = async || {
        let states: Vec<_> =
            world.gateway.leader().ok()?.maps().map_ok(|page| page.maps).try_concat().await.ok()?;
        Some(BTreeMap::from_iter(
            states.iter().flat_map(|state| &state.map).map(|map| (map.name.clone(), plot_of(map))),
        ))
    };
    until("the zones are as recorded", async || listed().await.as_ref() == Some(&recorded)).await;
    for (map, other) in maps.values().flat_map(|map| maps.values().map(move |other| (map, other))) {
        assert!(
            map.name == other.name || map.plot.gap_to(other.plot) >= 24,
            "{map:?} is too near to {other:?}"
        );
    }
    maps
}

/// As committed, by id.
async fn all_of_kind(world: &World<'_>, kind: &str) -> Vec<v1::StoredEntity> {
    let request = v1::ListEntitiesRequest { kind: Some(kind.into()), ..Default::default() };
    let list = async || {
        world
            .gateway
            .leader()
            .ok()?
            .entities(request.clone())
            .map_ok(|page| page.entities)
            .try_concat()
            .await
            .ok()
    };
    let mut entities = eventually("the entities are listed", list).await;
    entities.sort_by_key(|entity| entity.id);
    entities
}

async fn skip(world: &World<'_>, hours: u32) {
    let time = async |change| {
        world.gateway.leader().unwrap().time(v1::TimeRequest { change, ..Default::default() }).await.unwrap()
    };
    time(Some(Change::SkipHours(hours))).await;
    until("the skip has ended", async || time(None).await.skip.is_some_and(|skip| !skip.under_way)).await;
}

fn crash_all_workers(world: &mut World<'_>) {
    (0..world.workers.len()).for_each(|worker| world.replace_worker(worker).crash());
}
