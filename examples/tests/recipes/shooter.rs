use leasehold::{DVec3, UtcMillis};
use leasehold_examples::shooter::{FULL_HEALTH, Input, SHOT_DAMAGE, STONE_DAMAGE, Shooter};
use leasehold_testkit::Player;

use crate::{
    player::{avatar, pass, position, steer},
    world::play,
};

fn health(player: &Player) -> u32 {
    player.scene.avatar().unwrap().public_json.parse().unwrap()
}

fn sees_stone(player: &Player) -> bool {
    player.scene.entities.values().any(|seen| seen.kind == "stone")
}

#[test]
fn a_stone_flies_over_a_worker_border_and_its_damage_outlasts_a_crash() {
    play(
        || Shooter,
        async |world| {
            let [mut ada, mut bo] = world.pair().await;
            world.walk_to_border(8.0, [(&mut ada, -10.0), (&mut bo, 20.0)]).await;
            for aim in [DVec3::Z, DVec3::X] {
                assert_eq!(health(&bo), FULL_HEALTH);
                ada.send(&Input::Throw(aim));
                bo.until("he sees it", sees_stone).await;
                bo.until("it has gone", |bo| !sees_stone(bo)).await;
            }
            bo.until("he is hurt", |bo| health(bo) < FULL_HEALTH).await;
            world.crash_and_replace_workers();
            let (ada, bo) = tokio::join!(world.join(0, "ada"), world.join(1, "bo"));
            assert_eq!([health(&ada), health(&bo)], [FULL_HEALTH, FULL_HEALTH - STONE_DAMAGE]);
        },
    );
}

#[test]
fn a_shot_hits_a_running_ghost_where_it_was_seen_but_no_more_than_250_ms_back() {
    play(
        || Shooter,
        async |world| {
            let [mut ada, mut bo] = world.pair().await;
            let border = world.walk_to_border(8.0, [(&mut ada, -5.0), (&mut bo, 5.0)]).await;
            steer(&mut bo, DVec3::Z).await;
            let target = avatar(&bo);
            for (lag_ms, is_compensated, damage) in
                [(200, false, 0), (600, true, 0), (200, true, SHOT_DAMAGE)]
            {
                let before = health(&bo);
                let now = ada.scene.now_ms.max(bo.scene.now_ms);
                ada.until("she has caught up", |ada| ada.scene.now_ms >= now + 100).await;
                let aim = ada.scene.entities[&target].pose.position() - position(&ada);
                let seen_at = UtcMillis(ada.scene.now_ms + if is_compensated { 0 } else { lag_ms });
                pass(&mut ada, lag_ms).await;
                ada.send(&Input::Shoot { aim, seen_at });
                pass(&mut bo, lag_ms + 500).await;
                assert_eq!(before - health(&bo), damage, "{lag_ms} ms late, compensated: {is_compensated}");
                // So that he stays in range, and crosses her line of sight.
                let stick = if position(&bo).z > border.z { -DVec3::Z } else { DVec3::Z };
                steer(&mut bo, stick).await;
            }
            assert!(world.is_border(border).await);
        },
    );
}
