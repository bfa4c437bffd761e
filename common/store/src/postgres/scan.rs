//! Reads the whole world as of one moment.
//!
//! The server copies it into cursors at once. A snapshot that lasted as long as its reader liked would keep
//! every old version of the rows that each commit rewrites, and slow all of them.

use std::{pin::pin, sync::Arc, time::Duration};

use async_stream::try_stream;
use futures::{Stream, StreamExt, TryStreamExt, stream::BoxStream};
use leasehold_world::{Epoch, UtcMillis, Version};
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};
use tokio_postgres::Row;

use super::{
    Failure,
    columns::{Columns, entity, only},
    connection::Connection,
    evict::{include, replay},
    queries::{TICK, world},
    target::Target,
};
use crate::{
    Extent, Item, Marks, ParcelNumber, ScanId, Summit,
    fold::Fold,
    scans::{OPEN_SCANS, Page, Scans, too_many},
};

const COPY_LIMIT: Duration = Duration::from_secs(900);

type Items = BoxStream<'static, Result<Item, Failure>>;
type Read = fn(&Row) -> Result<Item, Failure>;

const FOLDED: [(&str, &str); 4] = [
    (
        "summit",
        "SELECT world.*, greatest(time, utc::bigint) AS utc, version, epoch, parcel, serial FROM world, highest, present",
    ),
    ("claims", "SELECT * FROM claims ORDER BY unit"),
    ("journal", "SELECT * FROM journal ORDER BY incarnation, number"),
    ("checkpoints", "SELECT unit, image FROM checkpoints"),
];

/// The tables that are passed on as they are, each with its order and the least extent that has it.
const PLAIN: [(&str, &str, Extent, Read); 6] = [
    ("locations", "", Extent::Contents, |row| {
        Ok(Item::Location(entity(row.try_get("entity")?)?, row.unit()?))
    }),
    ("inboxes", "ORDER BY receiver, number", Extent::Contents, |row| {
        let envelope = row.envelope()?;
        if envelope.route.first() != Some(&row.unpacked("receiver")?) {
            return Err(row.damaged("receiver or route"));
        }
        Ok(Item::Parcel(ParcelNumber(row.number("number")?), envelope))
    }),
    ("parked", "ORDER BY number", Extent::Contents, |row| {
        Ok(Item::Parked(ParcelNumber(row.number("number")?), row.envelope()?, row.unpacked("reason")?))
    }),
    ("wake_times", "", Extent::Everything, |row| Ok(Item::Wake(row.unit()?, row.wake_time()?))),
    ("faults", "", Extent::Everything, |row| Ok(Item::Faults(row.unit()?, row.unpacked("reasons")?))),
    ("blame", "", Extent::Everything, |row| {
        Ok(Item::Blame(
            row.unpacked("culprit")?,
            row.small_number("weight")?,
            UtcMillis(row.number("blamed_at")?),
        ))
    }),
];

pub struct Open {
    scans: Mutex<Scans<Items>>,
    /// A scan has one from before its copy is made.
    slots: Arc<Semaphore>,
}

impl Open {
    pub fn new() -> Self {
        Self { scans: Mutex::default(), slots: Semaphore::new(OPEN_SCANS).into() }
    }

    pub async fn start(&self, target: &Target, extent: Extent) -> Result<(ScanId, Option<Summit>), Failure> {
        self.scans.lock().end_idle();
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| too_many())?;
        let on = Connection::open(target).await?;
        let plain = PLAIN.into_iter().filter(move |(_, _, least, _)| *least <= extent);
        let declare =
            |name: &str, query: &str| format!("DECLARE {name} NO SCROLL CURSOR WITH HOLD FOR {query};");
        let cursors = String::from_iter(FOLDED.iter().map(|(name, query)| declare(name, query)).chain(
            plain.clone().map(|(table, order, ..)| declare(table, &format!("SELECT * FROM {table} {order}"))),
        ));
        let copy = async {
            on.client.batch_execute(TICK).await?;
            let copy = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = on;";
            on.client.batch_execute(&format!("{copy} {cursors} COMMIT")).await?;
            on.client.query_typed("FETCH ALL summit", &[]).await
        };
        let top = timeout(COPY_LIMIT, copy).await??;
        let (now, summit) = (only(&top)?.times()?.utc, summit(only(&top)?)?);
        let items = try_stream! {
            let _slot = slot;
            let journal: Vec<Row> = rows(&on, "journal").try_collect().await?;
            let mut fold = Fold::default();
            for await claim in rows(&on, "claims") {
                let claim = claim?;
                include(&mut fold, &claim)?;
                yield Item::Claimed(claim.unit()?);
            }
            replay(&mut fold, &journal)?;
            for await row in rows(&on, "checkpoints") {
                let row = row?;
                let unit = row.unit()?;
                if let Some(image) = fold.finish(unit, row.slice("image")?) {
                    yield Item::Image(unit, image);
                }
            }
            for unit in Vec::from_iter(fold.changed_units()) {
                if let Some(image) = fold.finish(unit, None) {
                    yield Item::Image(unit, image);
                }
            }
            for (table, _, _, read) in plain {
                for await row in rows(&on, table) {
                    yield read(&row?)?;
                }
            }
        };
        Ok((self.scans.lock().add(items.boxed(), now), summit))
    }

    pub async fn page(&self, id: ScanId) -> Result<Vec<Item>, Failure> {
        let (mut items, mut page) = (self.scans.lock().take(id)?, Page::default());
        while !page.is_full()
            && let Some(item) = items.try_next().await?
        {
            page.push(item);
        }
        Ok(self.scans.lock().put_back(id, items, page))
    }
}

fn summit(row: &Row) -> Result<Option<Summit>, Failure> {
    let times = row.times()?;
    let marks = Marks {
        time: times.utc,
        version: Version(row.number("version")?),
        epoch: Epoch(row.number("epoch")?),
        parcel: ParcelNumber(row.number("parcel")?),
        serial: row.number("serial")?,
    };
    let format = row.small_number("format")?;
    Ok(world(row)?.map(|world| Summit { format, world, calendar: times.calendar, marks }))
}

fn rows<'a>(on: &'a Connection, cursor: &'a str) -> impl Stream<Item = Result<Row, Failure>> + 'a {
    const ROWS_PER_FETCH: u64 = 4096;
    try_stream! {
        loop {
            let no_values: [(i32, _); 0] = [];
            let fetched = on.client.query_typed_raw(&format!("FETCH {ROWS_PER_FETCH} {cursor}"), no_values).await?;
            let mut fetched = pin!(fetched);
            while let Some(row) = fetched.try_next().await? {
                yield row;
            }
            if fetched.rows_affected() < Some(ROWS_PER_FETCH) {
                break;
            }
        }
    }
}
