//! Parcels go through the store: the sender's commit posts one, and the receiver's deletes it together
//! with its effect.

use leasehold_engine::Delivery;
use leasehold_proto::{pack, unpack};
use leasehold_store::{Envelope, ParcelNumber};
use leasehold_world::{
    Address, Map, Set,
    parcel::{Parcel, Post},
};

use super::Machine;

pub fn envelope(Post { route, parcel }: Post) -> Envelope {
    let carries = if let Parcel::Arrive(traveller) = &parcel { Some(traveller.id) } else { None };
    Envelope { route, carries, body: pack(&parcel) }
}

impl Machine {
    pub(super) fn post(&mut self, post: Post) {
        // The receipt then also says whom to wake, and what to have leased.
        self.journal.next.fetch_parcels = true;
        self.journal.send(envelope(post));
    }

    /// What is not delivered now stays in the store, and comes again.
    pub(super) fn deliver(&mut self, parcels: Vec<leasehold_store::Parcel>, more: bool) {
        let mut consumed = Map::default();
        let mut blocked = Set::default();
        for stored in parcels {
            if self.is_congested() {
                self.journal.next.fetch_parcels = true;
                break;
            }
            if blocked.contains(&stored.to) {
                continue;
            }
            if self.deliver_one(&stored) == Delivery::Taken {
                self.record_steps();
                consumed.insert((stored.to, stored.number == ParcelNumber::PARDON), stored.number);
            } else {
                blocked.insert(stored.to);
            }
        }
        self.journal.next.fetch_parcels |= more && !consumed.is_empty();
        self.journal.next.consumed.extend(consumed.into_iter().map(|((to, _), through)| (to, through)));
    }

    fn deliver_one(&mut self, stored: &leasehold_store::Parcel) -> Delivery {
        match (stored.to, stored.number, unpack(&stored.body)) {
            (Address::Unit(unit), ParcelNumber::PARDON, _) => self.engine.unpark(unit),
            (to, _, Ok(parcel)) => self.engine.deliver(to, parcel),
            (to, _, Err(_)) => {
                tracing::error!(%to, "a parcel cannot be read, so it and those behind it wait");
                Delivery::NotNow
            }
        }
    }
}
