//! The two back ends that run in this process. They share their tables, so tests run the real code.

use std::{fs, io, path::Path, sync::Arc, thread};

use futures::{
    FutureExt,
    future::{self, BoxFuture},
};
use parking_lot::Mutex;
use redb::{Database, DatabaseError, StorageError, backends::InMemoryBackend};
use tokio::sync::{mpsc, oneshot, watch};

use crate::{
    Call, Store, StoreError, WallClock,
    roster::Attendance,
    tables::{Answer, Broken, Tables},
};

const FILE_NAME: &str = "world.redb";
const QUEUED_CALLS: usize = 4096;
const CALLS_PER_SYNC: usize = 256;
const CACHE_BYTES: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another process is using it; stop that process, or choose another --data folder")]
    InUse,
    #[error(
        "its file is damaged ({0}); restore a backup into a new folder, or copy this one and save what can \
         still be read with `leasehold backup FILE --rescue COPY`"
    )]
    Damaged(String),
    #[error(transparent)]
    Unreadable(StoreError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Broken(#[from] Broken),
}

impl From<DatabaseError> for OpenError {
    fn from(error: DatabaseError) -> Self {
        match error {
            DatabaseError::DatabaseAlreadyOpen => Self::InUse,
            DatabaseError::Storage(StorageError::Corrupted(cause)) => Self::Damaged(cause),
            other => Broken::Database(other.into()).into(),
        }
    }
}

/// redb in a folder. One thread writes, with one sync for all calls that queued during the last.
pub struct DiskStore {
    attendance: Arc<Mutex<Attendance>>,
    queue: mpsc::Sender<(Call, oneshot::Sender<Answer>)>,
    failure: watch::Receiver<String>,
    /// Dropped after `queue`, whose end stops the thread.
    _writer: JoinOnDrop,
}

/// A database that was closed opens again without a repair.
struct JoinOnDrop(Option<thread::JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        self.0.take().map(thread::JoinHandle::join);
    }
}

impl DiskStore {
    /// It checks every page first, since a damaged key would make its chunk look untouched.
    pub fn open(folder: &Path, wall_clock: WallClock) -> Result<Self, OpenError> {
        fs::create_dir_all(folder)?;
        let database = Database::builder()
            .set_cache_size(CACHE_BYTES)
            .set_check_integrity_on_open(true)
            .create(folder.join(FILE_NAME))?;
        // A new file is durable only once the folders that name it are.
        #[cfg(unix)]
        for folder in folder.canonicalize()?.ancestors().take(2) {
            fs::File::open(folder)?.sync_all()?;
        }
        Self::start(database, wall_clock)
    }

    /// Only for copying out of a file that [`open`](Self::open) refuses.
    pub fn open_unchecked(folder: &Path, wall_clock: WallClock) -> Result<Self, OpenError> {
        let database = Database::builder().set_cache_size(CACHE_BYTES).open(folder.join(FILE_NAME));
        Self::start(database.map_err(|error| Broken::Database(error.into()))?, wall_clock)
    }

    fn start(database: Database, wall_clock: WallClock) -> Result<Self, OpenError> {
        let tables = Tables::open(database, wall_clock)?;
        let attendance = tables.attendance();
        let (queue, calls) = mpsc::channel(QUEUED_CALLS);
        let (failed, failure) = watch::channel("its writer stopped".to_owned());
        let writer = thread::Builder::new().name("store-writer".into()).spawn(move || {
            if let Err(error) = write_calls(tables, calls) {
                failed.send_replace(error.to_string());
            }
        })?;
        Ok(Self { attendance, queue, failure, _writer: JoinOnDrop(Some(writer)) })
    }

    /// Ends, with the cause, when the store can write no more. The process should then stop.
    pub async fn failure(&self) -> String {
        let mut failure = self.failure.clone();
        failure.changed().await.ok();
        failure.borrow().clone()
    }
}

fn write_calls(
    mut tables: Tables,
    mut queue: mpsc::Receiver<(Call, oneshot::Sender<Answer>)>,
) -> Result<(), Broken> {
    let mut waiting = Vec::new();
    while queue.blocking_recv_many(&mut waiting, CALLS_PER_SYNC) > 0 {
        let (calls, callers): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
        for (caller, answer) in callers.into_iter().zip(tables.run(&calls)?) {
            caller.send(answer).ok();
        }
    }
    Ok(())
}

impl Store for DiskStore {
    fn call(&self, call: Call) -> BoxFuture<'static, Answer> {
        if let Some(answer) = self.attendance.lock().answer(&call).transpose() {
            return future::ready(answer).boxed();
        }
        let (caller, answer) = oneshot::channel();
        self.queue.try_send((call, caller)).ok();
        answer
            .map(|answer| {
                answer.map_err(|_| StoreError::Unavailable("it is overloaded or has stopped".into()))?
            })
            .boxed()
    }
}

/// For tests and the simulation: it answers on the caller's thread, at once.
pub struct MemoryStore(Mutex<Tables>, WallClock);

impl MemoryStore {
    pub fn new(wall_clock: WallClock) -> Self {
        let database = Database::builder().create_with_backend(InMemoryBackend::new());
        let tables = Tables::open(database.expect("memory is writable"), wall_clock.clone());
        Self(Mutex::new(tables.expect("a new database opens")), wall_clock)
    }

    /// Forgets all that is not in its tables, as a new process would.
    pub fn restart(&self) {
        self.0.lock().start_anew(self.1.clone()).expect("memory is readable");
    }
}

impl Store for MemoryStore {
    fn call(&self, call: Call) -> BoxFuture<'static, Answer> {
        let mut tables = self.0.lock();
        let at_once = tables.attendance().lock().answer(&call).transpose();
        future::ready(at_once.unwrap_or_else(|| tables.run(&[call]).expect("memory is writable").remove(0)))
            .boxed()
    }
}
