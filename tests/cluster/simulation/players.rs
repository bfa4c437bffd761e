use std::time::Duration;

use leasehold::{Audience, ChunkId, DVec3, EntityId};
use leasehold_client::SceneEvent;
use leasehold_testkit::{Host, Player};
use leasehold_tests::{until, yard::Command};
use tokio::time::sleep;

use super::{at, avatar, await_note, diary, in_yard, pass, position, spawn};

fn session(player: &Player) -> Option<u64> {
    Some(player.scene.joined.as_ref().unwrap().session)
}

fn labelled(player: &Player, label: &str) -> Option<EntityId> {
    player.scene.entities.values().find(|seen| seen.public_json == format!("{label:?}")).map(|seen| seen.id)
}

#[test]
fn a_second_login_through_any_gateway_closes_the_first_and_takes_the_one_avatar() {
    in_yard(async |world| {
        let (node, other) = world.cluster.start_gateway();
        world.gateways.push(node);
        let mut old = world.join("a").await;
        for round in 0..10 {
            let mut new =
                world.cluster.connect(if round % 2 == 0 { &other } else { &world.gateway }, "a", None);
            new.until("it has joined", |new| new.scene.avatar().is_some()).await;
            old.send(&Command::Ore(100));
            assert_eq!(
                (old.closed().await.to_string(), avatar(&new)),
                ("the player has logged in elsewhere".into(), avatar(&old))
            );
            new.send(&Command::Ore(1));
            new.until("its input is committed", |new| new.scene.committed == 1).await;
            let mut stale = world.cluster.connect(&other, "a", session(&old));
            assert_eq!(stale.closed().await.to_string(), "the player has logged in elsewhere");
            old = new;
        }
        assert_eq!(
            (diary(&old).ore, diary(&old).notes, world.audit().await.entities),
            (10, vec!["joined".into()], 1)
        );
    });
}

#[test]
fn first_logins_at_once_make_one_avatar() {
    in_yard(async |world| {
        let mut rivals: Vec<_> = (0..5).map(|_| world.cluster.connect(&world.gateway, "a", None)).collect();
        let mut closed = 0;
        for rival in &mut rivals {
            closed += usize::from(tokio::time::timeout(Duration::from_secs(2), rival.closed()).await.is_ok());
        }
        assert_eq!((closed, world.audit().await.entities), (4, 1));
    });
}

#[test]
fn a_login_or_resume_that_was_given_up_does_not_displace_the_next() {
    in_yard(async |world| {
        let (node, slow) = world.cluster.start_gateway();
        until("it is ready", async || node.is_ready()).await;
        let hold_back = |is_held| {
            let hosts = world.workers.iter().map(|worker| Host::of(worker.name()));
            hosts.for_each(|worker| {
                world.cluster.network().set_partitioned(Host::of(node.name()), worker, is_held)
            });
        };
        let first = world.join("a").await;
        for resume in [session(&first), None] {
            hold_back(true);
            let mut abandoned = world.cluster.connect(&slow, "a", resume);
            tokio::time::timeout(Duration::from_millis(300), abandoned.next()).await.unwrap_err();
            drop(abandoned);
            let mut next = world.cluster.connect(&world.gateway, "a", resume);
            next.until("it has joined", |next| next.scene.avatar().is_some()).await;
            hold_back(false);
            pass(&mut next, 3).await;
        }
    });
}

#[test]
fn a_dropped_connection_resumes_elsewhere_and_repeated_inputs_apply_once() {
    in_yard(async |world| {
        let mut first = world.join("a").await;
        (0..3).for_each(|number| first.send(&Command::note(number)));
        await_note(&mut first, "2").await;
        let secret = session(&first);
        let (node, gateway) = world.cluster.start_gateway();
        (world.gateways, world.gateway) = (vec![node], gateway);
        sleep(Duration::from_secs(29)).await;

        let mut second = world.cluster.connect(&world.gateway, "a", secret);
        (0..5).for_each(|number| second.send(&Command::note(number)));
        second.until("all are committed", |second| second.scene.committed == 5).await;
        assert_eq!(diary(&second).notes, ["joined", "0", "1", "2", "3", "4"]);
    });
}

