//! Parcels go through the store: the sender's commit posts one, and the receiver's deletes it together
//! with its effect.

use leasehold_engine::Delivery;
use leasehold_proto::{Malformed, Unpacker, pack};
use leasehold_store::{Envelope, ParcelNumber};
use leasehold_world::{
    Address, Map, Set,
    parcel::{Glimpse, Parcel, Post},
    stored::Key,
};

use super::{
    Machine,
    traces::{self, Cause},
};

pub fn envelope(Post { route, parcel }: Post, cause: Option<&Cause>) -> Envelope {
    let carries = match &parcel {
        Parcel::Arrive(traveller) if !traveller.soul.is_transient => Some(traveller.id),
        _ => None,
    };
    let peeks = match parcel {
        Parcel::LookUp { entity, .. } => vec![pack(&Key::Soul(entity)), pack(&Key::Body(entity))],
        _ => Vec::new(),
    };
    let body =
        cause.filter(|_| peeks.is_empty()).map_or_else(|| pack(&parcel), |cause| pack(&(&parcel, cause)));
    Envelope { route, carries, peeks, body }
}

/// A look-up that the store has answered has the entity's cells behind it, and another parcel may have its cause.
fn open(body: &[u8]) -> Result<(Parcel, Option<Cause>), Malformed> {
    let mut rest = Unpacker::new(body);
    let parcel = rest.value()?;
    let Parcel::LookUp { entity, .. } = parcel else {
        return Ok((parcel, rest.values().next().transpose()?));
    };
    let Some((unit, soul, body)) = rest.values().next().transpose()? else { return Ok((parcel, None)) };
    Ok((Parcel::LookedUp(entity, Some(Glimpse { unit, is_loaded: false, soul, body }.into())), None))
}

/// A turn may end before all are delivered, so the inbox that goes first changes.
fn take_turns(parcels: &mut [leasehold_store::Parcel], turn: usize) {
    let lengths = Vec::from_iter(parcels.chunk_by(|a, b| a.to == b.to).map(<[_]>::len));
    parcels.rotate_left(lengths.iter().take(turn % lengths.len().max(1)).sum());
}

impl Machine {
    pub(super) fn post(&mut self, post: Post) {
        // The receipt then also says whom to wake, and what to have leased.
        self.journal.next.fetch_parcels = true;
        let cause = self.traces.cause_of(&post.parcel);
        self.journal.send(envelope(post, cause));
    }

    /// What is not delivered now stays in the store, and comes again.
    pub(super) fn deliver(&mut self, mut parcels: Vec<leasehold_store::Parcel>, more: bool) {
        let mut consumed = Map::default();
        let mut blocked = Set::default();
        take_turns(&mut parcels, self.cut_deliveries);
        for stored in parcels {
            if blocked.contains(&stored.to) {
                continue;
            }
            if self.must_pause() {
                self.cut_deliveries += 1;
                self.journal.next.fetch_parcels = true;
                break;
            }
            let delivery = self.on_account_of(stored.to, |machine| machine.deliver_one(&stored));
            self.record_steps();
            if delivery == Delivery::Taken {
                consumed.insert((stored.to, stored.number == ParcelNumber::PARDON), stored.number);
            } else {
                blocked.insert(stored.to);
            }
        }
        self.journal.next.fetch_parcels |= more && !consumed.is_empty();
        self.journal.next.consumed.extend(consumed.into_iter().map(|((to, _), through)| (to, through)));
    }

    fn deliver_one(&mut self, stored: &leasehold_store::Parcel) -> Delivery {
        // One that is about to open would only park it again.
        let progress = self.engine.closed_unit_of(stored.to).and_then(|unit| self.loader.progress(unit));
        if progress.is_some_and(|progress| progress.is_busy) {
            return Delivery::NotNow;
        }
        match (stored.to, stored.number, open(&stored.body)) {
            (Address::Unit(unit), ParcelNumber::PARDON, _) => self.engine.unpark(unit),
            (to, _, Ok((parcel, cause))) => self.traced(cause, (traces::name_of(&parcel), to), |machine| {
                let delivery = machine.engine.deliver(to, parcel);
                machine.record_steps();
                delivery
            }),
            (to, _, Err(_)) => {
                tracing::error!(%to, "a parcel cannot be read, so it and those behind it wait");
                Delivery::NotNow
            }
        }
    }
}
