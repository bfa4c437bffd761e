//! Parcels go through the store: the sender's commit posts one, and the receiver's deletes it together
//! with its effect.

use leasehold_engine::Delivery;
use leasehold_proto::pack;
use leasehold_store::{
    Envelope, ParcelNumber,
    contents::{read_parcel, write_parcel},
    format::Damaged,
};
use leasehold_world::{
    Address, Map, Set,
    parcel::{Parcel, Post},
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
    let body = write_parcel(&parcel, cause.filter(|_| peeks.is_empty()));
    Envelope { route, carries, peeks, body }
}

fn open(body: &[u8]) -> Result<(Parcel, Option<Cause>), Damaged> {
    let (parcel, behind) = read_parcel(body)?;
    Ok((parcel, behind.values().next().transpose()?))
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
            (to, number, Err(Damaged)) => {
                let Some(unit) = self.engine.unit_of(to).filter(|unit| self.engine.slot(*unit).is_some())
                else {
                    return Delivery::NotNow;
                };
                tracing::error!(%to, "parcel {} is damaged, so it is parked, and those behind it go on", number.0);
                // With the unit, so that a pardon does not drop it if its entity is gone by then.
                let route = vec![to, unit.into()];
                let envelope = Envelope { route, body: stored.body.clone(), ..Envelope::default() };
                self.journal.park(envelope, "it is damaged".into());
                self.engine.give_up_late_hooks(to);
                Delivery::Taken
            }
        }
    }
}
