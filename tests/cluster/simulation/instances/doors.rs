use std::f64::consts::FRAC_PI_2;

use leasehold::{DVec2, ObjectId, Op, Outcome, Rejection};
use leasehold_proto::scene::SceneEvent;

use super::*;
use crate::simulation::spawn;

#[test]
fn an_instance_is_made_on_first_entry_sleeps_and_keeps_its_state_and_slot() {
    in_yard(async |world| {
        let (hut, crypt) = (interior("hut", 1), interior("crypt", 1));
        let (mut player, mut other) = (world.join("a").await, world.join("b").await);
        assert!(matches!(world.apply(first_chunk(crypt), Op::List).await, Outcome::Listed(_)));
        walk_through(&mut player, Door::Into(hut)).await;
        let scene = &player.scene;
        assert_eq!((&*scene.space, &*scene.region, position(&player)), ("hut.1", "wilderness", at(4.0, 4.0)));
        assert_eq!(
            (scene.origin, scene.chunks.len(), scene.entities.len()),
            (DVec2::new(0.0, 40_000.0), 1, 1)
        );
        let fades = player
            .events
            .iter()
            .filter(|event| matches!(event, SceneEvent::DoorOpened | SceneEvent::DoorClosed));
        assert_eq!(Vec::from_iter(fades), [&SceneEvent::DoorOpened, &SceneEvent::DoorClosed]);

        // Nothing physical crosses, but messages do.
        player.send(&Command::All(vec![
            Command::Look(30.0),
            Command::note("hello").to(crate::simulation::avatar(&other)),
        ]));
        await_note(&mut player, "sees ").await;
        await_note(&mut other, "hello").await;
        player
            .send(&Command::All(vec![spawn(at(8.0, 12.0), Command::Ore(7)), Command::Walk(DVec3::X * 8.0)]));
        pass(&mut player, 4).await;
        assert!((15.0..16.0).contains(&position(&player).x), "it stops at the edge");
        let past_edge = first_chunk(hut).offset(1, 0).unwrap();
        assert_eq!(world.apply(past_edge, Op::List).await, Outcome::Rejected(Rejection::PastEdge(past_edge)));

        player.send(&Command::Walk(DVec3::ZERO));
        walk_through(&mut player, Door::OutOf(hut.instance)).await;
        assert_eq!(
            (&*player.scene.space, position(&player), player.scene.origin),
            ("overworld", PORCH, DVec2::ZERO)
        );
        until("it sleeps", async || !world.is_claimed(first_chunk(hut)).await).await;
        walk_through(&mut other, Door::Into(crypt)).await;
        walk_through(&mut player, Door::Into(hut)).await;
        assert_eq!(
            [player.scene.origin, other.scene.origin],
            [DVec2::new(0.0, 40_000.0), DVec2::new(40_000.0, 0.0)]
        );
        assert_eq!(player.scene.entities.len(), 2);
    });
}

#[test]
fn a_freed_instance_is_emptied_and_every_stale_reference_leads_to_its_way_out() {
    in_yard(async |world| {
        world.set_speed(0.0).await;
        world.skip(1).await;
        let crypt = interior("crypt", 1);
        let (mut inside, mut away, mut late) =
            (world.join("inside").await, world.join("away").await, world.join("late").await);
        walk_through(&mut away, Door::Into(crypt)).await;
        away.leave();
        away.closed().await;
        walk_through(&mut inside, Door::Into(crypt)).await;
        let first_origin = inside.scene.origin;
        inside.send(&Command::All(vec![
            spawn(at(40.0, 8.0), Command::Label("monster".into())),
            spawn(at(24.0, 8.0), Command::Ore(7)),
        ]));
        inside.until("both are there", |player| player.scene.entities.len() == 3).await;
        assert!(world.apply(first_chunk(crypt), Op::set(ObjectId(9), 1)).await.is_applied());

        late.send(&Command::from(Sojourn::Free(crypt.instance)));
        await_note(&mut inside, "teleported").await;
        inside
            .until("it is out", |player| {
                position(player).distance(PORCH) < 4.1 && player.scene.space == "overworld"
            })
            .await;
        assert_eq!(diary(&inside).notes, ["joined", "teleported", "evicted", "teleported"]);
        let (_, kept) = world
            .await_thing("it is out", |thing, _| {
                thing.presence() == Presence::Live && thing.space == "overworld"
            })
            .await;
        assert_eq!(
            (kept.ore, kept.notes, world.audit().await.entities),
            (7, ["spawned", "evicted", "appeared"].map(String::from).into(), 4)
        );
        assert_eq!(world.apply(first_chunk(crypt), Op::List).await, Outcome::Listed(vec![]));

        let mut origins = Vec::new();
        for (key, hours) in [(2, 30 * 24 - 1), (3, 1)] {
            world.skip(hours).await;
            walk_through(&mut inside, Door::Into(interior("crypt", key))).await;
            origins.push(inside.scene.origin == first_origin);
        }
        assert_eq!(origins, [false, true], "the slot rests for 30 days");
        let away = world.join("away").await;
        let stale = [
            Sojourn::Use(Door::Into(crypt)).into(),
            Command::Teleport(Space::Instance(crypt.instance), at(40.0, 8.0)),
        ];
        for command in stale {
            go(&mut late, Command::Teleport(Space::Overworld, at(40.0, 40.0))).await;
            assert_eq!(go(&mut late, command).await, "teleported");
            assert!([&away, &late].iter().all(|player| player.scene.space == "overworld" && position(player).distance(PORCH) < 4.1));
        }
    });
}

