//! Stands for election, and carries the leader's inputs and writes.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::{
    FutureExt, Stream, StreamExt, TryStreamExt,
    future::{Fuse, FusedFuture},
    stream::{self, BoxStream, FuturesUnordered, SelectAll},
};
use leasehold_cluster::{
    Waiting,
    directory::{self, Change, Directory, Update},
    links::Report,
    table::{Key, Leader, PublishedWorld, Table, publish, to_json},
};
use leasehold_store::{Roster, Store, StoreError, World};
use leasehold_world::{Incarnation, Set, WorldId};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Coordinator, CoordinatorError, Inbox,
    link::{Attendee, claim_pages},
    reconciler::{Reconciler, StreamId},
};

const ROSTER_INTERVAL: Duration = Duration::from_millis(75);
const AWAITED_INTERVAL: Duration = Duration::from_millis(500);
const CLAIMS_INTERVAL: Duration = Duration::from_secs(2);
const STORE_TIMEOUT: Duration = Duration::from_secs(5);
/// A leader that cannot reach the store for this long steps down, in case a standby can.
const STORELESS_LIMIT: Duration = Duration::from_secs(3);
const RETRY_DELAY: Duration = Duration::from_millis(100);

/// Runs until `stop`, and then hands over the lead at once.
pub async fn run(
    coordinator: Coordinator,
    mut inbox: Inbox,
    stop: CancellationToken,
) -> Result<(), CoordinatorError> {
    while let Some(world) = stop.run_until_cancelled(open_world(&coordinator)).await.transpose()? {
        let me = Leader { contact: coordinator.contact.clone(), life: coordinator.nonce };
        let (vacant, vacancy) = watch::channel(false);
        let candidacy = (Key::Leader.to_string(), to_json(&me));
        let over = CancellationToken::new();
        let updates = coordinator.directory.watch();
        let mut candidate =
            Candidate { coordinator: &coordinator, me, world, table: Table::default(), updates, vacant };
        let serve = async {
            let _resigns = over.drop_guard_ref();
            stop.run_until_cancelled(candidate.serve(&mut inbox)).await.unwrap_or(Ok(()))
        };
        futures::join!(directory::keep_key(&*coordinator.directory, candidacy, vacancy, &over), serve).1?;
    }
    Ok(())
}

async fn open_world(coordinator: &Coordinator) -> Result<PublishedWorld, CoordinatorError> {
    let foundation = coordinator.plan.foundation(coordinator.generator_version);
    let proposed = World { id: WorldId(coordinator.nonce), foundation };
    let mut waiting = Waiting::default();
    loop {
        match timeout(STORE_TIMEOUT, coordinator.store.open_world(proposed)).await {
            Ok(Ok(stored)) => {
                stored.foundation.require(&foundation)?;
                return Ok(PublishedWorld::new(stored.id, coordinator.generator_version, &coordinator.plan));
            }
            Ok(Err(error)) => waiting.say("the store", error),
            Err(elapsed) => waiting.say("the store", elapsed),
        }
        sleep(RETRY_DELAY).await;
    }
}

struct Candidate<'a> {
    coordinator: &'a Coordinator,
    me: Leader,
    world: PublishedWorld,
    table: Table,
    updates: BoxStream<'static, Update>,
    vacant: watch::Sender<bool>,
}

