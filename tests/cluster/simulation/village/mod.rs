//! The demo's rules.

mod calls;
mod chat;
mod places;
mod snowballs;
mod trade;
mod villagers;

use std::time::Duration;

use leasehold::DVec3;
use leasehold_demo::{Act, Activity, Demo, Event, Input, Pack, Resident};
use leasehold_proto::{
    scene::{SceneEvent, SeenEntity},
    v1::{self, StoredEntity, send_reply::Kind},
};
use leasehold_testkit::{Player, simulate};
use prost::Message;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::{LONGEST_TEST, World, at, position};

const VILLAGERS: usize = 6;
const LONGEST_WALK: Duration = Duration::from_secs(60);

/// The clock stands at eight on day 0 until a test skips, and a player has just watched the village move in.
fn in_village(test: impl AsyncFnOnce(&World<'_>, Player)) {
    simulate(Demo, 0, async |cluster| {
        let world = World::start(cluster, 3).await;
        world.set_speed(0.0).await;
        let mut player = world.join("a").await;
        player.until("all have moved in", |player| seen(player, "villager").len() == VILLAGERS).await;
        timeout(LONGEST_TEST, test(&world, player)).await.expect("the test ends");
        assert_eq!(world.audit().await.problems, [""; 0]);
    });
}

fn seen<'a>(player: &'a Player, kind: &str) -> Vec<&'a SeenEntity> {
    player.scene.entities.values().filter(|entity| entity.kind == kind).collect()
}

fn pack(player: &Player) -> Pack {
    serde_json::from_str(player.scene.private_json.as_deref().unwrap()).unwrap()
}

fn events(player: &Player, name: &str) -> Vec<Value> {
    let all = player
        .events
        .iter()
        .filter_map(|event| if let SceneEvent::Game(json) = event { Some(json) } else { None });
    all.filter_map(|json| serde_json::from_str::<Value>(json).unwrap().get(name).cloned()).collect()
}

async fn walk(player: &mut Player, route: &[DVec3]) {
    let deadline = Instant::now() + LONGEST_WALK;
    for goal in route {
        while position(player).distance(*goal) > 1.5 {
            assert!(Instant::now() < deadline, "stuck at {} on the way to {goal}", position(player));
            let direction = (*goal - position(player)).normalize();
            player.send(&Input::Move { x: direction.x, z: direction.z });
            player.next().await.unwrap();
        }
    }
    player.send(&Input::Move { x: 0.0, z: 0.0 });
}

async fn go_through(player: &mut Player, act: Act, space: &str) {
    player.send(&Input::Act(act));
    player
        .until(space, |player| player.scene.space.starts_with(space) && player.scene.avatar().is_some())
        .await;
}

async fn call(world: &World<'_>, address: &str, request: Value) -> Result<Value, String> {
    let request = v1::SendRequest { address: address.into(), json: request.to_string(), key: None };
    match world.gateway.send(request).await.unwrap().kind.unwrap() {
        Kind::Json(reply) => Ok(serde_json::from_str(&reply).unwrap()),
        Kind::Refusal(reason) => Err(reason),
    }
}

async fn villagers(world: &World<'_>) -> Vec<(StoredEntity, Resident)> {
    let mut found =
        world.find(&v1::ListEntitiesRequest { kind: Some("villager".into()), ..Default::default() }).await;
    found.sort_by_key(|entity| entity.id);
    let resident =
        |entity: &StoredEntity| serde_json::from_str::<Pack>(&entity.private_json).unwrap().resident.unwrap();
    found.into_iter().map(|entity| (entity.clone(), resident(&entity))).collect()
}

fn is_at(entity: &StoredEntity, resident: &Resident, activity: Activity) -> bool {
    let place = resident.haunts.place_for(activity).position;
    entity.space == "overworld" && at(entity.x, entity.z).distance(place) < 2.0
}

/// Sends an input, and once that is committed gives the reason if the game refused it.
async fn attempt(player: &mut Player, input: Input) -> Result<(), String> {
    let first_frame = player.frames.len();
    player.send(&input);
    player.until("it is committed", |player| player.scene.committed == player.last_input).await;
    let frames = player.frames[first_frame..].iter().map(|frame| v1::PlayerFrame::decode(&**frame).unwrap());
    let reply = frames.flat_map(|frame| frame.replies).find(|reply| reply.input == player.last_input);
    match reply.map(|reply| serde_json::from_str(&reply.json).unwrap()) {
        None => Ok(()),
        Some(Event::Refused(reason)) => Err(reason),
        Some(other) => panic!("the reply is {other:?}"),
    }
}
