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
    /// The damaged record that some of them lack.
    pub damage: Option<StoreError>,
}

/// What an incarnation's units are with its journal folded in. It writes nothing.
pub fn fold(
    claims: &impl ReadableTable<Blob, Blob>,
    checkpoints: &impl ReadableTable<Blob, Blob>,
    journal: &impl ReadableTable<(u64, u64), Blob>,
    incarnation: Incarnation,
) -> Result<Folded, Broken> {
    let records =
        journal.range((incarnation.0, 0)..=(incarnation.0, u64::MAX))?.collect::<Result<Vec<_>, _>>()?;
    let mut fold = Fold::default();
    let mut result = Folded { held: Vec::new(), changed: Vec::new(), damage: None };
    for claim in claims.iter()? {
        let (key, claim) = claim?;
        let claim: ClaimRow = unpack(claim.value())?;
        if claim.holder == incarnation {
            fold.include(
                unpack::<UnitId>(key.value())?,
                incarnation,
                claim.epoch,
                claim.checkpointed_through,
            );
            result.held.push(Bytes::copy_from_slice(key.value()));
        }
    }
    for (key, record) in &records {
        fold.replay(incarnation, key.value().1, record.value());
    }
    result.damage = fold.require_whole().err();
    for unit in Vec::from_iter(fold.changed_units()) {
        let key = pack(&unit);
        let image = fold.finish(unit, checkpoints.get(&*key)?.as_ref().map(|image| image.value()));
        result.changed.push((key, image));
    }
    Ok(result)
}
