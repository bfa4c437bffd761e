use super::*;

#[test]
fn failures_are_shown_and_retried_and_a_fault_refuses_retries_and_barriers() {
    with_gears(async |world, gears| {
        let scope = world.scope();
        gears.set("fail prepare mine gear", true);
        gears.set("fail prepare tower trim", true);
        let tower = scope.demand(need("tower", Capabilities::FULL)).await.unwrap();
        let failed = tower.revision().wait().await;
        assert!(failed.reason().unwrap().ends_with("\"gear\" failed to prepare: it is jammed"), "{failed}");
        world.order(HOME, spawn(at(70.0 * 16.0 + 8.0, 8.0), Command::Despawn)).await;
        until("nothing is placed there", async || world.notes(HOME).await.starts_with("spawn Closed")).await;

        gears.set("fail prepare mine gear", false);
        assert_eq!(world.retry("mine").await, Ok(4));
        await_ready(&tower).await;
        let (region, units, _) = world.region("tower").await;
        assert_eq!((region.degraded, &*units[1].absent["trim"]), (true, "it is jammed"));
        gears.set("fail prepare tower trim", false);
        assert_eq!(world.retry("tower").await, Ok(1));
        until("it is whole", async || !world.region("tower").await.0.degraded).await;

        gears.set("fail commit quarry gear", true);
        let quarry = scope.demand(need("quarry", Capabilities::BACKGROUND)).await.unwrap();
        assert!(quarry.revision().wait().await.reason().unwrap().contains("failed to commit"));
        gears.set("fail commit quarry gear", false);
        assert!(world.region("quarry").await.1[1].nodes.iter().all(|node| node.role == "retained_by_fault"));
        assert!(world.retry("quarry").await.unwrap_err().ends_with("That lasts until the unit is released"));
        assert!(scope.barrier("quarry").await.err().unwrap().to_string().contains("failed to commit"));
        drop(quarry);
        world.await_tiers("quarry", "").await;
        ready(&scope, need("quarry", Capabilities::BACKGROUND)).await;
    });
}

#[test]
fn a_barrier_keeps_what_is_loaded_through_a_change_of_leader_and_then_only_the_last_demand_runs() {
    with_gears(async |world, gears| {
        let (scope, tool) = (world.scope(), world.scope());
        gears.set("stall quarry gear", true);
        let mut demand = scope.demand(need("quarry", Capabilities::BACKGROUND)).await.unwrap();
        until("it is running", async || !gears.places("prepare").is_empty()).await;
        assert_eq!(
            tool.barrier("quarry").await.err().unwrap().to_string(),
            "transitions were still running after 10s"
        );
        let finish = async {
            sleep(Duration::from_secs(1)).await;
            gears.set("stall quarry gear", false);
        };
        let barrier = futures::join!(tool.barrier("quarry"), finish).0.unwrap();
        assert_eq!(world.tiers("quarry").await, "slow slow");

        demand.update(need("quarry", Capabilities::FULL)).await.unwrap();
        world.replace_leader(&gears.world_file()).await;
        sleep(Duration::from_secs(10)).await;
        demand.release();
        sleep(Duration::from_secs(10)).await;
        let demand = scope.demand(need("quarry", Capabilities::ENTERABLE)).await.unwrap();
        assert_eq!(world.retry("quarry").await.unwrap_err(), "\"quarry\" is under a barrier");
        assert!(barrier.is_held() && world.tiers("quarry").await == "slow slow");
        drop(barrier);
        await_ready(&demand).await;
        assert_eq!(gears.places("").len(), 2);
    });
}

#[test]
fn demands_end_ready_after_crashes_freezes_and_a_bad_network() {
    with_gears(async |world, gears| {
        world.world_file = Some(gears.world_file());
        let (scope, mut random) = (world.scope(), world.cluster.random());
        let mut demands = Vec::new();
        for region in ["castle", "tower", "quarry", "mine"] {
            let capabilities = Capabilities::IN_ORDER[random.random_range(0..4)].clone();
            demands.push(scope.demand(need(region, capabilities)).await.unwrap());
            world.wreak_havoc().await;
        }
        until("all are ready", async || {
            demands.iter().all(|demand| demand.revision().readiness() == Readiness::Ready)
        })
        .await;
        drop(scope);
        world.await_sleep().await;
    });
}

#[test]
fn a_timer_fires_though_its_chunk_is_slow_to_load_or_fails_to_at_first() {
    for order in ["stall quarry gear", "fail prepare quarry gear"] {
        with_edited_gears(
            |world_file| {
                world_file.replace(
                    r#"{ tiers = ["far"], enabled = false }, { tiers = ["slow""#,
                    r#"{ tiers = ["far", "slow""#,
                )
            },
            async |world, gears| {
                let ring = Command::note("rung").to(HOME);
                world.order(QUARRY, Command::After { ms: 20_000, wakes: true, then: ring.into() }).await;
                world.await_sleep().await;
                gears.set(order, true);
                sleep(Duration::from_secs(30)).await;
                assert_eq!(gears.places("prepare").len(), 2);
                gears.set(order, false);
                until("it has fired", async || world.notes(HOME).await == "rung;").await;
            },
        );
    }
}

#[test]
fn a_unit_that_moves_after_a_failure_keeps_its_tier_and_one_that_moves_under_a_barrier_breaks_it() {
    with_edited_gears(
        |world_file| world_file.replace("required = false", ""),
        async |world, gears| {
            let scope = world.scope();
            let _open = ready(&scope, need("quarry", Capabilities::ENTERABLE)).await;
            gears.set("fail prepare quarry trim", true);
            let full = scope.demand(need("quarry", Capabilities::FULL)).await.unwrap();
            assert_eq!(full.revision().wait().await.name(), "failed");
            let barrier = scope.barrier("quarry").await.unwrap();
            let holder = world.holder(QUARRY).await;
            world.replace_worker(holder).crash();
            assert!(barrier.lost().await.to_string().ends_with("has lost its worker"));
            until("it has failed again", async || gears.places("prepare quarry trim").len() == 2).await;
            world.await_tiers("quarry", "top open").await;
        },
    );
}
