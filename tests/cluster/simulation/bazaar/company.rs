//! Records, chat, replies and moderation.

use std::time::Duration;

use futures::TryStreamExt;
use leasehold::{ChunkId, DVec3, ObjectId, Op};
use leasehold_proto::{
    scene::SceneEvent,
    v1::{self, moderate_request::Sanction},
};
use leasehold_testkit::Player;
use leasehold_tests::bazaar::{Order, Purse, SECRET};
use tokio::time::{Instant, sleep};

use super::{World, ask, at, in_bazaar, send};
use crate::simulation::pass;

const GUILD: &str = "record/guild/ravens";

fn shown(player: &Player, address: &str) -> Option<i64> {
    player.scene.shown.get(address).map(|json| serde_json::from_str::<Purse>(json).unwrap().coins)
}

fn heard(player: &Player) -> Vec<String> {
    let text = |event: &SceneEvent| {
        if let SceneEvent::Game(json) = event { serde_json::from_str(json).ok() } else { None }
    };
    player.events.iter().filter_map(text).collect()
}

fn show(names: &[&str]) -> Order {
    Order::Show(names.iter().map(|name| format!("guest:{name}")).collect())
}

async fn join_elsewhere(world: &mut World<'_>, name: &str) -> Player {
    let (node, gateway) = world.cluster.start_gateway();
    world.gateways.push(node);
    let mut player = world.cluster.connect(&gateway, name, None);
    player.until("it sees itself", |player| player.scene.avatar().is_some()).await;
    player
}

async fn refusal(world: &World<'_>, name: &str, resume: Option<u64>) -> String {
    world.cluster.connect(&world.gateway, name, resume).closed().await.to_string()
}

#[test]
fn a_record_keeps_state_and_timers_through_sleep_and_crashes() {
    in_bazaar(async |world, _| {
        world
            .tell(
                "0,0",
                Order::Send(
                    GUILD.parse::<leasehold::UnitId>().unwrap().into(),
                    Order::After(20_000, Order::Coins(7).into()).into(),
                ),
            )
            .await;
        world.tell(GUILD, Order::Coins(1)).await;
        (0..3).for_each(|index| world.replace_worker(index).crash());
        sleep(Duration::from_secs(30)).await;
        assert_eq!(world.purse(GUILD).await.coins, 8);
        let unknown = send(&world.gateway, "record/clan/x", &Order::Coins(1), None).await;
        assert_eq!(unknown, Err("the world file's `records` has no kind \"clan\"".into()));
    });
}

#[test]
fn private_state_reaches_just_those_who_are_shown_it() {
    in_bazaar(async |world, _| {
        let (_, chest) = world.set_up("chest", at(500.0, 500.0), DVec3::ZERO, 0.0).await;
        let (mut a, mut b, mut stranger) =
            (world.join("a").await, join_elsewhere(world, "b").await, world.join("c").await);
        for address in [GUILD, &chest] {
            world.tell(address, Order::All(vec![Order::Coins(4711), show(&["a", "b", "late"])])).await;
            a.until("it is shown", |a| shown(a, address) == Some(4711)).await;
            world.tell(address, Order::All(vec![show(&["b", "late"]), Order::Coins(100)])).await;
            a.until("it is hidden", |a| shown(a, address).is_none()).await;
            b.until("it has changed", |b| shown(b, address) == Some(4811)).await;
        }
        pass(&mut stranger, 10).await;
        let mut late = world.join("late").await;
        late.until("both wake for it", |late| {
            [GUILD, &chest].map(|address| shown(late, address)) == [Some(4811); 2]
        })
        .await;
        world.tell(&chest, Order::Despawn).await;
        late.until("it is gone", |late| late.scene.shown.len() == 1).await;
        pass(&mut a, 1).await;
        let has = |player: &Player, text: &str| {
            player.frames.iter().any(|frame| String::from_utf8_lossy(frame).contains(text))
        };
        assert!(has(&a, "4711") && !has(&a, "4811") && !has(&stranger, "4711") && !has(&stranger, "4811"));
    });
}

#[test]
fn players_are_never_sent_an_entry_that_is_for_the_server() {
    in_bazaar(async |world, _| {
        let home = ChunkId::overworld(0, 0);
        let objects = |player: &Player| {
            Vec::from_iter(
                player
                    .scene
                    .chunks
                    .get(&home)
                    .into_iter()
                    .flat_map(|chunk| chunk.entries.iter().map(|(object, _)| object)),
            )
        };
        let mut early = world.join("a").await;
        early.until("it has the chunk", |early| early.scene.chunks.contains_key(&home)).await;
        world.tell("0,0", Order::All(vec![Order::Put(SECRET), Order::Put(ObjectId(7))])).await;
        for player in [&mut early, &mut join_elsewhere(world, "b").await] {
            player.until("it has an entry", |player| !objects(player).is_empty()).await;
            assert_eq!(objects(player), [ObjectId(7)]);
        }
        assert!(world.apply(home, Op::Get(SECRET)).await.entry().is_some());
    });
}

