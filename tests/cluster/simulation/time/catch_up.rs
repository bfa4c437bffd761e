use leasehold::{Capabilities, Name, Need, Space, Spot};
use leasehold_proto::{scene::SceneEvent, v1::Presence};
use leasehold_tests::yard::MINE;

use super::*;
use crate::simulation::regions::ready;

fn full(chunks: impl IntoIterator<Item = ChunkId>) -> Need {
    Need::new(Name::new("wilderness"), Capabilities::FULL).in_chunks(chunks)
}

#[test]
fn the_clock_follows_its_speed_and_never_runs_backwards_through_failures() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        let mut last = WorldTime(0);
        for speed in [3600.0, 0.0, 60.0] {
            world.set_speed(speed).await;
            world.wreak_havoc().await;
            let before = world.now().await;
            sleep(Duration::from_secs(10)).await;
            let passed = world.now().await.since(before).as_secs_f64();
            assert!(before >= last && (10.0 * speed..=10.1 * speed).contains(&passed), "{passed} at {speed}");
            last = world.now().await;
        }
        player
            .until("it has the time", |player| {
                player.scene.clock.speed == 60.0 && player.scene.world_time() >= last
            })
            .await;
        assert!(player.scene.world_time() <= world.now().await);
    });
}

#[test]
fn a_player_never_sees_a_sleeper_before_it_has_caught_up() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let stayer = world.make(at(3.0, 3.0), "stayer", Sojourn::Age).await;
        let field = Spot { space: Space::Overworld, position: at(30.0, 12.0) };
        let moves = Sojourn::OnWaking(Command::from(Sojourn::Appear(field)).into());
        let mover =
            world.make(at(3.0, 12.0), "mover", Command::All(vec![Sojourn::Age.into(), moves.into()])).await;
        world.await_sleep().await;
        let asleep_at = world.now().await;
        world.skip(50).await;
        assert_eq!(
            (world.age_of(stayer).await.hours, world.cluster.store().counts().await.unwrap().claims),
            (0, 0)
        );

        let mut player = world.cluster.connect(&world.gateway, "a", None);
        player.until("it sees both", |player| player.scene.entities.len() == 3).await;
        pass(&mut player, 1).await;
        assert!(
            !player.events.iter().any(|event| matches!(event, SceneEvent::Changed(_) | SceneEvent::Left(_)))
        );
        assert!(!player.events.contains(&SceneEvent::Moved(mover)));
        assert_eq!([stayer, mover].map(|id| &*player.scene.entities[&id].public_json), [r#""50 hours""#; 2]);
        assert_eq!(player.scene.entities[&mover].pose.position(), field.position);
        let age = world.age_of(stayer).await;
        assert_eq!((age.days, age.slept_ms), (2, world.now().await.0 - asleep_at.0));
    });
}

#[test]
fn forty_eight_skips_of_an_hour_equal_one_of_48_and_two_days_asleep() {
    let results = std::cell::RefCell::new(Vec::new());
    for way in ["hourly", "at once", "asleep", "at random", "live"] {
        in_yard(async |world| {
            world.set_speed(0.0).await;
            let thing = world.make(at(3.0, 3.0), "thing", Sojourn::Age).await;
            world.order(HOME, Sojourn::Age.into()).await;
            let (scope, mut random, mut left) = (world.scope(), world.cluster.random(), 48);
            let mut demand = Some(ready(&scope, full([HOME])).await);
            while left > 0 {
                let hours = match way {
                    "hourly" => 1,
                    "at random" => random.random_range(1..=left.min(20)),
                    _ => left,
                };
                if way == "asleep" || (way == "at random" && random.random()) {
                    drop(demand.take());
                    world.await_sleep().await;
                }
                if way == "live" {
                    world.set_speed(3600.0).await;
                    until("two days have gone by", async || world.now().await.hours() == 48).await;
                    world.set_speed(0.0).await;
                } else {
                    world.skip(hours).await;
                }
                left -= hours;
                demand = Some(ready(&scope, full([HOME])).await);
            }
            until("it has heard of the last hour", async || world.age_of(thing).await.hours == 48).await;
            for age in [world.age_of(thing).await, world.age_of_chunk(HOME).await] {
                assert_eq!(age.slept_ms == 0, way == "live", "{way}: {age:?}");
                results.borrow_mut().push((age.hours, age.days, age.digest));
            }
        });
    }
    let mut results = results.into_inner();
    results.dedup();
    assert!(matches!(results[..], [(48, 2, _)]), "{results:?}");
}

