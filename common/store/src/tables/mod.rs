//! The store's tables in redb.

mod faults;
mod folding;
mod mail;
mod read;
mod scan;
mod waking;
mod write;

use std::sync::Arc;

use leasehold_proto::unpack;
use leasehold_world::{Epoch, Incarnation, UtcMillis, Version};
use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Call, Member, OpenError, ParcelNumber, Reply, StoreError, Times, World,
    format::FORMAT_VERSION,
    roster::{Attendance, WallClock},
};

const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
/// Incarnation to [`MemberRow`]. One that has no row is sealed.
const MEMBERS: TableDefinition<u64, &[u8]> = TableDefinition::new("members");
/// Incarnation and record number to record.
const JOURNAL: TableDefinition<(u64, u64), &[u8]> = TableDefinition::new("journal");
/// Unit to [`ClaimRow`].
const CLAIMS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("claims");
/// Unit to image.
const CHECKPOINTS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("checkpoints");
/// Receiver and parcel number to envelope.
const INBOXES: TableDefinition<(&[u8], u64), &[u8]> = TableDefinition::new("inboxes");
/// Entity to unit.
const LOCATIONS: TableDefinition<u64, &[u8]> = TableDefinition::new("locations");
/// Clock and unclaimed unit to wake time, and the same in order of time.
const WAKE_TIMES: TableDefinition<(u8, &[u8]), u64> = TableDefinition::new("wake_times");
const WAKE_ORDER: TableDefinition<(u8, u64, &[u8]), ()> = TableDefinition::new("wake_order");
/// Unit to the reasons for what is parked in it.
const FAULTS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("faults");
/// Parcel number to envelope and reason.
const PARKED: TableDefinition<u64, &[u8]> = TableDefinition::new("parked");
/// Unit or entity to the weight of its blame, and when it was last blamed.
const BLAME: TableDefinition<&[u8], (u32, u64)> = TableDefinition::new("blame");

/// The highest of everything that may only rise. It rides in the row that each commit writes anyway.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Marks {
    time: UtcMillis,
    version: Version,
    epoch: Epoch,
    parcel: ParcelNumber,
    serial: u64,
}

