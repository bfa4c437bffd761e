//! Players over real WebSockets.

use jsonwebtoken::{EncodingKey, Header};
use leasehold_client::{ChunkId, EntityId, Login, PlayError, Player, Scene};
use leasehold_demo::{FIRST_NODE, Input, Pack};
use leasehold_tests::{PATIENCE, Shape};
use serde_json::{Value, json};

use crate::{BINARY, cluster, dev};

const SECRET: &str = "a secret of at least thirty-two bytes";

pub async fn until(player: &mut Player, holds: impl Fn(&Scene) -> bool) {
    let read = async {
        while !holds(player.scene()) {
            player.next().await.unwrap();
        }
    };
    tokio::time::timeout(PATIENCE, read).await.unwrap();
}

fn ore(scene: &Scene) -> u64 {
    serde_json::from_str::<Pack>(scene.private_json.as_deref().unwrap()).unwrap().ore
}

fn token(secret: &str, claims: Value) -> Login {
    Login::token(
        jsonwebtoken::encode(
            &Header::default(),
            &claims,
            &EncodingKey::from_secret(secret.as_bytes()).unwrap(),
        )
        .unwrap(),
    )
}

async fn refusal(url: &str, login: Login) -> String {
    match Player::join(url, login).await {
        Err(PlayError::Closed { code: 4000, reason }) => reason,
        other => panic!("{:?}", other.err()),
    }
}

#[tokio::test]
async fn players_mine_and_give_and_resume_on_another_gateway_when_theirs_is_killed() {
    let mut cluster = cluster(Shape { gateways: 2, ..Shape::default() }).await;
    let mut miner = Player::join(&cluster.player_urls.join(","), Login::guest("miner")).await.unwrap();
    let mut friend = Player::join(&cluster.player_urls[1], Login::guest("friend")).await.unwrap();
    let friends_avatar = EntityId(friend.scene().joined.as_ref().unwrap().avatar);
    until(&mut miner, |scene| {
        scene.entities.contains_key(&friends_avatar) && scene.entities.values().any(|seen| seen.kind == "bot")
    })
    .await;

    miner.send(&Input::Move { x: 0.2, z: 0.0 }).await.unwrap();
    until(&mut miner, |scene| scene.avatar().is_some_and(|avatar| avatar.pose.position().x > 34.0)).await;
    miner.send(&Input::Move { x: 0.0, z: 0.0 }).await.unwrap();
    cluster.gateways[0].kill();
    let home = ChunkId::overworld(0, 0);
    miner.send(&Input::Mine { chunk: home, object: FIRST_NODE }).await.unwrap();
    until(&mut miner, |scene| ore(scene) == 1).await;
    assert!(miner.connections() > 1);
    miner.send(&Input::Give { to: friends_avatar, ore: 1 }).await.unwrap();
    miner.leave().await.unwrap();

    let left =
        |scene: &Scene| scene.chunks.get(&home).and_then(|chunk| Some(chunk.entries.get(FIRST_NODE)?.value));
    until(&mut friend, |scene| ore(scene) == 1 && left(scene) == Some(4)).await;
    assert_eq!(ore(Player::join(&cluster.player_urls[1], Login::guest("miner")).await.unwrap().scene()), 0);
}

#[tokio::test]
async fn a_token_must_be_signed_current_and_for_a_real_player() {
    let environment = vec![("LEASEHOLD_JWT_SECRET", SECRET.into()), ("LEASEHOLD_GUESTS", "false".into())];
    let cluster = cluster(Shape { environment, ..Shape::default() }).await;
    let (url, later) = (&cluster.player_urls[0], cluster.client().now().await.unwrap().0 / 1000 + 600);
    let player = Player::join(url, token(SECRET, json!({ "sub": "auth0|Zoë", "exp": later }))).await.unwrap();
    assert_eq!(player.scene().joined.as_ref().unwrap().player, "auth0|Zoë");
    for (login, cause) in [
        (token(&SECRET.to_uppercase(), json!({ "sub": "a", "exp": later })), "ignature"),
        (token(SECRET, json!({ "sub": "a", "exp": later - 3600 })), "xpired"),
        (token(SECRET, json!({ "sub": "a" })), "exp"),
        (token(SECRET, json!({ "sub": "guest:a", "exp": later })), "does not start with"),
        (token(SECRET, json!({ "sub": "a", "exp": later })).in_scratch_space(1), "benchmarks"),
        (token(SECRET, json!({ "sub": "a", "exp": later, "aud": "another service" })), "udience"),
        (Login::guest("a"), "guests are not let in"),
    ] {
        let reason = refusal(url, login).await;
        assert!(reason.contains(cause), "{cause}: {reason}");
    }
    assert!(
        tokio_tungstenite::connect_async(format!("{url}/watch"))
            .await
            .unwrap_err()
            .to_string()
            .contains("403")
    );
}

#[test]
fn players_are_served_beyond_loopback_only_with_credentials() {
    let output = std::process::Command::new(BINARY)
        .args(["gateway", "--etcd", "http://127.0.0.1:1", "--listen", "0.0.0.0:0"])
        .output()
        .unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("--jwks-url, or --guests"));
}

#[tokio::test]
async fn bench_fanout_measures_and_leaves_nothing_behind() {
    let dev = dev().await;
    let arguments = [
        "bench",
        "fanout",
        "--url",
        &dev.player_urls[0],
        "--scenario",
        "crowd",
        "--clients",
        "10",
        "--seconds",
        "1",
        "--json",
    ];
    let output = dev.command(&arguments).output().await.unwrap();
    let figures: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert!(
        figures["updates_per_s"].as_u64() > Some(0) && figures["mean_visible"].as_f64() <= Some(10.0),
        "{figures}"
    );
    dev.await_status("its space and players are gone", |status| status.store == Some(Default::default()))
        .await;
}
