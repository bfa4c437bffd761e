use super::*;

#[test]
fn each_chunk_follows_its_own_demands_and_only_a_demands_own_change_supersedes_it() {
    with_gears(async |world, gears| {
        let (one, other) = (world.scope(), world.scope());
        let _wide = ready(&one, need("mine", Capabilities::REPRESENTED)).await;
        gears.set("stall mine gear", true);
        let spot = |capabilities| need("mine", capabilities).in_chunks([ChunkId::overworld(70, 1)]);
        let mut narrow = one.demand(spot(Capabilities::BACKGROUND)).await.unwrap();
        let (first, mut rival) = (narrow.revision(), other.demand(spot(Capabilities::FULL)).await.unwrap());
        assert_eq!(first.wait_unless(sleep(Duration::from_secs(3))).await, Readiness::Cancelled);
        let lost = rival.revision();
        rival.release();
        rival.release();

        let refusal = narrow.update(spot("yard.smell".parse().unwrap())).await.unwrap_err();
        assert_eq!(refusal.to_string(), "the profile \"geared\" has no tier with yard.smell");
        assert_eq!((lost.readiness(), first.readiness()), (Readiness::Superseded, Readiness::Pending));
        let second = narrow.update(spot("yard.noise".parse().unwrap())).await.unwrap();
        gears.set("stall mine gear", false);
        assert_eq!((first.wait().await, second.wait().await), (Readiness::Superseded, Readiness::Ready));
        world.await_tiers("mine", "open far open far far").await;
        let listed = world.region("mine").await.2;
        assert!(listed.iter().any(|demand| (demand.revision, &*demand.tier, demand.chunks) == (second.number(), "open", 1)));

        drop(one);
        assert_eq!(second.readiness(), Readiness::Disposed);
        assert!(matches!(narrow.update(spot(Capabilities::FULL)).await, Err(ScopeError::Disposed(_))));
        world.await_sleep().await;
        assert_eq!(gears.places("prepare").len(), gears.places("clean").len());
    });
}

#[test]
fn a_tier_decides_whether_entities_think_and_move() {
    in_yard(async |world| {
        let scope = world.scope();
        let here = |capabilities| need("wilderness", capabilities).in_chunks([HOME]);
        let mut demand = ready(&scope, here(Capabilities::REPRESENTED)).await;
        world.order(HOME, spawn(at(8.0, 8.0), Command::note("here"))).await;
        let id = EntityId(world.await_thing("it is placed", |_, diary| !diary.notes.is_empty()).await.0.id);
        world.await_tiers("wilderness", "represented represented").await;
        world
            .order(
                HOME,
                Command::All(vec![Command::Walk(DVec3::X / 10.0).to(id), Command::CountTicks.to(id)]),
            )
            .await;
        for (capabilities, ticks, distance) in [
            (Capabilities::REPRESENTED, 0..=0, 0.0),
            (Capabilities::BACKGROUND, 9..=11, 0.0),
            (Capabilities::ENTERABLE, 9..=11, 1.0),
            (Capabilities::FULL, 195..=205, 1.0),
        ] {
            assert_eq!(demand.update(here(capabilities)).await.unwrap().wait().await, Readiness::Ready);
            let (before, diary_before) = world.entities().await.remove(0);
            sleep(Duration::from_secs(10)).await;
            let (after, diary) = world.entities().await.remove(0);
            assert!(
                ticks.contains(&(diary.ticks.unwrap_or(0) - diary_before.ticks.unwrap_or(0))),
                "{diary:?}"
            );
            assert!((after.x - before.x - distance).abs() < 0.15, "from {} to {}", before.x, after.x);
        }
    });
}

#[test]
fn a_players_rings_follow_the_avatar_and_linger_and_a_game_can_replace_them() {
    in_yard(async |world| {
        let tier_at = async |x| {
            let units = world.region("wilderness").await.1;
            units
                .into_iter()
                .find(|unit| unit.unit == ChunkId::overworld(x, 0).to_string())
                .map(|unit| unit.committed)
        };
        let mut player = world.join("a").await;
        pass(&mut player, 1).await;
        assert_eq!(
            [tier_at(3).await, tier_at(4).await, tier_at(5).await],
            [Some("full".into()), Some("background".into()), None]
        );
        player.send(&Command::Label("hermit".into()));
        pass(&mut player, 2).await;
        assert_eq!(tier_at(3).await.unwrap(), "full");
        pass(&mut player, 7).await;
        // The gateway still shows what is in view.
        assert_eq!(
            [tier_at(0).await, tier_at(1).await, tier_at(4).await],
            [Some("enterable".into()), Some("represented".into()), None]
        );
    });
}

#[test]
fn a_needed_region_comes_up_first_and_goes_last_and_each_source_holds_it() {
    with_gears(async |world, gears| {
        let scope = world.scope();
        gears.set("stall mine gear", true);
        let castle = scope.demand(need("castle", Capabilities::FULL)).await.unwrap();
        sleep(Duration::from_secs(3)).await;
        assert_eq!(world.region("castle").await.0.blockers, ["it needs \"mine\", which is pending"]);
        gears.set("stall mine gear", false);
        await_ready(&castle).await;
        assert!(gears.has_in_order("commit mine", "prepare castle"));
        let tower = ready(&scope, need("tower", Capabilities::ENTERABLE)).await;

        drop(castle);
        world.await_tiers("castle", "").await;
        sleep(Duration::from_secs(10)).await;
        assert_eq!(world.tiers("mine").await, "slow slow slow slow slow");
        drop(tower);
        world.await_tiers("mine", "").await;
        assert!(gears.has_in_order("clean tower", "clean mine") && gears.places("prepare mine").len() == 4);
    });
}

