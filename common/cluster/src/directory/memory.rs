use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures::{StreamExt, stream::BoxStream};
use leasehold_world::Map;
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::broadcast,
    time::{Instant, timeout},
};

use super::{Change, Directory, DirectoryError, SESSION_LIFETIME, SessionId, Update};

const QUEUED_UPDATES: usize = 1024;
const EXPIRY_CHECK: Duration = Duration::from_millis(500);

/// The directory of `dev` and of the simulation.
#[derive(Clone)]
pub struct MemoryDirectory(Arc<Mutex<State>>);

struct State {
    keys: BTreeMap<String, String>,
    sessions: Map<SessionId, Session>,
    /// Shared with its copies, since etcd never gives an id twice either.
    last_session: Arc<AtomicI64>,
    updates: broadcast::Sender<Update>,
}

struct Session {
    ends_at: Instant,
    keys: Vec<String>,
}

impl Default for MemoryDirectory {
    fn default() -> Self {
        let updates = broadcast::Sender::new(QUEUED_UPDATES);
        Self(Arc::new(Mutex::new(State {
            keys: BTreeMap::new(),
            sessions: Map::default(),
            last_session: Arc::default(),
            updates,
        })))
    }
}

impl State {
    fn write(&mut self, changes: Vec<Change>) {
        for (key, value) in changes.iter().cloned() {
            match value {
                Some(value) => self.keys.insert(key, value),
                None => self.keys.remove(&key),
            };
        }
        self.updates.send(Update::Changes(changes)).ok();
    }

    fn end_session(&mut self, session: SessionId) {
        if let Some(session) = self.sessions.shift_remove(&session) {
            self.write(session.keys.into_iter().map(|key| (key, None)).collect());
        }
    }
}

impl MemoryDirectory {
    /// One that goes its own way from here. Its sessions start their lifetimes anew, as in a restored etcd.
    pub fn copy(&self) -> Self {
        let (state, ends_at) = (self.0.lock(), Instant::now() + SESSION_LIFETIME);
        let renewed =
            state.sessions.iter().map(|(id, old)| (*id, Session { ends_at, keys: old.keys.clone() }));
        Self(Arc::new(Mutex::new(State {
            keys: state.keys.clone(),
            sessions: renewed.collect(),
            last_session: state.last_session.clone(),
            updates: broadcast::Sender::new(QUEUED_UPDATES),
        })))
    }

    /// The state, after ending the sessions that are overdue.
    fn current(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock();
        let now = Instant::now();
        while let Some((&overdue, _)) = state.sessions.iter().find(|(_, session)| session.ends_at <= now) {
            state.end_session(overdue);
        }
        state
    }

    fn subscribe(&self) -> (Update, broadcast::Receiver<Update>) {
        let state = self.current();
        (Update::Reset(state.keys.clone().into_iter().collect()), state.updates.subscribe())
    }
}

#[async_trait]
impl Directory for MemoryDirectory {
    fn watch(&self) -> BoxStream<'static, Update> {
        let directory = self.clone();
        async_stream::stream! {
            loop {
                let (everything, mut updates) = directory.subscribe();
                yield everything;
                loop {
                    match timeout(EXPIRY_CHECK, updates.recv()).await {
                        Ok(Ok(update)) => yield update,
                        Ok(Err(_lagged)) => break,
                        Err(_quiet) => drop(directory.current()),
                    }
                }
            }
        }
        .boxed()
    }

    async fn open_session(&self) -> Result<SessionId, DirectoryError> {
        let mut state = self.current();
        let session = SessionId(state.last_session.fetch_add(1, Ordering::Relaxed) + 1);
        state
            .sessions
            .insert(session, Session { ends_at: Instant::now() + SESSION_LIFETIME, keys: Vec::new() });
        Ok(session)
    }

    async fn renew(&self, session: SessionId) -> Result<bool, DirectoryError> {
        let ends_at = Instant::now() + SESSION_LIFETIME;
        Ok(self.current().sessions.get_mut(&session).map(|session| session.ends_at = ends_at).is_some())
    }

    async fn close_session(&self, session: SessionId) -> Result<(), DirectoryError> {
        self.current().end_session(session);
        Ok(())
    }

    async fn create(&self, key: &str, value: &str, session: SessionId) -> Result<(), DirectoryError> {
        let mut state = self.current();
        if !state.keys.contains_key(key) {
            let session = state.sessions.get_mut(&session);
            session.ok_or_else(|| DirectoryError("the session has ended".into()))?.keys.push(key.into());
            state.write(vec![(key.into(), Some(value.into()))]);
        }
        Ok(())
    }

    async fn write_if(&self, (key, value): (&str, &str), changes: &[Change]) -> Result<bool, DirectoryError> {
        let mut state = self.current();
        let holds = state.keys.get(key).is_some_and(|found| found == value);
        if holds {
            state.write(changes.to_vec());
        }
        Ok(holds)
    }
}
