//! Seals a member, folds its journal here, and writes the result back. Any step may be repeated or left off.

use std::time::Duration;

use leasehold_world::{Epoch, Incarnation};
use tokio_postgres::Row;

use super::{
    Failure,
    columns::{Columns, key, only},
    connection::Connection,
};
use crate::{fold::Fold, format::FORMAT_VERSION};

/// A build that cannot read the format in force would take images for damaged, and drop their changes.
const SUPPORTED: i32 = FORMAT_VERSION.cast_signed();
const UNITS_PER_STEP: usize = 256;

pub fn include(fold: &mut Fold<'_>, claim: &Row) -> Result<(), Failure> {
    let (holder, epoch) = (Incarnation(claim.number("holder")?), Epoch(claim.number("epoch")?));
    fold.include(claim.unit()?, holder, epoch, claim.number("checkpointed_through")?);
    Ok(())
}

pub fn replay<'a>(fold: &mut Fold<'a>, journal: &'a [Row]) -> Result<(), Failure> {
    for row in journal {
        fold.replay(Incarnation(row.number("incarnation")?), row.number("number")?, row.try_get("record")?);
    }
    Ok(())
}

pub async fn evict(
    on: &mut Connection,
    incarnation: Incarnation,
    silence: Duration,
) -> Result<bool, Failure> {
    let (who, silence) = (incarnation.0.cast_signed(), silence.as_secs_f64() * 1000.0);
    let [sealing] = on.run([("CALL seal($1, $2, $3, NULL)", &[&who, &silence, &SUPPORTED])]).await?;
    if !only(&sealing)?.try_get::<_, bool>("is_done")? {
        return Ok(false);
    }
    let [claims, journal] = on
        .run([
            ("SELECT * FROM claims WHERE holder = $1", &[&who]),
            ("SELECT * FROM journal WHERE incarnation = $1 ORDER BY number", &[&who]),
        ])
        .await?;
    let mut fold = Fold::default();
    claims.iter().try_for_each(|claim| include(&mut fold, claim))?;
    replay(&mut fold, &journal)?;
    fold.require_whole()?;

    let mut changed = Vec::from_iter(fold.changed_units());
    loop {
        let units = changed.split_off(changed.len().saturating_sub(UNITS_PER_STEP));
        let keys = Vec::from_iter(units.iter().copied().map(key));
        let stored = "SELECT unit, image FROM unnest($1::bytea[]) AS changed (unit) LEFT JOIN checkpoints USING (unit)";
        let [stored] = on.run([(stored, &[&keys])]).await?;
        let folded = |row: &Row| {
            let unit = row.unit()?;
            Ok((key(unit), fold.finish(unit, row.slice("image")?).map(Vec::from)))
        };
        let (keys, images): (Vec<_>, Vec<_>) = stored.iter().map(folded).collect::<Result<_, Failure>>()?;
        let is_last = changed.is_empty();
        on.run([("CALL settle($1, $2, $3, $4, $5)", &[&who, &keys, &images, &is_last, &SUPPORTED])]).await?;
        if is_last {
            return Ok(true);
        }
    }
}
