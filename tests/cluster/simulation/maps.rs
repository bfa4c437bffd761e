use futures::TryStreamExt;
use leasehold::{
    Bounds, ChunkId, DVec3, Doorway, Instance, Interior, Name, Shape, Space, Spot, WorldTime, Zone,
};
use leasehold_proto::v1;
use leasehold_tests::{eventually, sojourn::Sojourn, yard::Command};

use super::{World, at, avatar, in_yard};

fn map(name: &str, from_x: f64, to_x: f64) -> Command {
    Sojourn::Map(name.into(), Bounds { min: DVec3::new(from_x, -9.0, 0.0), max: DVec3::new(to_x, 9.0, 15.0) })
        .into()
}

async fn await_map(world: &World<'_>, name: &str, holds: impl Fn(&v1::MapState) -> bool) -> v1::MapState {
    eventually(name, async || {
        let maps = world.gateway.leader().ok()?.maps().map_ok(|page| page.maps).try_concat().await.ok()?;
        maps.into_iter().find(|state| state.map.as_ref().unwrap().name == name && holds(state))
    })
    .await
}

#[test]
fn a_player_is_told_each_map_that_it_walks_into_with_its_real_bounds() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        let yard = Zone {
            space: Space::Overworld,
            shape: Shape::Sphere { centre: at(20.0, 8.0), radius: 4.0 },
            admit: None,
            map: None,
        };
        player.send(&Command::All(vec![
            map("west", 12.0, 32.1),
            map("east", 32.1, 50.5),
            Command::SetZone("yard".into(), Some(yard)),
        ]));
        let east = |player: &leasehold_testkit::Player| {
            player.scene.chunks.get(&ChunkId::overworld(3, 0))?.maps.first().cloned()
        };
        player.until("it has the bounds", |player| east(player).is_some()).await;
        let shown = east(&player).unwrap();
        assert_eq!((shown.min_x, shown.max_x, shown.max_z, &*shown.json), (32.1, 50.5, 15.0, r#""east""#));

        player.send(&Command::Walk(DVec3::X * 8.0));
        let mut maps = vec![None];
        while super::position(&player).x < 60.0 {
            player.next().await.unwrap();
            maps.push(player.scene.map.clone());
        }
        maps.dedup();
        assert_eq!(maps, [None, Some("west".into()), Some("east".into()), None]);
    });
}

#[test]
fn the_list_says_who_is_in_a_map_who_sleeps_there_and_when_it_was_last_simulated() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let mut player = world.join("a").await;
        let way_out = Doorway::At(Spot { space: Space::Overworld, position: at(12.0, 12.0) });
        let hut = Interior { instance: Instance::new(Name::new("hut"), 1), way_out };
        let thing = world.make(at(20.0, 3.0), "thing", Command::note("made")).await;
        world.make(at(3.0, 3.0), "lodger", Sojourn::Lodge(hut, at(8.0, 8.0), WorldTime::from_days(9))).await;
        world.make(at(40.0, 3.0), "outsider", Command::note("made")).await;
        player.send(&map("village", 0.0, 30.0));
        world.skip(3).await;
        let mut awake = await_map(world, "village", |state| state.present.len() == 2).await;
        awake.present.sort_by_key(|id| *id == thing.0);
        assert_eq!((awake.awake, awake.present, awake.sleeping), (true, vec![avatar(&player).0, thing.0], 1));
        assert_eq!((&*awake.region, awake.players), ("wilderness", vec!["guest:a".to_owned()]));

        player.leave();
        world.await_sleep().await;
        world.skip(5).await;
        let asleep = await_map(world, "village", |_| true).await;
        assert_eq!((asleep.awake, asleep.present.len(), asleep.sleeping), (false, 0, 2));
        assert_eq!(asleep.last_simulated_ms, WorldTime::from_hours(3).0);
        assert_eq!(world.cluster.store().counts().await.unwrap().claims, 0);
    });
}