#[test]
fn no_hour_is_lost_or_given_twice_through_handovers_skips_sleep_and_havoc() {
    in_yard(async |world| {
        world.set_speed(1800.0).await;
        let (scope, track) = (world.scope(), (0..4).map(|x| ChunkId::overworld(x, 0)));
        let demand = ready(&scope, full(track.clone())).await;
        world.order(HOME, Command::All(vec![Command::Shuttles(12), Sojourn::Age.into()])).await;
        until("all are there", async || world.entities().await.len() == 12).await;
        let all = world
            .entities()
            .await
            .into_iter()
            .map(|(shuttle, _)| Command::from(Sojourn::Age).to(EntityId(shuttle.id)));
        world.order(HOME, Command::All(all.collect())).await;
        world.start_skip(2000).await;
        world.wreak_havoc().await;
        world.end_of_skip().await;
        world.wreak_havoc().await;
        world.assert_ages_are_exact().await;

        drop(demand);
        world.await_sleep().await;
        world.skip(30).await;
        let _demand = scope.demand(full(track)).await.unwrap();
        world.wreak_havoc().await;
        world.set_speed(0.0).await;
        let now = world.now().await;
        until("all are up to date", async || {
            world.entities().await.iter().all(|(shuttle, _)| shuttle.world_ms >= now.0)
        })
        .await;
        world.assert_ages_are_exact().await;
        assert!(world.entities().await.iter().all(|(_, diary)| diary.age.as_ref().unwrap().hours > 30));
        let age = world.age_of_chunk(HOME).await;
        assert_eq!(age.hours, now.hours() - age.since.hours());
    });
}

#[test]
fn a_catch_up_that_panics_loses_no_time_and_holds_up_no_skip() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let mut player = world.join("a").await;
        let doomed = Command::All(vec![Sojourn::Age.into(), Command::PanicInHooks(true)]);
        let thing = world.make(at(3.0, 3.0), "thing", doomed).await;
        world.skip(5).await;
        assert_eq!((world.audit().await.parked, world.age_of(thing).await.hours), (1, 0));
        player.send(&Command::PanicInHooks(false).to(thing));
        pass(&mut player, 1).await;
        world.gateway.leader().unwrap().unpark().await.unwrap();
        until("it has all its hours", async || world.age_of(thing).await.hours == 5).await;
    });
}

#[test]
fn an_alarm_follows_the_world_clock_and_a_message_knows_when_it_was_sent() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let rings = Command::from(Sojourn::NoteSentAt).to(MINE);
        world.order(HOME, Sojourn::Alarm(WorldTime::from_hours(7), rings.into()).into()).await;
        world.await_sleep().await;
        world.skip(6).await;
        sleep(Duration::from_secs(30)).await;
        assert_eq!(world.notes(MINE).await, "");
        for _ in 0..2 {
            world.cluster.store().blame(MINE.into(), None).await.unwrap();
        }
        world.await_sleep().await;
        world.skip(2).await;
        until("the message is held up", async || world.audit().await.parked == 2).await;
        world.skip(3).await;
        world.gateway.leader().unwrap().unpark().await.unwrap();
        until("it is read", async || !world.notes(MINE).await.is_empty()).await;
        assert_eq!(world.notes(MINE).await, "sent in hour 8, read in 11;");
    });
}

#[test]
fn time_alone_leaves_no_record() {
    in_yard(async |world| {
        let scope = world.scope();
        let demand = ready(&scope, full([HOME, MINE])).await;
        assert!(world.apply(HOME, Op::set(leasehold::ObjectId(9), 1)).await.is_applied());
        world.skip(30).await;
        let holder = world.holder(HOME).await;
        assert!(world.apply(HOME, Op::clear(leasehold::ObjectId(9))).await.is_applied());
        world.replace_worker(holder).crash();
        drop(demand);
        until("nothing is stored", async || {
            world.cluster.store().counts().await.unwrap() == Default::default()
        })
        .await;
    });
}

