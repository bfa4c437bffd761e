use std::ops::Bound;

use bytes::Bytes;
use leasehold_proto::{pack, unpack};
use leasehold_world::{Set, UnitId};
use redb::{ReadTransaction, ReadableTable, ReadableTableMetadata};

use super::{Broken, CHECKPOINTS, CLAIMS, ClaimRow, INBOXES, JOURNAL, mail, row, waking};
use crate::{Claim, Commit, Counts, Grant, Times, policy::PAGE_ROWS};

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

pub fn awaited(transaction: &ReadTransaction, now: Times) -> Result<Vec<UnitId>, Broken> {
    let mut units = Set::from_iter(waking::due(transaction, now, PAGE_ROWS / 2)?);
    let mut inboxes = mail::Inboxes::open(transaction)?;
    while units.len() < 2 * PAGE_ROWS
        && let Some((unit, holder)) = inboxes.next()?
    {
        units.extend(holder.is_none().then_some(unit));
    }
    Ok(units.into_iter().collect())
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
