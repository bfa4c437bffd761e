use bytes::Bytes;
use leasehold_proto::{pack, unpack};
use leasehold_world::{Incarnation, UnitId};
use redb::{Database, ReadableTable, Table, WriteTransaction};

use super::{Broken, CHECKPOINTS, CLAIMS, ClaimRow, INBOXES, JOURNAL, MEMBERS, META, Marks, MemberRow, row};
use crate::{Call, Commit, StoreError, World, fold::Fold, format::FORMAT_VERSION};

/// No more claims are granted in one commit once their images are this large.
const GRANT_BYTES: usize = 16 << 20;

/// The inner error refuses one call, and is returned before that call has written anything.
type Written = Result<Result<(), StoreError>, Broken>;

/// Gives the stored format version. A new database gets this build's, and its tables.
pub fn settle_format(database: &Database) -> Result<u32, Broken> {
    let transaction = database.begin_write()?;
    if let Some(stored) = row(transaction.open_table(META)?.get("format")?)? {
        return Ok(stored);
    }
    transaction.open_table(META)?.insert("format", &*pack(&FORMAT_VERSION))?;
    transaction.open_table(MEMBERS)?;
    transaction.open_table(JOURNAL)?;
    transaction.open_table(CLAIMS)?;
    transaction.open_table(CHECKPOINTS)?;
    transaction.open_table(INBOXES)?;
    transaction.commit()?;
    Ok(FORMAT_VERSION)
}

pub fn is_needed(call: &Call) -> bool {
    match call {
        Call::Commit { commit } => commit.writes(),
        _ => matches!(call, Call::OpenWorld { .. } | Call::Join { .. } | Call::Evict { .. }),
    }
}

pub fn apply(transaction: &WriteTransaction, marks: &mut Marks, call: &Call) -> Written {
    match call {
        Call::OpenWorld { proposed } => {
            transaction.open_table(META)?.entry("world")?.or_insert(&*pack(proposed))?;
        }
        Call::Join { world, member } => {
            let stored: Option<World> = row(transaction.open_table(META)?.get("world")?)?;
            if stored.is_none_or(|stored| stored.id != *world) {
                return Ok(Err(StoreError::OtherWorld(*world)));
            }
            let row = MemberRow { member: member.clone(), last_commit: 0, marks: *marks };
            transaction.open_table(MEMBERS)?.entry(member.incarnation.0)?.or_insert(&*pack(&row))?;
        }
        Call::Commit { commit } if commit.writes() => return apply_commit(transaction, marks, commit),
        Call::Evict { incarnation, .. } => return evict(transaction, marks, *incarnation),
        _ => {}
    }
    Ok(Ok(()))
}

fn apply_commit(transaction: &WriteTransaction, marks: &mut Marks, commit: &Commit) -> Written {
    let mut members = transaction.open_table(MEMBERS)?;
    let Some(member) = row::<MemberRow>(members.get(commit.incarnation.0)?)? else {
        return Ok(Err(StoreError::Sealed));
    };
    if commit.number <= member.last_commit {
        return Ok(Ok(()));
    }
    if commit.number > member.last_commit + 1 {
        // The store has gone back in time, as from a copy of its file, so the worker's memory is void.
        return Ok(Err(StoreError::Sealed));
    }
    let mut journal = transaction.open_table(JOURNAL)?;
    if let Some(record) = &commit.record {
        journal.insert((commit.incarnation.0, commit.number), &**record)?;
    }
    if let Some(through) = commit.trim_through {
        journal.retain_in((commit.incarnation.0, 0)..=(commit.incarnation.0, through), |_, _| false)?;
    }
    if !(commit.consumed.is_empty() && commit.sent.is_empty()) {
        move_parcels(transaction, marks, commit)?;
    }
    if !(commit.checkpoints.is_empty() && commit.releases.is_empty() && commit.claims.is_empty()) {
        move_units(transaction, marks, commit)?;
    }
    marks.version = marks.version.max(commit.version);
    let member = MemberRow { last_commit: commit.number, marks: *marks, ..member };
    members.insert(commit.incarnation.0, &*pack(&member))?;
    Ok(Ok(()))
}

fn move_parcels(transaction: &WriteTransaction, marks: &mut Marks, commit: &Commit) -> Result<(), Broken> {
    let mut inboxes = transaction.open_table(INBOXES)?;
    for (receiver, through) in &commit.consumed {
        let receiver = pack(receiver);
        inboxes.retain_in((&*receiver, 0)..=(&*receiver, through.0), |_, _| false)?;
    }
    for (receiver, body) in &commit.sent {
        marks.parcel.0 += 1;
        inboxes.insert((&*pack(receiver), marks.parcel.0), &**body)?;
    }
    Ok(())
}

fn move_units(transaction: &WriteTransaction, marks: &mut Marks, commit: &Commit) -> Result<(), Broken> {
    let mut claims = transaction.open_table(CLAIMS)?;
    let mut checkpoints = transaction.open_table(CHECKPOINTS)?;
    let own = |claim: &ClaimRow| claim.holder == commit.incarnation;
    for checkpoint in &commit.checkpoints {
        let key = pack(&checkpoint.unit);
        let Some(claim) = row(claims.get(&*key)?)?.filter(own) else { continue };
        claims.insert(&*key, &*pack(&ClaimRow { checkpointed_through: commit.number, ..claim }))?;
        put_image(&mut checkpoints, &key, checkpoint.image.as_ref())?;
    }
    for key in commit.releases.iter().map(pack) {
        if row(claims.get(&*key)?)?.is_some_and(|claim| own(&claim)) {
            claims.remove(&*key)?;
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
    let own_records = (incarnation.0, 0)..=(incarnation.0, u64::MAX);
    let mut held = Vec::new();
    let mut images = Vec::new();
    {
        let records = journal.range(own_records.clone())?.collect::<Result<Vec<_>, _>>()?;
        let mut fold = Fold::default();
        for claim in claims.iter()? {
            let (key, claim) = claim?;
            let claim: ClaimRow = unpack(claim.value())?;
            if claim.holder == incarnation {
                let unit: UnitId = unpack(key.value())?;
                fold.include(unit, claim.epoch, claim.checkpointed_through);
                held.push(unit);
            }
        }
        for (key, record) in &records {
            let number = key.value().1;
            if fold.replay(number, record.value()).is_err() {
                return Ok(Err(StoreError::Damaged(format!(
                    "journal record {number} of worker {incarnation}"
                ))));
            }
        }
        for (unit, folded) in fold.changed_units() {
            let key = pack(&unit);
            let checkpoint = checkpoints.get(&*key)?;
            match folded.onto(checkpoint.as_ref().map(|image| image.value())) {
                Ok(image) => images.push((key, image)),
                Err(_) => return Ok(Err(StoreError::Damaged(format!("the checkpoint of {unit}")))),
            }
        }
    }
    for (key, image) in images {
        put_image(&mut checkpoints, &key, image.as_ref())?;
    }
    for unit in held {
        claims.remove(&*pack(&unit))?;
    }
    journal.retain_in(own_records, |_, _| false)?;
    transaction.open_table(MEMBERS)?.remove(incarnation.0)?;
    transaction.open_table(META)?.insert("marks", &*pack(marks))?;
    Ok(Ok(()))
}
