//! The store's tables in redb.

mod faults;
mod folding;
mod mail;
mod read;
mod restore;
mod scan;
mod waking;
mod write;

use std::sync::Arc;

use leasehold_proto::unpack;
use leasehold_world::{Epoch, Incarnation};
use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Call, Marks, Member, OpenError, Reply, StoreError, Times, World,
    format::require_readable,
    policy,
    roster::{Attendance, WallClock},
    scans::Scans,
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
    /// The newest that it supports.
    format: u32,
    serial: u64,
    last_commit: u64,
    /// They ride in the row that each commit writes anyway.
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
    #[error("a row of its file is damaged ({0}); start again, which checks the whole file")]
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

fn create_tables(transaction: &WriteTransaction) -> Result<(), Broken> {
    transaction.open_table(MEMBERS)?;
    transaction.open_table(JOURNAL)?;
    transaction.open_table(CLAIMS)?;
    transaction.open_table(CHECKPOINTS)?;
    transaction.open_table(INBOXES)?;
    transaction.open_table(LOCATIONS)?;
    transaction.open_table(WAKE_TIMES)?;
    transaction.open_table(WAKE_ORDER)?;
    transaction.open_table(FAULTS)?;
    transaction.open_table(PARKED)?;
    transaction.open_table(BLAME)?;
    Ok(())
}

fn row<T: DeserializeOwned>(
    found: Option<redb::AccessGuard<'_, &'static [u8]>>,
) -> Result<Option<T>, Broken> {
    Ok(found.map(|bytes| unpack(bytes.value())).transpose()?)
}

pub(crate) type Answer = Result<Reply, StoreError>;

pub(crate) struct Tables {
    /// Before the database, so that they are dropped first.
    scans: Scans<scan::Items>,
    database: Database,
    marks: Marks,
    attendance: Arc<Mutex<Attendance>>,
}

impl Tables {
    pub fn open(database: Database, wall_clock: WallClock) -> Result<Self, OpenError> {
        let attendance = Arc::new(Mutex::new(Attendance::new(wall_clock)));
        let mut tables = Self { database, marks: Marks::default(), attendance, scans: Default::default() };
        require_readable(write::settle_format(&tables.database)?).map_err(OpenError::Unreadable)?;
        tables.load()?;
        Ok(tables)
    }

    pub fn start_anew(&mut self, wall_clock: WallClock) -> Result<(), Broken> {
        (*self.attendance.lock(), self.scans) = (Attendance::new(wall_clock), Scans::default());
        self.load()
    }

    fn load_meta(&self) -> Result<(), Broken> {
        let meta = self.database.begin_read()?.open_table(META)?;
        let mut attendance = self.attendance.lock();
        attendance.world = row::<World>(meta.get("world")?)?.map(|world| world.id);
        attendance.calendar = row(meta.get("calendar")?)?.unwrap_or_default();
        attendance.format = row(meta.get("format")?)?.unwrap_or_default();
        attendance.time(self.marks.time);
        Ok(())
    }

    fn load(&mut self) -> Result<(), Broken> {
        let transaction = self.database.begin_read()?;
        let meta = transaction.open_table(META)?;
        self.marks = row(meta.get("marks")?)?.unwrap_or_default();
        for member in transaction.open_table(MEMBERS)?.iter()? {
            let MemberRow { member, marks, .. } = unpack(member?.1.value())?;
            self.marks.raise(marks);
            self.attendance.lock().seat(member);
        }
        self.load_meta()
    }

    pub fn attendance(&self) -> Arc<Mutex<Attendance>> {
        self.attendance.clone()
    }

    /// Makes the writes of all calls in one transaction with one sync, and then answers each.
    pub fn run(&mut self, calls: &[Call]) -> Result<Vec<Answer>, Broken> {
        self.marks.time = self.attendance.lock().time(self.marks.time);
        self.scans.end_idle();
        let mut early = Vec::from_iter(calls.iter().map(|_| None));
        if calls.iter().any(write::is_needed) {
            let transaction = self.database.begin_write()?;
            for (call, early) in calls.iter().zip(&mut early) {
                *early = write::apply(&transaction, &mut self.marks, call)?;
            }
            transaction.commit()?;
            if !calls.iter().all(|call| matches!(call, Call::Commit { .. })) {
                self.load_meta()?;
            }
        }
        calls.iter().zip(early).map(|(call, early)| early.map_or_else(|| self.answer(call), Ok)).collect()
    }

    fn answer(&mut self, call: &Call) -> Result<Answer, Broken> {
        let reading = || self.database.begin_read();
        let time = self.attendance.lock().times(self.marks.time);
        let format = self.attendance.lock().format;
        Ok(Ok(match call {
            Call::OpenWorld { proposed, .. } => {
                Reply::OpenWorld(row(reading()?.open_table(META)?.get("world")?)?.unwrap_or(*proposed))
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
                let mut receipt =
                    crate::Receipt { time, format, version: self.marks.version, ..Default::default() };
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
            Call::Backlogs {} => Reply::Backlogs(mail::backlogs(&reading()?)?),
            Call::Usage {} => Reply::Usage(policy::usage()),
            Call::Blame { .. } => Reply::Blame(()),
            Call::Faults {} => Reply::Faults(faults::list(&reading()?)?),
            Call::StartScan { extent } => {
                if let Err(full) = self.scans.require_room() {
                    return Ok(Err(full));
                }
                let transaction = reading()?;
                let summit = scan::summit(&transaction, self.marks)?;
                let items = scan::items(&transaction, *extent)?;
                Reply::StartScan((self.scans.add(items, time.utc), summit))
            }
            Call::NextItems { scan } => return Ok(scan::page(&mut self.scans, *scan)?.map(Reply::NextItems)),
            Call::Heartbeat { .. }
            | Call::Roster {}
            | Call::Pardon {}
            | Call::RaiseFormat { .. }
            | Call::Restore { .. } => {
                unreachable!("these are answered earlier")
            }
        }))
    }
}
