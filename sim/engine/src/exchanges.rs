//! Goods are always in one place: with a side, in a parcel, or in the exchange's record, which alone decides.

use leasehold_game::erased::Step;
use leasehold_world::{
    Doc, ExchangeId, Sender, UnitId,
    escrow::{Escrow, ExchangeMail, Half, Settlement},
    parcel::{Parcel, Post},
};

use crate::{Engine, state::State, steps::Waits};

const TOO_LATE: &str = "its deadline has passed";

impl State {
    fn open_exchange(&mut self, id: ExchangeId, escrow: Escrow) {
        let (record, [first, second]) = (UnitId::Exchange(id), &escrow.halves);
        for (gives, gets) in [(first, second), (second, first)] {
            let take =
                ExchangeMail::Take { gives: gives.clone(), gets: gets.clone(), deadline: escrow.deadline };
            self.posts.push(Post {
                route: vec![gives.owner.into(), record.into()],
                parcel: Parcel::exchange(id, take),
            });
        }
        self.change_desk(record).escrow = Some(escrow.into());
    }

    fn on_taken(&mut self, id: ExchangeId, giver: Sender, goods: Doc) {
        self.review_exchange(id);
        let kept = &mut self.change_desk(UnitId::Exchange(id)).escrow;
        match kept.take().map(|escrow| *escrow) {
            None => {
                self.send_back(giver, Parcel::exchange(id, ExchangeMail::Goods(goods, Settlement::Refunded)))
            }
            Some(escrow @ Escrow { held: None, .. }) => {
                *kept = Some(Escrow { held: Some((giver, goods)), ..escrow }.into())
            }
            Some(Escrow { held: Some((partner, held)), by, .. }) => {
                for (from, to, goods) in [(partner, giver, held), (giver, partner, goods)] {
                    let from = from.entity.expect("only entities give");
                    self.send_back(
                        to,
                        Parcel::exchange(id, ExchangeMail::Goods(goods, Settlement::Delivered { from })),
                    );
                }
                self.send_back(by, Parcel::exchange(id, ExchangeMail::Ended(Ok(()))));
            }
        }
    }

    fn call_off(&mut self, id: ExchangeId, reason: String) {
        let Some(escrow) = self.change_desk(UnitId::Exchange(id)).escrow.take() else { return };
        if let Some((giver, goods)) = escrow.held {
            self.send_back(giver, Parcel::exchange(id, ExchangeMail::Goods(goods, Settlement::Refunded)));
        }
        self.send_back(escrow.by, Parcel::exchange(id, ExchangeMail::Ended(Err(reason))));
    }

    pub fn review_exchange(&mut self, id: ExchangeId) {
        if self.units[&UnitId::Exchange(id)]
            .desk
            .escrow
            .as_ref()
            .is_some_and(|escrow| escrow.deadline <= self.now)
        {
            self.call_off(id, TOO_LATE.into());
        }
    }
}

impl Engine {
    pub(crate) fn on_exchange_mail(
        &mut self,
        me: Sender,
        id: ExchangeId,
        mail: ExchangeMail,
    ) -> Result<(), Waits> {
        match mail {
            ExchangeMail::Open(escrow) => self.state.open_exchange(id, escrow),
            ExchangeMail::Take { gives, .. } if me.entity.is_none() => {
                self.state.call_off(id, format!("there is no entity {}", gives.owner))
            }
            ExchangeMail::Take { deadline, .. } if deadline <= self.state.now => {}
            ExchangeMail::Take { gives, gets, .. } => self.take_goods(me, id, gives, gets)?,
            ExchangeMail::Taken(giver, goods) => self.state.on_taken(id, giver, goods),
            ExchangeMail::Refused(reason) => self.state.call_off(id, reason),
            ExchangeMail::Goods(..) | ExchangeMail::Ended(_) => unreachable!("they are steps of the game's"),
        }
        Ok(())
    }

    fn take_goods(&mut self, me: Sender, exchange: ExchangeId, gives: Half, gets: Half) -> Result<(), Waits> {
        let goods = gives.goods.clone();
        let mail = match self.ask(me, Step::TakeGoods { exchange, gives, gets })?.flatten() {
            Ok(_) => ExchangeMail::Taken(me, goods),
            Err(reason) => ExchangeMail::Refused(reason),
        };
        self.state.send(UnitId::Exchange(exchange), Parcel::exchange(exchange, mail));
        Ok(())
    }
}