#[test]
fn sleepers_are_listed_and_looked_up_without_waking() {
    in_yard(async |world| {
        let (far, chunk) = (at(808.0, 8.0), ChunkId::overworld(50, 0));
        let sleeper = world.make(far, "sleeper", Command::note("made")).await;
        let mut absent = world.join("absent").await;
        let avatar = crate::simulation::avatar(&absent);
        absent.leave();
        absent.closed().await;
        world.await_sleep().await;
        let mut player = world.join("a").await;
        let near = world.make(at(3.0, 3.0), "near", Command::note("made")).await;
        for (id, expected) in [
            (sleeper, "sleeper Hibernated in overworld"),
            (near, "near Live in overworld"),
            (avatar, "guest:absent Away in overworld"),
            (EntityId(1), "nobody"),
        ] {
            player.send(&Command::from(Sojourn::LookUp(id)));
            await_note(&mut player, expected).await;
        }
        let request =
            v1::ListEntitiesRequest { ids: vec![sleeper.0, avatar.0, near.0], ..Default::default() };
        let mut presences = Vec::from_iter(world.find(&request).await.iter().map(|entity| entity.presence()));
        presences.sort();
        assert_eq!(presences, [Presence::Live, Presence::Hibernated, Presence::Away]);
        let by_player = v1::ListEntitiesRequest { player: Some("guest:absent".into()), ..Default::default() };
        assert!(matches!(&world.find(&by_player).await[..], [found] if found.id == avatar.0));
        assert!(!world.is_claimed(chunk).await);
    });
}

#[test]
fn hours_that_had_no_effect_are_not_given_again_after_a_crash() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        world.make(at(3.0, 3.0), "cow", Command::note("made")).await;
        world.await_sleep().await;
        world.skip(100).await;
        assert!(world.apply(HOME, Op::set(leasehold_tests::sojourn::TROUGH, 1)).await.is_applied());
        let holder = world.holder(HOME).await;
        world.replace_worker(holder).crash();
        world.skip(1).await;
        world.order(HOME, Command::note("awake")).await;
        assert_eq!(world.entities().await[0].1.ore, 1);
    });
}

#[test]
fn a_wake_gives_its_hours_once_at_whichever_moment_the_worker_dies() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let thing = world.make(at(3.0, 3.0), "thing", Sojourn::Age).await;
        let (scope, mut was_cut_short) = (world.scope(), false);
        for round in 1..=8 {
            world.await_sleep().await;
            world.skip(10).await;
            let demand = scope.demand(full([HOME])).await.unwrap();
            while !world.is_claimed(HOME).await {
                sleep(Duration::from_millis(1)).await;
            }
            sleep(Duration::from_millis(round - 1)).await;
            world.workers.drain(..).for_each(|worker| worker.crash());
            was_cut_short |= world.age_of(thing).await.hours < 10 * round;
            world.workers.extend([world.cluster.start_worker(), world.cluster.start_worker()]);
            until("it has its hours", async || world.age_of(thing).await.hours >= 10 * round).await;
            assert_eq!(world.age_of(thing).await.hours, 10 * round);
            drop(demand);
        }
        assert!(was_cut_short);
    });
}

#[test]
fn a_chunk_that_is_only_watched_hears_each_hour() {
    in_yard(async |world| {
        let scope = world.scope();
        let _demand = ready(&scope, Need { capabilities: Capabilities::REPRESENTED, ..full([HOME]) }).await;
        world
            .order(
                HOME,
                Command::All(vec![
                    Sojourn::Age.into(),
                    Sojourn::OnWaking(Command::note("heard").to(MINE).into()).into(),
                ]),
            )
            .await;
        sleep(Duration::from_secs(70)).await;
        assert_eq!(world.notes(MINE).await, "heard;");
    });
}

#[test]
fn a_catch_up_that_sends_more_than_a_commit_holds_parks_nobody_and_shows_nobody_early() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let crier =
            Command::Spawn { at: at(3.0, 3.0), radius: 0.0, then: Command::Label("crier".into()).into() };
        world.order(HOME, Command::All(vec![crier; 8])).await;
        world.await_sleep().await;
        world.skip(1).await;
        let mut player = world.cluster.connect(&world.gateway, "a", None);
        player.until("it sees all", |player| player.scene.entities.len() == 9).await;
        assert_eq!(
            player.scene.entities.values().filter(|seen| seen.public_json == r#""hoarse""#).count(),
            8
        );
        assert_eq!(world.audit().await.parked, 0);
    });
}