#[test]
fn a_door_is_looked_up_when_used_and_a_carried_space_moves_with_its_carrier() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        let offset = DVec3::X * 3.0;
        let ship = world.make(at(8.0, 24.0), "ship", Sojourn::Carry(offset)).await;
        let hold = Interior { way_out: Doorway::Beside(ship, offset), ..interior("hut", ship.0) };
        walk_through(&mut player, Door::Into(hold)).await;
        assert!(world.apply(first_chunk(hold), Op::set(ObjectId(9), 5)).await.is_applied());

        let scope = world.scope();
        let need = leasehold::Need::new(Name::new("wilderness"), leasehold::Capabilities::FULL);
        let sea = crate::simulation::regions::ready(
            &scope,
            need.in_chunks((0..60).map(|x| ChunkId::overworld(x, 1))),
        )
        .await;
        player.send(&Command::Walk(DVec3::X * 60.0).to(ship));
        world.await_thing("it has sailed", |ship, _| ship.x > 900.0).await;
        player
            .send(&Command::All(vec![Command::Walk(DVec3::ZERO), Sojourn::Turn(FRAC_PI_2).into()]).to(ship));
        drop(sea);
        let handovers = world
            .gateway
            .status()
            .await
            .workers
            .into_iter()
            .flat_map(|worker| worker.handovers_by_ms.into_values());
        assert!(handovers.sum::<u64>() > 0, "it crossed a worker's border");
        let (moored, _) =
            world.await_thing("it sleeps", |ship, _| ship.presence() == Presence::Hibernated).await;

        walk_through(&mut player, Door::OutOf(hold.instance)).await;
        assert!(position(&player).distance(at(moored.x, moored.z + 3.0)) < 0.01);
        walk_through(&mut player, Door::Into(hold)).await;
        assert_eq!(player.scene.chunks[0].entries.get(ObjectId(9)).unwrap().value, 5);

        player.send(&Command::Despawn.to(ship));
        player
            .until("it is put out", |player| position(player).distance(at(moored.x, moored.z)) < 0.01)
            .await;
        assert_eq!(
            go(&mut player, Sojourn::Use(Door::To(Doorway::Beside(ship, offset)))).await,
            "teleport NoDoor"
        );
        walk_through(&mut player, Door::To(Doorway::At(outside(PORCH)))).await;
        assert_eq!(position(&player), PORCH);
    });
}

#[test]
fn ways_out_that_lead_in_a_circle_end_at_the_overworlds_zero() {
    in_yard(async |world| {
        let inside = |key| {
            Doorway::At(Spot {
                space: Space::Instance(interior("hut", key).instance),
                position: at(8.0, 8.0),
            })
        };
        let huts = [
            Interior { way_out: inside(2), ..interior("hut", 1) },
            Interior { way_out: inside(1), ..interior("hut", 2) },
        ];
        let mut player = world.join("a").await;
        for hut in huts {
            walk_through(&mut player, Door::Into(hut)).await;
        }
        player.send(&Command::All(huts.map(|hut| Sojourn::Free(hut.instance).into()).into()));
        player
            .until("it is out", |player| player.scene.space == "overworld" && position(player) == DVec3::ZERO)
            .await;
    });
}

#[test]
fn one_whose_door_was_refused_still_hears_that_it_is_evicted() {
    in_yard(async |world| {
        let (hut, mut player) = (interior("hut", 1), world.join("a").await);
        walk_through(&mut player, Door::Into(hut)).await;
        let into_vault = Sojourn::Use(Door::To(Doorway::At(outside(at(15.0, 215.0)))));
        player.send(&spawn(
            at(12.0, 12.0),
            Command::All(vec![Command::Label("monster".into()), into_vault.into()]),
        ));
        world.await_thing("it is refused", |_, diary| diary.notes.len() == 2).await;
        player.send(&Command::from(Sojourn::Free(hut.instance)));
        until("it has despawned", async || world.audit().await.entities == 1).await;
    });
}
