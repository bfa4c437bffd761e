//! The calls that need only a statement or two.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use leasehold_proto::pack;
use leasehold_world::{
    Address, EntityId, Epoch, Incarnation, Set, UnitId, WorldId, WorldTime,
    calendar::{Calendar, ClockChange, ClockError},
    limits::{COUNTED_PARCELS, INBOX_PARCELS},
};
use tokio_postgres::Row;

use super::{
    Failure,
    columns::{Columns, TIMES, bigint, key, only},
    connection::Connection,
};
use crate::{
    Admission, Claim, Counts, Member, Roster, StoreError, Times, World,
    policy::{self, BLAME_MEMORY, FaultList, LISTED_FAULTS, PAGE_ROWS, WEIGHT_TO_SET_ASIDE},
};

pub const TICK: &str = "CALL tick()";
pub const SET_ASIDE: &str = "SELECT culprit FROM blame WHERE weight >= $1 ORDER BY culprit";
pub const TOO_HEAVY: i32 = WEIGHT_TO_SET_ASIDE.cast_signed();
const CLOCK_TRIES: usize = 10;

pub fn world(row: &Row) -> Result<Option<World>, Failure> {
    let world = |id| Ok(World { id: WorldId(id), foundation: row.unpacked("foundation")? });
    row.optional_number("id")?.map(world).transpose()
}

async fn times(on: &mut Connection) -> Result<Times, Failure> {
    let [_, now] = on.run([(TICK, &[]), (TIMES, &[])]).await?;
    only(&now)?.times()
}

pub async fn open_world(
    on: &mut Connection,
    proposed: World,
    (time, speed): (WorldTime, f64),
    format: u32,
) -> Result<World, Failure> {
    let (id, foundation) = (proposed.id.0.cast_signed(), pack(&proposed.foundation));
    let calendar = pack(&Calendar::new(time, speed, times(on).await?.utc));
    let [_, stored] = on
        .run([
            ("CALL open_world($1, $2, $3, $4)", &[&id, &&*foundation, &&*calendar, &format.cast_signed()]),
            ("SELECT id, foundation FROM world", &[]),
        ])
        .await?;
    Ok(world(only(&stored)?)?.ok_or_else(policy::half_restored)?)
}

pub async fn join(
    on: &mut Connection,
    world: WorldId,
    member: Member,
    format: u32,
) -> Result<Admission, Failure> {
    let (me, who) = (member.incarnation.0.cast_signed(), pack(&member));
    let [_, admitted] = on
        .run([
            ("CALL admit($1, $2, $3, $4)", &[&world.0.cast_signed(), &me, &&*who, &format.cast_signed()]),
            ("SELECT utc, calendar, serial FROM times, members WHERE incarnation = $1", &[&me]),
        ])
        .await?;
    let admitted = admitted.first().ok_or(StoreError::Sealed)?;
    Ok(Admission { time: admitted.times()?, serial: admitted.number("serial")? })
}

pub async fn raise_format(on: &mut Connection, format: u32) -> Result<u32, Failure> {
    let [_, world] = on
        .run([("CALL raise_format($1)", &[&format.cast_signed()]), ("SELECT format FROM world", &[])])
        .await?;
    only(&world)?.small_number("format")
}

pub async fn roster(on: &mut Connection) -> Result<Roster, Failure> {
    let seats =
        "SELECT incarnation, member, silence::bigint, caught_up_to, is_sealed FROM roster ORDER BY serial";
    let [_, seats, now] = on.run([(TICK, &[]), (seats, &[]), (TIMES, &[])]).await?;
    let now = only(&now)?;
    let mut roster = Roster {
        world: now.optional_number("id")?.map(WorldId),
        format: now.small_number("format")?,
        members: Vec::new(),
        time: now.times()?,
        all_have_caught_up: true,
    };
    for seat in seats {
        roster.members.push((seat.unpacked("member")?, Duration::from_millis(seat.number("silence")?)));
        roster.all_have_caught_up &= seat.try_get::<_, bool>("is_sealed")?
            || seat.number("caught_up_to")? >= roster.time.calendar.revision;
    }
    Ok(roster)
}