#[test]
fn a_channel_spans_gateways_and_outlasts_a_logout() {
    in_bazaar(async |world, _| {
        let say = |text: &str| Order::Say("trade".into(), text.into());
        let (mut a, mut b, mut c) =
            (world.stand("a", 900.0, 0.0).await, join_elsewhere(world, "b").await, world.join("c").await);
        ask(&mut b, Order::Join("trade".into())).await;
        ask(&mut a, Order::All(vec![Order::Join("trade".into()), say("one")])).await;
        ask(&mut a, Order::All(vec![say("never"), Order::Panic])).await;
        ask(&mut a, Order::All(vec![Order::Leave("trade".into()), say("two")])).await;
        b.until("it hears", |b| heard(b) == ["one", "two"]).await;
        b.leave();
        b.closed().await;
        let mut b = world.join("b").await;
        world.tell(GUILD, say("three")).await;
        b.until("it hears", |b| heard(b) == ["three"]).await;
        pass(&mut a, 2).await;
        pass(&mut c, 5).await;
        assert_eq!((heard(&a), heard(&c)), (vec!["one".to_owned()], vec![]));
    });
}

#[test]
fn an_input_gets_its_reply_unless_its_step_fails() {
    in_bazaar(async |world, _| {
        let (mut player, reply) = (world.join("a").await, || Order::Reply("yes".into()));
        assert_eq!(ask(&mut player, reply()).await.as_deref(), Some("yes"));
        assert_eq!(ask(&mut player, Order::Coins(1)).await, None);
        assert_eq!(ask(&mut player, Order::All(vec![reply(), Order::Panic])).await, None);
    });
}

#[test]
fn the_login_hook_refuses_with_its_reason_and_lets_a_resume_through() {
    in_bazaar(async |world, _| {
        let session = world.join("once").await.scene.joined.unwrap().session;
        let mut resumed = world.cluster.connect(&world.gateway, "once", Some(session));
        resumed.until("it is back", |player| player.scene.avatar().is_some()).await;
        assert_eq!(refusal(world, "once", None).await, "once is enough");
        assert_eq!(ask(&mut resumed, Order::Reply("here".into())).await.as_deref(), Some("here"));
    });
}

#[test]
fn kicks_and_bans_reach_any_gateway_within_a_second_and_bans_last() {
    in_bazaar(async |world, _| {
        let mut player = join_elsewhere(world, "a").await;
        let (session, start) = (player.scene.joined.as_ref().unwrap().session, Instant::now());
        world.tell(GUILD, Order::Kick("guest:a".into())).await;
        assert_eq!(player.closed().await.to_string(), "kicked: out");
        assert!(start.elapsed() < Duration::from_secs(1));
        assert_eq!(
            refusal(world, "a", Some(session)).await,
            leasehold_world::player::Dismissal::Ended.to_string()
        );

        let moderate = |sanction| v1::ModerateRequest {
            player: "guest:a".into(),
            reason: "spam".into(),
            sanction: Some(sanction),
        };
        let mut player = join_elsewhere(world, "a").await;
        let (session, start) = (player.scene.joined.as_ref().unwrap().session, Instant::now());
        world.gateway.moderate(moderate(Sanction::Ban(v1::Nothing {}))).await.unwrap().unwrap();
        assert_eq!(player.closed().await.to_string(), "banned: spam");
        assert!(start.elapsed() < Duration::from_secs(1));
        (0..3).for_each(|index| world.replace_worker(index).crash());
        for resume in [Some(session), None] {
            assert_eq!(refusal(world, "a", resume).await, "banned: spam");
        }
        world.await_sleep().await;
        let bans =
            world.gateway.leader().unwrap().bans().map_ok(|page| page.bans).try_concat().await.unwrap();
        assert_eq!(bans, [v1::Ban { player: "guest:a".into(), reason: "spam".into(), until_ms: None }]);
        world.gateway.moderate(moderate(Sanction::Unban(v1::Nothing {}))).await.unwrap().unwrap();

        let mut player = world.join("a").await;
        player.send(&Order::Ban("guest:a".into(), Some(30_000)));
        assert_eq!(player.closed().await.to_string(), "banned: cheating");
        assert_eq!(refusal(world, "a", None).await, "banned: cheating");
        sleep(Duration::from_secs(30)).await;
        world.join("a").await;
    });
}
