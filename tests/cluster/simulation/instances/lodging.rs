use leasehold::RngExt;

use super::*;

const BED: DVec3 = DVec3::new(10.0, 0.0, 6.0);

fn go_home(hut: Interior, until_hour: u64) -> Command {
    Sojourn::Lodge(hut, BED, WorldTime::from_hours(until_hour)).into()
}

#[test]
fn a_lodger_is_stowed_while_nobody_is_inside_and_leaves_by_the_door_on_time() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let hut = interior("hut", 1);
        let lodger = world
            .make(at(3.0, 3.0), "lodger", Command::All(vec![Sojourn::Age.into(), go_home(hut, 9)]))
            .await;
        world.await_presence(lodger, Presence::Stowed, "instance/hut.1").await;
        assert!(!world.is_claimed(first_chunk(hut)).await);
        world.await_sleep().await;
        world.skip(5).await;

        let mut player = world.join("a").await;
        player.send(&Command::from(Sojourn::LookUp(lodger)));
        await_note(&mut player, "0 hours Stowed in hut.1").await;
        walk_through(&mut player, Door::Into(hut)).await;
        player.until("it is at home", |player| player.scene.entities.contains_key(&lodger)).await;
        let seen = &player.scene.entities[&lodger];
        assert_eq!((seen.pose.position(), &*seen.public_json), (BED, r#""5 hours""#));

        walk_through(&mut player, Door::OutOf(hut.instance)).await;
        world.await_presence(lodger, Presence::Stowed, "instance/hut.1").await;
        player.send(&Command::All(vec![
            Command::Ore(2).to(lodger),
            Command::Teleport(Space::Overworld, at(4.0, 4.0)),
        ]));
        let record = leasehold::UnitId::Instance(hut.instance);
        world.await_thing("it has its message", |_, diary| diary.ore == 2).await;
        until("all of it sleeps", async || {
            !world.is_claimed(first_chunk(hut)).await && !world.is_claimed(record).await
        })
        .await;
        world.skip(4).await;
        while !player.scene.entities.contains_key(&lodger) {
            assert!(!world.is_claimed(first_chunk(hut)).await);
            player.next().await.unwrap();
        }
        let seen = &player.scene.entities[&lodger];
        assert_eq!((seen.pose.position(), &*seen.public_json), (PORCH, r#""9 hours""#));
    });
}

#[test]
fn a_lodger_also_leaves_while_watched_and_while_the_whole_world_sleeps() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        let hut = interior("hut", 1);
        let (early, late) = (
            world.make(at(3.0, 3.0), "early", go_home(hut, 2)).await,
            world.make(at(3.0, 3.0), "late", go_home(hut, 9)).await,
        );
        let mut player = world.join("a").await;
        walk_through(&mut player, Door::Into(hut)).await;
        player.until("both are at home", |player| player.scene.entities.len() == 3).await;
        world.skip(2).await;
        player.until("one has left", |player| !player.scene.entities.contains_key(&early)).await;
        player.leave();
        player.closed().await;
        world.await_presence(late, Presence::Stowed, "instance/hut.1").await;
        world.await_sleep().await;

        world.skip(7).await;
        world.await_presence(late, Presence::Stowed, "overworld/0,0").await;
        world.await_sleep().await;
        let _player = world.join("b").await;
        for id in [early, late] {
            let out = world.await_presence(id, Presence::Live, "overworld/0,0").await;
            assert!(at(out.x, out.z).distance(PORCH) < 4.1);
        }
    });
}

#[test]
fn each_is_in_one_place_whatever_it_is_told_and_whatever_fails() {
    in_yard(async |world| {
        world.set_speed(1800.0).await;
        let mut random = world.cluster.random();
        let mut things = Vec::new();
        for number in 0..8 {
            let first = Command::All(vec![Sojourn::Age.into(), Command::Ore(1)]);
            things.push(
                world.make(at(2.0 + 5.0 * f64::from(number), 2.0), &format!("thing {number}"), first).await,
            );
        }
        let mut players = [world.join("a").await, world.join("b").await];
        for round in 0..3 {
            let (now, mut orders) = (world.now().await.hours(), Vec::new());
            for number in 0..14 {
                let place = interior("crypt", random.random_range(round..round + 2));
                let for_thing = match random.random_range(0..6) {
                    0..=2 => go_home(place, now + random.random_range(0..12)),
                    3 => Sojourn::Appear(outside(at(random.random_range(0.0..200.0), 8.0))).into(),
                    4 => Command::All(vec![
                        Sojourn::Use(Door::Into(place)).into(),
                        Command::Walk(DVec3::X * 6.0),
                    ]),
                    _ => Sojourn::Use(Door::OutOf(place.instance)).into(),
                };
                let own = [Door::Into(place), Door::OutOf(place.instance)][random.random_range(0..2)];
                let mut then = vec![
                    for_thing.to(things[random.random_range(0..things.len())]),
                    Sojourn::Use(own).into(),
                ];
                then.extend((number == 9).then(|| Sojourn::Free(interior("crypt", round).instance).into()));
                orders.push(Command::After {
                    ms: 500 * number,
                    wakes: false,
                    then: Command::All(then).into(),
                });
            }
            orders
                .into_iter()
                .zip([0, 1].into_iter().cycle())
                .for_each(|(order, player)| players[player].send(&order));
            world.wreak_havoc().await;
            let report = world.audit().await;
            assert_eq!((report.entities, report.parked, report.problems), (10, 0, vec![]));
            world.assert_ages_are_exact().await;
            futures::future::join_all(players.iter_mut().map(|player| pass(player, 20))).await;
        }
        players[0].send(&Command::All(
            (0..4).map(|key| Sojourn::Free(interior("crypt", key).instance).into()).collect(),
        ));
        until("all are out", async || {
            world.entities().await.iter().all(|(entity, _)| entity.space == "overworld")
        })
        .await;
        drop(players);
        sleep(Duration::from_secs(40)).await;
        world.await_sleep().await;
        let entities = world.entities().await;
        assert_eq!(entities.iter().map(|(_, diary)| diary.ore).sum::<u32>(), 8);
        assert!(entities.iter().all(|(entity, _)| {
            [Presence::Hibernated, Presence::Stowed, Presence::Away].contains(&entity.presence())
        }));
    });
}

#[test]
fn one_that_is_refused_its_spot_stays_stowed_and_lets_the_world_sleep() {
    in_yard(async |world| {
        let thing = world.make(at(3.0, 3.0), "thing", Sojourn::Appear(outside(at(15.0, 215.0)))).await;
        let mut owner = world.join_at("owner", at(15.0, 215.0)).await;
        pass(&mut owner, 3).await;
        owner.leave();
        world.await_sleep().await;
        world.await_presence(thing, Presence::Stowed, "overworld/0,13").await;
    });
}
