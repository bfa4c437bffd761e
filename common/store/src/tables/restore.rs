//! Fills an empty store from a backup.

use leasehold_proto::pack;
use redb::{ReadableTable, WriteTransaction};

use super::{
    BLAME, Broken, CHECKPOINTS, FAULTS, INBOXES, LOCATIONS, META, PARKED, WAKE_ORDER, WAKE_TIMES,
    create_tables, faults, row, waking::WakeTimes,
};
use crate::{Item, Marks, RestoreId, RestoreStep, StoreError, policy};

pub fn take(
    transaction: &WriteTransaction,
    marks: &mut Marks,
    restore: RestoreId,
    step: &RestoreStep,
) -> Result<Result<(), StoreError>, Broken> {
    let meta = transaction.open_table(META)?;
    let (last, has_world) = (row(meta.get("restore")?)?, meta.get("world")?.is_some());
    drop(meta);
    match (step, last == Some(restore)) {
        _ if has_world => {}
        (RestoreStep::Begin, false) => {
            clear(transaction)?;
            transaction.open_table(META)?.insert("restore", &*pack(&restore))?;
            return Ok(Ok(()));
        }
        (RestoreStep::Put(items), true) => put(transaction, items)?,
        (RestoreStep::Finish(summit), true) => {
            marks.raise(summit.marks);
            let mut meta = transaction.open_table(META)?;
            meta.insert("format", &*pack(&summit.format))?;
            meta.insert("world", &*pack(&summit.world))?;
            meta.insert("calendar", &*pack(&summit.calendar))?;
            meta.insert("marks", &*pack(marks))?;
        }
        _ => {}
    }
    Ok(policy::require_own_restore(restore, last, has_world))
}

fn clear(transaction: &WriteTransaction) -> Result<(), Broken> {
    transaction.delete_table(CHECKPOINTS)?;
    transaction.delete_table(INBOXES)?;
    transaction.delete_table(LOCATIONS)?;
    transaction.delete_table(WAKE_TIMES)?;
    transaction.delete_table(WAKE_ORDER)?;
    transaction.delete_table(FAULTS)?;
    transaction.delete_table(PARKED)?;
    transaction.delete_table(BLAME)?;
    create_tables(transaction)
}

fn put(transaction: &WriteTransaction, items: &[Item]) -> Result<(), Broken> {
    let (mut checkpoints, mut inboxes) =
        (transaction.open_table(CHECKPOINTS)?, transaction.open_table(INBOXES)?);
    let (mut locations, mut wake_times) = (transaction.open_table(LOCATIONS)?, WakeTimes::open(transaction)?);
    for item in items {
        match item {
            Item::Claimed(_) => {}
            Item::Image(unit, image) => drop(checkpoints.insert(&*pack(unit), &**image)?),
            Item::Location(entity, unit) => drop(locations.insert(entity.0, &*pack(unit))?),
            Item::Parcel(number, envelope) => {
                let Some(receiver) = envelope.route.first() else { continue };
                inboxes.insert((&*pack(receiver), number.0), &*pack(envelope))?;
            }
            Item::Parked(number, envelope, reason) => {
                transaction.open_table(PARKED)?.insert(number.0, &*pack(&(envelope, reason)))?;
            }
            Item::Wake(unit, time) => wake_times.set(&pack(unit), *time)?,
            Item::Faults(unit, reasons) => faults::set(transaction, *unit, reasons)?,
            Item::Blame(culprit, weight, at) => {
                transaction.open_table(BLAME)?.insert(&*pack(culprit), (*weight, at.0))?;
            }
        }
    }
    Ok(())
}
