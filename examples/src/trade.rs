//! Players swap gold and ore: in one step if they share a chunk, and otherwise through an exchange.

use std::time::Duration;

use leasehold::{
    Context, DVec3, EntityContext, EntityId, ExchangeId, Failure, Game, Settlement, Site, Spawn, Terms,
};
use serde::{Deserialize, Serialize};

use crate::walking::walk;

pub struct Market;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Goods {
    pub gold: u64,
    pub ore: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub partner: EntityId,
    pub gives: Goods,
    pub gets: Goods,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Pack {
    pub goods: Goods,
    /// The one trade that its player has agreed to.
    pub offer: Option<Offer>,
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    Walk(DVec3),
    /// `None` withdraws the last one.
    Offer(Option<Offer>),
    /// The partner's offer, as it looks from this side.
    Accept(Offer),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Offered(Offer),
    Traded(Result<(), String>),
}

impl Offer {
    /// As the partner sees it.
    pub fn mirrored(self, me: EntityId) -> Self {
        Self { partner: me, gives: self.gets, gets: self.gives }
    }
}

impl Pack {
    fn after_giving(self, offer: Offer) -> Result<Self, &'static str> {
        if self.offer != Some(offer) {
            return Err("that was not agreed");
        }
        let gold = self.goods.gold.checked_sub(offer.gives.gold).ok_or("too little gold")?;
        let ore = self.goods.ore.checked_sub(offer.gives.ore).ok_or("too little ore")?;
        Ok(Self { goods: Goods { gold, ore }, offer: None })
    }

    /// Goods are only ever moved, so the sums fit.
    fn after_getting(self, goods: Goods) -> Self {
        Self { goods: Goods { gold: self.goods.gold + goods.gold, ore: self.goods.ore + goods.ore }, ..self }
    }
}

fn swap_in_chunk(cx: &mut EntityContext<'_, Market>, offer: Offer) -> Result<(), &'static str> {
    let (me, mine) = (cx.id(), cx.private().after_giving(offer)?);
    let mut partner = cx.entity(offer.partner).ok_or("they are not here")?;
    let theirs = partner.private().after_giving(offer.mirrored(me))?;
    partner.edit_private(|pack| *pack = theirs.after_getting(offer.gives));
    cx.edit_private(|pack| *pack = mine.after_getting(offer.gets));
    Ok(())
}

/// An acceptance that has failed must not stand as consent for later.
fn conclude(cx: &mut EntityContext<'_, Market>, result: Result<(), String>) {
    let me = cx.id();
    if result.is_err() {
        cx.edit_private(|pack| pack.offer = None);
    }
    cx.emit_to(me, &Event::Traded(result));
}

fn accept(cx: &mut EntityContext<'_, Market>, offer: Offer) {
    let me = cx.id();
    cx.edit_private(|pack| pack.offer = Some(offer));
    if offer.partner == me {
        conclude(cx, Err("a trade takes two".into()));
    } else if cx.entity(offer.partner).is_some() {
        let result = swap_in_chunk(cx, offer);
        conclude(cx, result.map_err(String::from));
    } else {
        cx.exchange([(me, &offer.gives), (offer.partner, &offer.gets)], Duration::from_secs(30));
    }
}

impl Game for Market {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = Pack;
    type Input = Input;
    type Message = Goods;
    type Event = Event;

    fn generate(&self, _: &mut Site) {}

    fn new_player(&self, _: &str) -> Spawn<Self> {
        let private = Pack { goods: Goods { gold: 10, ore: 10 }, offer: None };
        Spawn { private, ..Spawn::new("player", DVec3::ZERO) }
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Walk(stick) => walk(cx, stick),
            Input::Offer(offer) => {
                let me = cx.id();
                cx.edit_private(|pack| pack.offer = offer);
                if let Some(offer) = offer {
                    cx.emit_to(offer.partner, &Event::Offered(offer.mirrored(me)));
                }
            }
            Input::Accept(offer) => accept(cx, offer),
        }
    }

    fn take_goods(&self, cx: &mut EntityContext<'_, Self>, terms: Terms<Self>) -> Result<(), Failure> {
        let offer = Offer { partner: terms.partner, gives: terms.gives, gets: terms.gets };
        let left = cx.private().after_giving(offer)?;
        cx.edit_private(|pack| *pack = left);
        Ok(())
    }

    fn receive_goods(&self, cx: &mut Context<'_, Self>, goods: Goods, _: Settlement) {
        let mut avatar = cx.as_entity().expect("only avatars trade, and they are never gone");
        avatar.edit_private(|pack| *pack = pack.after_getting(goods));
    }

    fn exchanged(&self, cx: &mut Context<'_, Self>, _: ExchangeId, result: Result<(), String>) {
        conclude(&mut cx.as_entity().expect("only avatars trade"), result);
    }
}
