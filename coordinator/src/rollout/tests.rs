//! A real coordinator and store, beside processes that support other formats.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use leasehold_cluster::{
    Health,
    directory::{MemoryDirectory, keep_key},
    links::LocalLinks,
    table::{Candidacy, Contact, Key, to_json},
};
use leasehold_store::{Call, Member, MemoryStore, Reply, Store, StoreError, WallClock};
use leasehold_world::{Incarnation, UtcMillis};
use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::{Coordinator, CoordinatorError};

const LEADER: u64 = 1;
const STANDBY: u64 = 2;
/// Long enough for several attempts.
const A_WHILE: Duration = Duration::from_secs(10);

/// Makes its user the next build, to which the store's present format is the one before its own.
struct NextBuild(Arc<dyn Store>);

impl Store for NextBuild {
    fn call(&self, mut call: Call) -> BoxFuture<'static, Result<Reply, StoreError>> {
        if let Call::OpenWorld { format, .. } | Call::RaiseFormat { format } = &mut call {
            *format += 1;
        }
        let translate = |mut reply| {
            if let Reply::Roster(roster) = &mut reply {
                roster.format -= 1;
            }
            reply
        };
        self.0.call(call).map_ok(translate).boxed()
    }
}

struct Cluster {
    store: Arc<dyn Store>,
    directory: MemoryDirectory,
    plan: Plan,
}

impl Cluster {
    fn new() -> Self {
        let started = Instant::now();
        let store = Arc::new(MemoryStore::new(WallClock(Arc::new(move || UtcMillis(1) + started.elapsed()))));
        Self { store, directory: MemoryDirectory::default(), plan: "".parse().unwrap() }
    }

    fn start_leader(&self, store: Arc<dyn Store>) -> JoinHandle<Result<(), CoordinatorError>> {
        let (_, inbox) = crate::link(store.clone(), Arc::new(LocalLinks::default()));
        let coordinator = Coordinator {
            contact: Contact { name: "leader".into(), address: "leader".into() },
            plan: self.plan.clone(),
            generator_version: 1,
            build: Build::default(),
            store,
            directory: Arc::new(self.directory.clone()),
            health: Health::default(),
            nonce: LEADER,
        };
        tokio::spawn(crate::run(coordinator, inbox, CancellationToken::new()))
    }

    fn keep_listing(&self, life: u64, value: String) -> JoinHandle<()> {
        let (directory, key) = (self.directory.clone(), Key::Candidate(life).to_string());
        tokio::spawn(async move {
            keep_key(&directory, (key, value), watch::channel(true).1, &CancellationToken::new()).await;
        })
    }

    fn start_standby(&self, format: u32) -> JoinHandle<()> {
        let candidacy = Candidacy { name: "standby".into(), edition: self.plan.edition, format };
        self.keep_listing(STANDBY, to_json(&candidacy))
    }

    async fn start_worker(&self, id: u64, format: u32) -> JoinHandle<()> {
        let (store, incarnation) = (self.store.clone(), Incarnation(id));
        let member = Member { incarnation, name: id.to_string(), address: id.to_string() };
        store.join_as(store.roster().await.unwrap().world.unwrap(), member, format).await.unwrap();
        tokio::spawn(async move {
            while store.heartbeat(incarnation).await.is_ok() {
                sleep(Duration::from_millis(50)).await;
            }
        })
    }

    async fn format_after_a_while(&self) -> u32 {
        sleep(A_WHILE).await;
        self.store.roster().await.unwrap().format
    }
}

#[tokio::test(start_paused = true)]
async fn the_format_rises_only_when_the_last_older_coordinator_and_worker_are_gone() {
    let cluster = Cluster::new();
    let leader = cluster.start_leader(Arc::new(NextBuild(cluster.store.clone())));
    // As after the directory was wiped, when the leader may be the first to list itself again.
    sleep(Duration::from_secs(1)).await;
    let old_standby = cluster.start_standby(FORMAT_VERSION - 1);
    let new_worker = cluster.start_worker(1, FORMAT_VERSION + 1).await;
    assert_eq!(cluster.format_after_a_while().await, FORMAT_VERSION);

    let old_worker = cluster.start_worker(2, FORMAT_VERSION).await;
    old_standby.abort();
    assert_eq!(cluster.format_after_a_while().await, FORMAT_VERSION);

    old_worker.abort();
    assert_eq!(cluster.format_after_a_while().await, FORMAT_VERSION + 1);
    assert!(!leader.is_finished() && !new_worker.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_is_not_listed_does_not_raise_the_format_past_its_own() {
    let cluster = Cluster::new();
    cluster.keep_listing(LEADER, "what counts as absent".into());
    cluster.start_standby(FORMAT_VERSION + 1);
    sleep(A_WHILE).await;
    let leader = cluster.start_leader(cluster.store.clone());
    assert_eq!(cluster.format_after_a_while().await, FORMAT_VERSION);
    assert!(!leader.is_finished());
}
