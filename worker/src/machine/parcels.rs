//! Parcels go through the store: the sender's commit posts one, and the receiver's deletes it together
//! with its effect.

use std::time::Duration;

use leasehold_engine::Parcel;
use leasehold_proto::{pack, unpack};
use leasehold_world::{Map, Set, UnitId};

use super::{Effect, Machine};

impl Machine {
    pub(super) fn post(&mut self, receiver: UnitId, parcel: &Parcel) {
        self.journal.send(receiver, pack(parcel));
        self.want(receiver, Duration::ZERO);
        self.journal.next.fetch_parcels |= self.engine.slot(receiver).is_some();
        self.outbox.receivers.insert(receiver);
    }

    pub(super) fn wake_holders(&mut self, receivers: &Set<UnitId>) {
        let holders: Set<_> = receivers.iter().filter_map(|unit| self.table.holder(*unit)).collect();
        self.effects
            .extend(holders.into_iter().filter(|holder| *holder != self.incarnation).map(Effect::Wake));
    }

    /// What is not delivered now stays in the store, and comes again.
    pub(super) fn deliver(&mut self, parcels: Vec<leasehold_store::Parcel>, more: bool) {
        self.journal.next.fetch_parcels |= more;
        let mut consumed = Map::default();
        let mut blocked = Set::default();
        for stored in parcels {
            if self.is_congested() {
                self.journal.next.fetch_parcels = true;
                break;
            }
            let Some(slot) = self.engine.slot(stored.to).filter(|_| !blocked.contains(&stored.to)) else {
                continue;
            };
            let Ok(parcel) = unpack(&stored.body) else {
                tracing::error!(unit = %stored.to, "a parcel cannot be read, so it and those behind it wait");
                blocked.insert(stored.to);
                continue;
            };
            self.engine.deliver(slot, parcel);
            self.record_steps();
            self.want(stored.to, Duration::ZERO);
            consumed.insert(stored.to, stored.number);
        }
        self.journal.next.consumed.extend(consumed);
    }
}
