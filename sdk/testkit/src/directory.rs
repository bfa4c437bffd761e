//! The lease directory's host, where it can be lost, rewound and split in two.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::{StreamExt, stream::BoxStream};
use leasehold_cluster::directory::{Change, Directory, DirectoryError, MemoryDirectory, SessionId, Update};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::{
    far::Far,
    network::{Host, Loss, Network},
};

const RECONNECT_DELAY: Duration = Duration::from_millis(100);

/// What the lease directory held at one moment.
pub struct DirectorySnapshot(MemoryDirectory);

#[derive(Default)]
struct Copies {
    main: Arc<MemoryDirectory>,
    /// With the hosts that reach it in place of the main one.
    split_off: Option<(Arc<MemoryDirectory>, Vec<Host>)>,
}

pub struct DirectoryHost {
    network: Network,
    copies: Mutex<Copies>,
    empty: DirectorySnapshot,
}

impl DirectoryHost {
    pub(crate) fn new(network: Network) -> Self {
        let copies = Copies::default();
        Self { network, empty: DirectorySnapshot(copies.main.copy()), copies: Mutex::new(copies) }
    }

    pub fn wipe(&self) {
        self.restore(&self.empty);
    }

    pub fn snapshot(&self) -> DirectorySnapshot {
        DirectorySnapshot(self.copies.lock().main.copy())
    }

    /// It also ends a split.
    pub fn restore(&self, snapshot: &DirectorySnapshot) {
        *self.copies.lock() = Copies { main: snapshot.0.copy().into(), split_off: None };
        self.network.cut_all(Host::DIRECTORY);
    }

    /// These hosts get a copy of their own, so each side can elect a leader.
    pub fn split(&self, hosts: Vec<Host>) {
        let mut copies = self.copies.lock();
        copies.split_off = Some((copies.main.copy().into(), hosts));
        self.network.cut_all(Host::DIRECTORY);
    }

    /// Each key and its value.
    pub async fn contents(&self) -> Vec<(String, String)> {
        match self.seen_from(Host::CLIENTS).watch().next().await {
            Some(Update::Reset(everything)) => everything,
            other => unreachable!("a watch starts with everything, and not with {other:?}"),
        }
    }

    pub(crate) fn seen_from(&self, host: Host) -> Arc<MemoryDirectory> {
        let Copies { main, split_off } = &*self.copies.lock();
        split_off.as_ref().filter(|(_, hosts)| hosts.contains(&host)).map_or(main, |(copy, _)| copy).clone()
    }
}

impl From<Loss> for DirectoryError {
    fn from(loss: Loss) -> Self {
        Self(loss.to_string())
    }
}

#[async_trait]
impl Directory for Far<MemoryDirectory> {
    fn watch(&self) -> BoxStream<'static, Update> {
        let (network, near, target) = (self.network.clone(), self.near, self.target.clone());
        async_stream::stream! {
            loop {
                for await update in network.connect(near, Host::DIRECTORY).carry_back(target().watch()) {
                    yield update;
                }
                sleep(RECONNECT_DELAY).await;
            }
        }
        .boxed()
    }

    async fn open_session(&self) -> Result<SessionId, DirectoryError> {
        self.ask(|directory| async move { directory.open_session().await }).await
    }

    async fn renew(&self, session: SessionId) -> Result<bool, DirectoryError> {
        self.ask(move |directory| async move { directory.renew(session).await }).await
    }

    async fn close_session(&self, session: SessionId) -> Result<(), DirectoryError> {
        self.ask(move |directory| async move { directory.close_session(session).await }).await
    }

    async fn create(&self, key: &str, value: &str, session: SessionId) -> Result<(), DirectoryError> {
        let (key, value) = (key.to_owned(), value.to_owned());
        self.ask(move |directory| async move { directory.create(&key, &value, session).await }).await
    }

    async fn write_if(&self, (key, value): (&str, &str), changes: &[Change]) -> Result<bool, DirectoryError> {
        let (key, value, changes) = (key.to_owned(), value.to_owned(), changes.to_vec());
        self.ask(|directory| async move { directory.write_if((&key, &value), &changes).await }).await
    }
}
