//! What the tests do with a player, in any of the games.

use leasehold::{DVec3, EntityId, Value};
use leasehold_proto::scene::SceneEvent;
use leasehold_testkit::Player;
use serde_json::json;

pub fn avatar(player: &Player) -> EntityId {
    player.scene.avatar().unwrap().id
}

pub fn position(player: &Player) -> DVec3 {
    player.scene.avatar().unwrap().pose.position()
}

pub fn private<T: Value>(player: &Player) -> T {
    serde_json::from_str(player.scene.private_json.as_deref().unwrap()).unwrap()
}

pub fn events<T: Value>(player: &Player) -> Vec<T> {
    let decode = |event: &SceneEvent| match event {
        SceneEvent::Game(json) => Some(serde_json::from_str(json).unwrap()),
        _ => None,
    };
    player.events.iter().filter_map(decode).collect()
}

/// Sends an input, and reads until it is committed.
pub async fn commit(player: &mut Player, input: &impl Value) {
    player.send(input);
    player.until("the input is committed", |player| player.scene.committed == player.last_input).await;
}

pub async fn ask<T: Value>(player: &mut Player, input: &impl Value) -> T {
    commit(player, input).await;
    let reply = player.events.iter().find_map(|event| match event {
        SceneEvent::Reply(input, json) if *input == player.last_input => Some(json),
        _ => None,
    });
    serde_json::from_str(reply.expect("a reply comes no later than its input's commit")).unwrap()
}

/// Reads frames for this much of the server's time.
pub async fn pass(player: &mut Player, ms: u64) {
    let end = player.scene.now_ms + ms;
    player.until("the time has passed", |player| player.scene.now_ms >= end).await;
}

pub async fn steer(player: &mut Player, stick: DVec3) {
    player.send(&json!({ "Walk": stick }));
    player.until("the input is applied", |player| player.scene.applied == player.last_input).await;
}

pub async fn walk_to(player: &mut Player, goal: DVec3) {
    while position(player).distance(goal) > 0.015 {
        steer(player, goal - position(player)).await;
    }
    steer(player, DVec3::ZERO).await;
}
