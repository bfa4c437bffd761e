use leasehold::{ChunkId, DVec3, EntryRule, Shape, Space, Zone};
use leasehold_tests::yard::{Command, MINE};

use super::{at, avatar, await_note, diary, in_yard, pass, position, spawn};

#[test]
fn nested_zones_raise_each_event_once_across_handovers_and_failovers() {
    in_yard(async |world| {
        let mut player = world.join_at("a", at(-4.0, 105.0)).await;
        player.send(&Command::Walk(DVec3::X * 6.0));
        for (index, x) in [(0, 10.0), (1, 31.0), (2, 45.0)] {
            player.until("it has walked on", |player| position(player).x > x).await;
            world.replace_worker(index).crash();
        }
        player.until("it is out", |player| position(player).x > 66.0).await;
        assert_eq!(
            diary(&player).notes[2..],
            ["Enter court", "Exit court", "Enter well", "Exit well", "Enter court", "Exit court"]
        );
    });
}

#[test]
fn a_teleport_within_a_zone_raises_nothing_and_logging_out_exits() {
    in_yard(async |world| {
        let mut player = world.join_at("a", at(4.0, 105.0)).await;
        await_note(&mut player, "Enter court").await;
        player.send(&Command::Teleport(Space::Overworld, at(56.0, 105.0)));
        await_note(&mut player, "teleported").await;
        pass(&mut player, 1).await;
        player.leave();
        player.closed().await;
        assert_eq!(
            world.entities().await[0].1.notes[2..],
            ["Enter court", "teleported", "Exit court", "left"]
        );
    });
}

#[test]
fn a_zone_made_at_run_time_spans_workers_and_exits_everyone_when_removed() {
    in_yard(async |world| {
        let mut player = world.join_at("a", at(32.0, 105.0)).await;
        player.send(&Command::All(vec![
            spawn(at(4.0, 105.0), Command::note("stays")),
            spawn(at(30.0, 105.0), Command::Label("doomed".into())),
        ]));
        player.until("both are seen", |player| player.scene.entities.len() == 3).await;
        pass(&mut player, 1).await;
        let census = async |name: &str| {
            let census = world.gateway.zone(name.parse().unwrap()).await.unwrap();
            (census.present.len(), census.members.len())
        };
        assert_eq!((census("court").await, census("well").await), ((3, 1), (2, 2)));
        player.send(&Command::CountZone("well".into()));
        await_note(&mut player, "2 present, 2 members").await;

        let strip = Shape::Box { min: DVec3::new(-10.0, -1.0, 104.5), max: DVec3::new(70.0, 1.0, 105.5) };
        let zone =
            Zone { space: Space::Overworld, shape: strip, admit: Some(EntryRule::default()), map: None };
        world.order(ChunkId::overworld(50, 50), Command::SetZone("strip".into(), Some(zone))).await;
        await_note(&mut player, "Enter strip").await;
        pass(&mut player, 1).await;
        assert_eq!((census("strip").await, census("well").await), ((3, 3), (2, 0)));

        let doomed = player.scene.entities.values().find(|seen| seen.public_json == "\"doomed\"").unwrap().id;
        player.send(&Command::All(vec![Command::Despawn.to(doomed), Command::SetZone("strip".into(), None)]));
        await_note(&mut player, "Enter well").await;
        let (_, stayed) =
            world.await_thing("it is back in the court", |_, diary| diary.notes.len() == 7).await;
        assert_eq!(
            stayed.notes[2..],
            ["Enter court", "Exit court", "Enter strip", "Exit strip", "Enter court"]
        );
        assert_eq!(world.notes(MINE).await, "despawned;");
        assert_eq!(world.gateway.zone("well".parse().unwrap()).await.unwrap().members, [avatar(&player).0]);
    });
}

#[test]
fn a_member_stays_on_each_tick_but_not_while_it_teleports() {
    in_yard(async |world| {
        let mut player = world.join_at("a", at(4.0, 105.0)).await;
        player.send(&Command::Stays);
        pass(&mut player, 2).await;
        assert!((35..=42).contains(&diary(&player).stays));

        // With no leader, the destination is never loaded.
        world.coordinators.clear();
        player.send(&Command::Teleport(Space::Overworld, at(9000.0, 0.0)));
        pass(&mut player, 1).await;
        let before = diary(&player).stays;
        pass(&mut player, 10).await;
        assert_eq!(diary(&player).stays, before);
        await_note(&mut player, "teleport Lapsed").await;
        player.until("it stays again", |player| diary(player).stays > before).await;
        world.coordinators.push(world.cluster.start_coordinator());
    });
}
