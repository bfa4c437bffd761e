use leasehold_examples::moderation::{Action, Moderated, Ruling};
use leasehold_testkit::{TestPlayer, TestWorld};

use crate::SEEDS;

fn game() -> Moderated {
    Moderated { moderators: vec!["guest:ada".into()] }
}

fn rule(moderator: &TestPlayer<Moderated>, player: &str, action: Action) -> bool {
    moderator.send(Ruling { player: player.into(), reason: "spam".into(), action }).unwrap()
}

#[test]
fn the_login_hook_refuses_with_its_reason() {
    assert_eq!(TestWorld::new(game()).try_join("moderator2").err().unwrap(), "that name is kept for staff");
}

#[test]
fn a_moderator_kicks_and_bans_on_another_gateway_and_lifts_the_ban() {
    TestWorld::each_seed(SEEDS, game, |world| {
        let (ada, bo) = (world.join("ada"), world.join("bo"));
        assert!(!rule(&bo, "guest:ada", Action::Kick));
        let started = world.now();
        assert!(rule(&ada, "guest:bo", Action::Kick));
        world.until("he is kicked", || bo.closed().is_some());
        assert_eq!((world.now().since(started).as_secs(), bo.closed().unwrap()), (0, "kicked: spam".into()));

        let bo = world.join("bo");
        assert!(rule(&ada, "guest:bo", Action::Ban { hours: Some(48) }));
        world.until("he is banned", || bo.closed().is_some());
        world.crash();
        for refusal in [bo.closed(), world.try_join("bo").err(), bo.reconnect().err()] {
            assert!(refusal.unwrap().contains("spam"));
        }

        assert!(rule(&ada, "guest:bo", Action::Unban));
        world.until("he is let in", || world.try_join("bo").is_ok());
    });
}
