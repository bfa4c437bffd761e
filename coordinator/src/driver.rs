//! Stands for election, and carries the leader's inputs and writes.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::{
    FutureExt, Stream, StreamExt, TryStreamExt,
    future::{Fuse, FusedFuture},
    stream::{self, BoxStream, FuturesUnordered, SelectAll},
};
use leasehold_cluster::{
    Waiting,
    directory::{self, Change, Directory, DirectoryError, Update},
    links::Report,
    metrics,
    table::{Candidacy, Key, Leader, PublishedWorld, Table, publish, to_json},
};
use leasehold_plan::Plan;
use leasehold_store::{Roster, Store, StoreError, World, format::FORMAT_VERSION};
use leasehold_world::{Incarnation, Set, WorldId, WorldTime};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    Coordinator, CoordinatorError, Inbox,
    link::{Asker, Attendee, Visit, claim_pages},
    owners::StreamId,
    reconciler::Reconciler,
    rollout, timekeeper,
};

const ROSTER_INTERVAL: Duration = Duration::from_millis(75);
const AWAITED_INTERVAL: Duration = Duration::from_millis(500);
const CLAIMS_INTERVAL: Duration = Duration::from_secs(2);
const RAISE_INTERVAL: Duration = Duration::from_secs(2);
/// After the directory was lost, other coordinators need a moment to list themselves again.
const LISTING_GRACE: Duration = Duration::from_secs(5);
const STORE_TIMEOUT: Duration = Duration::from_secs(5);
/// A leader that cannot reach the store for this long steps down, in case a standby can.
const STORELESS_LIMIT: Duration = Duration::from_secs(3);
/// Each term numbers its grants in a range of its own, of this many bits.
const SERIAL_BITS: u32 = 40;
const RETRY_DELAY: Duration = Duration::from_millis(100);

/// Runs until `stop`, and then hands over the lead at once.
pub async fn run(
    coordinator: Coordinator,
    mut inbox: Inbox,
    stop: CancellationToken,
) -> Result<(), CoordinatorError> {
    let mut terms = 0;
    record_lead(None);
    while let Some(world) = stop.run_until_cancelled(open_world(&coordinator)).await.transpose()? {
        let me = Leader { contact: coordinator.contact.clone(), life: coordinator.nonce };
        let ((vacant, vacancy), (unlisted, absence)) = (watch::channel(false), watch::channel(true));
        let candidacy = Candidacy {
            name: me.contact.name.clone(),
            edition: coordinator.plan.edition,
            format: FORMAT_VERSION,
        };
        let (directory, over) = (&*coordinator.directory, CancellationToken::new());
        let listing = directory::keep_key(
            directory,
            (Key::Candidate(me.life).to_string(), to_json(&candidacy)),
            absence,
            &over,
        );
        let election =
            directory::keep_key(directory, (Key::Leader.to_string(), to_json(&me)), vacancy, &over);
        let (table, updates, terms) = (Table::default(), directory.watch(), &mut terms);
        let mut candidate =
            Candidate { coordinator: &coordinator, me, world, terms, table, updates, vacant, unlisted };
        let serve = async {
            let _resigns = over.drop_guard_ref();
            let ended = stop.run_until_cancelled(candidate.serve(&mut inbox)).await;
            coordinator.health.set_ready(false);
            record_lead(None);
            ended.unwrap_or(Ok(()))
        };
        futures::join!(listing, election, serve).2?;
    }
    Ok(())
}

async fn open_world(coordinator: &Coordinator) -> Result<WorldId, CoordinatorError> {
    let foundation = coordinator.plan.foundation(coordinator.generator_version);
    let proposed = World { id: WorldId(coordinator.nonce), foundation };
    let start = (WorldTime::from_hours(coordinator.plan.start_hour.into()), coordinator.plan.start_speed);
    let mut waiting = Waiting::default();
    loop {
        match timeout(STORE_TIMEOUT, coordinator.store.open_world(proposed, start)).await {
            Ok(Ok(stored)) => {
                stored.foundation.require(&foundation)?;
                return Ok(stored.id);
            }
            Ok(Err(error @ StoreError::Unavailable(_))) => waiting.say("the store", error),
            Ok(Err(error)) => return Err(error.into()),
            Err(elapsed) => waiting.say("the store", elapsed),
        }
        sleep(RETRY_DELAY).await;
    }
}

struct Candidate<'a> {
    coordinator: &'a Coordinator,
    me: Leader,
    world: WorldId,
    /// How often it has begun to lead.
    terms: &'a mut u64,
    table: Table,
    updates: BoxStream<'static, Update>,
    vacant: watch::Sender<bool>,
    unlisted: watch::Sender<bool>,
}

