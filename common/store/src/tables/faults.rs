//! What game code keeps failing on.

use std::time::Duration;

use leasehold_proto::{pack, unpack};
use leasehold_world::{Address, Set, UnitId, UtcMillis};
use redb::{ReadTransaction, ReadableTable, WriteTransaction};

use super::{BLAME, Broken, FAULTS, INBOXES};
use crate::{Envelope, ParcelNumber};

/// Once could be chance, such as memory running out during an innocent step.
const BLAMES_TO_SET_ASIDE: u32 = 2;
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

pub fn blame(transaction: &WriteTransaction, unit: UnitId, now: UtcMillis) -> Result<(), Broken> {
    let mut blame = transaction.open_table(BLAME)?;
    blame.retain(|_, (count, last)| {
        count >= BLAMES_TO_SET_ASIDE || now.since(UtcMillis(last)) < BLAME_MEMORY
    })?;
    let count = blame.get(&*pack(&unit))?.map_or(0, |row| row.value().0);
    blame.insert(&*pack(&unit), (count + 1, now.0))?;
    Ok(())
}

fn units_set_aside(blame: &impl ReadableTable<&'static [u8], (u32, u64)>) -> Result<Vec<UnitId>, Broken> {
    let mut units = Vec::new();
    for row in blame.iter()? {
        let (unit, blamed) = row?;
        if blamed.value().0 >= BLAMES_TO_SET_ASIDE {
            units.push(unpack(unit.value())?);
        }
    }
    Ok(units)
}

pub fn set_aside(transaction: &ReadTransaction) -> Result<Vec<UnitId>, Broken> {
    units_set_aside(&transaction.open_table(BLAME)?)
}

pub fn list(transaction: &ReadTransaction) -> Result<(Vec<(UnitId, String)>, u64), Broken> {
    let reason = "set aside: its game code hung or aborted its worker, twice";
    let mut listed: Vec<_> =
        set_aside(transaction)?.into_iter().map(|unit| (unit, reason.to_owned())).collect();
    let mut count = listed.len();
    for row in transaction.open_table(FAULTS)?.iter()? {
        let (unit, reasons) = row?;
        let (unit, reasons): (UnitId, Vec<String>) = (unpack(unit.value())?, unpack(reasons.value())?);
        count += reasons.len();
        listed.extend(
            reasons.into_iter().take(LISTED.saturating_sub(listed.len())).map(|reason| (unit, reason)),
        );
    }
    Ok((listed, count as u64))
}

pub fn pardon(transaction: &WriteTransaction) -> Result<u64, Broken> {
    let mut blame = transaction.open_table(BLAME)?;
    let mut units = Set::from_iter(units_set_aside(&blame)?);
    blame.retain(|_, _| false)?;
    let mut inboxes = transaction.open_table(INBOXES)?;
    for row in transaction.open_table(FAULTS)?.iter()? {
        let unit = unpack(row?.0.value())?;
        let pardon = Envelope { route: vec![Address::Unit(unit)], carries: None, body: Default::default() };
        inboxes.insert((&*pack(&pardon.route[0]), ParcelNumber::PARDON.0), &*pack(&pardon))?;
        units.insert(unit);
    }
    Ok(units.len() as u64)
}
