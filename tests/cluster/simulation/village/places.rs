//! The ship, the grove, and building.

use std::collections::BTreeSet;

use leasehold::{ChunkId, ObjectId, Op};
use leasehold_demo::{Act, FIRST_NODE, Input, Looks};
use leasehold_proto::{scene::SeenEntity, v1};
use leasehold_testkit::Player;
use serde_json::{Value, json};

use super::{call, events, go_through, in_village, pack, seen, walk};
use crate::simulation::{at, pass, position};

/// Unlike a mined node's, this entry does not expire.
const CARGO: ObjectId = ObjectId(1);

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
