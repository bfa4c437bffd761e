//! Trading. Each avatar keeps what its player has agreed to, and parts with goods for nothing else.

use std::time::Duration;

use leasehold::{EntityContext, EntityId, ExchangeId, Settlement, Terms};
use serde::{Deserialize, Serialize};

use crate::{Demo, Event, Message, Pack, Verdict, mining, notice};

/// That one player can have waiting for an answer. More are declined.
const MOST_OFFERS: usize = 4;
const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goods {
    pub ore: u64,
    pub wood: u64,
}

/// Terms as one side sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deal {
    pub partner: EntityId,
    pub gives: Goods,
    pub gets: Goods,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dealings {
    /// This player's own offer. It is good for one exchange.
    pub proposed: Option<Deal>,
    /// Others' offers, one from each, oldest first.
    pub received: Vec<Deal>,
    /// The exchange that this player has started, until it is decided.
    pub accepted: Option<(ExchangeId, Deal)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TradeInput {
    /// In place of any earlier offer.
    Offer(Deal),
    Withdraw,
    /// It names the terms that the player saw, since the offer may have changed meanwhile.
    Accept(Deal),
    Decline(Deal),
}

/// Each deal is as the receiver sees it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TradeMail {
    Offered(Deal),
    Withdrawn(Deal),
    Declined(Deal),
}

impl Dealings {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

pub fn input(cx: &mut EntityContext<'_, Demo>, input: TradeInput) -> Verdict {
    match input {
        TradeInput::Offer(deal) => return offer(cx, deal),
        TradeInput::Accept(deal) => return accept(cx, deal),
        TradeInput::Withdraw => withdraw(cx),
        TradeInput::Decline(deal) if forget_received(cx, deal) => tell(cx, deal, TradeMail::Declined),
        TradeInput::Decline(_) => {}
    }
    Ok(())
}

fn offer(cx: &mut EntityContext<'_, Demo>, deal: Deal) -> Verdict {
    if [deal.gives, deal.gets] == [Goods::default(); 2] {
        return Err("Put something in the offer.".into());
    }
    if !mining::is_player_in_reach(cx, deal.partner) {
        return Err("That player is not within reach.".into());
    }
    left_after(cx.private(), deal)?;
    // A page would round a larger number, and then could not name the offer to decline it.
    if deal.gets.ore.max(deal.gets.wood) >= 1 << f64::MANTISSA_DIGITS {
        return Err("Nobody has that much.".into());
    }
    withdraw(cx);
    cx.edit_private(|pack| pack.dealings.proposed = Some(deal));
    tell(cx, deal, TradeMail::Offered);
    Ok(())
}

pub fn withdraw(cx: &mut EntityContext<'_, Demo>) {
    if let Some(deal) = cx.edit_private(|pack| pack.dealings.proposed.take()) {
        tell(cx, deal, TradeMail::Withdrawn);
    }
}

/// Only the partner's avatar knows what its player agrees to just now, so `take_goods` judges the terms.
fn accept(cx: &mut EntityContext<'_, Demo>, deal: Deal) -> Verdict {
    let Dealings { received, accepted, .. } = &cx.private().dealings;
    if accepted.is_some() {
        return Err("Your last trade is still under way.".into());
    }
    if received.iter().all(|offer| offer.partner != deal.partner) {
        return Err("That player has no offer for you.".into());
    }
    left_after(cx.private(), deal)?;
    let (mine, theirs) = (Message::Goods(deal.gives), Message::Goods(deal.gets));
    let sides = [(cx.id(), &mine), (deal.partner, &theirs)];
    let exchange = cx.exchange(sides, DEADLINE);
    cx.edit_private(|pack| pack.dealings.accepted = Some((exchange, deal)));
    forget_received(cx, deal);
    Ok(())
}

pub fn message(cx: &mut EntityContext<'_, Demo>, mail: TradeMail) {
    match mail {
        TradeMail::Offered(deal) => {
            cx.edit_private(|pack| pack.dealings.received.retain(|offer| offer.partner != deal.partner));
            if cx.private().dealings.received.len() < MOST_OFFERS {
                cx.edit_private(|pack| pack.dealings.received.push(deal));
            } else {
                tell(cx, deal, TradeMail::Declined);
            }
        }
        TradeMail::Withdrawn(deal) => _ = forget_received(cx, deal),
        TradeMail::Declined(deal) if take_proposed(cx, deal) => notice(cx, "Your offer was not taken up."),
        TradeMail::Declined(_) => {}
    }
}

pub fn take_goods(cx: &mut EntityContext<'_, Demo>, terms: Terms<Demo>) -> Verdict {
    let (Message::Goods(gives), Message::Goods(gets)) = (terms.gives, terms.gets) else {
        return Err("Only ore and wood can be traded.".into());
    };
    let deal = Deal { partner: terms.partner, gives, gets };
    if cx.private().dealings.accepted != Some((terms.exchange, deal)) && !take_proposed(cx, deal) {
        return Err("Those terms are not on offer.".into());
    }
    let left = left_after(cx.private(), deal)?;
    cx.edit_private(|pack| (pack.ore, pack.wood) = (left.ore, left.wood));
    Ok(())
}

pub fn receive_goods(cx: &mut EntityContext<'_, Demo>, goods: Goods, settlement: Settlement) {
    cx.edit_private(|pack| {
        (pack.ore, pack.wood) = (pack.ore.saturating_add(goods.ore), pack.wood.saturating_add(goods.wood))
    });
    let me = cx.id();
    match settlement {
        Settlement::Delivered { from } => cx.emit_to(me, &Event::Traded { partner: from, got: goods }),
        Settlement::Refunded => notice(cx, "You have your goods back."),
    }
}

pub fn exchanged(cx: &mut EntityContext<'_, Demo>, result: Result<(), String>) {
    let accepted = cx.edit_private(|pack| pack.dealings.accepted.take());
    if let (Some((_, deal)), Err(reason)) = (accepted, result) {
        notice(cx, &format!("The trade is off. {reason}"));
        tell(cx, deal, TradeMail::Declined);
    }
}

/// What the pack holds once it has given its half, if it can give that and hold the other.
fn left_after(pack: &Pack, Deal { gives, gets, .. }: Deal) -> Result<Goods, &'static str> {
    let left = |held: u64, given: u64, gotten: u64| {
        let left = held.checked_sub(given).ok_or("There are too few goods for that.")?;
        left.checked_add(gotten).map(|_| left).ok_or("That is more than a pack can hold.")
    };
    Ok(Goods { ore: left(pack.ore, gives.ore, gets.ore)?, wood: left(pack.wood, gives.wood, gets.wood)? })
}

/// Ends this player's own offer if it has exactly these terms, and says whether it had.
fn take_proposed(cx: &mut EntityContext<'_, Demo>, deal: Deal) -> bool {
    cx.edit_private(|pack| pack.dealings.proposed.take_if(|proposed| *proposed == deal).is_some())
}

/// The same for an offer from another player.
fn forget_received(cx: &mut EntityContext<'_, Demo>, deal: Deal) -> bool {
    let index = cx.private().dealings.received.iter().position(|offer| *offer == deal);
    index.map(|index| cx.edit_private(|pack| pack.dealings.received.remove(index))).is_some()
}

fn tell(cx: &mut EntityContext<'_, Demo>, deal: Deal, mail: fn(Deal) -> TradeMail) {
    let theirs = Deal { partner: cx.id(), gives: deal.gets, gets: deal.gives };
    cx.send(deal.partner, &Message::Trade(mail(theirs)));
}
