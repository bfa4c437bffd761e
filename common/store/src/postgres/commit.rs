//! A commit and its receipt, in one round trip.

use std::pin::pin;

use bytes::Bytes;
use futures::TryStreamExt;
use leasehold_proto::pack;
use leasehold_world::{Address, Epoch, Incarnation, Map, Version};
use tokio_postgres::{Row, types::ToSql};

use super::{
    Failure,
    columns::{Columns, TIMES, address, bigint, envelope_columns, key, only, unit, wake_columns},
    connection::{Connection, Values},
    queries::{SET_ASIDE, TOO_HEAVY},
};
use crate::{
    Commit, Grant, Parcel, ParcelNumber, Receipt,
    policy::{self, AWAITED_PER_RECEIPT, FETCH_BYTES, FETCH_BYTES_PER_INBOX, GRANT_BYTES},
};

const WRITE: &str = "CALL commit_steps($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15,
    $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30)";
const GRANTS: &str = "SELECT unit, claims.epoch, image, (SELECT version FROM highest) AS version
    FROM unnest($2::bytea[]) WITH ORDINALITY AS wanted (unit, place)
    JOIN claims USING (unit) LEFT JOIN checkpoints USING (unit) WHERE holder = $1 ORDER BY place";
const FETCH: &str = "SELECT * FROM fetch_parcels($1, $2, $3, $4, $5)";
const SLEEPERS: &str = "SELECT unit, epoch, image, places FROM (
        SELECT coalesce(moved_to, (SELECT unit FROM locations WHERE entity = sought)) AS unit,
            array_agg(place) AS places
        FROM unnest($1::bigint[], $2::bytea[], $3::bytea[]) AS peeks (place, sought, moved_to) GROUP BY 1
    ) AS found JOIN checkpoints USING (unit) WHERE NOT EXISTS (SELECT FROM claims WHERE unit = found.unit)";

/// The unit that an envelope peeked at, the epoch of its checkpoint, and what was seen.
type Peek = (Option<Vec<u8>>, Option<i64>, Option<Vec<u8>>);

pub async fn commit(on: &mut Connection, commit: &Commit) -> Result<Receipt, Failure> {
    let me = commit.incarnation.0.cast_signed();
    let [number, time, version, revision, grant_bytes] =
        [commit.number, commit.time.0, commit.version.0, commit.caught_up_to, GRANT_BYTES as u64].map(bigint);
    let (record, trim_through) = (commit.record.as_deref(), commit.trim_through.map(bigint));
    let consumed: (Vec<_>, Vec<_>) =
        commit.consumed.iter().map(|(receiver, through)| (key(*receiver), bigint(through.0))).collect();
    let locations = Map::from_iter(commit.locations.iter().copied());
    let moved: (Vec<_>, Vec<_>) = locations.iter().map(|(entity, to)| (key(*entity), to.map(key))).collect();
    let sent: (Vec<_>, Vec<_>, Vec<_>) = commit.sent.iter().map(envelope_columns).collect();
    let peeked: (Vec<_>, Vec<_>, Vec<_>) = peek(on, commit).await?.into_iter().collect();
    let (parked, reasons): ((Vec<_>, Vec<_>, Vec<_>), Vec<_>) = commit
        .parked
        .iter()
        .map(|(envelope, reason)| (envelope_columns(envelope), Vec::from(pack(reason))))
        .collect();
    let faults: (Vec<_>, Vec<_>) = (commit.faults.iter())
        .map(|(unit, reasons)| (key(*unit), (!reasons.is_empty()).then(|| Vec::from(pack(reasons)))))
        .collect();
    let checkpoints: (Vec<_>, Vec<_>) = commit
        .checkpoints
        .iter()
        .map(|checkpoint| (key(checkpoint.unit), checkpoint.image.as_deref()))
        .collect();
    let (released, until): (Vec<_>, (Vec<_>, Vec<_>)) =
        commit.releases.iter().map(|(unit, time)| (key(*unit), wake_columns(*time))).collect();
    let claims = Vec::from_iter(commit.claims.iter().copied().map(key));
    #[rustfmt::skip]
    let write: Values = &[
        &me, &number, &time, &version, &revision,
        &record, &trim_through,
        &consumed.0, &consumed.1,
        &moved.0, &moved.1,
        &sent.0, &sent.1, &sent.2,
        &peeked.0, &peeked.1, &peeked.2,
        &parked.0, &parked.1, &parked.2, &reasons,
        &faults.0, &faults.1,
        &checkpoints.0, &checkpoints.1,
        &released, &until.0, &until.1,
        &claims, &grant_bytes,
    ];
    let limits = [FETCH_BYTES, FETCH_BYTES_PER_INBOX, size_of::<Parcel>(), AWAITED_PER_RECEIPT]
        .map(|limit| limit as i32);
    let (check, grants, fetch): (Values, Values, Values) = (
        &[&me, &time, &revision, &number],
        &[&me, &claims],
        &[&me, &limits[0], &limits[1], &limits[2], &limits[3]],
    );

    let has_claims = !claims.is_empty();
    let statements: [Option<(_, Values)>; _] = [
        Some(if commit.writes() { (WRITE, write) } else { ("CALL attend($1, $2, $3, $4)", check) }),
        has_claims.then_some((GRANTS, grants)),
        commit.fetch_parcels.then_some((FETCH, fetch)),
        (has_claims || commit.fetch_parcels).then_some((SET_ASIDE, &[&TOO_HEAVY])),
        // Last, so that it is no earlier than the time of whoever sent or released what is in the receipt.
        Some((TIMES, &[])),
    ];
    let mut answers = on.pipeline(&Vec::from_iter(statements.into_iter().flatten())).await?.into_iter();
    let [_, granted, fetched, set_aside, times] = statements.map(|sent| sent.and_then(|_| answers.next()));

    let times = only(times.as_deref().unwrap_or_default())?;
    let mut receipt =
        Receipt { time: times.times()?, format: times.small_number("format")?, ..Receipt::default() };
    for row in granted.iter().flatten() {
        let image = row.slice("image")?.map(Bytes::copy_from_slice);
        receipt.grants.push(Grant { unit: row.unit()?, epoch: Epoch(row.number("epoch")?), image });
        receipt.version = Version(row.number("version")?);
    }
    fetched.iter().flatten().try_for_each(|row| add_parcels(row, &mut receipt))?;
    // A damaged key names nothing that a worker could run, so it must not stop them all. A scan reports it.
    receipt.set_aside =
        set_aside.map(|rows| rows.iter().filter_map(|row| row.unpacked("culprit").ok()).collect());
    Ok(receipt)
}

