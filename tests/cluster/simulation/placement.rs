use leasehold::{ChunkId, DVec3, Shape, Space};
use leasehold_tests::{until, yard::Command};

use super::{at, await_note, diary, in_yard, pass, position, spawn};

const HOME: ChunkId = ChunkId::overworld(0, 0);
const VAULT: DVec3 = DVec3::new(15.0, 0.0, 215.0);

fn teleport(target: DVec3) -> Command {
    Command::Teleport(Space::Overworld, target)
}

#[test]
fn spawns_on_one_spot_at_a_corner_of_unloaded_chunks_never_overlap() {
    in_yard(async |world| {
        world.order(HOME, Command::All(vec![spawn(at(320.1, 320.1), Command::note("here")); 8])).await;
        until("all are placed", async || {
            world.entities().await.iter().filter(|(_, diary)| diary.notes.len() == 2).count() == 8
        })
        .await;
        let spots: Vec<_> = world.entities().await.iter().map(|(thing, _)| at(thing.x, thing.z)).collect();
        assert!(
            spots.iter().enumerate().all(|(index, a)| spots[..index].iter().all(|b| a.distance(*b) >= 1.0)),
            "{spots:?}"
        );
        assert!(spots.iter().all(|spot| spot.distance(at(320.1, 320.1)) <= 4.001));
    });
}

#[test]
fn a_refused_spawn_is_never_seen_and_gives_back_what_it_held() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        world
            .order(
                ChunkId::overworld(1, 0),
                Command::Wall(Some(Shape::Sphere { centre: at(24.0, 8.0), radius: 6.0 })),
            )
            .await;
        player.send(&spawn(at(24.0, 8.0), Command::Ore(7)));
        await_note(&mut player, "spawn Blocked with Some(Ore(7))").await;
        assert_eq!((player.events.len(), world.audit().await.entities), (1, 1));

        player.send(&Command::Walk(DVec3::X * 8.0));
        for _ in 0..40 {
            player.next().await.unwrap();
            assert!(position(&player).distance(at(24.0, 8.0)) >= 6.49);
        }
    });
}

#[test]
fn a_teleport_has_one_result_and_a_refused_one_moves_nothing() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        player.send(&teleport(VAULT));
        await_note(&mut player, "teleport Forbidden(vault)").await;
        assert_eq!(position(&player), at(8.0, 8.0));

        player.send(&Command::All(vec![
            teleport(at(900.0, 900.0)),
            Command::Teleport("cave".parse().unwrap(), at(-5.0, 5.0)),
        ]));
        player
            .until("it is in the cave", |player| {
                player.scene.space == "cave" && position(player) == at(-5.0, 5.0)
            })
            .await;
        pass(&mut player, 20).await;
        assert_eq!(diary(&player).notes[2..], ["teleport Superseded", "teleported"]);
        assert!(player.scene.chunks.keys().all(|chunk| chunk.space.to_string() == "cave"));
    });
}

#[test]
fn a_teleport_ends_once_whichever_side_crashes_at_whichever_moment() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        for round in 0..12 {
            let (before, results) = (position(&player), diary(&player).notes.len());
            let target = at(500.0 * f64::from(round + 1), 8.0);
            player.send(&teleport(target));
            tokio::time::sleep(std::time::Duration::from_millis(5 * round as u64)).await;
            world.replace_worker(round as usize % 3).crash();
            player.until("it has a result", |player| diary(player).notes.len() > results).await;
            pass(&mut player, 2).await;
            let expected = if diary(&player).notes[results] == "teleported" { target } else { before };
            assert_eq!((position(&player), diary(&player).notes.len()), (expected, results + 1));
        }
    });
}

#[test]
fn entry_rules_hold_for_walking_teleporting_and_logging_in() {
    in_yard(async |world| {
        for name in ["owner", "friend"] {
            world.join_at(name, VAULT).await;
        }
        let mut stranger = world.join_at("stranger", at(15.0, 197.0)).await;
        stranger.send(&Command::Walk(DVec3::Z * 10.0));
        pass(&mut stranger, 1).await;
        assert!(position(&stranger).z < 200.0);

        // The group is left in the same step, so the first receipt is void.
        let staff = Command::Groups(vec!["staff".into()]);
        stranger.send(&Command::All(vec![
            Command::Walk(DVec3::ZERO),
            staff.clone(),
            teleport(VAULT),
            Command::Groups(vec![]),
        ]));
        await_note(&mut stranger, "teleport Forbidden(vault)").await;
        stranger.send(&Command::All(vec![staff, teleport(VAULT)]));
        await_note(&mut stranger, "Enter vault").await;

        stranger.send(&Command::Groups(vec![]));
        stranger.leave();
        stranger.closed().await;
        assert!(position(&world.join("stranger").await).distance(at(8.0, 8.0)) < 4.1);
    });
}
