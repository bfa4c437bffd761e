//! One incarnation as a state machine: inputs and the time go in, commits and effects come out.
//!
//! One commit is in flight at a time. All that the outside may see waits in an [`Outbox`] for the next
//! commit to be answered, which also proves that this worker was not sealed when it decided.

mod cells;
mod holdings;
mod journal;
mod outcomes;
mod parcels;
mod replication;
mod requests;

use std::{sync::Arc, time::Duration};

use holdings::{Holdings, Phase};
use journal::Journal;
use leasehold_cluster::{
    directory::Update,
    links::{Feed, Subscriptions},
    table::{Key, Table},
};
use leasehold_engine::Engine;
use leasehold_game::erased::Rules;
use leasehold_plan::Plan;
use leasehold_proto::{ServerClock, exchange::Batch, v1::WorkerStatus};
use leasehold_store::{Commit, Receipt};
use leasehold_world::{Incarnation, Map, Set, UnitId, UtcMillis};
pub use replication::GatewayId;
use replication::{Frames, Replication};
use requests::{Caller, HeldAnswers, Requests};
use tokio::{sync::mpsc, time::Instant};
use tracing::Span;

/// Above this many uncommitted bytes, the worker takes no more work.
const CONGESTED_BYTES: usize = 8 << 20;
/// A worker that is this far ahead of the store stops ticking.
const LEAD_LIMIT: Duration = Duration::from_secs(1);
/// How long a unit stays demanded after its last request or parcel.
const IDLE: Duration = Duration::from_secs(3);
const CHORE_INTERVAL: Duration = Duration::from_millis(25);
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
/// Work is done in turns, so that requests and heartbeats get in between.
const TICKS_PER_TURN: usize = 256;

pub enum Effect {
    Forward { holder: Incarnation, batch: Batch, caller: Arc<Caller> },
    Wake(Incarnation),
    Demand(UnitId, bool),
}

/// What waits for one commit.
#[derive(Default)]
struct Outbox {
    answers: HeldAnswers,
    frames: Frames,
    /// Receivers of the commit's parcels.
    receivers: Set<UnitId>,
}

struct InFlight {
    commit: Arc<Commit>,
    outbox: Outbox,
    since: Instant,
}

pub struct Machine {
    incarnation: Incarnation,
    table: Table,
    clock: ServerClock,
    now: Instant,
    engine: Engine,
    holdings: Holdings,
    requests: Requests,
    replication: Replication,
    journal: Journal,
    outbox: Outbox,
    in_flight: Option<InFlight>,
    /// This worker's own demand, and when each part of it ends.
    wanted: Map<UnitId, Instant>,
    to_tick: Vec<UnitId>,
    tick_at: Instant,
    chores_at: Instant,
    sweep_at: Instant,
    draining: bool,
    effects: Vec<Effect>,
}

