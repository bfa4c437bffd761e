use leasehold_testkit::Player;

use super::*;

async fn sleep_for(player: &mut Player, hours: Option<u32>) {
    player.send(&Command::from(Sojourn::Sleep(hours)));
    player.until("it sleeps", |player| player.scene.is_asleep).await;
}

#[test]
fn the_smallest_request_wins_once_every_connected_player_is_asleep() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let (_node, other_gateway) = world.cluster.start_gateway();
        let (mut a, mut b) = (world.join("a").await, world.join_at("b", at(808.0, 8.0)).await);
        let mut c = world.cluster.connect(&other_gateway, "c", None);
        c.until("it is there", |player| player.scene.avatar().is_some()).await;
        let dropped = world.join("dropped").await;
        let stands = async |world: &World<'_>, players: [&mut Player; 3]| {
            futures::future::join_all(players.map(|player| pass(player, 4))).await;
            world.now().await.hours()
        };
        sleep_for(&mut a, Some(3)).await;
        sleep_for(&mut b, Some(8)).await;
        drop(dropped);
        assert_eq!(stands(world, [&mut a, &mut b, &mut c]).await, 0);
        let unforced =
            v1::TimeRequest { change: Some(Change::SkipHours(1)), needs_consent: true, after_skips: None };
        let refusal = world.gateway.leader().unwrap().time(unforced).await.unwrap_err();
        assert_eq!(refusal.to_string(), "not every connected player is known to be asleep");

        a.send(&Command::from(Sojourn::WakeUp));
        a.until("it is awake", |player| !player.scene.is_asleep).await;
        sleep_for(&mut a, Some(6)).await;
        c.send(&Command::from(Sojourn::Sleep(None)));
        assert_eq!(stands(world, [&mut a, &mut b, &mut c]).await, 6);
        for player in [&a, &b, &c] {
            assert!(!player.scene.is_asleep && player.scene.world_time().hours() == 6);
            assert_eq!(diary(player).notes.iter().filter(|note| *note == "woke").count(), 1);
        }

        for player in [&mut a, &mut b, &mut c] {
            sleep_for(player, None).await;
        }
        assert_eq!(stands(world, [&mut a, &mut b, &mut c]).await, 6);
    });
}

#[test]
fn sleep_is_not_saved() {
    in_yard(async |world| {
        let (mut sleeper, _awake) = (world.join("a").await, world.join("b").await);
        sleep_for(&mut sleeper, Some(8)).await;
        let holder = world.holder(HOME).await;
        world.replace_worker(holder).crash();
        sleeper.until("it is awake", |player| !player.scene.is_asleep).await;
        assert!(world.ask_clock(None).await.skip.is_none());
    });
}

#[test]
fn a_forced_skip_pauses_the_world_shows_its_progress_and_can_be_aborted() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let mut player = world.join("a").await;
        player.send(&Command::All(vec![Command::Walk(DVec3::X), Command::CountTicks]));
        pass(&mut player, 1).await;
        world.start_skip(80_000).await;
        player.until("it sleeps", |player| player.scene.is_asleep && player.scene.clock.is_skipping()).await;
        pass(&mut player, 1).await;
        let (before, reached) =
            ((position(&player), diary(&player).ticks), player.scene.clock.skip.unwrap().reached_hour);
        assert!((world.entities().await[0].0.x - before.0.x).abs() < 0.01, "its motion is committed");
        player.send(&Command::Ore(1));
        pass(&mut player, 12).await;
        assert_eq!(((position(&player), diary(&player).ticks), diary(&player).ore), (before, 0));
        assert!(player.scene.clock.skip.unwrap().reached_hour > reached);

        let clock = world.ask_clock(Some(Change::Abort(v1::Nothing {}))).await;
        let skip = clock.skip.unwrap();
        assert!(!skip.under_way && skip.forced && skip.reached_hour < skip.to_hour);
        assert_eq!(world.now().await, WorldTime::from_hours(skip.reached_hour));
        player
            .until("it goes on", |player| diary(player).ore == 1 && position(player).x > before.0.x + 1.0)
            .await;
        assert!(!player.scene.is_asleep && diary(&player).notes == ["joined", "woke"]);
    });
}

#[test]
fn a_skip_outlives_a_worker_and_the_leader() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let mut player = world.join("a").await;
        player.send(&Command::from(Sojourn::Age));
        pass(&mut player, 1).await;
        world.start_skip(500).await;
        until("it is under way", async || world.now().await.hours() > 20).await;
        let holder = world.holder(HOME).await;
        world.replace_worker(holder).crash();
        until("it goes on", async || world.now().await.hours() > 200).await;
        world.coordinators = vec![world.cluster.start_coordinator()];
        assert_eq!(world.end_of_skip().await.world_ms, WorldTime::from_hours(500).0);
        await_note(&mut player, "woke").await;
        assert_eq!(diary(&player).age.unwrap().hours, 500);
    });
}

#[test]
fn a_skip_that_nobody_leads_ends_by_itself_at_a_whole_hour() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let mut player = world.join("a").await;
        world.start_skip(80_000).await;
        player.until("it sleeps", |player| player.scene.is_asleep).await;
        world.coordinators.clear();
        await_note(&mut player, "woke").await;
        player.until("it is told", |player| !player.scene.clock.is_skipping()).await;
        world.coordinators.push(world.cluster.start_coordinator());
        let clock = world.ask_clock(None).await;
        assert_eq!(clock.world_ms, WorldTime::from_hours(clock.skip.unwrap().reached_hour).0);
        world.skip(1).await;
    });
}