impl Candidate<'_> {
    /// Stands by, and then leads. It ends when the lead is lost or given up.
    async fn serve(&mut self, inbox: &mut Inbox) -> Result<(), CoordinatorError> {
        tracing::info!(name = self.me.contact.name, "the coordinator stands by");
        while !self.leads() {
            tokio::select! {
                biased;
                Some(update) = self.updates.next() => drop(self.on_update(update)?),
                Some(_turned_away) = inbox.0.recv() => {}
            }
        }
        tracing::info!(name = self.me.contact.name, "the coordinator leads");
        self.lead(inbox).await?;
        tracing::warn!("the coordinator no longer leads");
        Ok(())
    }

    fn leads(&self) -> bool {
        self.table.leader.as_ref() == Some(&self.me)
    }

    fn on_update(&mut self, update: Update) -> Result<Vec<Key>, CoordinatorError> {
        let changed = self.table.apply(update);
        self.table.world.as_ref().map(|found| found.require(self.world.id)).transpose()?;
        publish(&self.vacant, self.table.leader.is_none());
        Ok(changed)
    }

    fn members(&self, roster: Roster) -> Result<Vec<(leasehold_store::Member, Duration)>, StoreError> {
        if roster.world == Some(self.world.id) {
            Ok(roster.members)
        } else {
            Err(StoreError::OtherWorld(self.world.id))
        }
    }

    async fn lead(&mut self, inbox: &mut Inbox) -> Result<(), CoordinatorError> {
        let Coordinator { store, directory, plan, .. } = self.coordinator;
        let mut rosters = pin!(poll(ROSTER_INTERVAL, || store.roster()));
        let mut awaited = pin!(poll(AWAITED_INTERVAL, || store.awaited()));
        let mut claims = pin!(poll(CLAIMS_INTERVAL, || claim_pages(store.clone()).try_concat()));
        let Ok(Some(roster)) = timeout(STORELESS_LIMIT, rosters.next()).await else { return Ok(()) };
        let mut reconciler = Reconciler::new(
            plan.clone(),
            self.world.clone(),
            &self.table,
            self.members(roster)?,
            Instant::now(),
        );
        let mut storeless = pin!(sleep(STORELESS_LIMIT));
        let mut reports = SelectAll::new();
        let mut streams = 0;
        let guard = to_json(&self.me);
        let mut write = pin!(Fuse::terminated());
        let mut evictions = FuturesUnordered::new();
        let mut evicting = Set::default();
        while self.leads() {
            tokio::select! {
                biased;
                written = &mut write, if !write.is_terminated() => match written {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(keys) => reconciler.on_write_failed(keys),
                },
                Some(worker) = evictions.next() => drop(evicting.swap_remove(&worker)),
                Some(roster) = rosters.next() => {
                    storeless.as_mut().reset(Instant::now() + STORELESS_LIMIT);
                    reconciler.on_roster(self.members(roster)?);
                    let overdue = reconciler.to_evict(&self.table).into_iter().filter(|(id, _)| evicting.insert(*id));
                    evictions.extend(overdue.map(|(worker, silence)| evict(store.clone(), worker, silence)));
                }
                Some(update) = self.updates.next() => {
                    let changed = self.on_update(update)?;
                    reconciler.on_table(&self.table, changed.into_iter());
                }
                Some(attendee) = inbox.0.recv() => {
                    streams += 1;
                    reports.push(reports_of(StreamId(streams), attendee));
                }
                Some((stream, report)) = reports.next() => match report {
                    Some(report) => reconciler.on_report(stream, report, Instant::now()),
                    None => reconciler.on_stream_closed(stream, Instant::now()),
                },
                Some(units) = awaited.next() => reconciler.on_awaited(units, Instant::now()),
                Some(claims) = claims.next() => reconciler.on_claims(claims, Instant::now()),
                () = &mut storeless => break,
            }
            reconciler.advance(&self.table, Instant::now());
            if write.is_terminated()
                && let Some((keys, changes)) = reconciler.next_write()
            {
                write.set(write_as_leader(&**directory, &guard, keys, changes).fuse());
            }
        }
        Ok(())
    }
}

/// The answers to a call that is made again and again.
fn poll<T, F: Future<Output = Result<T, StoreError>>>(
    pause: Duration,
    call: impl Fn() -> F,
) -> impl Stream<Item = T> {
    async_stream::stream! {
        let mut waiting = Waiting::default();
        loop {
            match timeout(STORE_TIMEOUT, call()).await {
                Ok(Ok(answer)) => yield answer,
                Ok(Err(error)) => waiting.say("the store", error),
                Err(elapsed) => waiting.say("the store", elapsed),
            }
            sleep(pause).await;
        }
    }
}

/// `None` comes last, when either side has ended the call.
fn reports_of(id: StreamId, attendee: Attendee) -> BoxStream<'static, (StreamId, Option<Report>)> {
    let Attendee { reports, mut open } = attendee;
    let reports = reports.take_until(async move { open.closed().await });
    reports.map(Some).chain(stream::iter([None])).map(move |report| (id, report)).boxed()
}

/// Says whether this coordinator still led, or gives the keys back.
async fn write_as_leader(
    directory: &dyn Directory,
    me: &str,
    keys: Vec<Key>,
    changes: Vec<Change>,
) -> Result<bool, Vec<Key>> {
    match directory.write_if((&Key::Leader.to_string(), me), &changes).await {
        Ok(led) => Ok(led),
        Err(error) => {
            tracing::warn!("leases could not be written: {error}");
            sleep(RETRY_DELAY).await;
            Err(keys)
        }
    }
}

async fn evict(store: Arc<dyn Store>, worker: Incarnation, silence: Duration) -> Incarnation {
    match timeout(STORE_TIMEOUT, store.evict(worker, silence)).await {
        Ok(Ok(true)) => tracing::warn!(%worker, "a silent worker was sealed, and its journal folded"),
        Ok(Err(error @ StoreError::Damaged(_))) => {
            tracing::error!(%worker, "its units cannot be taken over: {error}");
            sleep(STORE_TIMEOUT).await;
        }
        _ => {}
    }
    worker
}
