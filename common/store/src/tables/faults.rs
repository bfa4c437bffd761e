//! What game code keeps failing on.

use leasehold_proto::{pack, unpack};
use leasehold_world::{Address, EntityId, Set, UnitId, UtcMillis};
use redb::{ReadTransaction, ReadableTable, ReadableTableMetadata, WriteTransaction};

use super::{BLAME, Broken, FAULTS, INBOXES, PARKED, mail};
use crate::{
    Commit, Envelope, ParcelNumber,
    policy::{self, BLAME_MEMORY, FaultList, LISTED_FAULTS, WEIGHT_TO_SET_ASIDE},
};

pub fn set(transaction: &WriteTransaction, unit: UnitId, reasons: &[String]) -> Result<(), Broken> {
    let mut faults = transaction.open_table(FAULTS)?;
    match reasons {
        [] => faults.remove(&*pack(&unit))?,
        _ => faults.insert(&*pack(&unit), &*pack(&reasons))?,
    };
    Ok(())
}

pub fn blame(
    transaction: &WriteTransaction,
    unit: UnitId,
    entity: Option<EntityId>,
    now: UtcMillis,
) -> Result<(), Broken> {
    let mut blame = transaction.open_table(BLAME)?;
    blame.retain(|_, (weight, last)| {
        weight >= WEIGHT_TO_SET_ASIDE || now.since(UtcMillis(last)) < BLAME_MEMORY
    })?;
    for (culprit, share) in policy::shares_of_blame(unit, entity) {
        let weight = blame.get(&*pack(&culprit))?.map_or(0, |row| row.value().0);
        blame.insert(&*pack(&culprit), (weight + share, now.0))?;
    }
    Ok(())
}

fn culprits(blame: &impl ReadableTable<&'static [u8], (u32, u64)>) -> Result<Vec<Address>, Broken> {
    let mut culprits = Vec::new();
    for row in blame.iter()? {
        let (culprit, blamed) = row?;
        if blamed.value().0 >= WEIGHT_TO_SET_ASIDE {
            culprits.push(unpack(culprit.value())?);
        }
    }
    Ok(culprits)
}

pub fn set_aside(transaction: &ReadTransaction) -> Result<Vec<Address>, Broken> {
    culprits(&transaction.open_table(BLAME)?)
}

pub fn list(transaction: &ReadTransaction) -> Result<(Vec<(Address, String)>, u64), Broken> {
    let parked = transaction.open_table(PARKED)?;
    let mut list = FaultList::new(set_aside(transaction)?, parked.len()?);
    for row in transaction.open_table(FAULTS)?.iter()? {
        let (unit, reasons) = row?;
        list.add_unit(unpack(unit.value())?, unpack(reasons.value())?);
    }
    for row in parked.iter()?.take(LISTED_FAULTS) {
        let (envelope, reason): (Envelope, String) = unpack(row?.1.value())?;
        list.add_parcel(&envelope, &reason);
    }
    Ok(list.finish())
}

pub fn pardon(transaction: &WriteTransaction, last_number: &mut ParcelNumber) -> Result<u64, Broken> {
    let mut blame = transaction.open_table(BLAME)?;
    let mut pardoned = Set::from_iter(culprits(&blame)?);
    blame.retain(|_, _| false)?;
    for row in transaction.open_table(FAULTS)?.iter()? {
        pardoned.insert(Address::Unit(unpack(row?.0.value())?));
    }
    for unit in pardoned.iter().filter(|pardoned| matches!(pardoned, Address::Unit(_))) {
        let pardon = Envelope { route: vec![*unit], ..Envelope::default() };
        transaction.open_table(INBOXES)?.insert((&*pack(unit), ParcelNumber::PARDON.0), &*pack(&pardon))?;
    }
    let mut again = Commit::default();
    for row in transaction.open_table(PARKED)?.extract_if(.., |_, _| true)? {
        again.sent.push(unpack::<(Envelope, String)>(row?.1.value())?.0);
    }
    mail::commit(transaction, last_number, &again)?;
    Ok((pardoned.len() + again.sent.len()) as u64)
}
