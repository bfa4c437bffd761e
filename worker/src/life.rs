//! One incarnation: carries inputs to the state machine, and its effects to the store and the other roles.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::{
    FutureExt, StreamExt,
    future::RemoteHandle,
    future::{BoxFuture, Fuse, FusedFuture},
    stream::{self, BoxStream, FuturesUnordered, SelectAll},
};
use leasehold_cluster::{
    FeedStream, Feeds, Peers,
    demand::{self, Heard, Ledger},
    directory::{self, Update},
    links::{Owner, Subscriber, Uplink},
    metrics,
    table::{Key, Presence, PublishedWorld, publish, to_json},
};
use leasehold_engine::{Attempted, Done, Loader};
use leasehold_game::Registry;
use leasehold_plan::Plan;
use leasehold_proto::{exchange::Fate, v1::WorkerStatus};
use leasehold_store::StoreError;
use leasehold_world::{Incarnation, UnitId, WorldId};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, MissedTickBehavior, interval, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Inbox, Worker, WorkerError,
    gauges::Gauges,
    link::Input,
    machine::{Effect, Machine, SubscriberId},
    store_calls::{STORE_TIMEOUT, backlogs, commit_until_answered, within},
};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(60);
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(1);
/// After this, a draining worker just stops, and failover does the rest.
const DRAIN_LIMIT: Duration = Duration::from_secs(15);
/// Shorter than the silence for which it would be evicted.
const LAST_CALLS_LIMIT: Duration = Duration::from_secs(1);
const RESULTS_PER_TURN: usize = 32;
const WIND_DOWN_INTERVAL: Duration = Duration::from_millis(100);
const RELAYS_IN_FLIGHT: usize = 4096;
const RELAY_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Joined {
    pub world: WorldId,
    pub incarnation: Incarnation,
    pub machine: Machine,
    pub updates: BoxStream<'static, Update>,
}

pub fn plan_for(
    worker: &Worker,
    registry: &Registry,
    world: &PublishedWorld,
) -> Result<Arc<Plan>, WorkerError> {
    let plan: Plan = world.plan()?;
    plan.foundation(world.generator_version).require(&plan.foundation(worker.rules.generator_version()))?;
    registry
        .catalog()
        .objection_to(&plan)
        .map_or(Ok(Arc::new(plan)), |objection| Err(WorkerError::Plan(objection)))
}

pub async fn live(
    worker: &Worker,
    registry: &Registry,
    joined: Joined,
    inbox: &mut Inbox,
    stop: &CancellationToken,
) -> Result<(), WorkerError> {
    let incarnation = joined.incarnation;
    // Bounded like the errands, which each report once.
    let (results, mut finished) = mpsc::unbounded_channel();
    let mut life = Life {
        worker,
        registry,
        results: results.clone(),
        world: joined.world,
        incarnation,
        machine: joined.machine,
        peers: Peers::new(worker.links.clone()),
        ledger: Ledger::default(),
        leader: watch::Sender::new(None),
        absent: watch::Sender::new(true),
        calls: FuturesUnordered::new(),
        jobs: FuturesUnordered::new(),
        uplinks: SelectAll::new(),
        neighbours: Feeds::new(Subscriber::Neighbour),
        ghost_feeds: SelectAll::new(),
        gauges: Gauges::new(&worker.contact.name),
    };
    let busy = life.gauges.busy.clone();
    let (absent, over) = (life.absent.subscribe(), CancellationToken::new());
    let presence = (
        Key::Presence(incarnation).to_string(),
        to_json(&Presence { build: worker.rules.build(), catalog: registry.catalog() }),
    );
    let serve = async {
        let _ends_presence = over.drop_guard_ref();
        tokio::select! {
            biased;
            () = stop.cancelled().then(|()| sleep(DRAIN_LIMIT)) => tracing::warn!("the drain did not finish in time"),
            drained = busy.of(life.serve(joined.updates, inbox, &mut finished, stop)) => {
                drained?;
                // If this fails, the leader seals it a moment later.
                within(STORE_TIMEOUT, worker.store.evict(incarnation, Duration::ZERO)).await.ok();
                tracing::info!("the worker has drained");
            }
        }
        Ok(())
    };
    let ended = futures::join!(directory::keep_key(&*worker.directory, presence, absent, &over), serve).1;
    worker.health.set_ready(false);
    let (loader, effects) = life.into_loader();
    for effect in effects {
        if let Effect::Errand(errand) = effect {
            worker.errands.start(errand, results.clone());
        }
    }
    tokio::select! {
        biased;
        () = wind_down(loader, worker, (results, finished)) => {}
        () = inbox.refuse_all("the worker is shutting its units down") => {}
    }
    ended
}

