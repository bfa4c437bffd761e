//! Time, hibernation and doors on real processes.

use futures::TryStreamExt;
use leasehold::{DVec3, Door, Doorway, Instance, Interior, Spot};
use leasehold_client::{
    Capabilities, ChunkId, Login, Name, Need, Player, Readiness, Space, StoredEntity, WorldTime,
};
use leasehold_tests::{
    Cluster, eventually,
    sojourn::Sojourn,
    until,
    yard::{Command, Diary},
};
use serde_json::json;

use crate::{command_line::run, entities::yard, playing};

const HOME: ChunkId = ChunkId::overworld(0, 0);

async fn stopped_yard() -> Cluster {
    let cluster = yard(3).await;
    cluster.servers().set_clock_speed(0.0).await.unwrap();
    cluster.servers().follow_skip(cluster.servers().start_skip(1, true).await.unwrap(), drop).await.unwrap();
    cluster
}

async fn entities(cluster: &Cluster) -> Vec<StoredEntity> {
    eventually("they are listed", async || cluster.servers().entities().await.ok()?.try_collect().await.ok())
        .await
}

async fn populate(cluster: &Cluster, chunks: &[ChunkId], each: usize) {
    for chunk in chunks {
        let at = DVec3::new(f64::from(chunk.x) * 16.0 + 8.0, 0.0, 8.0);
        let ages = Command::Spawn { at, radius: 0.0, then: Command::from(Sojourn::Age).into() };
        let (address, json) = (chunk.to_string(), serde_json::to_string(&vec![ages; each]).unwrap());
        cluster.servers().send(&address, &format!(r#"{{"All": {json}}}"#), None).await.unwrap().unwrap();
    }
    let have_begun =
        async || entities(cluster).await.iter().filter(|thing| thing.public_json == r#""0 hours""#).count();
    until("all have begun to age", async || have_begun().await == chunks.len() * each).await;
}

async fn await_audit(cluster: &Cluster, entities: u64) {
    cluster.await_workers(3).await;
    let is_whole = |problems: &[String]| problems.iter().all(|problem| !problem.ends_with("did not answer"));
    let report = eventually("all answer", async || {
        cluster.servers().audit().await.ok().filter(|report| is_whole(&report.problems))
    })
    .await;
    assert_eq!((report.entities, report.parked, report.problems), (entities, 0, vec![]));
}

/// All began to age in hour 1.
async fn await_ages(cluster: &Cluster, now: WorldTime) {
    until("all have caught up", async || entities(cluster).await.iter().all(|thing| thing.world_ms >= now.0))
        .await;
    for thing in entities(cluster).await {
        let age = serde_json::from_str::<Diary>(&thing.private_json).unwrap().age.unwrap();
        assert_eq!((age.hours, age.days), (now.hours() - 1, now.day()));
    }
}

#[tokio::test]
async fn a_worker_is_killed_in_a_skip_and_in_a_wake_and_no_hour_is_lost_or_repeated() {
    let mut cluster = stopped_yard().await;
    let (servers, chunks) = (cluster.servers(), Vec::from_iter((0..12).map(|x| ChunkId::overworld(x, 0))));
    let need = Need::new(Name::new("wilderness"), Capabilities::FULL).in_chunks(chunks.clone());
    let scope = servers.scope("a test").await.unwrap();
    let demand = scope.demand(need.clone()).await.unwrap();
    populate(&cluster, &chunks, 10).await;

    // It is far too long to end by itself, so the kill is certain to fall inside it.
    let (skip, holder) = (servers.start_skip(80_000, true).await.unwrap(), cluster.holder(HOME).await);
    let reached = async || servers.clock().await.unwrap().skip.unwrap().reached_hour;
    until("it is under way", async || reached().await > 10).await;
    cluster.workers[holder].restart();
    let at_kill = reached().await;
    until("it has gone on", async || reached().await > at_kill + 30).await;
    let clock = servers.abort_skip().await.unwrap();
    assert_eq!(
        (clock.skip.unwrap().number, clock.world_ms),
        (skip.number, WorldTime::from_hours(reached().await).0)
    );
    await_ages(&cluster, WorldTime(clock.world_ms)).await;
    await_audit(&cluster, 120).await;

    drop(demand);
    cluster.await_status("all sleeps", |status| status.store.is_some_and(|store| store.claims == 0)).await;
    let clock = servers.follow_skip(servers.start_skip(100, true).await.unwrap(), drop).await.unwrap();
    let demand = scope.demand(need).await.unwrap();
    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].restart();
    until("it is ready", async || demand.revision().readiness() == Readiness::Ready).await;
    await_ages(&cluster, WorldTime(clock.world_ms)).await;
    await_audit(&cluster, 120).await;
}

#[tokio::test]
async fn a_worker_is_killed_while_players_go_through_a_door() {
    let mut cluster = stopped_yard().await;
    let way_out = Doorway::At(Spot { space: Space::Overworld, position: DVec3::new(12.0, 0.0, 12.0) });
    let mut players = Vec::new();
    for name in ["a", "b", "c"] {
        players.push(Player::join(&cluster.player_urls[0], Login::guest(name)).await.unwrap());
    }
    for round in 0..4 {
        let instance = Instance::new(Name::new("hut"), round / 2);
        let door =
            if round % 2 == 0 { Door::Into(Interior { instance, way_out }) } else { Door::OutOf(instance) };
        let (inside, goal) = (
            ChunkId { space: Space::Instance(instance), ..HOME },
            if round % 2 == 0 { instance.to_string() } else { "overworld".into() },
        );
        let victim = cluster.holder(if round == 3 { inside } else { HOME }).await;
        let results = |json: &Option<String>| json.as_ref().unwrap().matches("teleport").count();
        let before = Vec::from_iter(players.iter().map(|player| results(&player.scene().private_json)));
        // A frozen worker holds each up part of the way through, until it is killed.
        cluster.workers[victim].freeze();
        for player in &mut players {
            player.send(&Command::All(vec![Command::Ore(1), Sojourn::Use(door).into()])).await.unwrap();
        }
        cluster.workers[victim].restart();
        for (player, mut known) in players.iter_mut().zip(before) {
            loop {
                playing::until(player, |scene| results(&scene.private_json) > known).await;
                known += 1;
                assert_eq!(results(&player.scene().private_json), known, "each try has one result");
                if player.scene().space == goal {
                    break;
                }
                player.send(&Command::from(Sojourn::Use(door))).await.unwrap();
            }
            assert!(
                player.scene().private_json.as_ref().unwrap().contains(&format!("\"ore\":{},", round + 1))
            );
        }
        await_audit(&cluster, 3).await;
    }
}

#[tokio::test]
async fn time_maps_entities_and_send_print_the_documented_fields() {
    let cluster = stopped_yard().await;
    let first = async |line: &str| {
        let (status, mut lines) = run(&cluster, line).await;
        (status, lines.pop().unwrap_or_default())
    };
    let expected =
        json!({ "hours": 1, "day": 0, "hour_of_day": 1, "world_ms": "3600000", "speed": 0.0, "skip": null });
    assert_eq!(first("time show").await, (0, expected));
    let mut player = Player::join(&cluster.player_urls[0], Login::guest("a")).await.unwrap();
    until("its vote counts", async || first("time skip 1").await.0 == 1).await;
    let before = first("time show").await.1["hours"].as_u64().unwrap();
    let (status, skipped) = first("time skip 47 --force").await;
    assert_eq!((status, &skipped["hours"]), (0, &json!(before + 47)));
    for wrong in [
        "time skip 0",
        "time skip 1.5",
        "time skip 87601",
        "time speed nan",
        "time speed 86401",
        "send 0,0 {",
        "entities x",
    ] {
        assert_eq!(first(wrong).await.0, 2, "{wrong}");
    }

    for (line, expected) in [
        (r#"send player/guest:a {"Ore":5} --key k"#, (0, json!({ "reply": 5 }))),
        (r#"send player/guest:a {"Ore":5} --key k"#, (0, json!({ "reply": 5 }))),
        (r#"send player/guest:a {"Ore":500}"#, (1, json!(null))),
        (
            r#"send -1,0 {"Sojourn":{"Map":["home",{"min":[0,-1,0],"max":[15,1,14]}]}}"#,
            (0, json!({ "reply": null })),
        ),
    ] {
        assert_eq!(first(line).await, expected);
    }
    playing::until(&mut player, |scene| scene.map.is_some()).await;
    let (avatar, map) = (player.scene().joined.as_ref().unwrap().avatar.to_string(), first("maps").await.1);
    let expected = json!({
        "map": "home", "space": "overworld", "region": "wilderness", "min": [0.0, 0.0], "max": [15.0, 14.0], "shown": "home",
        "awake": true, "present": [avatar], "players": ["guest:a"], "sleeping": 0, "last_simulated_ms": skipped["world_ms"],
    });
    assert_eq!(map, expected);
    let found = first("entities --player guest:a --kind player").await.1;
    assert_eq!(
        [&found["id"], &found["presence"], &found["map"]],
        [&json!(avatar), &json!("live"), &json!("home")]
    );
    assert_eq!(first("entities 1").await, (0, json!(null)));
}
