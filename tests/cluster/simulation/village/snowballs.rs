use leasehold::{ChunkId, DVec3, UtcMillis};
use leasehold_demo::Input;
use leasehold_testkit::Player;
use serde_json::{Value, json};

use super::{events, in_village, pack, seen, walk};
use crate::simulation::{World, at, avatar, pass, position};

const VILLAGE: ChunkId = ChunkId::overworld(0, 0);
/// Beside the village, with a radius of 1.1.
const ORE_NODE: DVec3 = DVec3::new(38.0, 0.0, 32.0);

fn place_of(splat: &Value) -> DVec3 {
    at(splat["x"].as_f64().unwrap(), splat["z"].as_f64().unwrap())
}

/// Throws until a splat is the wanted one, since bots and sheep stray into the way. Each try is a double throw,
/// whose second comes too soon.
async fn throw_until(
    world: &World<'_>,
    thrower: &mut Player,
    target: DVec3,
    is_wanted: impl Fn(&Value) -> bool,
) {
    for _ in 0..10 {
        let holder = world.holder(VILLAGE).await;
        let (before, seen_at) = (events(thrower, "splat").len(), UtcMillis(thrower.scene.now_ms));
        (0..2).for_each(|_| thrower.send(&Input::Throw { x: target.x, z: target.z, seen_at }));
        pass(thrower, 2).await;
        if world.holder(VILLAGE).await != holder {
            // A transient entity does not move with its chunk.
            thrower.until("it has vanished", |thrower| seen(thrower, "snowball").is_empty()).await;
            continue;
        }
        let splats = events(thrower, "splat");
        assert_eq!((splats.len(), seen(thrower, "snowball").len()), (before + 1, 0));
        if is_wanted(&splats[before]) {
            return;
        }
    }
    panic!("no throw came out as wanted: {:?}", events(thrower, "splat"));
}

#[test]
fn a_snowball_stops_at_an_obstacle_or_falls_and_a_hit_outlasts_a_logout() {
    in_village(async |world, mut thrower| {
        throw_until(world, &mut thrower, ORE_NODE, |splat| {
            (place_of(splat).distance(ORE_NODE) - 1.4).abs() < 0.05
        })
        .await;
        let start = position(&thrower);
        throw_until(world, &mut thrower, at(32.0, 1000.0), |splat| {
            (19.0..23.0).contains(&place_of(splat).distance(start))
        })
        .await;
        throw_until(world, &mut thrower, at(1e300, -1e300), |splat| place_of(splat).distance(start) < 23.0)
            .await;

        let mut victim = world.join("b").await;
        walk(&mut victim, &[at(32.0, 42.0)]).await;
        pass(&mut victim, 1).await;
        pass(&mut thrower, 3).await;
        let id = json!(avatar(&victim));
        throw_until(world, &mut thrower, position(&victim), |splat| splat["victim"] == id).await;
        assert_eq!(pack(&thrower).hits, 0);
        victim.leave();
        thrower.leave();
        world.await_sleep().await;
        assert_eq!(pack(&world.join("b").await).hits, 1);
    });
}

#[test]
fn a_player_who_dodges_is_hit_only_by_a_thrower_who_has_not_seen_that_yet() {
    in_village(async |world, mut thrower| {
        // Out of the bots' range.
        walk(&mut thrower, &[at(32.0, 106.0)]).await;
        let mut dodger = world.join("b").await;
        for (lag_ms, victim) in [(0, json!(null)), (250, json!(avatar(&dodger)))] {
            let beside = position(&thrower) - DVec3::Z * 5.0;
            walk(&mut dodger, &[beside - DVec3::Z * 5.0, beside]).await;
            pass(&mut dodger, 1).await;
            thrower.until("it has caught up", |thrower| thrower.scene.now_ms >= dodger.scene.now_ms).await;

            let (target, seen_at) = (position(&dodger), UtcMillis(thrower.scene.now_ms - lag_ms));
            thrower.send(&Input::Throw { x: target.x, z: target.z, seen_at });
            dodger.send(&Input::Move { x: 1.0, z: 0.0 });
            tokio::join!(pass(&mut thrower, 2), pass(&mut dodger, 2));
            assert_eq!(events(&thrower, "splat").last().unwrap()["victim"], victim);
        }
    });
}