#[test]
fn after_the_resume_window_the_avatar_is_stored_gets_its_messages_and_comes_back_where_it_was() {
    in_yard(async |world| {
        let mut player = world.join_at("a", at(-300.0, 77.0)).await;
        player.send(&Command::Walk(DVec3::X));
        pass(&mut player, 1).await;
        let (id, secret, last_seen) = (avatar(&player), session(&player), position(&player));
        drop(player);
        sleep(Duration::from_secs(34)).await;
        let mut late = world.cluster.connect(&world.gateway, "a", secret);
        assert_eq!(late.closed().await.to_string(), "the session has ended");
        world.await_sleep().await;
        assert!(world.entities().await[0].0.unit.starts_with("player/"));

        world.order(ChunkId::overworld(0, 0), Command::Ore(5).to(id)).await;
        let back = world.join("a").await;
        assert!(avatar(&back) == id && position(&back).distance(last_seen) < 0.5);
        assert_eq!(
            (diary(&back).ore, &diary(&back).notes[2..]),
            (5, &["left".to_owned(), "joined".to_owned()][..])
        );
    });
}

#[test]
fn inputs_apply_once_and_in_order_through_havoc() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        let play = async {
            for number in 0..100 {
                player.send(&Command::note(number));
                player.send(&Command::Walk(DVec3::X * if number % 50 < 25 { 12.0 } else { -12.0 }));
                player.next().await.unwrap();
            }
        };
        futures::join!(play, world.wreak_havoc());
        player.until("all are committed", |player| player.scene.committed == 200).await;
        assert_eq!(diary(&player).notes[1..], Vec::from_iter((0..100).map(|number| number.to_string())));
    });
}

#[test]
fn a_hidden_entity_and_private_state_never_reach_other_players() {
    in_yard(async |world| {
        let (mut allowed, mut other) = (world.join("allowed").await, world.join("other").await);
        let only = Command::Hide(Audience::Only(vec!["guest:allowed".into()]));
        allowed.send(&Command::note("PRIVATE"));
        allowed.send(&spawn(at(3.0, 3.0), Command::All(vec![only, Command::Label("SECRET".into())])));
        allowed.until("it is seen", |player| labelled(player, "SECRET").is_some()).await;
        pass(&mut other, 2).await;
        let received = String::from_utf8_lossy(&other.frames.concat()).into_owned();
        assert!(!received.contains("SECRET") && !received.contains("PRIVATE") && !received.contains("thing"));

        let id = labelled(&allowed, "SECRET").unwrap();
        allowed.send(&Command::Hide(Audience::Except(vec!["guest:allowed".into()])).to(id));
        allowed.until("it is hidden", |player| player.events.contains(&SceneEvent::Left(id))).await;
        other.until("it is seen", |player| labelled(player, "SECRET").is_some()).await;
    });
}

#[test]
fn events_go_to_one_player_or_to_those_near_and_only_if_their_step_is_committed() {
    in_yard(async |world| {
        let (mut near, mut far) =
            (world.join_at("near", at(-20.0, 8.0)).await, world.join_at("far", at(-2000.0, 8.0)).await);
        let mut speaker = world.join("speaker").await;
        let heard = |player: &Player| {
            Vec::from_iter(player.events.iter().filter(|event| matches!(event, SceneEvent::Game(_))).cloned())
        };
        speaker.send(&Command::All(vec![
            Command::Shout(at(8.0, 8.0), 99.0),
            Command::Whisper(avatar(&speaker)),
            Command::Panic,
        ]));
        speaker
            .send(&Command::All(vec![Command::Shout(at(-18.0, 8.0), 10.0), Command::Whisper(avatar(&far))]));
        futures::join!(pass(&mut near, 3), pass(&mut far, 3), pass(&mut speaker, 3));
        let event = |text: &str| vec![SceneEvent::Game(format!("{text:?}"))];
        assert_eq!([heard(&near), heard(&far), heard(&speaker)], [event("shout"), event("whisper"), vec![]]);
    });
}

