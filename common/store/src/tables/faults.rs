//! What game code keeps failing on.

use std::time::Duration;

use leasehold_proto::{pack, unpack};
use leasehold_world::{Address, EntityId, Set, UnitId, UtcMillis};
use redb::{ReadTransaction, ReadableTable, ReadableTableMetadata, WriteTransaction};

use super::{BLAME, Broken, FAULTS, INBOXES, PARKED, mail};
use crate::{Commit, Envelope, ParcelNumber};

/// Once could be chance, such as memory running out during an innocent step. So it takes two blames of a
/// unit or an entity, or four of any entities in one unit.
const WEIGHT_TO_SET_ASIDE: u32 = 4;
const OWN_WEIGHT: u32 = 2;
const MEMBERS_WEIGHT: u32 = 1;
const BLAME_MEMORY: Duration = Duration::from_secs(3600);
const LISTED: usize = 1000;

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
    let shares = match entity {
        Some(entity) => vec![(Address::Entity(entity), OWN_WEIGHT), (unit.into(), MEMBERS_WEIGHT)],
        None => vec![(unit.into(), OWN_WEIGHT)],
    };
    for (culprit, share) in shares {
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
    let reason = "set aside, because its game code keeps hanging or aborting its worker";
    let mut listed: Vec<_> =
        set_aside(transaction)?.into_iter().map(|culprit| (culprit, reason.to_owned())).collect();
    let parked = transaction.open_table(PARKED)?;
    let mut count = listed.len() as u64 + parked.len()?;
    for row in transaction.open_table(FAULTS)?.iter()? {
        let (unit, reasons) = row?;
        let (unit, reasons): (UnitId, Vec<String>) = (unpack(unit.value())?, unpack(reasons.value())?);
        count += reasons.len() as u64;
        listed.extend(
            reasons.into_iter().take(LISTED.saturating_sub(listed.len())).map(|reason| (unit.into(), reason)),
        );
    }
    for row in parked.iter()?.take(LISTED.saturating_sub(listed.len())) {
        let (envelope, reason): (Envelope, String) = unpack(row?.1.value())?;
        listed.extend(envelope.route.first().map(|to| (*to, format!("a parcel: {reason}"))));
    }
    Ok((listed, count))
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
