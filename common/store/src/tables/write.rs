use bytes::Bytes;
use leasehold_proto::{pack, unpack};
use leasehold_world::{Incarnation, calendar::Calendar, entity::WakeTime};
use redb::{Database, ReadableTable, Table, WriteTransaction};

use super::{
    Answer, Broken, CHECKPOINTS, CLAIMS, ClaimRow, JOURNAL, MEMBERS, META, MemberRow, PARKED, create_tables,
    faults, folding, mail, restore, row, waking::WakeTimes,
};
use crate::{
    Call, Commit, Marks, Reply, StoreError, World,
    format::FORMAT_VERSION,
    policy::{self, GRANT_BYTES},
};

/// The call's answer, if writing has settled it. A refusal comes before the call has written anything.
type Written = Result<Option<Answer>, Broken>;

/// Gives the stored format version. A new database gets this build's, and its tables.
pub fn settle_format(database: &Database) -> Result<u32, Broken> {
    let transaction = database.begin_write()?;
    if let Some(stored) = row(transaction.open_table(META)?.get("format")?)? {
        return Ok(stored);
    }
    transaction.open_table(META)?.insert("format", &*pack(&FORMAT_VERSION))?;
    create_tables(&transaction)?;
    transaction.commit()?;
    Ok(FORMAT_VERSION)
}

pub fn is_needed(call: &Call) -> bool {
    match call {
        Call::Commit { commit } => commit.writes(),
        _ => matches!(
            call,
            Call::OpenWorld { .. }
                | Call::Join { .. }
                | Call::Evict { .. }
                | Call::Blame { .. }
                | Call::Clock { .. }
                | Call::Pardon {}
                | Call::RaiseFormat { .. }
                | Call::Restore { .. }
        ),
    }
}

pub fn apply(transaction: &WriteTransaction, marks: &mut Marks, call: &Call) -> Written {
    let in_force =
        || Ok::<u32, Broken>(row(transaction.open_table(META)?.get("format")?)?.unwrap_or_default());
    match call {
        Call::OpenWorld { format, .. } | Call::Join { format, .. } if *format < in_force()? => {
            return Ok(Some(Err(StoreError::NewerFormat(in_force()?))));
        }
        Call::RaiseFormat { format } => {
            let mut supported = *format;
            for member in transaction.open_table(MEMBERS)?.iter()? {
                supported = supported.min(unpack::<MemberRow>(member?.1.value())?.format);
            }
            let raised = supported.max(in_force()?);
            transaction.open_table(META)?.insert("format", &*pack(&raised))?;
            return Ok(Some(Ok(Reply::RaiseFormat(raised))));
        }
        Call::Restore { restore, step } => {
            return Ok(Some(restore::take(transaction, marks, *restore, step)?.map(Reply::Restore)));
        }
        Call::OpenWorld { proposed, start: (time, speed), .. } => {
            let mut meta = transaction.open_table(META)?;
            if meta.get("restore")?.is_some() && meta.get("world")?.is_none() {
                return Ok(Some(Err(policy::half_restored())));
            }
            meta.entry("world")?.or_insert(&*pack(proposed))?;
            meta.entry("calendar")?.or_insert(&*pack(&Calendar::new(*time, *speed, marks.time)))?;
        }
        Call::Clock { change } => {
            let mut meta = transaction.open_table(META)?;
            let calendar: Calendar = row(meta.get("calendar")?)?.unwrap_or_default();
            match change.map_or(Ok(calendar), |change| calendar.changed(change, marks.time)) {
                Ok(changed) => meta.insert("calendar", &*pack(&changed))?,
                Err(refusal) => return Ok(Some(Ok(Reply::Clock(Err(refusal))))),
            };
            // So that no restart takes back a time that was told.
            meta.insert("marks", &*pack(marks))?;
        }
        Call::Join { world, member, format } => {
            let stored: Option<World> = row(transaction.open_table(META)?.get("world")?)?;
            if stored.is_none_or(|stored| stored.id != *world) {
                return Ok(Some(Err(StoreError::OtherWorld(*world))));
            }
            marks.serial += 1;
            let row = MemberRow {
                member: member.clone(),
                format: *format,
                serial: marks.serial,
                last_commit: 0,
                marks: *marks,
            };
            transaction.open_table(MEMBERS)?.entry(member.incarnation.0)?.or_insert(&*pack(&row))?;
        }
        Call::Commit { commit } if commit.writes() => return apply_commit(transaction, marks, commit),
        Call::Evict { incarnation, .. } => return evict(transaction, marks, *incarnation),
        Call::Blame { unit, entity } => faults::blame(transaction, *unit, *entity, marks.time)?,
        Call::Pardon {} => {
            return Ok(Some(Ok(Reply::Pardon(faults::pardon(transaction, &mut marks.parcel)?))));
        }
        _ => {}
    }
    Ok(None)
}

