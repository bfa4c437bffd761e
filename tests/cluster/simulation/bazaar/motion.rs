//! Projectiles, casts and physics.

use leasehold::{ChunkId, DVec3, EntityId, UtcMillis};
use leasehold_testkit::Player;
use leasehold_tests::bazaar::{Order, WALL_Z};

use super::{World, ask, at, in_bazaar, logged, spawn};
use crate::simulation::pass;

fn cast(from: DVec3, to: DVec3, radius: f64, as_of: Option<u64>) -> Order {
    Order::Cast { from, to, radius, as_of: as_of.map(UtcMillis) }
}

fn seen(player: &Player, id: EntityId) -> Option<DVec3> {
    player.scene.entities.get(&id).map(|entity| entity.pose.position())
}

/// Stands a player just west of a border between two workers, and gives that border's x.
async fn at_border(world: &World<'_>) -> (Player, f64) {
    for x in 10.. {
        let border = f64::from(x) * 16.0;
        let player = world.stand("a", border - 4.0, 8.0).await;
        if world.holder(ChunkId::overworld(x - 1, 0)).await != world.holder(ChunkId::overworld(x, 0)).await {
            return (player, border);
        }
    }
    unreachable!()
}

#[test]
fn a_cast_gives_bodies_in_order_up_to_the_wall() {
    in_bazaar(async |world, _| {
        let mut player = world.stand("a", 1.0, WALL_Z).await;
        for (kind, x, z) in [("near", 3.0, 0.0), ("aside", 3.5, 1.25), ("behind", 9.0, 0.0)] {
            let (id, _) = world.set_up(kind, at(x, WALL_Z + z), DVec3::ZERO, 0.5).await;
            player.until("it is seen", |player| seen(player, id).is_some()).await;
        }
        let (from, to) = (at(0.0, WALL_Z), at(12.0, WALL_Z));
        assert_eq!(ask(&mut player, cast(from, to, 0.0, None)).await.unwrap(), "near at 2.5, wall at 5.0");
        assert_eq!(
            ask(&mut player, cast(from, to, 1.0, None)).await.unwrap(),
            "near at 1.5, aside at 2.7, wall at 4.0"
        );
        assert_eq!(ask(&mut player, cast(to, from, 0.0, None)).await.unwrap(), "behind at 2.5, wall at 6.0");
        assert_eq!(ask(&mut player, cast(from, at(2.0, WALL_Z), 0.0, None)).await.unwrap(), "");
    });
}

#[test]
fn a_cast_hits_a_runner_where_the_client_saw_it_even_if_that_is_a_ghost() {
    in_bazaar(async |world, _| {
        let (mut player, border) = at_border(world).await;
        pass(&mut player, 2).await;
        for (kind, offset, expected) in
            [("local", -2.0, "local at 1.8"), ("remote", 2.0, "ghost remote at 5.8")]
        {
            let (id, _) = world.set_up(kind, at(border + offset, 0.5), at(0.0, 6.0), 0.2).await;
            player.until("it runs", |player| seen(player, id).is_some_and(|at| at.z > 4.0)).await;
            let (z, then) = (seen(&player, id).unwrap().z, player.scene.now_ms);
            player.until("it has run on", |player| player.scene.now_ms >= then + 100).await;
            let shot = |as_of| cast(at(border - 4.0, z), at(border + 4.0, z), 0.0, as_of);
            assert_eq!(ask(&mut player, shot(Some(then))).await.unwrap(), expected);
            assert_eq!(ask(&mut player, shot(None)).await.unwrap(), "");
            player.until("it is too long ago", |player| player.scene.now_ms >= then + 400).await;
            assert_eq!(ask(&mut player, shot(Some(then))).await.unwrap(), "");
        }
    });
}

#[test]
fn an_arrow_is_never_stored_and_the_damage_that_it_does_over_a_border_is_durable() {
    in_bazaar(async |world, _| {
        let (mut player, border) = at_border(world).await;
        let (_, target) = world.set_up("target", at(border + 10.0, 8.0), DVec3::ZERO, 0.5).await;
        pass(&mut player, 2).await;
        let arrows =
            |player: &Player| player.scene.entities.values().filter(|entity| entity.kind == "arrow").count();
        for speed in [10.0, 0.0] {
            player.send(&spawn("arrow", at(border - 3.0, 8.0), at(speed, 0.0), 0.0));
        }
        player.until("both are seen", |player| arrows(player) == 2).await;
        player.until("one has hit", |player| arrows(player) == 1).await;
        let report = world.audit().await;
        assert_eq!((report.entities, report.problems), (2, vec![]));
        (0..3).for_each(|index| world.replace_worker(index).crash());
        player.until("the other has vanished", |player| arrows(player) == 0).await;
        assert_eq!(world.purse(&target).await.coins, -1);
    });
}

#[test]
fn physics_moves_a_ball_over_a_border_and_is_made_anew_after_a_panic() {
    in_bazaar(async |world, game| {
        let (mut player, border) = at_border(world).await;
        let start = border - 8.0;
        let (ball, address) = world.set_up("ball", at(start, 4.0), DVec3::ZERO, 0.5).await;
        player
            .until("it has crossed", |player| seen(player, ball).is_some_and(|at| at.x > border + 5.0))
            .await;
        let made = logged(game, "physics is made").len();
        let steps = world.tell(&address, Order::Gems(1)).await.coins;
        pass(&mut player, 5).await;
        assert_eq!(seen(&player, ball).unwrap().x, start + 0.25 * steps as f64);
        assert_eq!(world.tell(&address, Order::Gems(-1)).await.coins, steps);
        assert!(
            (3..=8).contains(&(logged(game, "physics is made").len() - made)),
            "it is rebuilt, with pauses"
        );
        player
            .until("it rolls on", |player| seen(player, ball).unwrap().x > start + 0.25 * steps as f64)
            .await;
        assert_ne!(logged(game, "physics has the wall"), [""; 0]);
    });
}
