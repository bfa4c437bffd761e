use std::time::Duration;

use leasehold_world::{
    EntityId, ExchangeId, UnitId,
    escrow::{Escrow, ExchangeMail, Half},
    limits::MESSAGE_BYTES,
    parcel::Parcel,
};

use crate::{Context, Game, value};

/// One side's view of an exchange.
pub struct Terms<G: Game> {
    /// As [`Context::exchange`] gave it.
    pub exchange: ExchangeId,
    /// The other side.
    pub partner: EntityId,
    /// What this side is to hand over.
    pub gives: G::Message,
    /// What it gets for that.
    pub gets: G::Message,
}

impl<G: Game> Context<'_, G> {
    /// Swaps goods between two entities, wherever they are and whether or not their players are there.
    ///
    /// [`Game::take_goods`] runs for each. If both have given within the time, each gets the other's in
    /// [`Game::receive_goods`]. Otherwise whoever gave gets its own back there. [`Game::exchanged`] says which.
    pub fn exchange(&mut self, sides: [(EntityId, &G::Message); 2], within: Duration) -> ExchangeId {
        assert_ne!(sides[0].0, sides[1].0, "an exchange needs two entities");
        let halves = sides
            .map(|(owner, goods)| Half { owner, goods: value::store::<G, _>("goods", goods, MESSAGE_BYTES) });
        let (id, bytes) = (
            ExchangeId(self.host.new_entity_id().0),
            halves.iter().map(|half| half.goods.json().len()).sum(),
        );
        let escrow = Escrow { halves, by: self.me, deadline: self.now() + within, held: None };
        self.post(vec![UnitId::Exchange(id).into()], Parcel::exchange(id, ExchangeMail::Open(escrow)), bytes);
        id
    }
}