#[derive(PartialEq)]
enum EndOfTerm {
    LeadLost,
    /// It goes on leading, from a fresh start under the other plan.
    PlanChanged,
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
        while self.lead(inbox).await? == EndOfTerm::PlanChanged {}
        tracing::warn!("the coordinator no longer leads");
        Ok(())
    }

    fn leads(&self) -> bool {
        self.table.leader.as_ref() == Some(&self.me)
    }

    fn on_update(&mut self, update: Update) -> Result<Vec<Key>, CoordinatorError> {
        let changed = self.table.apply(update);
        self.table.world.as_ref().map(|found| found.require(self.world)).transpose()?;
        publish(&self.vacant, self.table.leader.is_none());
        let is_listed = self.table.candidates.contains_key(&self.me.life);
        publish(&self.unlisted, !is_listed);
        self.coordinator.health.set_ready(is_listed);
        Ok(changed)
    }

    fn checked(&self, roster: Roster) -> Result<Roster, StoreError> {
        if roster.world != Some(self.world) {
            Err(StoreError::OtherWorld(self.world))
        } else if roster.format > FORMAT_VERSION {
            Err(StoreError::NewerFormat(roster.format))
        } else {
            Ok(roster)
        }
    }

    /// Says so in the log when the hindrance is a new one.
    fn choose_plan(&self, hindrance: &mut Option<String>) -> Plan {
        let (plan, now) = rollout::choose(&self.coordinator.plan, self.coordinator.build, &self.table);
        if let Some(now) = now.as_ref().filter(|_| now != *hindrance) {
            tracing::warn!("the world file {} stays in force: {now}", plan.edition);
        }
        *hindrance = now;
        plan
    }

    async fn lead(&mut self, inbox: &mut Inbox) -> Result<EndOfTerm, CoordinatorError> {
        let Coordinator { store, directory, generator_version, nonce, .. } = self.coordinator;
        let mut rosters = pin!(poll(ROSTER_INTERVAL, || store.roster()));
        let mut awaited = pin!(poll(AWAITED_INTERVAL, || store.awaited()));
        let mut claims = pin!(poll(CLAIMS_INTERVAL, || claim_pages(store.clone()).try_concat()));
        let Ok(Some(roster)) = timeout(STORELESS_LIMIT, rosters.next()).await else {
            return Ok(EndOfTerm::LeadLost);
        };
        let mut hindrance = None;
        let plan = Arc::new(self.choose_plan(&mut hindrance));
        let (edition, world) = (plan.edition, PublishedWorld::new(self.world, *generator_version, &*plan));
        tracing::info!("the world file in force is {edition}");
        *self.terms += 1;
        let first_serial = nonce.wrapping_add(*self.terms << SERIAL_BITS);
        let mut reconciler =
            Reconciler::new((plan.clone(), world), first_serial, &self.table, self.checked(roster)?, now());
        let mut storeless = pin!(sleep(STORELESS_LIMIT));
        let mut reports = SelectAll::new();
        let mut streams = 0;
        let guard = to_json(&self.me);
        let mut write = pin!(Fuse::terminated());
        let mut unwritable = Waiting::default();
        let mut skip = pin!(Fuse::terminated());
        let mut raise = pin!(Fuse::terminated());
        let began = Instant::now();
        let mut evictions = FuturesUnordered::new();
        let mut evicting = Set::default();
        let mut drain_orders = Vec::new();
        while self.leads() {
            tokio::select! {
                biased;
                written = &mut write, if !write.is_terminated() => match written {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err((keys, error)) => {
                        unwritable.say("leases to be written", error);
                        reconciler.on_write_failed(keys);
                    }
                },
                _ = &mut skip, if !skip.is_terminated() => {}
                () = &mut raise, if !raise.is_terminated() => {}
                Some(worker) = evictions.next() => drop(evicting.swap_remove(&worker)),
                Some(roster) = rosters.next() => {
                    storeless.as_mut().reset(Instant::now() + STORELESS_LIMIT);
                    let agreed = timekeeper::consent(reconciler.vote(), roster.time);
                    if skip.is_terminated() && (agreed.is_some() || roster.time.calendar.skip_under_way(roster.time.utc).is_some()) {
                        // A call that is never answered ends with this too, and the next roster starts it again.
                        skip.set(timeout(STORE_TIMEOUT, timekeeper::drive(store.clone(), agreed)).fuse());
                    }
                    // The store itself checks the workers.
                    let format = rollout::shared_format(&self.table);
                    if format > roster.format && raise.is_terminated() && began.elapsed() >= LISTING_GRACE {
                        raise.set(timeout(STORE_TIMEOUT, store.raise_format(format)).then(|_| sleep(RAISE_INTERVAL)).fuse());
                    }
                    reconciler.on_roster(self.checked(roster)?, now());
                    record_lead(Some(&self.table));
                    let overdue = reconciler.suspects(&self.table, now()).into_iter().filter(|(id, ..)| evicting.insert(*id));
                    evictions.extend(overdue.map(|(worker, silence, failover)| {
                        evict(store.clone(), worker, silence).instrument(tracing::info_span!(parent: &failover, "evict"))
                    }));
                }
                Some(update) = self.updates.next() => {
                    let changed = self.on_update(update)?;
                    let bears_on_plan = |key: &Key| matches!(key, Key::World | Key::Candidate(_) | Key::Presence(_));
                    if changed.iter().any(bears_on_plan) && self.choose_plan(&mut hindrance).edition != edition && self.leads() {
                        return Ok(EndOfTerm::PlanChanged);
                    }
                    reconciler.on_table(&self.table, changed.into_iter());
                }
                Some(visit) = inbox.0.recv() => match visit {
                    Visit::Attend(attendee) => {
                        streams += 1;
                        reconciler.on_stream_opened(StreamId(streams), attendee.answers.clone());
                        reports.push(reports_of(StreamId(streams), attendee));
                    }
                    Visit::Regions(request, asker) => drop(asker.send(reconciler.snapshot(&request))),
                    Visit::Retry(region, asker) => drop(asker.send(reconciler.retry(&region))),
                    Visit::Outline(space, asker) => drop(asker.send(Ok(reconciler.outline(space, plan.grid.chunk_size)))),
                    Visit::Drain(request, asker) => match reconciler.drain(&request, now()) {
                        Ok(worker) => drain_orders.push((worker, !request.undo, asker)),
                        Err(refusal) => drop(asker.send(Err(refusal))),
                    },
                    Visit::Vote(asker) => drop(asker.send(Ok(reconciler.vote()))),
                    Visit::Plan(asker) => drop(asker.send(Ok(plan.clone()))),
                    Visit::Rollout(asker) => drop(asker.send(Ok((edition.to_string(), hindrance.clone())))),
                },
                Some((stream, report)) = reports.next() => match report {
                    Some(report) => reconciler.on_report(stream, report, now()),
                    None => reconciler.on_stream_closed(stream, now()),
                },
                Some(units) = awaited.next() => reconciler.on_awaited(units),
                Some(claims) = claims.next() => reconciler.on_claims(claims, now()),
                () = &mut storeless => break,
            }
            reconciler.advance(&self.table, now());
            confirm_drains(&mut drain_orders, &self.table);
            if write.is_terminated()
                && let Some((keys, changes)) = reconciler.next_write()
            {
                let span = reconciler.span_of_write(&keys);
                write.set(write_as_leader(&**directory, &guard, keys, changes).instrument(span).fuse());
            }
        }
        Ok(EndOfTerm::LeadLost)
    }
}

