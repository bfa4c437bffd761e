//! The store's tables in redb.

mod read;
mod write;

use std::sync::Arc;

use leasehold_proto::unpack;
use leasehold_world::{Epoch, Incarnation, UtcMillis, Version};
use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Call, Member, OpenError, ParcelNumber, Reply, StoreError, World,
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
/// Receiver and parcel number to parcel.
const INBOXES: TableDefinition<(&[u8], u64), &[u8]> = TableDefinition::new("inboxes");

/// The highest of everything that may only rise. It rides in the row that each commit writes anyway.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Marks {
    time: UtcMillis,
    version: Version,
    epoch: Epoch,
    parcel: ParcelNumber,
}

impl Marks {
    fn raise(&mut self, other: Self) {
        self.time = self.time.max(other.time);
        self.version = self.version.max(other.version);
        self.epoch = self.epoch.max(other.epoch);
        self.parcel = self.parcel.max(other.parcel);
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct MemberRow {
    member: Member,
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
    database: Database,
    marks: Marks,
    attendance: Arc<Mutex<Attendance>>,
}

impl Tables {
    pub fn open(database: Database, wall_clock: WallClock) -> Result<Self, OpenError> {
        let attendance = Arc::new(Mutex::new(Attendance::new(wall_clock)));
        let mut tables = Self { database, marks: Marks::default(), attendance };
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
        let mut refusals = vec![None; calls.len()];
        if calls.iter().any(write::is_needed) {
            let transaction = self.database.begin_write()?;
            for (call, refusal) in calls.iter().zip(&mut refusals) {
                *refusal = write::apply(&transaction, &mut self.marks, call)?.err();
            }
            transaction.commit()?;
        }
        let answer = |(call, refusal): (&Call, Option<StoreError>)| match refusal {
            Some(refusal) => Ok(Err(refusal)),
            None => self.answer(call).map(Ok),
        };
        calls.iter().zip(refusals).map(answer).collect()
    }

    fn answer(&self, call: &Call) -> Result<Reply, Broken> {
        let reading = || self.database.begin_read();
        let time = self.attendance.lock().time(self.marks.time);
        Ok(match call {
            Call::OpenWorld { proposed } => {
                let world: World = row(reading()?.open_table(META)?.get("world")?)?.unwrap_or(*proposed);
                self.attendance.lock().world = Some(world.id);
                Reply::OpenWorld(world)
            }
            Call::Join { member, .. } => {
                self.attendance.lock().seat(member.clone());
                Reply::Join(time)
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
                    (receipt.parcels, receipt.more_parcels) = read::parcels(&reading()?, commit.incarnation)?;
                }
                Reply::Commit(receipt)
            }
            Call::Claims { after } => Reply::Claims(read::claims(&reading()?, *after)?),
            Call::Awaited {} => Reply::Awaited(read::awaited(&reading()?)?),
            Call::Counts {} => Reply::Counts(read::counts(&reading()?)?),
            Call::Heartbeat { .. } | Call::Roster {} => unreachable!("attendance answers these"),
        })
    }
}
