use std::time::Duration;

use leasehold::{Address, Capabilities, ChunkId, DVec3, EntityId, Name, Need, Op, Outcome, UnitId};
use leasehold_client::SceneEvent;
use leasehold_tests::{
    until,
    yard::{Command, MINE},
};
use tokio::time::sleep;

use super::{World, at, avatar, await_note, diary, in_yard, pass, position, regions::ready, spawn};

const HOME: ChunkId = ChunkId::overworld(0, 0);

/// The x of a border between two workers on the line z = 8, and the chunk to its west.
pub async fn worker_border(world: &World<'_>) -> (f64, ChunkId) {
    for x in -2..2 {
        let (west, east) = (ChunkId::overworld(x, 0), ChunkId::overworld(x + 1, 0));
        if world.holder(west).await != world.holder(east).await {
            return (f64::from(x + 1) * 16.0, west);
        }
    }
    panic!("one worker holds the whole line");
}

#[test]
fn a_handover_keeps_id_state_and_timers_and_shows_neither_gap_nor_copy() {
    in_yard(async |world| {
        let mut watcher = world.join("watcher").await;
        let (border, _) = worker_border(world).await;
        let later = Command::After { ms: 3000, wakes: false, then: Command::note("timer").into() };
        watcher.send(&spawn(at(border - 4.0, 3.0), Command::All(vec![Command::Walk(DVec3::X * 2.0), later])));
        watcher.until("it is seen", |watcher| watcher.scene.entities.len() == 2).await;
        let id = *watcher.scene.entities.keys().find(|id| **id != avatar(&watcher)).unwrap();
        let mut x = watcher.scene.entities[&id].pose.position().x;
        while x < border + 4.0 {
            watcher.next().await.unwrap();
            let next = watcher.scene.entities[&id].pose.position().x;
            assert!((0.0..0.45).contains(&(next - x)), "it went from {x} to {next}");
            x = next;
        }
        assert!(!watcher.events.contains(&SceneEvent::Left(id)));
        let (thing, diary) =
            world.await_thing("its timer has fired", |_, diary| diary.notes.len() == 2).await;
        assert_eq!((thing.id, diary.notes), (id.0, vec!["spawned".into(), "timer".into()]));
        let handovers: u64 = world
            .gateway
            .status()
            .await
            .workers
            .iter()
            .flat_map(|worker| worker.handovers_by_ms.values())
            .sum();
        assert_eq!((handovers, &*world.notes(MINE).await), (1, ""));
    });
}

#[test]
fn an_entity_on_a_border_does_not_flap_and_waits_at_the_edge_of_what_is_loaded() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        let (border, west) = worker_border(world).await;
        player.send(&spawn(at(border - 0.2, 3.0), Command::note("here")));
        let (thing, _) = world.await_thing("it is placed", |_, diary| diary.notes.len() == 2).await;
        let walk = |speed: f64| Command::Walk(DVec3::X * speed).to(EntityId(thing.id));
        player.send(&walk(0.1));
        let (over, _) = world.await_thing("it is just over", |thing, _| thing.x > border + 0.2).await;
        assert_eq!(over.unit, west.to_string());

        player.send(&walk(30.0));
        pass(&mut player, 8).await;
        let (stopped, _) = world.await_thing("it is there", |_, _| true).await;
        assert!((62.0..=64.0).contains(&stopped.x), "{stopped:?}");
    });
}

#[test]
fn ghosts_are_seen_and_collided_with_across_a_worker_border() {
    in_yard(async |world| {
        let _anchor = world.join("anchor").await;
        let (border, _) = worker_border(world).await;
        let mut player = world.join_at("a", at(border - 2.0, 3.0)).await;
        for (distance, label) in [(0.3, "near"), (9.5, "beyond")] {
            player.send(&spawn(at(border + distance, 3.0), Command::Label(label.into())));
        }
        player
            .until("both are seen", |player| {
                player.scene.entities.values().filter(|seen| seen.kind == "thing").count() == 2
            })
            .await;
        pass(&mut player, 1).await;
        player.send(&Command::Look(4.0));
        await_note(&mut player, "sees near?").await;
        player.send(&Command::LookInBox(leasehold::Bounds {
            min: at(border, 2.0),
            max: at(border + 1.0, 4.0),
        }));
        await_note(&mut player, "1 in the box").await;
        player.send(&Command::Look(12.0));
        pass(&mut player, 1).await;
        assert!(!diary(&player).notes.last().unwrap().contains("beyond"));

        player.send(&Command::Walk(DVec3::X * 2.0));
        for _ in 0..20 {
            player.next().await.unwrap();
            assert!(position(&player).distance(at(border + 0.3, 3.0)) > 0.98);
        }
    });
}

#[test]
fn messages_keep_their_order_while_sender_and_receiver_move_and_crash() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        player.send(&spawn(at(-30.0, 3.0), Command::Walk(DVec3::X * 4.0)));
        let (thing, _) = world.await_thing("it is placed", |_, diary| !diary.notes.is_empty()).await;
        player.send(&Command::Walk(at(2.0, 0.0)));
        for number in 0..60 {
            player.send(&Command::note(number).to(EntityId(thing.id)));
            for _ in 0..3 {
                player.next().await.unwrap();
            }
            if number % 20 == 10 {
                world.replace_worker(number / 20).crash();
            }
        }
        let (_, diary) = world
            .await_thing("all have come", |_, diary| diary.notes.last().is_some_and(|last| last == "59"))
            .await;
        assert_eq!(diary.notes[1..], Vec::from_iter((0..60).map(|number| number.to_string())));
    });
}