/// An operator is answered once the directory has the order, so that the next leader would keep to it.
fn confirm_drains(orders: &mut Vec<(Incarnation, bool, Asker<()>)>, table: &Table) {
    let is_over = |(worker, drains, asker): &mut (Incarnation, bool, Asker<()>)| {
        table.drains.contains_key(&*worker) == *drains || asker.is_closed()
    };
    orders.extract_if(.., is_over).for_each(|(.., asker)| drop(asker.send(Ok(()))));
}

/// `None` on a standby.
fn record_lead(table: Option<&Table>) {
    metrics::LEADS.record(table.map_or(0.0, |_| 1.0), &[]);
    metrics::WORKERS.record(table.map_or(0, |table| table.workers.len()) as f64, &[]);
    metrics::LEASES.record(table.map_or(0, |table| table.leases.len()) as f64, &[]);
}

fn now() -> std::time::Instant {
    Instant::now().into_std()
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
    let Attendee { reports, mut open, .. } = attendee;
    let reports = reports.take_until(async move { open.closed().await });
    reports.map(Some).chain(stream::iter([None])).map(move |report| (id, report)).boxed()
}

/// Says whether this coordinator still led, or gives the keys back.
async fn write_as_leader(
    directory: &dyn Directory,
    me: &str,
    keys: Vec<Key>,
    changes: Vec<Change>,
) -> Result<bool, (Vec<Key>, DirectoryError)> {
    match directory.write_if((&Key::Leader.to_string(), me), &changes).await {
        Ok(led) => Ok(led),
        Err(error) => {
            sleep(RETRY_DELAY).await;
            Err((keys, error))
        }
    }
}

async fn evict(store: Arc<dyn Store>, worker: Incarnation, silence: Duration) -> Incarnation {
    match timeout(STORE_TIMEOUT, store.evict(worker, silence)).await {
        Ok(Ok(true)) => tracing::warn!(%worker, "a silent worker was sealed, and its journal folded"),
        Ok(Err(error @ StoreError::Damaged(_))) => {
            tracing::error!(
                %worker,
                "its units cannot be taken over: {error}. They wait as they are, and `leasehold audit` lists \
                 them. Put that row right from a copy of the store, or restore a backup"
            );
            sleep(STORE_TIMEOUT).await;
        }
        _ => {}
    }
    worker
}
