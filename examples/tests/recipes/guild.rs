use leasehold::{Name, ObjectId};
use leasehold_examples::guild::{BURIED_GOLD, Guild, Guilds, Input, LOOSE_EARTH, Order};
use leasehold_testkit::Player;

use crate::{
    player::{commit, position, private},
    world::{chunk_of, play},
};

async fn order(player: &mut Player, order: Order) {
    commit(player, &Input::Guild(Name::new("ravens"), order)).await;
}

fn guild(player: &Player) -> Option<Guild> {
    player.scene.shown.get("record/guild/ravens").map(|json| serde_json::from_str(json).unwrap())
}

async fn await_chest(player: &mut Player, gold: Option<u64>) {
    player.until("it sees that chest", |player| guild(player).map(|guild| guild.chest) == gold).await;
}

async fn await_purse(player: &mut Player, gold: u64) {
    player.until("it has that gold", |player| private::<u64>(player) == gold).await;
}

fn sees_entry(player: &Player, object: ObjectId) -> bool {
    let chunk = player.scene.chunks.get(&chunk_of(position(player)));
    chunk.is_some_and(|chunk| chunk.entries.get(object).is_some())
}

#[test]
fn only_members_see_and_use_the_chest_and_it_outlasts_a_crash() {
    play(
        || Guilds,
        async |world| {
            let [mut ada, mut bo] = world.pair().await;
            world.walk_to_border(8.0, [(&mut ada, -6.0), (&mut bo, 6.0)]).await;
            for next in [Order::Join, Order::Deposit(101), Order::Deposit(30)] {
                order(&mut ada, next).await;
            }
            await_chest(&mut ada, Some(30)).await;

            for uninvited in [Order::Join, Order::Withdraw(30), Order::Deposit(5)] {
                order(&mut bo, uninvited).await;
            }
            await_purse(&mut bo, 100).await;
            assert!(guild(&bo).is_none());

            order(&mut ada, Order::Invite("guest:bo".into())).await;
            ada.until("he is invited", |ada| guild(ada).is_some_and(|guild| guild.invited.len() == 1)).await;
            order(&mut bo, Order::Join).await;
            await_chest(&mut bo, Some(30)).await;
            order(&mut bo, Order::Withdraw(20)).await;
            world.crash_and_replace_workers();
            tokio::join!(await_purse(&mut bo, 120), await_chest(&mut ada, Some(10)));

            order(&mut bo, Order::Leave).await;
            await_chest(&mut bo, None).await;
            order(&mut ada, Order::Leave).await;
            await_purse(&mut ada, 80).await;
        },
    );
}

#[test]
fn buried_gold_is_sent_to_nobody_and_can_be_dug_up() {
    play(
        || Guilds,
        async |world| {
            let mut ada = world.join(0, "ada").await;
            commit(&mut ada, &Input::Bury(40)).await;
            let mut bo = world.join(1, "bo").await;
            for player in [&mut ada, &mut bo] {
                player.until("it sees loose earth", |player| sees_entry(player, LOOSE_EARTH)).await;
                assert!(!sees_entry(player, BURIED_GOLD));
            }
            commit(&mut bo, &Input::Dig).await;
            commit(&mut ada, &Input::Dig).await;
            assert_eq!([private::<u64>(&ada), private(&bo)], [60, 140]);
        },
    );
}
