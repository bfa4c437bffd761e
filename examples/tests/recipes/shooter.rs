use std::time::Duration;

use leasehold::{DVec3, UtcMillis};
use leasehold_examples::shooter::{FULL_HEALTH, Input, SHOT_DAMAGE, STONE_DAMAGE, Shooter};
use leasehold_testkit::TestWorld;

use crate::{
    SEEDS,
    border::{is_border, walk_to_border},
};

#[test]
fn a_stone_flies_over_a_worker_border_and_its_damage_outlasts_a_crash() {
    TestWorld::each_seed(
        SEEDS,
        || Shooter,
        |world| {
            let (ada, bo) = (world.join("ada"), world.join("bo"));
            walk_to_border(world, 8.0, &[(&ada, -10.0), (&bo, 20.0)], Input::Walk);
            for aim in [DVec3::Z, DVec3::X] {
                assert_eq!(bo.public(), FULL_HEALTH);
                ada.post(Input::Throw(aim));
                world.until("he sees it", || !bo.entities("stone").is_empty());
                world.until("it has gone", || bo.entities("stone").is_empty());
            }
            world.until("he is hurt", || bo.public() < FULL_HEALTH);
            world.crash();
            assert_eq!([ada.public(), bo.public()], [FULL_HEALTH, FULL_HEALTH - STONE_DAMAGE]);
        },
    );
}

#[test]
fn a_shot_hits_a_running_ghost_where_it_was_seen_but_no_more_than_250_ms_back() {
    TestWorld::each_seed(
        SEEDS,
        || Shooter,
        |world| {
            let (ada, bo) = (world.join("ada"), world.join("bo"));
            let border = walk_to_border(world, 8.0, &[(&ada, -5.0), (&bo, 5.0)], Input::Walk);
            bo.send(Input::Walk(DVec3::Z));
            for (lag_ms, is_compensated, damage) in
                [(200, false, 0), (600, true, 0), (200, true, SHOT_DAMAGE)]
            {
                let before = bo.public();
                let aim = ada.entity(bo.id()).unwrap().position - ada.position();
                let seen_at = UtcMillis(ada.seen_at().0 + if is_compensated { 0 } else { lag_ms });
                world.advance(Duration::from_millis(lag_ms) - world.now().since(ada.seen_at()));
                ada.post(Input::Shoot { aim, seen_at });
                world.advance(Duration::from_millis(500));
                assert_eq!(before - bo.public(), damage, "{lag_ms} ms late, compensated: {is_compensated}");
                // So that he stays in range, and crosses her line of sight.
                bo.send(Input::Walk(if bo.position().z > border.z { -DVec3::Z } else { DVec3::Z }));
            }
            assert!(is_border(world, border));
        },
    );
}
