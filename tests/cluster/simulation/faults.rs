use leasehold::{ChunkId, DVec3, EntityId};
use leasehold_tests::{until, yard::Command};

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
        let reasons = [
            format!("entity {}: told to, on every tick", thing.id),
            format!("a parcel for entity/{}: told to", avatar(&player)),
        ];
        assert_eq!(
            Vec::from_iter(parked.iter().map(|parked| (&*parked.unit, &parked.reason))),
            reasons.each_ref().map(|reason| ("overworld/0,0", reason))
        );

        player.send(&Command::PanicOnTick(false).to(EntityId(thing.id)));
        pass(&mut player, 2).await;
        assert_eq!(world.await_thing("it is kept", |_, _| true).await.0.x, 3.0);
        assert_eq!(world.gateway.leader().unwrap().unpark().await.unwrap().units, 1);
        world.await_thing("it walks", |thing, _| thing.x > 4.0).await;
        assert_eq!(world.audit().await.parked, 1);
    });
}
