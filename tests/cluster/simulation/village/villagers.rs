//! The villagers' days, and what they build.

use leasehold::{ChunkId, DVec3, EntityId, Space, WorldTime};
use leasehold_demo::{Act, Activity, Blueprint, Input, Resident};
use leasehold_proto::v1::{Presence, StoredEntity};
use leasehold_tests::until;
use serde_json::json;

use super::{VILLAGERS, call, events, go_through, in_village, is_at, seen, villagers, walk};
use crate::simulation::{World, at, pass};

const DOORSTEP: DVec3 = DVec3::new(48.5, 0.0, 27.5);

async fn await_villagers(world: &World<'_>, what: &str, holds: impl Fn(&StoredEntity, &Resident) -> bool) {
    until(what, async || villagers(world).await.iter().all(|(entity, resident)| holds(entity, resident)))
        .await;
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
