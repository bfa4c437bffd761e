use std::ops::Bound;

use bytes::Bytes;
use leasehold_proto::{pack, unpack};
use leasehold_world::{Incarnation, UnitId};
use redb::{ReadOnlyTable, ReadTransaction, ReadableTable, ReadableTableMetadata};

use super::{Broken, CHECKPOINTS, CLAIMS, ClaimRow, INBOXES, JOURNAL, row};
use crate::{Claim, Commit, Counts, Grant, Parcel, ParcelNumber};

const PAGE_ROWS: usize = 4096;
const FETCH_BYTES: usize = 4 << 20;
/// Keeps one flooded inbox from holding up the others.
const FETCH_PARCELS_PER_INBOX: usize = 1024;

type Inboxes = ReadOnlyTable<(&'static [u8], u64), &'static [u8]>;

pub fn grants(transaction: &ReadTransaction, commit: &Commit) -> Result<Vec<Grant>, Broken> {
    let claims = transaction.open_table(CLAIMS)?;
    let checkpoints = transaction.open_table(CHECKPOINTS)?;
    let mut grants = Vec::new();
    for &unit in &commit.claims {
        let key = pack(&unit);
        if let Some(claim) = row::<ClaimRow>(claims.get(&*key)?)?
            && claim.holder == commit.incarnation
        {
            let image = checkpoints.get(&*key)?.map(|image| Bytes::copy_from_slice(image.value()));
            grants.push(Grant { unit, epoch: claim.epoch, image });
        }
    }
    Ok(grants)
}

/// The first inbox after `after` that is not empty.
fn next_receiver(inboxes: &Inboxes, after: &[u8]) -> Result<Option<Vec<u8>>, Broken> {
    let first = inboxes.range((after, u64::MAX)..)?.next().transpose()?;
    Ok(first.map(|(key, _)| key.value().0.to_vec()))
}

/// Also says whether some were left out.
pub fn parcels(transaction: &ReadTransaction, holder: Incarnation) -> Result<(Vec<Parcel>, bool), Broken> {
    let claims = transaction.open_table(CLAIMS)?;
    let inboxes = transaction.open_table(INBOXES)?;
    let (mut parcels, mut bytes, mut more) = (Vec::new(), 0, false);
    let mut receiver = Vec::new();
    while let Some(next) = next_receiver(&inboxes, &receiver)? {
        receiver = next;
        if row::<ClaimRow>(claims.get(&*receiver)?)?.is_none_or(|claim| claim.holder != holder) {
            continue;
        }
        let to = unpack(&receiver)?;
        for (index, parcel) in inboxes.range((&*receiver, 0)..=(&*receiver, u64::MAX))?.enumerate() {
            if bytes >= FETCH_BYTES {
                return Ok((parcels, true));
            }
            if index == FETCH_PARCELS_PER_INBOX {
                more = true;
                break;
            }
            let (key, body) = parcel?;
            let body = Bytes::copy_from_slice(body.value());
            bytes += size_of::<Parcel>() + body.len();
            parcels.push(Parcel { to, number: ParcelNumber(key.value().1), body });
        }
    }
    Ok((parcels, more))
}

pub fn awaited(transaction: &ReadTransaction) -> Result<Vec<UnitId>, Broken> {
    let claims = transaction.open_table(CLAIMS)?;
    let inboxes = transaction.open_table(INBOXES)?;
    let mut units = Vec::new();
    let mut receiver = Vec::new();
    while units.len() < PAGE_ROWS
        && let Some(next) = next_receiver(&inboxes, &receiver)?
    {
        receiver = next;
        if claims.get(&*receiver)?.is_none() {
            units.push(unpack(&receiver)?);
        }
    }
    Ok(units)
}

pub fn claims(transaction: &ReadTransaction, after: Option<UnitId>) -> Result<Vec<Claim>, Broken> {
    let after = after.as_ref().map(pack).unwrap_or_default();
    let claims = transaction.open_table(CLAIMS)?;
    let page = claims.range((Bound::Excluded(&*after), Bound::Unbounded))?.take(PAGE_ROWS).map(|claim| {
        let (unit, claim) = claim?;
        let ClaimRow { holder, epoch, .. } = unpack(claim.value())?;
        Ok(Claim { unit: unpack(unit.value())?, holder, epoch })
    });
    page.collect()
}

pub fn counts(transaction: &ReadTransaction) -> Result<Counts, Broken> {
    Ok(Counts {
        records: transaction.open_table(CHECKPOINTS)?.len()?,
        claims: transaction.open_table(CLAIMS)?.len()?,
        parcels: transaction.open_table(INBOXES)?.len()?,
        journal_records: transaction.open_table(JOURNAL)?.len()?,
    })
}
