//! The demo's rules.

use std::collections::BTreeSet;

use leasehold::{ChunkId, DVec3, EntityId, ObjectId, Op, Space, WorldTime};
use leasehold_demo::{Act, Activity, Blueprint, Demo, FIRST_NODE, Input, Looks, Pack, Resident};
use leasehold_proto::{
    scene::{SceneEvent, SeenEntity},
    v1::{self, Presence, StoredEntity, send_reply::Kind},
};
use leasehold_testkit::{Player, simulate};
use leasehold_tests::{eventually, until};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{LONGEST_TEST, World, at, pass, position};

const VILLAGERS: usize = 6;
/// Unlike a mined node's, this entry does not expire.
const CARGO: ObjectId = ObjectId(1);
const DOORSTEP: DVec3 = DVec3::new(48.5, 0.0, 27.5);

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
    for goal in route {
        while position(player).distance(*goal) > 1.5 {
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

async fn await_villagers(world: &World<'_>, what: &str, holds: impl Fn(&StoredEntity, &Resident) -> bool) {
    until(what, async || villagers(world).await.iter().all(|(entity, resident)| holds(entity, resident)))
        .await;
}

fn is_at(entity: &StoredEntity, resident: &Resident, activity: Activity) -> bool {
    let place = resident.haunts.place_for(activity).position;
    entity.space == "overworld" && at(entity.x, entity.z).distance(place) < 2.0
}

async fn raised(world: &World<'_>) -> Vec<String> {
    let record =
        call(world, "region/wilderness", json!({ "community": { "id": "wilderness.1" } })).await.unwrap();
    let kinds =
        record["buildings"].as_array().unwrap().iter().map(|building| building["kind"].as_str().unwrap());
    kinds.filter(|kind| *kind != "cottage").map(Into::into).collect()
}

#[test]
fn after_a_year_asleep_villagers_are_first_seen_where_their_schedule_puts_them() {
    in_village(async |world, mut player| {
        player.leave();
        world.await_sleep().await;
        world.skip(365 * 24 + 11).await;
        let before = villagers(world).await;
        assert!(before.iter().all(|(entity, _)| entity.presence() == Presence::Hibernated));

        let mut player = world.join("a").await;
        while seen(&player, "villager").len() < VILLAGERS {
            player.next().await.unwrap();
            for villager in seen(&player, "villager") {
                let (_, resident) = before.iter().find(|(entity, _)| entity.id == villager.id.0).unwrap();
                assert!(
                    villager.pose.position().distance(resident.haunts.hearth.position) < 2.0,
                    "{villager:?}"
                );
            }
        }
        for (_, Resident { villager, .. }) in villagers(world).await {
            assert!(
                villager.goods > 365
                    && villager.rest < 50
                    && villager.blueprints == Blueprint::LESSONS.into()
            );
        }
        player.until("all is built", |player| seen(player, "building").len() == 4).await;
    });
}

#[test]
fn hours_that_are_watched_one_by_one_leave_the_same_village_as_a_sleep_through_them() {
    let [mut watched, mut slept] = [None, None];
    for (outcome, is_watched) in [(&mut watched, true), (&mut slept, false)] {
        in_village(async |world, mut player| {
            if is_watched {
                for _ in 0..48 {
                    tokio::join!(world.skip(1), pass(&mut player, 1));
                }
            } else {
                player.leave();
                world.await_sleep().await;
                world.skip(48).await;
                player = world.join("a").await;
            }
            player
                .until("two nights have each raised one", |player| seen(player, "building").len() == 2)
                .await;
            await_villagers(world, "all have caught up", |entity, _| {
                entity.world_ms >= WorldTime::from_hours(56).0
            })
            .await;
            let residents = Vec::from_iter(villagers(world).await.into_iter().map(|(_, resident)| resident));
            *outcome = Some((residents, raised(world).await));
        });
    }
    assert_eq!(watched, slept);
    assert_eq!(slept.unwrap().1, ["well", "granary"]);
}

#[test]
fn the_village_raises_again_what_is_torn_down_before_what_it_wants_less() {
    in_village(async |world, mut player| {
        world.skip(48).await;
        player.until("two stand", |player| seen(player, "building").len() == 2).await;
        let order = json!({ "act": { "id": "wilderness.1", "act": { "demolish": 4 } } });
        assert_eq!(call(world, "region/wilderness", order).await, Ok(json!("done")));
        player.until("the well is gone", |player| seen(player, "building").len() == 1).await;
        world.skip(48).await;
        player.until("three stand", |player| seen(player, "building").len() == 3).await;
        assert_eq!(raised(world).await, ["granary", "well", "smithy"]);
    });
}

#[test]
fn villagers_walk_home_are_found_in_bed_and_come_out_by_the_door() {
    in_village(async |world, mut player| {
        world.skip(12).await;
        world.set_speed(600.0).await;
        player.until("it is bedtime", |player| player.scene.world_time().hours() == 21).await;
        world.set_speed(0.0).await;
        assert_eq!(seen(&player, "villager").len(), VILLAGERS);
        player.until("all have gone in", |player| seen(player, "villager").is_empty()).await;
        await_villagers(world, "all are stowed", |entity, _| entity.presence() == Presence::Stowed).await;
        for (_, resident) in villagers(world).await {
            let space = Space::Instance(resident.haunts.home.unwrap().house.instance);
            assert!(!world.is_claimed(ChunkId { space, x: 0, z: 0 }).await);
        }

        player.send(&Input::Act(Act::CallRoll));
        player.until("all are looked up", |player| events(player, "member").len() == VILLAGERS + 1).await;
        assert_eq!(
            events(&player, "member").iter().filter(|line| line["presence"] == "stowed").count(),
            VILLAGERS
        );

        walk(&mut player, &[at(36.0, 29.5), DOORSTEP]).await;
        go_through(&mut player, Act::Enter, "house").await;
        player.until("two are at home", |player| seen(player, "villager").len() == 2).await;
        for (entity, resident) in villagers(world).await {
            let sleeper = player.scene.entities.get(&EntityId(entity.id));
            assert!(sleeper.is_none_or(|sleeper| {
                sleeper.pose.position().distance(resident.haunts.home.unwrap().bed) < 0.1
            }));
        }

        walk(&mut player, &[at(37.0, 30.0)]).await;
        player.send(&Input::Act(Act::Sleep));
        player
            .until("the house is empty", |player| {
                seen(player, "villager").is_empty() && !player.scene.is_asleep
            })
            .await;
        assert_eq!(world.now().await, WorldTime::from_hours(30));
        walk(&mut player, &[at(32.0, 35.0)]).await;
        go_through(&mut player, Act::Exit, "overworld").await;
        player.until("all are out", |player| seen(player, "villager").len() == VILLAGERS).await;
        await_villagers(world, "all are at their doors", |entity, resident| {
            is_at(entity, resident, Activity::Rising)
        })
        .await;
    });
}

#[test]
fn the_ships_hold_keeps_its_state_and_lets_out_wherever_the_ship_has_sailed() {
    in_village(async |world, mut player| {
        let ship = |player: &Player| seen(player, "ship")[0].pose.position();
        let board = async |player: &mut Player| {
            player
                .until("the ship comes by", |player| {
                    (ship(player).normalize() * 20.5).distance(position(player)) < 2.5
                })
                .await;
            go_through(player, Act::Enter, "hold").await;
        };
        walk(&mut player, &[at(0.0, 32.0), at(0.0, 21.0)]).await;
        board(&mut player).await;
        let hold: ChunkId = format!("{}/0,0", player.scene.space).parse().unwrap();
        walk(&mut player, &[at(32.0, 33.0)]).await;
        player.send(&Input::Mine { chunk: hold, object: FIRST_NODE });
        player.until("it has ore", |player| pack(player).ore == 1).await;
        assert!(world.apply(hold, Op::set(CARGO, 7)).await.is_applied());

        let (start, request) = (
            ChunkId::overworld(0, 0),
            v1::ListEntitiesRequest { kind: Some("ship".into()), ..Default::default() },
        );
        let far = loop {
            pass(&mut player, 1).await;
            let chunk: ChunkId = world.find(&request).await[0].unit.parse().unwrap();
            if world.holder(chunk).await != world.holder(start).await {
                break chunk;
            }
        };
        go_through(&mut player, Act::Exit, "overworld").await;
        player.until("it sees the ship", |player| !seen(player, "ship").is_empty()).await;
        let ashore = position(&player);
        assert!(ashore.distance(ship(&player)) < 8.0 && ashore.length() > 19.0, "{ashore}, beside {far}");

        board(&mut player).await;
        let cargo = |player: &Player| Some(player.scene.chunks.get(&hold)?.entries.get(CARGO)?.value);
        player.until("the hold is as it was left", |player| cargo(player) == Some(7)).await;
    });
}

#[test]
fn felled_trees_stay_felled_planted_ones_stay_and_others_land_is_refused() {
    in_village(async |world, mut player| {
        walk(&mut player, &[at(36.0, 29.5), at(44.0, 32.0), at(100.0, 32.0)]).await;
        let distance = |tree: &&SeenEntity| tree.pose.position().distance(at(100.0, 32.0)) as u32;
        let tree = seen(&player, "tree").into_iter().min_by_key(distance).unwrap().clone();
        walk(&mut player, &[tree.pose.position()]).await;
        (0..2).for_each(|_| player.send(&Input::Fell(tree.id)));
        player.until("it is felled", |player| !player.scene.entities.contains_key(&tree.id)).await;
        walk(&mut player, &[at(100.0, 32.0)]).await;
        assert_eq!(pack(&player).wood, 3);

        player.send(&Input::Plant { x: 100.0, z: 30.0 });
        player.send(&Input::Plant { x: 1e300, z: 0.0 });
        player.send(&Input::Plant { x: 102.0, z: 38.0 });
        let is_sapling = |entity: &&SeenEntity| {
            serde_json::from_str::<Looks>(&entity.public_json).unwrap().grown_at.is_some()
        };
        player.until("it is planted", |player| seen(player, "tree").iter().any(is_sapling)).await;
        assert_eq!(
            events(&player, "notice")[1..],
            ["Something is in the way.", "That ground is out of reach."]
        );
        let request = v1::ListEntitiesRequest { kind: Some("tree".into()), ..Default::default() };
        let trees = async || BTreeSet::from_iter(world.find(&request).await.iter().map(|tree| tree.id));
        let before = trees().await;
        player.leave();
        world.await_sleep().await;
        let grant = json!({ "grant": { "wood": 1 } });
        assert_eq!(call(world, "player/guest:a", grant).await, Ok(json!({ "wood": 3 })));
        player = world.join("a").await;
        pass(&mut player, 2).await;
        assert_eq!((before.len(), trees().await), (36, before));

        walk(&mut player, &[at(76.0, 32.0)]).await;
        // Trees are in the way of most of these.
        for (x, z) in (68..84).flat_map(|x| [22.0, 25.0, 39.0, 42.0].map(|z| (x.into(), z))) {
            player.send(&Input::Build { x, z });
        }
        let is_refusal = |notice: &Value| notice.as_str().unwrap().contains("belongs to another settlement");
        player
            .until("it has its wood back", |player| {
                events(player, "notice").iter().any(is_refusal) && pack(player).wood == 3
            })
            .await;
    });
}

#[test]
fn calls_grant_ore_and_settle_villagers_who_wake_nothing() {
    in_village(async |world, mut player| {
        for total in [5, 10] {
            assert_eq!(
                call(world, "player/guest:a", json!({ "grant": { "ore": 5 } })).await,
                Ok(json!({ "ore": total }))
            );
        }
        player.leave();
        world.await_sleep().await;
        let settle = |villagers: u32| json!({ "settle": { "villagers": villagers } });
        for (address, request, reason) in [
            ("player/guest:a", json!({ "grant": { "ore": u64::MAX } }), "cannot hold"),
            ("player/guest:a", settle(1), "to a chunk"),
            ("40,40", json!({ "grant": { "ore": 1 } }), "to a player"),
            ("40,40", settle(501), "limit is 500"),
        ] {
            assert!(call(world, address, request).await.unwrap_err().contains(reason), "{reason}");
        }

        let (chunk, settlers) = (ChunkId::overworld(40, 40), async || {
            Vec::from_iter(
                villagers(world).await.into_iter().filter(|(_, resident)| resident.haunts.home.is_none()),
            )
        });
        assert_eq!(call(world, "40,40", settle(100)).await, Ok(json!({ "villagers": 100 })));
        world.await_sleep().await;
        let before = settlers().await;
        assert_eq!(before.len(), 100);
        assert!(
            before
                .iter()
                .all(|(entity, _)| entity.unit == chunk.to_string()
                    && entity.presence() == Presence::Hibernated)
        );
        world.skip(365 * 24 + 14).await;
        world.await_sleep().await;
        assert_eq!(settlers().await, before);

        call(world, "40,40", settle(0)).await.unwrap();
        let is_caught_up = |(entity, resident): &(StoredEntity, Resident)| {
            resident.villager.goods > 365 && is_at(entity, resident, Activity::Sleeping)
        };
        eventually("they have caught up", async || settlers().await.iter().all(is_caught_up).then_some(()))
            .await;
        world.await_sleep().await;
    });
}