fn apply_commit(transaction: &WriteTransaction, marks: &mut Marks, commit: &Commit) -> Written {
    let mut members = transaction.open_table(MEMBERS)?;
    let Some(member) = row::<MemberRow>(members.get(commit.incarnation.0)?)? else {
        return Ok(Some(Err(StoreError::Sealed)));
    };
    if commit.number <= member.last_commit {
        return Ok(None);
    }
    if commit.number > member.last_commit + 1 {
        // The store has gone back in time, as from a copy of its file, so the worker's memory is void.
        return Ok(Some(Err(StoreError::Sealed)));
    }
    let mut journal = transaction.open_table(JOURNAL)?;
    if let Some(record) = &commit.record {
        journal.insert((commit.incarnation.0, commit.number), &**record)?;
    }
    if let Some(through) = commit.trim_through {
        journal.retain_in((commit.incarnation.0, 0)..=(commit.incarnation.0, through), |_, _| false)?;
    }
    if !(commit.consumed.is_empty() && commit.locations.is_empty() && commit.sent.is_empty()) {
        mail::commit(transaction, &mut marks.parcel, commit)?;
    }
    for parked in &commit.parked {
        marks.parcel.0 += 1;
        transaction.open_table(PARKED)?.insert(marks.parcel.0, &*pack(parked))?;
    }
    for (unit, reasons) in &commit.faults {
        faults::set(transaction, *unit, reasons)?;
    }
    if !(commit.checkpoints.is_empty() && commit.releases.is_empty() && commit.claims.is_empty()) {
        move_units(transaction, marks, commit)?;
    }
    marks.version = marks.version.max(commit.version);
    let member = MemberRow { last_commit: commit.number, marks: *marks, ..member };
    members.insert(commit.incarnation.0, &*pack(&member))?;
    Ok(None)
}

fn move_units(transaction: &WriteTransaction, marks: &mut Marks, commit: &Commit) -> Result<(), Broken> {
    let mut claims = transaction.open_table(CLAIMS)?;
    let mut checkpoints = transaction.open_table(CHECKPOINTS)?;
    let mut wake_times = WakeTimes::open(transaction)?;
    let own = |claim: &ClaimRow| claim.holder == commit.incarnation;
    for checkpoint in &commit.checkpoints {
        let key = pack(&checkpoint.unit);
        let Some(claim) = row(claims.get(&*key)?)?.filter(own) else { continue };
        claims.insert(&*key, &*pack(&ClaimRow { checkpointed_through: commit.number, ..claim }))?;
        put_image(&mut checkpoints, &key, checkpoint.image.as_ref())?;
    }
    for (unit, wake_time) in &commit.releases {
        let key = pack(unit);
        if row(claims.get(&*key)?)?.is_some_and(|claim| own(&claim)) {
            claims.remove(&*key)?;
            wake_times.set(&key, *wake_time)?;
        }
    }
    marks.epoch.0 += u64::from(!commit.claims.is_empty());
    let claim =
        ClaimRow { holder: commit.incarnation, epoch: marks.epoch, checkpointed_through: commit.number };
    let claim = pack(&claim);
    let mut granted_bytes = 0;
    for key in commit.claims.iter().map(pack) {
        if granted_bytes < GRANT_BYTES && claims.get(&*key)?.is_none() {
            claims.insert(&*key, &*claim)?;
            wake_times.clear(&key)?;
            granted_bytes += checkpoints.get(&*key)?.map_or(0, |image| image.value().len());
        }
    }
    Ok(())
}

fn put_image(checkpoints: &mut Table<&[u8], &[u8]>, key: &[u8], image: Option<&Bytes>) -> Result<(), Broken> {
    match image {
        Some(image) => checkpoints.insert(key, &**image)?,
        None => checkpoints.remove(key)?,
    };
    Ok(())
}

fn evict(transaction: &WriteTransaction, marks: &Marks, incarnation: Incarnation) -> Written {
    let mut claims = transaction.open_table(CLAIMS)?;
    let mut checkpoints = transaction.open_table(CHECKPOINTS)?;
    let mut journal = transaction.open_table(JOURNAL)?;
    let mut wake_times = WakeTimes::open(transaction)?;
    let folded = folding::fold(&claims, &checkpoints, &journal, incarnation)?;
    if let Some(damage) = folded.damage {
        return Ok(Some(Err(damage)));
    }
    for (key, image) in folded.changed {
        put_image(&mut checkpoints, &key, image.as_ref())?;
    }
    for key in folded.held {
        claims.remove(&*key)?;
        // Nobody knows when it should wake, so it is loaded once, and released properly.
        if checkpoints.get(&*key)?.is_some() {
            wake_times.set(&key, WakeTime { utc: Some(marks.time), world: None })?;
        }
    }
    journal.retain_in((incarnation.0, 0)..=(incarnation.0, u64::MAX), |_, _| false)?;
    transaction.open_table(MEMBERS)?.remove(incarnation.0)?;
    transaction.open_table(META)?.insert("marks", &*pack(marks))?;
    Ok(None)
}