#[test]
fn far_things_are_sent_less_often_and_still_things_not_at_all() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        for (x, speed, label) in
            [(3.0, 0.0, "still"), (13.0, 0.5, "near"), (33.0, 0.5, "middle"), (43.0, 0.5, "far")]
        {
            player.send(&spawn(
                at(x, 8.0),
                Command::All(vec![Command::Label(label.into()), Command::Walk(DVec3::Z * speed)]),
            ));
        }
        pass(&mut player, 2).await;
        player.events.clear();
        pass(&mut player, 4).await;
        for (label, expected) in [("still", 0), ("near", 80), ("middle", 40), ("far", 20)] {
            let moved = SceneEvent::Moved(labelled(&player, label).unwrap());
            let moves = player.events.iter().filter(|event| **event == moved).count();
            assert!(moves.abs_diff(expected) <= expected / 10, "{label} moved {moves} times");
        }
    });
}

#[test]
fn the_byte_budget_goes_to_the_nearest_and_a_stalled_reader_catches_up() {
    in_yard(async |world| {
        let mut builder = world.join("builder").await;
        for step in 0..12 {
            builder.send(&spawn(at(12.0 + 3.0 * f64::from(step), 8.0), Command::Label("x".repeat(600))));
        }
        builder.until("all are there", |player| player.scene.entities.len() == 13).await;
        let mut player = world.join("a").await;
        player.until("all are seen", |player| player.scene.entities.len() == 14).await;
        assert!(player.frames.iter().all(|frame| frame.len() < 3500));
        let entered = player.events.iter().filter_map(|event| {
            if let SceneEvent::Entered(id) = event { Some(&player.scene.entities[id]) } else { None }
        });
        assert!(entered.filter(|seen| seen.kind == "thing").map(|seen| seen.pose.at[0]).is_sorted());

        builder.send(&Command::Walk(DVec3::Z * 0.5));
        pass(&mut builder, 20).await;
        builder.send(&Command::Walk(DVec3::ZERO));
        pass(&mut builder, 1).await;
        let (before, last) = (player.frames.len(), builder.scene.avatar().cloned().unwrap());
        player.until("it has caught up", |player| player.scene.entities[&last.id] == last).await;
        assert!(player.frames.len() - before < 80);
    });
}

#[test]
fn a_connection_is_closed_even_if_the_worker_that_ended_its_session_crashes_before_saying_so() {
    in_yard(async |world| {
        for delay in 0..8 {
            let mut player = world.join("a").await;
            let holder = world.holder(ChunkId::overworld(0, 0)).await;
            player.leave();
            sleep(Duration::from_millis(delay)).await;
            world.replace_worker(holder).crash();
            let closed = tokio::time::timeout(Duration::from_secs(20), player.closed()).await.unwrap();
            assert_eq!(closed.to_string(), "the session has ended");
        }
    });
}

#[test]
fn nothing_is_seen_of_a_step_that_is_never_committed() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        let holder = world.holder(ChunkId::overworld(0, 0)).await;
        // The worker has the input when it thaws, and finds only afterwards that it was sealed.
        world.workers[holder].set_frozen(true);
        player.send(&Command::All(vec![Command::Whisper(avatar(&player)), Command::Ore(1)]));
        player.until("its successor has committed it", |player| player.scene.committed == 1).await;
        world.workers[holder].set_frozen(false);
        pass(&mut player, 3).await;
        let heard = player.events.iter().filter(|event| matches!(event, SceneEvent::Game(_))).count();
        assert_eq!((heard, diary(&player).ore), (1, 1));
    });
}

#[test]
fn a_reader_that_stalls_under_its_own_events_is_closed_with_a_reason_and_delays_nobody() {
    in_yard(async |world| {
        let (mut stalled, mut other) = (world.join("stalled").await, world.join("other").await);
        stalled.send(&Command::Flood);
        other.send(&Command::Walk(DVec3::Z * 0.5));
        pass(&mut other, 1).await;
        let before = other.frames.len();
        pass(&mut other, 8).await;
        assert!(other.frames.len() - before >= 155);
        assert_eq!(stalled.closed().await.to_string(), "the client reads too slowly");
    });
}