fn add_parcels(row: &Row, receipt: &mut Receipt) -> Result<(), Failure> {
    let (receivers, numbers, bodies): (Vec<&[u8]>, Vec<i64>, Vec<Vec<u8>>) =
        (row.try_get("receivers")?, row.try_get("numbers")?, row.try_get("bodies")?);
    for ((to, number), body) in receivers.into_iter().zip(numbers).zip(bodies) {
        receipt.parcels.push(Parcel {
            to: address(to)?,
            number: ParcelNumber(number.cast_unsigned()),
            body: body.into(),
        });
    }
    let (others, awaited): (Vec<i64>, Vec<&[u8]>) = (row.try_get("others")?, row.try_get("awaited")?);
    receipt.more_parcels = row.try_get("more")?;
    receipt.others_with_parcels =
        others.into_iter().map(|other| Incarnation(other.cast_unsigned())).collect();
    receipt.awaited = awaited.into_iter().flat_map(unit).collect();
    Ok(())
}

/// One for each envelope. SQL cannot read an image, so this is done first, and the commit checks that it holds.
async fn peek(on: &mut Connection, commit: &Commit) -> Result<Vec<Peek>, Failure> {
    let mut peeks = vec![Peek::default(); commit.sent.len()];
    let sought = commit.sent.iter().zip(0_i64..).filter_map(|(envelope, place)| {
        let entity = policy::peeked_entity(envelope)?;
        let moved_to = commit.locations.iter().rfind(|(moved, _)| *moved == entity).and_then(|(_, to)| *to);
        Some((place, key(Address::Entity(entity)), moved_to.map(key)))
    });
    let (places, entities, moves): (Vec<_>, Vec<_>, Vec<_>) = sought.collect();
    if places.is_empty() {
        return Ok(peeks);
    }
    let (statement, values): (_, [&(dyn ToSql + Sync); _]) =
        (on.prepare(SLEEPERS).await?, [&places, &entities, &moves]);
    let mut sleepers = pin!(on.client.query_raw(&statement, values).await?);
    while let Some(row) = sleepers.try_next().await? {
        let (unit, epoch) = (row.unit()?, row.try_get("epoch")?);
        for place in row.try_get::<_, Vec<i64>>("places")?.into_iter().map(|place| place as usize) {
            if let Some(seen) = policy::peek(&commit.sent[place], unit, row.slice("image")?) {
                peeks[place] = (Some(key(unit)), epoch, Some(seen));
            }
        }
    }
    Ok(peeks)
}