impl Marks {
    fn raise(&mut self, other: Self) {
        self.time = self.time.max(other.time);
        self.version = self.version.max(other.version);
        self.epoch = self.epoch.max(other.epoch);
        self.parcel = self.parcel.max(other.parcel);
        self.serial = self.serial.max(other.serial);
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct MemberRow {
    member: Member,
    serial: u64,
    last_commit: u64,
    marks: Marks,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct ClaimRow {
    holder: Incarnation,
    epoch: Epoch,
    checkpointed_through: u64,
}

/// After one of these the database cannot be used until it is opened again.
#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error(transparent)]
    Database(redb::Error),
    #[error("a row is damaged: {0}")]
    Row(#[from] leasehold_proto::Malformed),
}

macro_rules! from_redb {
    ($($error:ident),*) => {$(
        impl From<redb::$error> for Broken {
            fn from(error: redb::$error) -> Self {
                Self::Database(error.into())
            }
        }
    )*};
}
from_redb!(StorageError, TableError, TransactionError, CommitError);

fn row<T: DeserializeOwned>(
    found: Option<redb::AccessGuard<'_, &'static [u8]>>,
) -> Result<Option<T>, Broken> {
    Ok(found.map(|bytes| unpack(bytes.value())).transpose()?)
}

pub(crate) type Answer = Result<Reply, StoreError>;

pub(crate) struct Tables {
    /// Before the database, so that they are dropped first.
    scans: scan::Scans,
    database: Database,
    marks: Marks,
    attendance: Arc<Mutex<Attendance>>,
}

impl Tables {
    pub fn open(database: Database, wall_clock: WallClock) -> Result<Self, OpenError> {
        let attendance = Arc::new(Mutex::new(Attendance::new(wall_clock)));
        let mut tables = Self { database, marks: Marks::default(), attendance, scans: Default::default() };
        match write::settle_format(&tables.database)? {
            FORMAT_VERSION => tables.load()?,
            found => return Err(OpenError::NewerFormat(found)),
        }
        Ok(tables)
    }

    fn load(&mut self) -> Result<(), Broken> {
        let transaction = self.database.begin_read()?;
        let meta = transaction.open_table(META)?;
        let mut attendance = self.attendance.lock();
        attendance.world = row::<World>(meta.get("world")?)?.map(|world| world.id);
        attendance.calendar = row(meta.get("calendar")?)?.unwrap_or_default();
        self.marks = row(meta.get("marks")?)?.unwrap_or_default();
        for member in transaction.open_table(MEMBERS)?.iter()? {
            let MemberRow { member, marks, .. } = unpack(member?.1.value())?;
            self.marks.raise(marks);
            attendance.seat(member);
        }
        attendance.time(self.marks.time);
        Ok(())
    }

    pub fn attendance(&self) -> Arc<Mutex<Attendance>> {
        self.attendance.clone()
    }

    /// Makes the writes of all calls in one transaction with one sync, and then answers each.
    pub fn run(&mut self, calls: &[Call]) -> Result<Vec<Answer>, Broken> {
        self.marks.time = self.attendance.lock().time(self.marks.time);
        self.scans.end_idle(self.marks.time);
        let mut early = Vec::from_iter(calls.iter().map(|_| None));
        if calls.iter().any(write::is_needed) {
            let transaction = self.database.begin_write()?;
            for (call, early) in calls.iter().zip(&mut early) {
                *early = write::apply(&transaction, &mut self.marks, call)?;
            }
            transaction.commit()?;
            if calls.iter().any(|call| matches!(call, Call::OpenWorld { .. } | Call::Clock { .. })) {
                let calendar = row(self.database.begin_read()?.open_table(META)?.get("calendar")?)?;
                self.attendance.lock().calendar = calendar.unwrap_or_default();
            }
        }
        calls.iter().zip(early).map(|(call, early)| early.map_or_else(|| self.answer(call), Ok)).collect()
    }

    fn answer(&mut self, call: &Call) -> Result<Answer, Broken> {
        let reading = || self.database.begin_read();
        let time = self.attendance.lock().times(self.marks.time);
        Ok(Ok(match call {
            Call::OpenWorld { proposed, .. } => {
                let world: World = row(reading()?.open_table(META)?.get("world")?)?.unwrap_or(*proposed);
                self.attendance.lock().world = Some(world.id);
                Reply::OpenWorld(world)
            }
            Call::Join { member, .. } => {
                let Some(MemberRow { serial, .. }) =
                    row(reading()?.open_table(MEMBERS)?.get(member.incarnation.0)?)?
                else {
                    return Ok(Err(StoreError::Sealed));
                };
                self.attendance.lock().seat(member.clone());
                Reply::Join(crate::Admission { time, serial })
            }
            Call::Evict { incarnation, .. } => {
                self.attendance.lock().unseat(*incarnation);
                Reply::Evict(true)
            }
            Call::Commit { commit } => {
                let mut receipt = crate::Receipt { time, version: self.marks.version, ..Default::default() };
                if !commit.claims.is_empty() {
                    receipt.grants = read::grants(&reading()?, commit)?;
                }
                if commit.fetch_parcels {
                    mail::fetch(&reading()?, commit.incarnation, &mut receipt)?;
                }
                if commit.fetch_parcels || !commit.claims.is_empty() {
                    receipt.set_aside = Some(faults::set_aside(&reading()?)?);
                }
                Reply::Commit(receipt)
            }
            Call::Clock { .. } => Reply::Clock(Ok(Times { utc: self.marks.time, ..time })),
            Call::Claims { after } => Reply::Claims(read::claims(&reading()?, *after)?),
            Call::Awaited {} => Reply::Awaited(read::awaited(&reading()?, time)?),
            Call::Counts {} => Reply::Counts(read::counts(&reading()?)?),
            Call::Usage {} => {
                let usage = leasehold_proto::v1::ProcessUsage::of_this_process();
                Reply::Usage((usage.id, usage.cpu_us))
            }
            Call::Blame { .. } => Reply::Blame(()),
            Call::Faults {} => Reply::Faults(faults::list(&reading()?)?),
            Call::OpenScan {} => return Ok(self.scans.open(reading()?, time.utc)?.map(Reply::OpenScan)),
            Call::ScanPage { scan } => return Ok(self.scans.page(*scan, time.utc)?.map(Reply::ScanPage)),
            Call::Heartbeat { .. } | Call::Roster {} | Call::Pardon {} => {
                unreachable!("these are answered earlier")
            }
        }))
    }
}
