//! The lease directory: a small watched key-value store. It says who *should* hold a unit.

#[cfg(feature = "etcd")]
mod etcd;
mod memory;

use std::time::Duration;

use async_trait::async_trait;
#[cfg(feature = "etcd")]
pub use etcd::Etcd;
use futures::stream::BoxStream;
pub use memory::MemoryDirectory;
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::Waiting;

/// etcd's shortest lease.
pub const SESSION_LIFETIME: Duration = Duration::from_secs(2);
const RENEWAL_INTERVAL: Duration = Duration::from_millis(300);
/// etcd's limit for one transaction.
pub const CHANGES_PER_WRITE: usize = 128;

/// A key, and its new value. `None` deletes it.
pub type Change = (String, Option<String>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Update {
    /// Everything. It comes first, and again whenever changes may have been missed.
    Reset(Vec<(String, String)>),
    Changes(Vec<Change>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SessionId(pub i64);

/// The call may or may not have taken effect.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct DirectoryError(pub String);

#[async_trait]
pub trait Directory: Send + Sync {
    /// Never ends: it reconnects by itself.
    fn watch(&self) -> BoxStream<'static, Update>;
    async fn open_session(&self) -> Result<SessionId, DirectoryError>;
    /// `false` if the session has ended.
    async fn renew(&self, session: SessionId) -> Result<bool, DirectoryError>;
    async fn close_session(&self, session: SessionId) -> Result<(), DirectoryError>;
    /// Puts a key that lasts as long as the session, unless the key exists.
    async fn create(&self, key: &str, value: &str, session: SessionId) -> Result<(), DirectoryError>;
    /// Makes all changes if the `guard` key has that value, and says whether it had.
    async fn write_if(&self, guard: (&str, &str), changes: &[Change]) -> Result<bool, DirectoryError>;
}

/// Takes `key` whenever it is `vacant`, and keeps it until `stop`. Both elections and a worker's presence
/// are this.
pub async fn keep_key(
    directory: &dyn Directory,
    (key, value): (String, String),
    mut vacant: watch::Receiver<bool>,
    stop: &CancellationToken,
) {
    let mut session = None;
    let mut waiting = Waiting::default();
    let keep = async {
        loop {
            let is_vacant = *vacant.borrow_and_update();
            let round = async {
                let live = match session {
                    Some(session) if directory.renew(session).await? => session,
                    _ => *session.insert(directory.open_session().await?),
                };
                if is_vacant { directory.create(&key, &value, live).await } else { Ok(()) }
            };
            if let Err(error) = round.await {
                waiting.say("the lease directory", error);
            }
            tokio::select! {
                biased;
                Ok(()) = vacant.changed() => {}
                () = sleep(RENEWAL_INTERVAL) => {}
            }
        }
    };
    stop.run_until_cancelled(keep).await;
    if let Some(session) = session {
        // If this fails, the session ends by itself.
        directory.close_session(session).await.ok();
    }
}
