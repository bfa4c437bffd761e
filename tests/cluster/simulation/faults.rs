use leasehold::{ChunkId, DVec3, EntityId, Space};
use leasehold_tests::{
    until,
    yard::{Command, MINE},
};

use super::{at, avatar, await_note, diary, in_yard, pass, position, spawn};

#[test]
fn a_panic_is_blamed_on_its_input_parcel_or_entity_and_what_is_parked_outlives_a_crash() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        player.send(&Command::All(vec![
            Command::Ore(1),
            Command::Walk(DVec3::X),
            spawn(at(3.0, 3.0), Command::Despawn),
            Command::Panic,
        ]));
        player.send(&Command::All(vec![
            Command::All(vec![Command::Ore(1), Command::Panic]).to(avatar(&player)),
            Command::note("next").to(avatar(&player)),
        ]));
        await_note(&mut player, "next").await;
        assert_eq!(
            (diary(&player).ore, position(&player), world.audit().await.entities),
            (0, at(8.0, 8.0), 1)
        );

        player.send(&spawn(
            at(3.0, 3.0),
            Command::All(vec![Command::Walk(DVec3::X), Command::PanicOnTick(true)]),
        ));
        until("both are parked", async || world.audit().await.parked == 2).await;
        let holder = world.holder(ChunkId::overworld(0, 0)).await;
        world.replace_worker(holder).crash();
        player.send(&Command::note("the chunk goes on"));
        await_note(&mut player, "the chunk goes on").await;
        let (thing, _) = world.await_thing("it is kept", |_, _| true).await;
        let parked = world.gateway.status().await.parked;
        let expected = [
            ("overworld/0,0".to_owned(), format!("entity {}: told to, on every tick", thing.id)),
            (format!("entity/{}", avatar(&player)), "a parcel: told to".to_owned()),
        ];
        assert_eq!(
            Vec::from_iter(parked.into_iter().map(|parked| (parked.address, parked.reason))),
            expected
        );

        player.send(&Command::PanicOnTick(false).to(EntityId(thing.id)));
        pass(&mut player, 2).await;
        assert_eq!(world.await_thing("it is kept", |_, _| true).await.0.x, 3.0);
        assert_eq!(world.gateway.leader().unwrap().unpark().await.unwrap().count, 2);
        world.await_thing("it walks", |thing, _| thing.x > 4.0).await;
        assert_eq!(world.audit().await.parked, 1);
    });
}

#[test]
fn a_hook_that_panics_loses_nothing() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        let doomed = vec![Command::Ore(9), Command::PanicInHooks(true), Command::Despawn];
        player.send(&Command::All(vec![
            Command::PanicInHooks(true),
            Command::Teleport(Space::Overworld, at(4.0, 4.0)),
            spawn(at(12.0, 12.0), Command::All(doomed)),
        ]));
        until("both are parked", async || world.audit().await.parked == 2).await;
        assert_eq!(
            (world.await_thing("it is kept", |_, _| true).await.1.ore, &*world.notes(MINE).await),
            (9, "")
        );

        player.send(&Command::PanicInHooks(false));
        pass(&mut player, 1).await;
        world.gateway.leader().unwrap().unpark().await.unwrap();
        await_note(&mut player, "teleported").await;
    });
}

#[test]
fn a_chunk_that_is_set_aside_locks_nobody_out_and_keeps_what_is_sent_to_it() {
    in_yard(async |world| {
        let (chunk, inside) = (ChunkId::overworld(20, 0), at(328.0, 8.0));
        let mut player = world.join_at("a", inside).await;
        player.send(&Command::Ore(3));
        pass(&mut player, 1).await;
        for _ in 0..2 {
            world.cluster.store().blame(chunk.into(), None).await.unwrap();
        }
        assert_eq!(player.closed().await.to_string(), "the session has ended");
        let mut player = world.join("a").await;
        assert_eq!((position(&player), diary(&player).ore), (at(8.0, 8.0), 3));

        player.send(&Command::All(vec![Command::note("kept").to(chunk), spawn(inside, Command::Ore(1))]));
        await_note(&mut player, "spawn Closed with Some(Ore(1))").await;
        player.send(&Command::Teleport(Space::Overworld, inside));
        await_note(&mut player, "teleport Closed").await;
        world.gateway.leader().unwrap().unpark().await.unwrap();
        until("it has its message", async || world.notes(chunk).await == "kept;").await;
    });
}

#[test]
fn game_code_cannot_reach_a_scratch_space() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        player.send(&Command::Teleport(Space::Scratch(1), DVec3::ZERO));
        player.send(&Command::Ore(1).to(ChunkId { space: Space::Scratch(1), x: 0, z: 0 }));
        await_note(&mut player, "returned Ore(1)").await;
        assert_eq!(player.scene.space, "overworld");
    });
}