/// Cleans up all that an incarnation had loaded, however that ended.
async fn wind_down(
    mut loader: Loader,
    worker: &Worker,
    (results, mut finished): (mpsc::UnboundedSender<Done>, mpsc::UnboundedReceiver<Done>),
) {
    let mut batch = Vec::new();
    while !loader.wind_down(Instant::now().into_std()) {
        loader.take_errands().into_iter().for_each(|errand| worker.errands.start(errand, results.clone()));
        timeout(WIND_DOWN_INTERVAL, finished.recv_many(&mut batch, usize::MAX)).await.ok();
        batch.drain(..).for_each(|done| loader.on_done(done, Instant::now().into_std()));
    }
}

/// One incarnation's machine and its connections.
struct Life<'a> {
    worker: &'a Worker,
    registry: &'a Registry,
    /// Where errands report.
    results: mpsc::UnboundedSender<Done>,
    world: WorldId,
    incarnation: Incarnation,
    machine: Machine,
    peers: Peers,
    ledger: Ledger,
    leader: watch::Sender<Option<String>>,
    absent: watch::Sender<bool>,
    /// Relays and wake-ups that are under way.
    calls: FuturesUnordered<BoxFuture<'static, ()>>,
    jobs: FuturesUnordered<RemoteHandle<Attempted>>,
    /// `None` ends a subscriber's stream.
    uplinks: SelectAll<BoxStream<'static, (SubscriberId, Option<Uplink>)>>,
    neighbours: Feeds,
    ghost_feeds: SelectAll<FeedStream>,
    gauges: Gauges,
}

