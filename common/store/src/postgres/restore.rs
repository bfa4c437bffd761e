//! Fills an empty store from a backup.

use leasehold_proto::pack;

use super::{
    Failure,
    columns::{Columns, bigint, envelope_columns, key, only, wake_columns},
    connection::{Connection, Values},
};
use crate::{Item, Marks, RestoreId, RestoreStep, Summit, policy};

pub async fn take(on: &mut Connection, restore: RestoreId, step: RestoreStep) -> Result<(), Failure> {
    let own = restore.0.cast_signed();
    match &step {
        RestoreStep::Begin => drop(on.run([("CALL begin_restore($1)", &[&own])]).await?),
        RestoreStep::Put(items) => put(on, own, items).await?,
        RestoreStep::Finish(Summit { format, world, calendar, marks }) => {
            let (id, foundation, calendar) =
                (world.id.0.cast_signed(), pack(&world.foundation), pack(calendar));
            let Marks { time, version, epoch, parcel, serial } = *marks;
            let [time, version, epoch, parcel, serial] =
                [time.0, version.0, epoch.0, parcel.0, serial].map(bigint);
            let format = format.cast_signed();
            let values: Values =
                &[&own, &id, &&*foundation, &&*calendar, &format, &time, &version, &epoch, &parcel, &serial];
            // The planner has seen only empty tables, and `counts` goes by its estimate.
            on.client.batch_execute("ANALYZE checkpoints (unit)").await?;
            on.run([("CALL finish_restore($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)", values)]).await?;
        }
    }
    let [world] = on.run([("SELECT id, restore FROM world", &[])]).await?;
    let (id, last) = (only(&world)?.optional_number("id")?, only(&world)?.optional_number("restore")?);
    Ok(policy::require_own_restore(restore, last.map(RestoreId), id.is_some())?)
}

macro_rules! insert {
    ($table:literal, $columns:literal) => {
        concat!(
            "INSERT INTO ",
            $table,
            " SELECT * FROM unnest(",
            $columns,
            ") ",
            "WHERE (SELECT is_restoring($1)) ON CONFLICT DO NOTHING"
        )
    };
}

async fn put(on: &mut Connection, own: i64, items: &[Item]) -> Result<(), Failure> {
    let mut images: (Vec<_>, Vec<_>) = Default::default();
    let mut locations: (Vec<_>, Vec<_>) = Default::default();
    let mut inboxes: (Vec<_>, Vec<_>, (Vec<_>, Vec<_>, Vec<_>)) = Default::default();
    let mut parked: (Vec<_>, (Vec<_>, Vec<_>, Vec<_>), Vec<_>) = Default::default();
    let mut wakes: (Vec<_>, (Vec<_>, Vec<_>)) = Default::default();
    let mut faults: (Vec<_>, Vec<_>) = Default::default();
    let mut blame: (Vec<_>, Vec<_>, Vec<_>) = Default::default();
    for item in items {
        match item {
            Item::Claimed(_) => {}
            Item::Image(unit, image) => images.extend([(key(*unit), &**image)]),
            Item::Location(entity, unit) => locations.extend([(key(*entity), key(*unit))]),
            Item::Parcel(number, envelope) => inboxes.extend(
                envelope.route.first().map(|to| (key(*to), bigint(number.0), envelope_columns(envelope))),
            ),
            Item::Parked(number, envelope, reason) => {
                parked.extend([(bigint(number.0), envelope_columns(envelope), Vec::from(pack(reason)))])
            }
            Item::Wake(unit, time) => wakes.extend([(key(*unit), wake_columns(*time))]),
            Item::Faults(unit, reasons) => faults.extend([(key(*unit), Vec::from(pack(reasons)))]),
            Item::Blame(culprit, weight, at) => {
                blame.extend([(key(*culprit), weight.cast_signed(), bigint(at.0))])
            }
        }
    }
    on.run([
        (insert!("checkpoints", "$2::bytea[], $3::bytea[]"), &[&own, &images.0, &images.1]),
        (insert!("locations", "$2::bytea[], $3::bytea[]"), &[&own, &locations.0, &locations.1]),
        (
            insert!("inboxes", "$2::bytea[], $3::bigint[], $4::bytea[], $5::bytea[], $6::bytea[]"),
            &[&own, &inboxes.0, &inboxes.1, &inboxes.2.0, &inboxes.2.1, &inboxes.2.2],
        ),
        (
            insert!("parked", "$2::bigint[], $3::bytea[], $4::bytea[], $5::bytea[], $6::bytea[]"),
            &[&own, &parked.0, &parked.1.0, &parked.1.1, &parked.1.2, &parked.2],
        ),
        (
            insert!("wake_times", "$2::bytea[], $3::bigint[], $4::bigint[]"),
            &[&own, &wakes.0, &wakes.1.0, &wakes.1.1],
        ),
        (insert!("faults", "$2::bytea[], $3::bytea[]"), &[&own, &faults.0, &faults.1]),
        (insert!("blame", "$2::bytea[], $3::integer[], $4::bigint[]"), &[&own, &blame.0, &blame.1, &blame.2]),
    ])
    .await
    .map(drop)
}
