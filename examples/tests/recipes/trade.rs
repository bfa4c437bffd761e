use std::time::Duration;

use leasehold_examples::trade::{Event, Goods, Input, Market, Offer};
use leasehold_testkit::{TestPlayer, TestWorld};

use crate::{SEEDS, border::walk_to_border};

type World = TestWorld<Market>;
type Trader = TestPlayer<Market>;

const START: Goods = Goods { gold: 10, ore: 10 };

fn gold_for_ore(partner: &Trader, gold: u64, ore: u64) -> Offer {
    Offer { partner: partner.id(), gives: Goods { gold, ore: 0 }, gets: Goods { gold: 0, ore } }
}

fn accept(world: &World, player: &Trader, offer: Offer) -> Result<(), String> {
    player.take_events();
    player.send(Input::Accept(offer));
    let result = || if let Some(Event::Traded(result)) = player.events().pop() { Some(result) } else { None };
    world.until("the trade is decided", || result().is_some());
    result().unwrap()
}

fn assert_settles_at(world: &World, player: &Trader, goods: Goods) {
    // So that the goods from before the trade do not count.
    world.advance(Duration::from_secs(2));
    world.until("nothing is in escrow", || world.audit().in_escrow == 0);
    assert_eq!(player.private().goods, goods);
}

fn haggle(world: &World, ada: &Trader, bo: &Trader) {
    let too_dear = gold_for_ore(bo, 3, 11);
    ada.send(Input::Offer(Some(too_dear)));
    assert_eq!(accept(world, bo, too_dear.mirrored(ada.id())), Err("too little ore".into()));
    assert_settles_at(world, ada, START);

    let fair = gold_for_ore(bo, 3, 2);
    let (offered, greedy) = (fair.mirrored(ada.id()), gold_for_ore(bo, 10, 2).mirrored(ada.id()));
    let not_agreed = Err("that was not agreed".into());
    ada.send(Input::Offer(Some(fair)));
    world.until("he hears the offer", || bo.events().contains(&Event::Offered(offered)));
    assert_eq!(accept(world, bo, greedy), not_agreed);
    assert_settles_at(world, bo, START);
    assert_eq!(accept(world, bo, offered), Ok(()));
    assert_eq!(accept(world, bo, offered), not_agreed);
    assert_eq!(accept(world, ada, fair), not_agreed, "a failed acceptance is no consent");
    assert_eq!(accept(world, bo, fair), Err("a trade takes two".into()));
    assert_settles_at(world, ada, Goods { gold: 7, ore: 12 });
    assert_settles_at(world, bo, Goods { gold: 13, ore: 8 });
}

#[test]
fn in_one_chunk_only_what_both_agreed_and_have_is_swapped() {
    TestWorld::each_seed(SEEDS, || Market, |world| haggle(world, &world.join("ada"), &world.join("bo")));
}

#[test]
fn across_a_worker_border_it_is_the_same() {
    TestWorld::each_seed(
        SEEDS,
        || Market,
        |world| {
            let (ada, bo) = (world.join("ada"), world.join("bo"));
            walk_to_border(world, 8.0, &[(&ada, -6.0), (&bo, 6.0)], Input::Walk);
            haggle(world, &ada, &bo);
        },
    );
}

#[test]
fn an_exchange_outlasts_a_logout_and_a_crash_of_all_workers() {
    TestWorld::each_seed(
        SEEDS,
        || Market,
        |world| {
            let (ada, bo) = (world.join("ada"), world.join("bo"));
            walk_to_border(world, 8.0, &[(&ada, -6.0), (&bo, 6.0)], Input::Walk);
            let (offer, ada_id) = (gold_for_ore(&bo, 3, 2), ada.id());
            ada.send(Input::Offer(Some(offer)));
            ada.leave();
            assert!(bo.entity(ada_id).is_none());
            bo.post(Input::Accept(offer.mirrored(ada_id)));
            world.until("his goods are taken", || bo.private().goods != START);
            world.crash();
            assert_settles_at(world, &bo, Goods { gold: 13, ore: 8 });
            assert_settles_at(world, &world.join("ada"), Goods { gold: 7, ore: 12 });
        },
    );
}