#[test]
fn messages_and_waking_timers_wake_their_receivers() {
    in_yard(async |world| {
        let after = |ms, wakes, text| Command::After { ms, wakes, then: Command::note(text).into() };
        world
            .order(
                HOME,
                spawn(
                    at(8.0, 8.0),
                    Command::All(vec![after(20_000, false, "quiet"), after(40_000, true, "loud")]),
                ),
            )
            .await;
        let (thing, _) = world.await_thing("it is placed", |_, diary| !diary.notes.is_empty()).await;
        world.await_sleep().await;
        sleep(Duration::from_secs(20)).await;
        assert_eq!(world.entities().await[0].1.notes, ["spawned"]);
        world.await_thing("it has woken", |_, diary| diary.notes[1..] == ["quiet", "loud"]).await;

        world.await_sleep().await;
        let region = UnitId::Region("wilderness".parse().unwrap());
        world
            .order(
                MINE,
                Command::All(vec![
                    Command::note("hello").to(EntityId(thing.id)),
                    Command::note("hello").to(region),
                ]),
            )
            .await;
        world.await_thing("it has its message", |_, diary| diary.notes.len() == 4).await;
        let (scope, ticking) =
            (world.scope(), Need::new(Name::new("wilderness"), Capabilities::BACKGROUND).in_chunks([HOME]));
        let _demand = ready(&scope, ticking).await;
        until("the region has its message", async || world.notes(MINE).await == "region: hello;;").await;
    });
}

#[test]
fn an_undeliverable_message_comes_back_even_to_a_sender_that_is_gone() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        player.send(&spawn(at(3.0, 3.0), Command::note("here")));
        let id = EntityId(world.await_thing("it is placed", |_, diary| diary.notes.len() == 2).await.0.id);
        let last_words = Command::All(vec![Command::Ore(2).to(EntityId(1)), Command::Despawn]);
        player.send(&Command::All(vec![last_words.to(id), Command::Ore(1).to(id)]));
        await_note(&mut player, "returned Ore(1)").await;
        player.send(&Command::Ore(3).to(Address::Unit("nowhere/0,0".parse().unwrap())));
        await_note(&mut player, "returned Ore(3)").await;
        assert_eq!(
            (&*world.notes(HOME).await, &*world.notes(MINE).await),
            ("returned Ore(2);", "despawned;")
        );
        assert_eq!(world.audit().await.entities, 1);
    });
}

#[test]
fn shuttles_and_their_ore_are_conserved_through_havoc() {
    in_yard(async |world| {
        let mut watcher = world.join_at("watcher", at(32.0, 20.0)).await;
        world.order(HOME, Command::Shuttles(20)).await;
        let watch = async {
            loop {
                watcher.next().await.unwrap()
            }
        };
        tokio::select! {
            biased;
            () = world.wreak_havoc() => {}
            () = watch => {}
        }
        let is_shuttle = |(entity, _): &(leasehold_client::StoredEntity, _)| entity.kind == "shuttle";
        for (shuttle, _) in world.entities().await.into_iter().filter(is_shuttle) {
            watcher.send(&Command::Park.to(EntityId(shuttle.id)));
        }
        pass(&mut watcher, 15).await;

        let shuttles: Vec<_> = world.entities().await.into_iter().filter(is_shuttle).collect();
        let Outcome::Listed(taken) = world.apply(MINE, Op::List).await else { panic!() };
        assert!(
            shuttles.len() == 20 && shuttles.iter().all(|(_, diary)| diary.mined > 0 && !diary.is_shuttling)
        );
        assert_eq!(
            shuttles.iter().map(|(_, diary)| diary.ore).sum::<u32>(),
            taken.iter().map(|(_, entry)| entry.value).sum::<u32>()
        );
        assert_eq!(world.audit().await.parked, 0);

        let seen = watcher.scene.entities.clone();
        let mut fresh = world.join("watcher").await;
        pass(&mut fresh, 2).await;
        assert!(seen.len() == 21 && seen == fresh.scene.entities, "{seen:?}");
    });
}

#[test]
fn a_crash_rewinds_plain_motion_by_under_a_second() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        player.send(&Command::Walk(DVec3::X));
        pass(&mut player, 2).await;
        let holder = world.holder(HOME).await;
        world.replace_worker(holder).crash();
        let mut furthest = position(&player).x;
        for _ in 0..60 {
            player.next().await.unwrap();
            furthest = furthest.max(position(&player).x);
            assert!(furthest - position(&player).x < 1.0);
        }
        assert!(position(&player).x > 12.0);
    });
}

#[test]
fn a_released_chunk_knows_when_it_was_last_simulated() {
    in_yard(async |world| {
        world.order(HOME, spawn(at(8.0, 8.0), Command::note("here"))).await;
        world.await_sleep().await;
        sleep(Duration::from_secs(130)).await;
        world.order(HOME, Command::SinceSimulated).await;
        assert_eq!(world.notes(HOME).await, "Some(2) minutes;");
    });
}
