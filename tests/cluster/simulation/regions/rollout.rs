use super::*;

#[test]
fn an_edited_world_file_waits_for_all_coordinators_and_a_new_need_is_met_before_the_old_one_goes() {
    with_gears(async |world, gears| {
        let scope = world.scope();
        let demand = ready(&scope, need("castle", Capabilities::FULL)).await;
        let (edition, built) = (world.gateway.status().await.edition, gears.places("prepare castle").len());
        let before = world.region("castle").await.1;
        let edited = gears
            .world_file()
            .replace("\"top\"", "\"summit\"")
            .replace("needs = \"mine\"", "needs = \"quarry\"");
        world.replace_leader(&edited).await;
        sleep(Duration::from_secs(10)).await;
        let status = world.gateway.status().await;
        assert!(
            status.edition == edition && status.rollout.unwrap().contains("restart the one that is behind")
        );

        gears.set("stall quarry gear", true);
        world.coordinators.remove(0).crash();
        sleep(Duration::from_secs(15)).await;
        assert_eq!((gears.places("prepare quarry").len(), gears.places("clean").len()), (1, 0));
        gears.set("stall quarry gear", false);
        world.await_tiers("mine", "").await;
        await_ready(&demand).await;
        assert_eq!(world.tiers("castle").await, "summit summit summit summit summit");
        assert!(gears.places("commit quarry")[0] < gears.places("clean mine")[0]);
        // Only a chunk that has since been moved, to even the load, has had its two gears made again.
        let moved = before
            .iter()
            .zip(world.region("castle").await.1)
            .skip(1)
            .filter(|(before, now)| before.worker != now.worker);
        assert_eq!(gears.places("prepare castle").len(), built + 2 * moved.count());
        assert_eq!(world.gateway.status().await.rollout, None);
    });
}

#[test]
fn a_shorter_ladder_and_a_lower_tick_rate_can_be_rolled_out_under_players() {
    let leaning = |world_file: String| {
        let sky = "[[profile.participant]]\nslot = 'sky'\ntype = 'content'\nscope = 'region'\n\
            settings = [{ tiers = [\"far\", \"slow\", \"open\", \"top\"], config.pieces = [] }]";
        world_file.replace("slot = \"gear\"", "slot = \"gear\"\ndepends_on = ['sky']") + sky
    };
    with_edited_gears(leaning, async |world, gears| {
        let (scope, mut player) = (world.scope(), world.join("a").await);
        let demand = ready(&scope, need("quarry", Capabilities::FULL)).await;
        let lines = leaning(gears.world_file()).replace(" \"open\",", "").replace(", \"open\"]", "]");
        let edited = Vec::from_iter(
            ["tick_hz = 10"]
                .into_iter()
                .chain(lines.lines().filter(|line| !line.contains("yard.noise\"] }"))),
        )
        .join("\n");
        let edition = world.gateway.status().await.edition;
        world.coordinators = vec![world.cluster.start_coordinator_with(&edited)];
        while [&edition, ""].contains(&&*world.gateway.status().await.edition) {
            pass(&mut player, 1).await;
        }
        player.send(&Command::Walk(DVec3::X));
        player.until("it has walked", |player| position(player).x > 12.0).await;
        await_ready(&demand).await;
    });
}
