use bytes::Bytes;
use leasehold_proto::{pack, unpack};
use leasehold_world::{Incarnation, UnitId};
use redb::ReadableTable;

use super::{Broken, ClaimRow};
use crate::{StoreError, fold::Fold};

type Blob = &'static [u8];

/// Units are given by their keys.
pub struct Folded {
    pub held: Vec<Bytes>,
    /// Each with its new image.
    pub changed: Vec<(Bytes, Option<Bytes>)>,
}

/// What an incarnation's units are with its journal folded in. It writes nothing.
pub fn fold(
    claims: &impl ReadableTable<Blob, Blob>,
    checkpoints: &impl ReadableTable<Blob, Blob>,
    journal: &impl ReadableTable<(u64, u64), Blob>,
    incarnation: Incarnation,
) -> Result<Result<Folded, StoreError>, Broken> {
    let records =
        journal.range((incarnation.0, 0)..=(incarnation.0, u64::MAX))?.collect::<Result<Vec<_>, _>>()?;
    let mut fold = Fold::default();
    let mut result = Folded { held: Vec::new(), changed: Vec::new() };
    for claim in claims.iter()? {
        let (key, claim) = claim?;
        let claim: ClaimRow = unpack(claim.value())?;
        if claim.holder == incarnation {
            fold.include(unpack::<UnitId>(key.value())?, claim.epoch, claim.checkpointed_through);
            result.held.push(Bytes::copy_from_slice(key.value()));
        }
    }
    for (key, record) in &records {
        let number = key.value().1;
        if fold.replay(number, record.value()).is_err() {
            return Ok(Err(StoreError::Damaged(format!("journal record {number} of worker {incarnation}"))));
        }
    }
    for (unit, folded) in fold.changed_units() {
        let key = pack(&unit);
        let checkpoint = checkpoints.get(&*key)?;
        // A damaged checkpoint is left as it is, so that its next holder names it.
        if let Ok(image) = folded.onto(checkpoint.as_ref().map(|image| image.value())) {
            result.changed.push((key, image));
        }
    }
    Ok(Ok(result))
}
