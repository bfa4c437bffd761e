//! Inboxes, and the locations by which an entity's inbox follows it.

use leasehold_proto::{pack, unpack};
use leasehold_world::{
    Address, Incarnation, UnitId,
    limits::{COUNTED_PARCELS, INBOX_PARCELS},
};
use redb::{ReadOnlyTable, ReadTransaction, ReadableTable, ReadableTableMetadata, Table, WriteTransaction};

use super::{Broken, CHECKPOINTS, CLAIMS, ClaimRow, INBOXES, LOCATIONS, row};
use crate::{
    Commit, Envelope, Parcel, ParcelNumber, Receipt,
    policy::{self, AWAITED_PER_RECEIPT, FETCH_BYTES, FETCH_BYTES_PER_INBOX},
};

type Blob = &'static [u8];

struct PostOffice<'a> {
    transaction: &'a WriteTransaction,
    inboxes: Table<'a, (Blob, u64), Blob>,
    locations: Table<'a, u64, Blob>,
    last_number: &'a mut ParcelNumber,
}

impl PostOffice<'_> {
    /// The unit and the values that an envelope peeks at, if that unit sleeps and has them all.
    fn peek(&self, envelope: &Envelope) -> Result<Option<Vec<u8>>, Broken> {
        let Some(entity) = policy::peeked_entity(envelope) else { return Ok(None) };
        let Some(unit) = self.locations.get(entity.0)? else { return Ok(None) };
        if self.transaction.open_table(CLAIMS)?.get(unit.value())?.is_some() {
            return Ok(None);
        }
        let checkpoints = self.transaction.open_table(CHECKPOINTS)?;
        let image = checkpoints.get(unit.value())?;
        Ok(policy::peek(envelope, unpack(unit.value())?, image.as_ref().map(|image| image.value())))
    }

    fn post(&mut self, mut envelope: Envelope) -> Result<(), Broken> {
        if let Some(seen) = self.peek(&envelope)? {
            envelope.route.remove(0);
            envelope.body = [&*envelope.body, &seen].concat().into();
        }
        envelope.peeks.clear();
        while let Some(Address::Entity(entity)) = envelope.route.first()
            && self.locations.get(entity.0)?.is_none()
        {
            envelope.route.remove(0);
        }
        let Some(receiver) = envelope.route.first() else { return Ok(()) };
        if let (Some(entity), Address::Unit(unit)) = (envelope.carries, receiver) {
            self.locations.insert(entity.0, &*pack(unit))?;
        }
        self.last_number.0 += 1;
        self.inboxes.insert((&*pack(receiver), self.last_number.0), &*pack(&envelope))?;
        Ok(())
    }

    fn send_on(&mut self, gone: Address) -> Result<(), Broken> {
        let key = pack(&gone);
        let waiting = self.inboxes.extract_if((&*key, 0)..=(&*key, u64::MAX), |_, _| true)?;
        let waiting =
            waiting.map(|parcel| Ok(unpack(parcel?.1.value())?)).collect::<Result<Vec<_>, Broken>>()?;
        waiting.into_iter().try_for_each(|envelope| self.post(envelope))
    }
}

pub fn commit(
    transaction: &WriteTransaction,
    last_number: &mut ParcelNumber,
    commit: &Commit,
) -> Result<(), Broken> {
    let (inboxes, locations) = (transaction.open_table(INBOXES)?, transaction.open_table(LOCATIONS)?);
    let mut office = PostOffice { transaction, inboxes, locations, last_number };
    for (receiver, through) in &commit.consumed {
        let receiver = pack(receiver);
        office.inboxes.retain_in((&*receiver, through.0.min(1))..=(&*receiver, through.0), |_, _| false)?;
    }
    for (entity, unit) in &commit.locations {
        match unit {
            Some(unit) => office.locations.insert(entity.0, &*pack(unit))?,
            None => office.locations.remove(entity.0)?,
        };
    }
    for (entity, _) in commit.locations.iter().filter(|(_, unit)| unit.is_none()) {
        office.send_on((*entity).into())?;
    }
    commit.sent.iter().try_for_each(|envelope| office.post(envelope.clone()))
}

/// Goes through the inboxes that are not empty.
pub struct Inboxes {
    parcels: ReadOnlyTable<(Blob, u64), Blob>,
    locations: ReadOnlyTable<u64, Blob>,
    claims: ReadOnlyTable<Blob, Blob>,
    current: Vec<u8>,
}

impl Inboxes {
    pub fn open(transaction: &ReadTransaction) -> Result<Self, Broken> {
        let (parcels, locations) = (transaction.open_table(INBOXES)?, transaction.open_table(LOCATIONS)?);
        Ok(Self { parcels, locations, claims: transaction.open_table(CLAIMS)?, current: Vec::new() })
    }

    /// The unit that must be loaded to take the next inbox's parcels, and its holder.
    pub fn next(&mut self) -> Result<Option<(UnitId, Option<Incarnation>)>, Broken> {
        loop {
            let Some((key, _)) = self.parcels.range((&*self.current, u64::MAX)..)?.next().transpose()? else {
                return Ok(None);
            };
            self.current = key.value().0.to_vec();
            let unit = match unpack(&self.current)? {
                Address::Unit(unit) => Some(unit),
                Address::Entity(entity) => row(self.locations.get(entity.0)?)?,
            };
            if let Some(unit) = unit {
                return Ok(Some((
                    unit,
                    row::<ClaimRow>(self.claims.get(&*pack(&unit))?)?.map(|claim| claim.holder),
                )));
            }
        }
    }
}

pub fn backlogs(transaction: &ReadTransaction) -> Result<Vec<(Address, usize)>, Broken> {
    let (mut inboxes, mut full) = (Inboxes::open(transaction)?, Vec::new());
    while inboxes.parcels.len()? >= INBOX_PARCELS as u64 && inboxes.next()?.is_some() {
        let inbox = inboxes.parcels.range((&*inboxes.current, 0)..=(&*inboxes.current, u64::MAX))?;
        let count = inbox.take(COUNTED_PARCELS).count();
        if count >= INBOX_PARCELS {
            full.push((unpack(&inboxes.current)?, count));
        }
    }
    Ok(full)
}

pub fn fetch(
    transaction: &ReadTransaction,
    incarnation: Incarnation,
    receipt: &mut Receipt,
) -> Result<(), Broken> {
    let Receipt { parcels, more_parcels: more, others_with_parcels, awaited, .. } = receipt;
    let (mut inboxes, mut bytes) = (Inboxes::open(transaction)?, 0);
    while let Some((unit, holder)) = inboxes.next()? {
        match holder {
            None if awaited.len() < AWAITED_PER_RECEIPT => awaited.push(unit),
            Some(other) if other != incarnation && !others_with_parcels.contains(&other) => {
                others_with_parcels.push(other)
            }
            _ => {}
        }
        if holder != Some(incarnation) {
            continue;
        }
        if bytes >= FETCH_BYTES {
            *more = true;
            break;
        }
        let (to, limit) = (unpack(&inboxes.current)?, bytes + FETCH_BYTES_PER_INBOX);
        for parcel in inboxes.parcels.range((&*inboxes.current, 0)..=(&*inboxes.current, u64::MAX))? {
            if bytes >= limit {
                *more = true;
                break;
            }
            let (key, envelope) = parcel?;
            let Envelope { body, .. } = unpack(envelope.value())?;
            bytes += size_of::<Parcel>() + body.len();
            parcels.push(Parcel { to, number: ParcelNumber(key.value().1), body });
        }
    }
    Ok(())
}
