use leasehold_examples::moderation::{Action, Moderated, Ruling};
use leasehold_proto::v1::{self, moderate_request::Sanction};
use leasehold_testkit::Player;
use tokio::time::Instant;

use crate::{
    player::ask,
    world::{eventually, play},
};

fn game() -> Moderated {
    Moderated { moderators: vec!["guest:ada".into()] }
}

async fn rule(moderator: &mut Player, player: &str, action: Action) -> bool {
    ask(moderator, &Ruling { player: player.into(), reason: "spam".into(), action }).await
}

async fn assert_closed(player: &mut Player, reason: &str) {
    let closed = player.closed().await.to_string();
    assert!(closed.contains(reason), "{closed}");
}

#[test]
fn the_login_hook_refuses_with_its_reason() {
    play(game, async |world| {
        assert_closed(&mut world.connect(0, "moderator2"), "that name is kept for staff").await;
    });
}

#[test]
fn a_moderator_kicks_and_bans_on_another_gateway_and_the_api_lifts_the_ban() {
    play(game, async |world| {
        let [mut ada, mut bo] = world.pair().await;
        assert!(!rule(&mut bo, "guest:ada", Action::Kick).await);
        let started = Instant::now();
        assert!(rule(&mut ada, "guest:bo", Action::Kick).await);
        assert_closed(&mut bo, "spam").await;
        assert!(started.elapsed().as_secs_f64() < 1.0);

        let mut bo = world.join(1, "bo").await;
        let session = bo.scene.joined.as_ref().map(|joined| joined.session);
        assert!(rule(&mut ada, "guest:bo", Action::Ban { hours: Some(48) }).await);
        assert_closed(&mut bo, "spam").await;
        world.crash_and_replace_workers();
        assert_closed(&mut world.connect(0, "bo"), "spam").await;
        assert_closed(&mut world.cluster.connect(&world.gateways[1], "bo", session), "spam").await;

        let sanction = Some(Sanction::Unban(v1::Nothing {}));
        let unban = v1::ModerateRequest { player: "guest:bo".into(), reason: String::new(), sanction };
        let answer =
            eventually("it is answered", async || world.gateways[0].moderate(unban.clone()).await.ok());
        answer.await.unwrap();
        world.join(1, "bo").await;
    });
}