pub async fn clock(
    on: &mut Connection,
    change: Option<ClockChange>,
) -> Result<Result<Times, ClockError>, Failure> {
    for _ in 0..CLOCK_TRIES {
        let [_, now] = on.run([(TICK, &[]), (TIMES, &[])]).await?;
        let (Times { utc, calendar }, seen) = (only(&now)?.times()?, only(&now)?.slice("calendar")?);
        let calendar = match change.map_or(Ok(calendar), |change| calendar.changed(change, utc)) {
            Ok(changed) => changed,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let (changed, seen_at) = (pack(&calendar), bigint(utc.0));
        let [answer] =
            on.run([("CALL change_calendar($1, $2, $3, NULL)", &[&seen, &&*changed, &seen_at])]).await?;
        if only(&answer)?.try_get("is_taken")? {
            return Ok(Ok(Times { utc, calendar }));
        }
    }
    Err(StoreError::Unavailable("PostgreSQL answers too slowly to change the world clock".into()).into())
}

pub async fn claims(on: &mut Connection, after: Option<UnitId>) -> Result<Vec<Claim>, Failure> {
    let page = "SELECT unit, holder, epoch FROM claims WHERE unit > $1 ORDER BY unit LIMIT $2";
    let [page] = on.run([(page, &[&after.map(key).unwrap_or_default(), &(PAGE_ROWS as i64)])]).await?;
    let claim = |row: &Row| {
        Ok(Claim {
            unit: row.unit()?,
            holder: Incarnation(row.number("holder")?),
            epoch: Epoch(row.number("epoch")?),
        })
    };
    page.iter().map(claim).collect()
}

pub async fn awaited(on: &mut Connection) -> Result<Vec<UnitId>, Failure> {
    let now = times(on).await?;
    let (utc, world) = (bigint(now.utc.0), policy::waking_world_time(now).map(|time| bigint(time.0)));
    let awaited = "(SELECT unit FROM wake_times WHERE utc <= $1 ORDER BY utc LIMIT $3::bigint / 2)
        UNION ALL (SELECT unit FROM wake_times WHERE world <= $2 ORDER BY world LIMIT $3 / 2)
        UNION ALL (SELECT unit FROM waiting WHERE holder IS NULL LIMIT $3)";
    let [rows] = on.run([(awaited, &[&utc, &world, &(PAGE_ROWS as i64)])]).await?;
    // It is asked twice a second, and the row stays until somebody mends it.
    static SAID_IN_MINUTE: AtomicU64 = AtomicU64::new(0);
    let minute = now.utc.0 / 60_000;
    let readable = |row: &Row| match row.unit() {
        Err(damage) if SAID_IN_MINUTE.swap(minute, Ordering::Relaxed) != minute => {
            tracing::error!("a wake time or a parcel is passed over: {damage}");
            None
        }
        read => read.ok(),
    };
    Ok(rows.iter().filter_map(readable).collect::<Set<_>>().into_iter().collect())
}

pub async fn backlogs(on: &mut Connection) -> Result<Vec<(Address, usize)>, Failure> {
    let full =
        "SELECT receiver, parcels FROM waiting, LATERAL (
            SELECT count(*) AS parcels FROM (SELECT FROM inboxes WHERE inboxes.receiver = waiting.receiver LIMIT $2) AS first
        ) AS counted WHERE parcels >= $1";
    let [rows] = on.run([(full, &[&(INBOX_PARCELS as i64), &(COUNTED_PARCELS as i64)])]).await?;
    // Nothing can send to a damaged key.
    let full = |row: &Row| Some((row.unpacked("receiver").ok()?, row.number("parcels").ok()? as usize));
    Ok(rows.iter().filter_map(full).collect())
}

pub async fn counts(on: &mut Connection) -> Result<Counts, Failure> {
    // Counting reads every row, so the server's estimate serves for a large world.
    let counts = "SELECT
        (SELECT CASE WHEN reltuples > 100000 THEN reltuples::bigint ELSE (SELECT count(*) FROM checkpoints) END
            FROM pg_class WHERE oid = 'checkpoints'::regclass) AS records,
        (SELECT count(*) FROM claims) AS claims,
        (SELECT count(*) FROM inboxes) AS parcels,
        (SELECT count(*) FROM journal) AS journal_records";
    let [counts] = on.run([(counts, &[])]).await?;
    let count = |column| only(&counts)?.number(column);
    Ok(Counts {
        records: count("records")?,
        claims: count("claims")?,
        parcels: count("parcels")?,
        journal_records: count("journal_records")?,
    })
}

pub async fn blame(on: &mut Connection, unit: UnitId, entity: Option<EntityId>) -> Result<(), Failure> {
    let (culprits, shares): (Vec<_>, Vec<_>) = policy::shares_of_blame(unit, entity)
        .map(|(culprit, share)| (key(culprit), share.cast_signed()))
        .collect();
    let memory = BLAME_MEMORY.as_millis() as i64;
    on.run([("CALL lay_blame($1, $2, $3, $4)", &[&culprits, &shares, &TOO_HEAVY, &memory])]).await.map(drop)
}

fn culprits(set_aside: &[Row]) -> Result<Vec<Address>, Failure> {
    set_aside.iter().map(|row| row.unpacked("culprit")).collect()
}

pub async fn faults(on: &mut Connection) -> Result<(Vec<(Address, String)>, u64), Failure> {
    let parked =
        "SELECT number, route, NULL::bytea AS carries, ''::bytea AS body, reason, (SELECT count(*) FROM parked)
        FROM parked ORDER BY number LIMIT $1";
    let [set_aside, faults, parked] = on
        .run([
            (SET_ASIDE, &[&TOO_HEAVY]),
            ("SELECT * FROM faults ORDER BY unit", &[]),
            (parked, &[&(LISTED_FAULTS as i64)]),
        ])
        .await?;
    let parcels = parked.first().map_or(Ok(0), |row| row.number("count"))?;
    let mut list = FaultList::new(culprits(&set_aside)?, parcels);
    for row in faults {
        list.add_unit(row.unit()?, row.unpacked("reasons")?);
    }
    for row in parked {
        list.add_parcel(&row.envelope()?, &row.unpacked::<String>("reason")?);
    }
    Ok(list.finish())
}

pub async fn pardon(on: &mut Connection) -> Result<u64, Failure> {
    let [answer] = on.run([("CALL pardon($1, NULL)", &[&TOO_HEAVY])]).await?;
    only(&answer)?.number("pardoned")
}
