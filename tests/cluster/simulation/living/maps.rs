use leasehold::{ChunkId, living::Act};
use serde_json::json;

use super::{super::avatar, *};

/// Far apart, so that they get two workers.
async fn two_founders(world: &World<'_>) -> [Player; 2] {
    let (mut ada, mut bo) = (world.join("ada").await, world.join("bo").await);
    travel(&mut ada, at(-3000.0, 30.0)).await;
    let first = world.holder(ChunkId::overworld(-47, 0)).await;
    for x in (50..).step_by(20) {
        travel(&mut bo, at(f64::from(x) * 64.0 + 30.0, 30.0)).await;
        if world.holder(ChunkId::overworld(x, 0)).await != first {
            break;
        }
    }
    [ada, bo]
}

#[test]
fn two_founders_on_two_workers_at_once_keep_the_gap() {
    in_shire(async |world| {
        let [mut ada, mut bo] = two_founders(world).await;
        // On one spot, too near for two whole maps, and on the two sides of a region's border.
        for (x, other_x, z) in [(100.0, 100.0, 100.0), (100.0, 190.0, 260.0), (495.0, 529.0, 100.0)] {
            ada.send(&Input::Ask(hut(None, at(x, z))));
            bo.send(&Input::Ask(hut(None, at(other_x, z))));
        }
        let all = [replies(&mut ada, 3).await, replies(&mut bo, 3).await].concat();
        let maps = settled_maps(world).await;
        let winner =
            maps.values().find(|map| map.plot.contains([100.0, 100.0].into())).unwrap().owner.unwrap();
        let refusals = Vec::from_iter(all.into_iter().filter_map(Result::err));
        assert_eq!(refusals, [Refused::OthersMap(winner)]);
        let mut widths = Vec::from_iter(
            maps.values().filter(|map| map.owner.is_some()).map(|map| map.plot.max[0] - map.plot.min[0]),
        );
        widths.sort();
        assert_eq!(widths, [53, 53, 66, 96, 96]);
    });
}

#[test]
fn each_building_is_decided_once_through_havoc_and_all_outlasts_sleep() {
    in_shire(async |world| {
        let [mut ada, mut bo] = two_founders(world).await;
        let ids = [
            build(&mut ada, None, at(400.0, 100.0)).await.owner,
            build(&mut bo, None, at(620.0, 100.0)).await.owner,
        ];
        ask(&mut ada, Request::Act(ids[0], Act::Deposit { resource: Name::new("wood"), amount: 7 }))
            .await
            .unwrap();
        ask(&mut bo, Request::Act(ids[1], Act::SetNotes(json!("huts")))).await.unwrap();
        let leaders = [avatar(&ada), avatar(&bo)];
        for step in 0..8 {
            let (x, z) = (380.0 + 40.0 * f64::from(step), 200.0 + 130.0 * f64::from(step % 3));
            ada.send(&Input::Ask(hut(Some(ids[0]), at(x, z))));
            bo.send(&Input::Ask(hut(Some(ids[1]), at(1040.0 - x, z))));
        }
        for player in [&mut ada, &mut bo] {
            player
                .until("its inputs are durable", |player| player.scene.committed == player.last_input)
                .await;
        }
        crash_all_workers(world);
        drop((ada, bo));
        world.wreak_havoc().await;
        world.await_sleep().await;

        let (maps, mut huts) = (settled_maps(world).await, 0);
        for ((name, id), leader) in ["ada", "bo"].into_iter().zip(ids).zip(leaders) {
            let replies = replies(&mut world.join(name).await, 10).await;
            let mut built = Vec::from_iter(replies.iter().filter_map(|reply| match reply {
                Ok(Reply::Built(building)) => Some(building.clone()),
                _ => None,
            }));
            built.sort_by_key(|building| building.number);
            let record = community(world, id).await;
            assert_eq!((replies.len(), &record.buildings, &record.leaders[..]), (10, &built, &[leader][..]));
            assert!(built.iter().all(|building| maps[&building.map].owner == Some(id)));
            huts += built.len();
        }
        assert!(huts > 6 && all_of_kind(world, "hut").await.len() == huts, "{huts}");
        assert_eq!(community(world, ids[0]).await.pools[&Name::new("wood")], 7);
    });
}

#[test]
fn a_walker_is_told_each_map_in_turn_and_sees_real_bounds() {
    in_shire(async |world| {
        let mut ada = world.join("ada").await;
        let is_in = |name: Option<&'static str>| move |player: &Player| player.scene.map.as_deref() == name;
        travel(&mut ada, at(-70.0, -100.0)).await;
        ada.send(&Input::Walk(at(-10.0, 0.0)));
        for map in [Some("town"), None, Some("docks"), None] {
            ada.until("it has walked on", is_in(map)).await;
        }
        ada.send(&Input::Walk(DVec3::ZERO));
        for (x, map) in [(-164.0, "docks"), (-100.0, "town")] {
            travel(&mut ada, at(x, -100.0)).await;
            ada.until("it is in the next", is_in(Some(map))).await;
        }
        super::super::pass(&mut ada, 2).await;
        assert_eq!(ada.scene.map.as_deref(), Some("town"));

        let owner = build(&mut ada, None, at(-100.0, -70.0)).await.owner;
        let shown = json!({ "title": "TOWN", "kind": "authored", "definition": null, "owner": owner });
        let is_grown = |map: &v1::Map| {
            plot_of(map) == Plot { min: [-120, -120], max: [-80, -59] }
                && serde_json::from_str::<Json>(&map.json).unwrap() == shown
        };
        ada.until("it sees the town grow", |player| {
            player.scene.chunks.values().flat_map(|chunk| &chunk.maps).any(is_grown)
        })
        .await;
    });
}

#[test]
fn a_full_region_refuses_and_changes_nothing() {
    in_shire(async |world| {
        let mut ada = world.join("ada").await;
        let id = build(&mut ada, None, at(100.0, 100.0)).await.owner;
        let before = settled_maps(world).await;
        tell(world, VALE, "fill").await.unwrap();
        for request in
            [hut(None, at(300.0, 100.0)), hut(None, at(170.0, 100.0)), hut(Some(id), at(700.0, 100.0))]
        {
            assert!(matches!(ask(&mut ada, request).await, Err(Refused::StorageFull(_))));
        }
        assert_eq!(settled_maps(world).await, before);
        assert_eq!(all_of_kind(world, "hut").await.len(), 1);
        tell(world, VALE, "make room").await.unwrap();
        assert_eq!(build(&mut ada, Some(id), at(700.0, 100.0)).await.number, 2);
    });
}