impl Machine {
    pub fn new(
        incarnation: Incarnation,
        rules: Arc<dyn Rules>,
        plan: Arc<Plan>,
        table: Table,
        time: UtcMillis,
        now: Instant,
    ) -> Self {
        let mut machine = Self {
            incarnation,
            table,
            clock: ServerClock::default(),
            now,
            engine: Engine::new(rules, plan),
            holdings: Holdings::default(),
            requests: Requests::default(),
            replication: Replication::default(),
            journal: Journal::default(),
            outbox: Outbox::default(),
            in_flight: None,
            wanted: Map::default(),
            to_tick: Vec::new(),
            tick_at: now,
            chores_at: now,
            sweep_at: now,
            draining: false,
            effects: Vec::new(),
        };
        machine.on_time(time, now);
        machine
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    pub fn set_plan(&mut self, plan: Arc<Plan>) {
        self.engine.set_plan(plan);
    }

    pub fn on_time(&mut self, time: UtcMillis, now: Instant) {
        self.clock.hear(time, now);
        self.set_now(now);
    }

    /// Gives the keys that may have changed.
    pub fn on_update(&mut self, update: Update, now: Instant) -> Vec<Key> {
        self.set_now(now);
        let changed = self.table.apply(update);
        for key in &changed {
            match *key {
                Key::Lease(unit) => self.follow_lease(unit),
                Key::Worker(_) => self.unpark_all(),
                _ => {}
            }
        }
        changed
    }

    pub fn on_gateway(&mut self, feed: mpsc::Sender<Feed>) -> GatewayId {
        self.replication.add_gateway(feed, self.engine.now())
    }

    pub fn on_subscriptions(&mut self, gateway: GatewayId, change: Option<Subscriptions>) {
        match change {
            Some(change) => self.replication.subscribe(gateway, change),
            None => self.replication.remove_gateway(gateway),
        }
    }

    pub fn on_wake(&mut self) {
        self.journal.next.fetch_parcels = true;
    }

    pub fn on_receipt(&mut self, receipt: Receipt, now: Instant) {
        self.on_time(receipt.time, now);
        let InFlight { commit, outbox, .. } = self.in_flight.take().expect("a commit was in flight");
        outbox.answers.send(self.engine.now());
        self.replication.send(outbox.frames, self.engine.now());
        self.wake_holders(&outbox.receivers);
        self.settle_claims(&commit, receipt.grants, receipt.version);
        self.deliver(receipt.parcels, receipt.more_parcels);
    }

    /// Releases everything, and claims nothing more.
    pub fn drain(&mut self) {
        self.draining = true;
        for unit in self.holdings.units().collect::<Vec<_>>() {
            self.follow_lease(unit);
        }
    }

    pub fn is_drained(&self) -> bool {
        self.draining && self.holdings.is_empty() && self.in_flight.is_none()
    }

    pub fn is_congested(&self) -> bool {
        self.journal.bytes() + self.outbox.answers.bytes() + self.outbox.frames.bytes() > CONGESTED_BYTES
    }

    /// Whether [`advance`](Self::advance) has more to do at once.
    pub fn has_work(&self) -> bool {
        !self.is_congested() && (!self.to_tick.is_empty() || self.holdings.has_preparing())
    }

    /// When [`advance`](Self::advance) next has something to do.
    pub fn due_at(&self) -> Instant {
        let due = self.tick_at.min(self.chores_at);
        self.holdings.retry_at().map_or(due, |retry| retry.min(due))
    }

    /// Does one turn of the work that is due.
    pub fn advance(&mut self, now: Instant) {
        self.set_now(now);
        self.holdings.retry_refused(now);
        self.prepare_some();
        self.tick_some();
        if now >= self.chores_at {
            self.chores_at = now + CHORE_INTERVAL;
            self.refuse_overdue();
        }
        if now >= self.sweep_at {
            self.sweep_at = now + SWEEP_INTERVAL;
            self.sweep();
        }
    }

    /// The next commit, if one is needed and none is in flight, with the sampled requests that wait for it.
    pub fn next_commit(&mut self, now: Instant) -> Option<(Arc<Commit>, Vec<Span>)> {
        if self.in_flight.is_some() {
            return None;
        }
        self.replication.flush_snapshots(&self.engine, &self.holdings, &mut self.outbox.frames);
        self.release_some();
        self.journal.next.claims = self.holdings.start_claims();
        let (engine, holdings) = (&self.engine, &self.holdings);
        let mut commit = self.journal.close(now, |unit| cells::image(engine, holdings, unit));
        if !commit.writes()
            && !commit.fetch_parcels
            && self.outbox.answers.bytes() + self.outbox.frames.bytes() == 0
        {
            return None;
        }
        commit.incarnation = self.incarnation;
        commit.time = self.engine.now();
        commit.version = self.engine.last_version();
        let (commit, outbox) = (Arc::new(commit), std::mem::take(&mut self.outbox));
        let spans = outbox.answers.sampled_spans();
        self.in_flight = Some(InFlight { commit: commit.clone(), outbox, since: now });
        Some((commit, spans))
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.flush_requests();
        std::mem::take(&mut self.effects)
    }

    pub fn describe(&self) -> WorkerStatus {
        let mut status = WorkerStatus { reachable: true, draining: self.draining, ..WorkerStatus::default() };
        for unit in self.holdings.units() {
            match (self.holdings.phase(unit), unit) {
                (Some(Phase::Live(_)), UnitId::Chunk(_)) => status.chunks += 1,
                (Some(Phase::Live(_)), UnitId::Region(_)) => status.regions += 1,
                _ => status.in_transition += 1,
            }
        }
        status
    }

    fn set_now(&mut self, now: Instant) {
        self.now = now;
        self.engine.set_time(self.clock.at(now).unwrap_or_default());
    }

    fn want(&mut self, unit: UnitId, at_least: Duration) {
        let until = self.now + at_least.max(IDLE);
        let end = self.wanted.entry(unit).or_insert_with(|| {
            self.effects.push(Effect::Demand(unit, true));
            until
        });
        *end = until.max(*end);
    }

    fn tick_some(&mut self) {
        if self.now >= self.tick_at {
            // A tick that was missed is dropped, not made up for.
            self.tick_at =
                (self.tick_at + self.engine.plan().tick()).max(self.now + self.engine.plan().tick() / 2);
            let is_ahead =
                self.in_flight.as_ref().is_some_and(|in_flight| self.now - in_flight.since > LEAD_LIMIT);
            if self.to_tick.is_empty() && !is_ahead {
                self.to_tick.extend(self.holdings.units());
            }
        }
        for _ in 0..TICKS_PER_TURN {
            if self.is_congested() {
                break;
            }
            let Some(unit) = self.to_tick.pop() else { break };
            if let Some(slot) = self.engine.slot(unit) {
                self.engine.tick(slot);
                self.record_steps();
            }
            if self.to_tick.is_empty() {
                self.replication.flush_changes(&self.engine, &self.holdings, &mut self.outbox.frames);
            }
        }
    }

    /// Moves what the engine did into the next commit.
    fn record_steps(&mut self) {
        let (writes, sends) = self.engine.drain();
        for write in writes {
            let key = cells::Key::Entry(write.object);
            self.journal.write(write.unit, || self.holdings.epoch(write.unit), &key, write.event.entry());
            self.replication.note(write);
        }
        for (receiver, parcel) in sends.collect::<Vec<_>>() {
            self.post(receiver, &parcel);
        }
    }

    fn sweep(&mut self) {
        let ended = self.wanted.extract_if(.., |_, until| *until <= self.now);
        self.effects.extend(ended.map(|(unit, _)| Effect::Demand(unit, false)));
        for (unit, outcomes) in self.holdings.outcomes_mut() {
            if outcomes.forget_overdue(self.engine.now()) {
                self.journal.mark_dirty(unit);
            }
        }
        self.replication.send_time(self.engine.now());
        // In case a wake-up was lost.
        self.journal.next.fetch_parcels |= !self.holdings.is_empty();
    }
}
