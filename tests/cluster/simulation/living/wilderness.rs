use leasehold::{DVec2, EntityId, living::MapKind};
use serde_json::json;

use super::{
    shire::{TREES, WILDERNESS_LIMIT},
    *,
};

async fn tree_ids(world: &World<'_>) -> Vec<u64> {
    Vec::from_iter(all_of_kind(world, "tree").await.iter().map(|tree| tree.id))
}

#[test]
fn what_was_felled_or_planted_stays_so_through_crashes_sleep_and_a_claim() {
    in_shire(async |world| {
        let mut ada = world.join("ada").await;
        travel(&mut ada, at(100.0, 400.0)).await;
        let seen =
            |player: &Player| player.scene.entities.values().filter(|entity| entity.kind == "tree").count();
        ada.until("it sees the copse", |player| seen(player) == TREES).await;
        let scattered = tree_ids(world).await;
        scattered[..3].iter().for_each(|tree| ada.send(&Input::Fell(EntityId(*tree))));
        ada.until("three have fallen", |player| seen(player) == TREES - 3).await;
        ada.send(&Input::Plant(at(101.0, 401.0)));
        ada.until("one is planted", |player| seen(player) == TREES - 2).await;
        let standing = tree_ids(world).await;
        assert!(scattered[..3].iter().all(|felled| !standing.contains(felled)));

        crash_all_workers(world);
        let lodge = build(&mut ada, None, at(100.0, 400.0)).await;
        leave(ada).await;
        world.await_sleep().await;
        skip(world, 72).await;
        let mut ada = world.join("ada").await;
        ada.until("it sees the copse again", |player| seen(player) == TREES - 2).await;
        let copse = &settled_maps(world).await[&Name::new("copse")];
        assert_eq!((copse.kind, copse.owner), (MapKind::Wilderness(Name::new("grove")), Some(lodge.owner)));
        assert_eq!(tree_ids(world).await, standing);
    });
}

#[test]
fn populating_through_havoc_keeps_the_limit_and_scatters_each_map_once() {
    in_shire(async |world| {
        for region in [VALE, MOOR] {
            assert_eq!(tell(world, region, json!({ "populate": {} })).await, Ok(json!("started")));
        }
        crash_all_workers(world);
        world.wreak_havoc().await;
        world.await_sleep().await;
        let mut ada = world.join("ada").await;
        assert_eq!(ask(&mut ada, Request::Populate(MOOR)).await, Ok(Reply::Populated(0)));
        leave(ada).await;

        let add = json!({ "add": { "definition": "grove", "at": [-500, -500] } });
        let wild = Name::new("wilderness");
        tell(world, wild, &add).await.unwrap();
        assert_eq!(tell(world, wild, &add).await, Err(Refused::NoRoom.to_string()));
        assert_eq!(tell(world, VALE, &add).await, Err(Refused::OtherRegion(wild).to_string()));
        world.await_sleep().await;
        let (maps, trees) = (settled_maps(world).await, all_of_kind(world, "tree").await);
        let groves = maps.values().filter(|map| map.definition().is_some());
        let counts = groves
            .map(|map| trees.iter().filter(|tree| map.plot.contains(DVec2::new(tree.x, tree.z))).count());
        assert_eq!(Vec::from_iter(counts), [TREES; WILDERNESS_LIMIT + 1]);
        assert_eq!(trees.len(), TREES * (WILDERNESS_LIMIT + 1));
    });
}