impl Life<'_> {
    /// Closes all its connections.
    fn into_loader(self) -> (Loader, Vec<Effect>) {
        self.machine.into_loader()
    }

    /// Ends when drained.
    async fn serve(
        &mut self,
        mut updates: BoxStream<'static, Update>,
        inbox: &mut Inbox,
        finished: &mut mpsc::UnboundedReceiver<Done>,
        stop: &CancellationToken,
    ) -> Result<(), WorkerError> {
        let (links, owner) = (self.worker.links.clone(), Owner::Worker(self.incarnation));
        let mut leader =
            pin!(demand::attend(links, self.leader.subscribe(), owner, self.ledger.clone(), stop.clone()));
        let mut done = Vec::new();
        let store = &*self.worker.store;
        let mut beat = interval(HEARTBEAT_INTERVAL);
        beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // They do not wait for each other, so a slow way back from the store does not look like silence.
        let mut heartbeats = FuturesUnordered::new();
        let mut backlogs = pin!(backlogs(store));
        let mut commit = pin!(Fuse::terminated());
        let mut alarm = pin!(sleep_until(Instant::now()));
        let mut stopped = pin!(stop.cancelled().fuse());
        self.follow_workers();
        self.follow_table();
        while !self.machine.is_drained() {
            if let Some((next, spans)) = self.machine.next_commit(Instant::now()) {
                commit.set(commit_until_answered(store, next, spans).fuse());
                // A commit is a sign of life too.
                beat.reset();
            }
            self.carry_out_effects();
            if alarm.deadline() != self.machine.due_at() {
                alarm.as_mut().reset(self.machine.due_at());
            }
            tokio::select! {
                biased;
                receipt = &mut commit, if !commit.is_terminated() => self.machine.on_receipt(receipt?, Instant::now()),
                _ = beat.tick() => heartbeats.push(within(HEARTBEAT_TIMEOUT, store.heartbeat(self.incarnation))),
                Some(heartbeat) = heartbeats.next() => match heartbeat {
                    Ok(time) => self.machine.on_time(time, Instant::now()),
                    Err(StoreError::Unavailable(_)) => {}
                    Err(error) => return Err(error.into()),
                },
                () = &mut stopped => {
                    self.machine.drain();
                    self.worker.health.set_ready(false);
                }
                Some(update) = updates.next() => self.on_update(update)?,
                Some(()) = self.calls.next() => {}
                Some(backlogs) = backlogs.next() => self.machine.on_backlogs(backlogs),
                Some(heard) = leader.next() => if let Heard::Answers(answers) = heard {
                    self.machine.on_answers(answers);
                },
                1.. = finished.recv_many(&mut done, RESULTS_PER_TURN), if !self.machine.is_congested() => {
                    done.drain(..).for_each(|done| self.machine.on_done(done));
                }
                Some(attempted) = self.jobs.next(), if !self.machine.is_congested() => {
                    self.machine.on_attempted(attempted, Instant::now());
                }
                Some((worker, feed)) = self.ghost_feeds.next() => self.machine.on_ghosts(worker, feed, &self.neighbours),
                Some((id, uplink)) = self.uplinks.next(), if !self.machine.is_congested() && !self.machine.has_player_calls() => {
                    self.machine.on_uplink(id, uplink, Instant::now());
                }
                Some(input) = inbox.next(), if !self.machine.is_congested() => self.on_input(input),
                () = &mut alarm => {}
                () = tokio::task::yield_now(), if self.machine.has_work() => {}
            }
            let now = Instant::now();
            self.machine.advance(now);
            self.gauges.follow(&mut self.machine, now);
        }
        // The next holders are told of the last releases, and what was sent on to them is still answered.
        self.carry_out_effects();
        tokio::select! {
            biased;
            _ = timeout(LAST_CALLS_LIMIT, self.calls.by_ref().count()) => {}
            () = inbox.refuse_all("the worker has drained") => {}
        }
        Ok(())
    }

    fn on_input(&mut self, input: Input) {
        match input {
            Input::Batch { batch, answers, span, .. } => {
                self.machine.on_batch(&batch, answers, span, Instant::now())
            }
            Input::Replicate { uplink, feed } => {
                let id = self.machine.on_subscriber(feed);
                self.uplinks.push(
                    uplink.map(Some).chain(stream::iter([None])).map(move |uplink| (id, uplink)).boxed(),
                );
            }
            Input::Whereabouts(asker) => self.machine.on_whereabouts(asker),
            Input::Zone(name, asker) => self.machine.on_census(name, asker),
            Input::Wake => self.machine.on_wake(),
            Input::Describe(asker) => {
                drop(asker.send(WorkerStatus { load: self.gauges.load, ..self.machine.describe() }))
            }
            Input::Survey(space, asker) => drop(asker.send(self.machine.survey(space))),
        }
    }

    fn on_update(&mut self, update: Update) -> Result<(), WorkerError> {
        let changed = self.machine.on_update(update, Instant::now());
        if changed.contains(&Key::World)
            && let Some(world) = &self.machine.table().world
        {
            world.require(self.world)?;
            self.machine.set_plan(plan_for(self.worker, self.registry, world)?);
        }
        if changed.iter().any(|key| matches!(key, Key::Worker(_))) {
            self.follow_workers();
        }
        self.follow_table();
        for key in changed {
            if let Key::Lease(UnitId::Chunk(chunk)) = key
                && self.neighbours.follow_lease(chunk, self.machine.table())
            {
                self.machine.on_neighbour_moved(chunk);
            }
        }
        Ok(())
    }

    fn follow_workers(&mut self) {
        self.peers.follow(self.machine.table());
        self.ghost_feeds.extend(self.neighbours.follow_workers(&self.peers, Some(self.incarnation)));
    }

    fn follow_table(&mut self) {
        let table = self.machine.table();
        publish(&self.leader, table.leader_address());
        let is_present = table.present.contains_key(&self.incarnation);
        publish(&self.absent, !is_present);
        let is_listed = is_present && table.workers.contains_key(&self.incarnation);
        self.worker.health.set_ready(is_listed && !self.machine.is_draining());
    }

    fn carry_out_effects(&mut self) {
        for effect in self.machine.take_effects() {
            let peer =
                |id| self.peers.all().get(&id).filter(|_| self.calls.len() < RELAYS_IN_FLIGHT).cloned();
            match effect {
                Effect::Demand(unit, capabilities) => self.ledger.units.set(unit, capabilities),
                Effect::Progress(unit, progress) => self.ledger.progress.set(unit, progress),
                Effect::Cost(unit, cost) => self.ledger.costs.set(unit, cost),
                Effect::Outdone(units) => drop(self.ledger.outdone.send_replace(units)),
                Effect::Ticked(began) => metrics::TICK_TIME.record(began.elapsed().as_secs_f64(), &[]),
                Effect::Ask(id, ask) => {
                    // So that one that is as it was is answered again.
                    self.ledger.asks.set(id, None);
                    self.ledger.asks.set(id, ask);
                }
                Effect::Errand(errand) => self.worker.errands.start(errand, self.results.clone()),
                Effect::Job(attempt) => self.jobs.push(self.worker.errands.attempt(attempt)),
                Effect::GiveMemoryBack => crate::memory::give_back(),
                Effect::Neighbour(chunk, true) => self.neighbours.want(chunk, self.machine.table()),
                Effect::Neighbour(chunk, false) => self.neighbours.forget(chunk),
                Effect::Wake(holder) => {
                    let Some(peer) = peer(holder) else { continue };
                    self.calls
                        .push(async move { drop(timeout(RELAY_TIMEOUT, peer.link.wake()).await) }.boxed());
                }
                Effect::Forward { holder, batch, caller } => {
                    let Some(peer) = peer(holder) else {
                        caller.send(batch.answer_all(Fate::Refused, "the worker is overloaded"));
                        continue;
                    };
                    let answers = caller.span.in_scope(|| peer.relay(batch)).take_until(sleep(RELAY_TIMEOUT));
                    self.calls.push(answers.map(move |answers| caller.send(answers)).collect().boxed());
                }
            }
        }
    }
}
