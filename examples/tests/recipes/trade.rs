use leasehold_examples::trade::{Event, Goods, Input, Market, Offer, Pack};
use leasehold_testkit::Player;

use crate::{
    player::{avatar, commit, events, pass, private},
    world::play,
};

const START: Goods = Goods { gold: 10, ore: 10 };

fn gold_for_ore(partner: &Player, gold: u64, ore: u64) -> Offer {
    Offer { partner: avatar(partner), gives: Goods { gold, ore: 0 }, gets: Goods { gold: 0, ore } }
}

async fn accept(player: &mut Player, offer: Offer) -> Result<(), String> {
    player.events.clear();
    player.send(&Input::Accept(offer));
    loop {
        player.next().await.unwrap();
        if let Some(Event::Traded(result)) = events(player).pop() {
            return result;
        }
    }
}

async fn await_goods(player: &mut Player, goods: Goods) {
    // So that an earlier frame with the same goods does not count.
    pass(player, 2000).await;
    player.until("it has the goods", |player| private::<Pack>(player).goods == goods).await;
}

async fn haggle(ada: &mut Player, bo: &mut Player) {
    let too_dear = gold_for_ore(bo, 3, 11);
    commit(ada, &Input::Offer(Some(too_dear))).await;
    assert_eq!(accept(bo, too_dear.mirrored(avatar(ada))).await, Err("too little ore".into()));
    await_goods(ada, START).await;

    let fair = gold_for_ore(bo, 3, 2);
    let (offered, greedy) = (fair.mirrored(avatar(ada)), gold_for_ore(bo, 10, 2).mirrored(avatar(ada)));
    ada.send(&Input::Offer(Some(fair)));
    bo.until("he hears the offer", |bo| events(bo).contains(&Event::Offered(offered))).await;
    assert_eq!(accept(bo, greedy).await, Err("that was not agreed".into()));
    await_goods(bo, START).await;
    assert_eq!(accept(bo, offered).await, Ok(()));
    assert_eq!(accept(bo, offered).await, Err("that was not agreed".into()));
    assert_eq!(
        accept(ada, fair).await,
        Err("that was not agreed".into()),
        "a failed acceptance is no consent"
    );
    assert_eq!(accept(bo, fair).await, Err("a trade takes two".into()));
    await_goods(ada, Goods { gold: 7, ore: 12 }).await;
    await_goods(bo, Goods { gold: 13, ore: 8 }).await;
}

#[test]
fn in_one_chunk_only_what_both_agreed_and_have_is_swapped() {
    play(
        || Market,
        async |world| {
            let [mut ada, mut bo] = world.pair().await;
            haggle(&mut ada, &mut bo).await;
        },
    );
}

#[test]
fn across_a_worker_border_it_is_the_same() {
    play(
        || Market,
        async |world| {
            let [mut ada, mut bo] = world.pair().await;
            world.walk_to_border(8.0, [(&mut ada, -6.0), (&mut bo, 6.0)]).await;
            haggle(&mut ada, &mut bo).await;
        },
    );
}

#[test]
fn an_exchange_outlasts_a_logout_and_a_crash_of_all_workers() {
    play(
        || Market,
        async |world| {
            let [mut ada, mut bo] = world.pair().await;
            world.walk_to_border(8.0, [(&mut ada, -6.0), (&mut bo, 6.0)]).await;
            let (offer, ada_id) = (gold_for_ore(&bo, 3, 2), avatar(&ada));
            commit(&mut ada, &Input::Offer(Some(offer))).await;
            ada.leave();
            bo.until("she has gone", |bo| !bo.scene.entities.contains_key(&ada_id)).await;
            commit(&mut bo, &Input::Accept(offer.mirrored(ada_id))).await;
            world.crash_and_replace_workers();
            await_goods(&mut bo, Goods { gold: 13, ore: 8 }).await;
            await_goods(&mut world.join(0, "ada").await, Goods { gold: 7, ore: 12 }).await;
        },
    );
}
