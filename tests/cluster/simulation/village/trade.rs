//! Goods change hands only on terms that both players have agreed to.

use leasehold_demo::{Deal, Goods, Input, TradeInput};
use leasehold_testkit::Player;
use serde_json::json;

use super::{attempt, call, events, in_village, pack, walk};
use crate::simulation::{World, at, avatar, pass};

/// As ore and wood.
type Amounts = (u64, u64);

const SELLERS: Amounts = (5, 0);
const BUYERS: Amounts = (0, 5);

/// A seller who has only ore stands beside a buyer who has only wood.
fn at_market(test: impl AsyncFnOnce(&World<'_>, &mut Player, &mut Player)) {
    in_village(async |world, mut seller| {
        let mut buyer = world.join("b").await;
        for (address, (ore, wood)) in [("player/guest:a", SELLERS), ("player/guest:b", BUYERS)] {
            call(world, address, json!({ "grant": { "ore": ore, "wood": wood } })).await.unwrap();
        }
        assert_eq!(settled(&mut seller, &mut buyer).await, [SELLERS, BUYERS]);
        test(world, &mut seller, &mut buyer).await;
    });
}

fn deal(partner: &Player, gives: Amounts, gets: Amounts) -> Deal {
    let [gives, gets] = [gives, gets].map(|(ore, wood)| Goods { ore, wood });
    Deal { partner: avatar(partner), gives, gets }
}

async fn trade(player: &mut Player, input: TradeInput) -> Result<(), String> {
    attempt(player, Input::Trade(input)).await
}

/// Gives the offer as its receiver sees it.
async fn offer(from: &mut Player, to: &mut Player, gives: Amounts, gets: Amounts) -> Deal {
    trade(from, TradeInput::Offer(deal(to, gives, gets))).await.unwrap();
    let received = deal(from, gets, gives);
    to.until("the offer has come", |to| pack(to).dealings.received.contains(&received)).await;
    received
}

/// What each holds once all that was under way has had time to arrive.
async fn settled(one: &mut Player, other: &mut Player) -> [Amounts; 2] {
    tokio::join!(pass(one, 5), pass(other, 5));
    [pack(one), pack(other)].map(|pack| {
        assert_eq!(pack.dealings.accepted, None);
        (pack.ore, pack.wood)
    })
}

fn was_told(player: &Player, text: &str) -> bool {
    events(player, "notice").iter().any(|notice| notice.as_str().unwrap().contains(text))
}

#[test]
fn an_offer_is_good_for_one_trade_however_often_it_is_accepted() {
    at_market(async |_, seller, buyer| {
        let terms = offer(seller, buyer, (2, 0), (0, 1)).await;
        (0..3).for_each(|_| buyer.send(&Input::Trade(TradeInput::Accept(terms))));
        assert_eq!(settled(seller, buyer).await, [(3, 1), (2, 4)]);
        assert!(trade(buyer, TradeInput::Accept(terms)).await.unwrap_err().contains("no offer"));
        for player in [seller, buyer] {
            assert!(pack(player).dealings.is_empty());
            assert_eq!(events(player, "traded").len(), 1);
        }
    });
}

#[test]
fn a_crafted_accept_takes_nothing_and_leaves_the_offer_standing() {
    at_market(async |world, seller, buyer| {
        for unoffered in [deal(seller, (0, 0), (5, 0)), deal(buyer, (0, 0), (0, 5))] {
            assert!(trade(buyer, TradeInput::Accept(unoffered)).await.unwrap_err().contains("no offer"));
        }
        let terms = offer(seller, buyer, (2, 0), (0, 2)).await;
        for (gives, gets) in [((0, 2), (5, 0)), ((0, 1), (2, 0)), ((0, 0), (2, 0))] {
            trade(buyer, TradeInput::Accept(deal(seller, gives, gets))).await.unwrap();
            assert_eq!(settled(seller, buyer).await, [SELLERS, BUYERS]);
        }
        assert!(was_told(buyer, "not on offer"));

        let mut stranger = world.join("c").await;
        assert!(trade(&mut stranger, TradeInput::Accept(deal(seller, (0, 0), (2, 0)))).await.is_err());
        trade(buyer, TradeInput::Accept(terms)).await.unwrap();
        assert_eq!(settled(seller, buyer).await, [(3, 2), (2, 3)]);
    });
}

#[test]
fn a_player_cannot_accept_their_own_offer_for_the_other() {
    at_market(async |_, seller, buyer| {
        offer(seller, buyer, (1, 0), (0, 1)).await;
        offer(buyer, seller, (0, 0), (5, 0)).await;
        trade(buyer, TradeInput::Accept(deal(seller, (0, 0), (5, 0)))).await.unwrap();
        assert_eq!(settled(seller, buyer).await, [SELLERS, BUYERS]);
    });
}

#[test]
fn a_changed_offer_binds_neither_side_to_terms_that_it_has_not_seen() {
    at_market(async |_, seller, buyer| {
        let old = offer(seller, buyer, (3, 0), (0, 1)).await;
        let new = offer(seller, buyer, (1, 0), (0, 5)).await;
        trade(buyer, TradeInput::Accept(old)).await.unwrap();
        assert_eq!(settled(seller, buyer).await, [SELLERS, BUYERS]);
        assert_eq!(pack(buyer).dealings.received, [new]);
        trade(buyer, TradeInput::Accept(new)).await.unwrap();
        assert_eq!(settled(seller, buyer).await, [(4, 5), (1, 0)]);
    });
}

#[test]
fn an_offer_ends_when_it_is_declined_or_withdrawn_or_its_player_leaves() {
    at_market(async |_, seller, buyer| {
        let terms = offer(seller, buyer, (1, 0), (0, 1)).await;
        trade(buyer, TradeInput::Decline(terms)).await.unwrap();
        seller.until("it hears", |seller| pack(seller).dealings.is_empty()).await;

        offer(seller, buyer, (1, 0), (0, 1)).await;
        trade(seller, TradeInput::Withdraw).await.unwrap();
        buyer.send(&Input::Trade(TradeInput::Accept(terms)));
        assert_eq!(settled(seller, buyer).await, [SELLERS, BUYERS]);

        offer(seller, buyer, (1, 0), (0, 1)).await;
        seller.leave();
        buyer.until("the offer is gone", |buyer| pack(buyer).dealings.is_empty()).await;
    });
}

#[test]
fn nobody_trades_goods_that_they_lack_or_have_parted_with() {
    at_market(async |_, seller, buyer| {
        for (gives, gets, reason) in [
            ((6, 0), (0, 1), "too few"),
            ((0, 0), (0, 0), "Put something"),
            ((1, 0), (u64::MAX, 0), "can hold"),
            ((1, 0), (1 << 53, 0), "Nobody has"),
        ] {
            let refusal = trade(seller, TradeInput::Offer(deal(buyer, gives, gets))).await.unwrap_err();
            assert!(refusal.contains(reason), "{refusal}");
        }
        let too_dear = offer(seller, buyer, (1, 0), (0, 6)).await;
        assert!(trade(buyer, TradeInput::Accept(too_dear)).await.unwrap_err().contains("too few"));

        let terms = offer(seller, buyer, (5, 0), (0, 5)).await;
        attempt(seller, Input::Give { to: avatar(buyer), ore: 1 }).await.unwrap();
        trade(buyer, TradeInput::Accept(terms)).await.unwrap();
        assert_eq!(settled(seller, buyer).await, [(4, 0), (1, 5)]);
        assert!(was_told(buyer, "too few"));
        assert!(pack(seller).dealings.is_empty() && pack(buyer).dealings.is_empty());
    });
}

#[test]
fn an_offer_is_declined_for_a_player_who_has_too_many() {
    at_market(async |world, seller, buyer| {
        let mut beggars = Vec::new();
        for name in ["c", "d", "e", "f"] {
            let mut beggar = world.join(name).await;
            offer(&mut beggar, buyer, (0, 0), (0, 1)).await;
            beggars.push(beggar);
        }
        let terms = deal(buyer, (1, 0), (0, 1));
        trade(seller, TradeInput::Offer(terms)).await.unwrap();
        seller.until("it is declined", |seller| was_told(seller, "not taken up")).await;
        assert_eq!(pack(buyer).dealings.received.len(), beggars.len());
    });
}

#[test]
fn an_offer_is_only_for_another_player_nearby() {
    at_market(async |_, seller, buyer| {
        walk(seller, &[at(32.0, 52.0)]).await;
        for out_of_reach in [deal(buyer, (1, 0), (0, 1)), deal(seller, (1, 0), (0, 0))] {
            assert!(trade(seller, TradeInput::Offer(out_of_reach)).await.unwrap_err().contains("reach"));
        }
    });
}