#[test]
fn demand_outlives_the_leader_is_not_ready_without_its_worker_and_ends_with_its_gateway() {
    with_gears(async |world, gears| {
        let (node, gateway) = world.cluster.start_gateway();
        let scope = world.cluster.scope(&gateway, "a service");
        let demand = ready(&scope, need("castle", Capabilities::FULL)).await;
        let lines = gears.places("").len();
        world.replace_leader(&gears.world_file()).await;
        sleep(Duration::from_secs(15)).await;
        assert_eq!((demand.revision().readiness(), gears.places("").len()), (Readiness::Ready, lines));

        for chunk in [KEEP, ChunkId::overworld(70, 0)] {
            let holder = world.holder(chunk).await;
            world.workers[holder].set_frozen(true);
            sleep(Duration::from_millis(700)).await;
            assert_eq!(demand.revision().readiness(), Readiness::Pending);
            await_ready(&demand).await;
            assert_ne!(world.holder(chunk).await, holder);
            world.workers[holder].set_frozen(false);
        }
        node.crash();
        world.await_sleep().await;
        assert_eq!(gears.places("prepare").len(), gears.places("clean").len());
    });
}

#[test]
fn game_code_holds_a_demand_through_a_crash_of_all_and_hears_of_it_once() {
    with_gears(async |world, gears| {
        let ask = |capabilities: Option<Capabilities>| {
            Command::Demand(capabilities.map(|wanted| need("quarry", wanted)))
        };
        gears.set("stall quarry trim", true);
        world.order(HOME, Command::Demand(Some(need("wilderness", Capabilities::FULL)))).await;
        world
            .order(
                HOME,
                Command::All(vec![ask(Some(Capabilities::FULL)), ask(Some(Capabilities::BACKGROUND))]),
            )
            .await;
        let heard = "the region \"wilderness\" has no edge, so a demand must name its chunks;job superseded;job ready;";
        until("it has heard", async || world.notes(HOME).await == heard).await;

        world.coordinators = vec![world.cluster.start_coordinator_with(&gears.world_file())];
        (0..3).for_each(|index| world.replace_worker(index).crash());
        sleep(Duration::from_secs(30)).await;
        assert_eq!((&*world.tiers("quarry").await, &*world.notes(HOME).await), ("slow slow", heard));
        world.order(HOME, Command::All(vec![ask(None), ask(None)])).await;
        world.await_sleep().await;
        assert_eq!(
            (&*world.notes(HOME).await, world.cluster.store().counts().await.unwrap().records),
            (heard, 1)
        );
    });
}

#[test]
fn a_request_is_served_while_a_higher_need_for_that_chunk_waits_for_a_rule() {
    with_gears(async |world, gears| {
        gears.set("stall mine gear", true);
        world.order(HOME, spawn(at(50.0 * 16.0 + 8.0, 8.0), Command::note("placed"))).await;
        until("the placement waits", async || !gears.places("prepare mine").is_empty()).await;
        for _ in 0..6 {
            sleep(Duration::from_secs(1)).await;
            world.order(KEEP, Command::note("")).await;
            assert_eq!(world.region("castle").await.1[1].committed, "far");
        }
        gears.set("stall mine gear", false);
        world.await_thing("it is placed", |_, diary| diary.notes.len() == 2).await;
    });
}

#[test]
fn a_scope_refuses_what_is_past_its_limits_and_keeps_what_it_has() {
    with_gears(async |world, _| {
        let long_winded = world.cluster.scope(&world.gateway, &"x".repeat(129));
        let refusal = long_winded.demand(need("quarry", Capabilities::FULL)).await.err().unwrap();
        assert_eq!(refusal.to_string(), "an owner's name may have 128 bytes at most");

        let scope = world.scope();
        let held = ready(&scope, need("quarry", Capabilities::FULL)).await;
        let barriers = futures::future::join_all((0..1000).map(|_| scope.barrier("tower"))).await;
        let refusals =
            Vec::from_iter(barriers.iter().filter_map(|barrier| Some(barrier.as_ref().err()?.to_string())));
        assert!(matches!(&refusals[..], [one] if one.contains("1000000 chunks at most")), "{refusals:?}");
        assert_eq!(held.revision().readiness(), Readiness::Ready);
    });
}

#[test]
fn a_step_reaches_a_participant_only_in_the_tiers_that_have_it() {
    with_gears(async |world, _| {
        let scope = world.scope();
        let mut demand = ready(&scope, need("quarry", Capabilities::REPRESENTED)).await;
        world.order(QUARRY, Command::FindGear).await;
        assert_eq!(
            demand.update(need("quarry", Capabilities::FULL)).await.unwrap().wait().await,
            Readiness::Ready
        );
        world.order(QUARRY, Command::FindGear).await;
        assert_eq!(world.notes(QUARRY).await, "gear: false;gear: true;");
    });
}

#[test]
fn a_demand_on_a_chunk_that_is_set_aside_fails_until_it_is_pardoned() {
    with_gears(async |world, gears| {
        for _ in 0..2 {
            world.cluster.store().blame(QUARRY.into(), None).await.unwrap();
        }
        let scope = world.scope();
        let demand = scope.demand(need("quarry", Capabilities::FULL)).await.unwrap();
        assert!(demand.revision().wait().await.reason().unwrap().contains("set aside"));
        assert!(gears.places("prepare quarry").is_empty());
        world.gateway.leader().unwrap().unpark().await.unwrap();
        await_ready(&demand).await;
    });
}
