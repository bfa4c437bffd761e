//! One incarnation as a state machine: inputs and the time go in, commits and effects come out.
//!
//! One commit is in flight at a time. All that the outside may see waits in an [`Outbox`] for the next
//! commit to be answered, which also proves that this worker was not sealed when it decided.

mod cells;
mod costs;
mod fidelity;
mod ghosts;
mod holdings;
mod journal;
mod moving;
mod outcomes;
mod parcels;
mod replication;
mod reports;
mod requests;
mod skipping;
mod takeover;
mod ticking;
mod traces;
mod turn;
mod uplinks;
mod wants;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use costs::Costs;
use holdings::Holdings;
use journal::Journal;
use leasehold_cluster::{
    directory::Update,
    links::Cost,
    table::{Key, Table},
};
use leasehold_engine::{Attempt, Attempted, Engine, Errand, Loader, Want};
use leasehold_proto::{ServerClock, exchange::Batch};
use leasehold_store::{Commit, Receipt, Times};
use leasehold_world::{
    Address, Capabilities, ChunkId, Incarnation, Map, Set, UnitId,
    broadcast::Broadcast,
    demand::{Ask, AskId},
    fidelity::Progress,
    player::PlayerCall,
    stored,
};
pub use replication::SubscriberId;
use replication::{Frames, Replication};
use requests::{Caller, HeldAnswers, Requests};
use skipping::Skipping;
use takeover::Takeover;
use tokio::time::Instant;
use tracing::Span;
use wants::Wants;

use crate::{memory::HighWater, meter::Stopwatch};

/// Above this many uncommitted bytes, the worker takes no more work.
const CONGESTED_BYTES: usize = 8 << 20;
const CHORE_INTERVAL: Duration = Duration::from_millis(25);
const SWEEP_INTERVAL: Duration = Duration::from_millis(500);

pub enum Effect {
    Forward {
        holder: Incarnation,
        batch: Batch,
        caller: Arc<Caller>,
    },
    Wake(Incarnation),
    Demand(UnitId, Option<Vec<Capabilities>>),
    Ask(AskId, Option<Ask>),
    Progress(UnitId, Option<Progress>),
    Cost(UnitId, Option<Cost>),
    Outdone(Vec<UnitId>),
    Errand(Errand),
    Job(Attempt),
    /// The tick that began then is over.
    Ticked(Instant),
    GiveMemoryBack,
    /// Whether ghosts are wanted from this chunk.
    Neighbour(ChunkId, bool),
}

/// What waits for one commit.
#[derive(Default)]
struct Outbox {
    answers: HeldAnswers,
    frames: Frames,
    attempts: Vec<Attempt>,
    /// Each sends the answer to an operator's question.
    reports: Vec<Box<dyn FnOnce() + Send>>,
}

impl Outbox {
    fn is_empty(&self) -> bool {
        self.answers.bytes() == 0 && self.frames.is_empty() && self.reports.is_empty()
    }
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
    turn: turn::Turn,
    engine: Engine,
    loader: Loader,
    holdings: Holdings,
    requests: Requests,
    /// What is left of the last message from a gateway.
    player_calls: VecDeque<PlayerCall>,
    /// How often a turn has ended with parcels left.
    cut_deliveries: usize,
    replication: Replication,
    journal: Journal,
    outbox: Outbox,
    in_flight: Option<InFlight>,
    wants: Wants,
    high_water: HighWater,
    skipping: Skipping,
    traces: traces::Traces,
    /// For each chunk, how many live chunks touch it.
    borders: Map<ChunkId, u8>,
    tick: u64,
    /// The units that have not had `tick` yet.
    to_tick: VecDeque<UnitId>,
    /// The chunks that have.
    ticked: Vec<ChunkId>,
    tick_began: Instant,
    tick_at: Instant,
    chores_at: Instant,
    sweep_at: Instant,
    costs: Costs,
    takeover: Option<Takeover>,
    /// The units that are being prepared for a move to this worker, until they are live.
    rehearsals: Set<UnitId>,
    to_wake: Set<Incarnation>,
    stopping_since: Option<Instant>,
    /// It no longer waits for its units to be moved, and releases them all.
    has_given_up: bool,
    effects: Vec<Effect>,
}

impl Machine {
    pub fn new(
        incarnation: Incarnation,
        (engine, loader, stopwatch): (Engine, Loader, Stopwatch),
        table: Table,
        time: Times,
        now: Instant,
    ) -> Self {
        let mut machine = Self {
            incarnation,
            table,
            clock: ServerClock::default(),
            now,
            turn: Default::default(),
            engine,
            loader,
            holdings: Holdings::default(),
            requests: Requests::default(),
            player_calls: VecDeque::new(),
            cut_deliveries: 0,
            replication: Replication::default(),
            journal: Journal::default(),
            outbox: Outbox::default(),
            in_flight: None,
            wants: Wants::default(),
            high_water: HighWater::default(),
            skipping: Skipping::default(),
            traces: Default::default(),
            borders: Map::default(),
            tick: 0,
            to_tick: VecDeque::new(),
            ticked: Vec::new(),
            tick_began: now,
            tick_at: now,
            chores_at: now,
            sweep_at: now,
            costs: Costs::new(stopwatch, now),
            takeover: None,
            rehearsals: Set::default(),
            to_wake: Set::default(),
            stopping_since: None,
            has_given_up: false,
            effects: Vec::new(),
        };
        machine.on_time(time, now);
        machine.follow_builds();
        // The receipt says what is set aside, which a rehearsal must not run.
        machine.journal.next.fetch_parcels = true;
        machine
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// With the effects that are yet to be carried out.
    pub fn into_loader(self) -> (Loader, Vec<Effect>) {
        (self.loader, self.effects)
    }

    pub fn on_time(&mut self, time: Times, now: Instant) {
        self.clock.hear(time.utc, now);
        // First, so that the new time is never read by a calendar that it has outlived.
        let is_newer = self.engine.set_calendar(time.calendar);
        self.set_now(now);
        if is_newer {
            self.on_new_calendar();
        }
    }

    /// Gives the keys that may have changed.
    pub fn on_update(&mut self, update: Update, now: Instant) -> Vec<Key> {
        self.set_now(now);
        let changed = self.table.apply(update);
        for key in &changed {
            match *key {
                Key::Lease(unit) => self.follow_lease(unit),
                Key::Worker(_) => self.unpark_all(),
                Key::Takeover(worker) if worker == self.incarnation => self.follow_takeover(),
                _ => {}
            }
        }
        if changed.iter().any(|key| matches!(key, Key::Presence(_) | Key::Drain(_))) {
            self.follow_builds();
        }
        self.review_drain();
        changed
    }

    /// Parcels wait in the store, or a unit that is leased to this worker has been released.
    pub fn on_wake(&mut self) {
        self.holdings.retry_at_once(self.now);
        self.journal.next.fetch_parcels = true;
    }

    /// The inboxes that are full, with how many parcels each has.
    pub fn on_backlogs(&mut self, backlogs: Vec<(Address, usize)>) {
        self.engine.set_backlogs(backlogs);
    }

    pub fn on_attempted(&mut self, attempted: Attempted, now: Instant) {
        self.set_now(now);
        self.engine.on_attempted(attempted);
        self.record_steps();
    }

    pub fn on_receipt(&mut self, receipt: Receipt, now: Instant) {
        self.on_time(receipt.time, now);
        let InFlight { commit, outbox, .. } = self.in_flight.take().expect("a commit was in flight");
        outbox.answers.send(self.engine.now());
        self.replication.send(outbox.frames, self.engine.now());
        outbox.attempts.iter().for_each(|attempt| self.engine.on_attempt_started(attempt));
        self.effects.extend(outbox.attempts.into_iter().map(Effect::Job));
        outbox.reports.into_iter().for_each(|send| send());
        if !commit.sent.is_empty() || !commit.locations.is_empty() {
            self.effects.extend(receipt.others_with_parcels.into_iter().map(Effect::Wake));
            receipt.awaited.into_iter().for_each(|unit| self.want(unit, Duration::ZERO));
        }
        if let Some(set_aside) = receipt.set_aside {
            self.engine
                .set_aside(set_aside.into_iter().collect())
                .into_iter()
                .for_each(|unit| self.follow_target(unit));
            self.record_steps();
        }
        self.settle_claims(&commit, receipt.grants, receipt.version);
        self.deliver(receipt.parcels, receipt.more_parcels);
    }

    pub fn is_congested(&self) -> bool {
        let to_commit = self.journal.bytes() + self.engine.unsaved_bytes();
        to_commit + self.outbox.answers.bytes() + self.outbox.frames.bytes() > CONGESTED_BYTES
    }

    /// Whether [`advance`](Self::advance) has more to do at once.
    pub fn has_work(&self) -> bool {
        let has_queued = !self.to_tick.is_empty() || self.has_player_calls();
        !self.is_congested() && (has_queued || self.holdings.has_preparing() || self.skipping.has_work())
    }

    /// When [`advance`](Self::advance) next has something to do.
    pub fn due_at(&self) -> Instant {
        let chores_at = self.requests.has_parked().then_some(self.chores_at);
        [chores_at, self.holdings.retry_at(), self.ask_for_hour_at()]
            .into_iter()
            .flatten()
            .fold(self.tick_at, Instant::min)
    }

    /// Does one turn of the work that is due.
    pub fn advance(&mut self, now: Instant) {
        self.set_now(now);
        self.holdings.retry_refused(now);
        self.prepare_some();
        self.skip_some();
        self.tick_some();
        if self.has_player_calls() {
            // A turn of their own, which a slow tick would otherwise use up each time.
            self.set_now(Instant::now());
            self.take_player_calls();
        }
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
        self.outbox.attempts.extend(self.engine.take_attempts());
        for shown in self.engine.take_shown() {
            self.replication.tell_gateways(&Broadcast::Shown(shown), &mut self.outbox.frames);
        }
        let releases = self.choose_releases();
        self.save();
        releases.into_iter().for_each(|unit| self.release(unit));
        self.journal.next.claims = self.holdings.start_claims();
        let takeover = self.takeover_step();
        let is_time_to_ask = self.ask_for_hour_at().is_some_and(|time| time <= now);
        let (engine, holdings) = (&self.engine, &self.holdings);
        let mut commit =
            self.journal.close(now, |unit| cells::image(engine, &holdings.live(unit).outcomes, unit));
        if !commit.writes() && !commit.fetch_parcels && self.outbox.is_empty() && !is_time_to_ask {
            return None;
        }
        commit.caught_up_to = self.skipping.report(now);
        commit.incarnation = self.incarnation;
        commit.time = self.engine.now();
        commit.version = self.engine.last_version();
        let (commit, outbox) = (Arc::new(commit), std::mem::take(&mut self.outbox));
        let spans = takeover
            .into_iter()
            .chain(self.traces.take_uncommitted())
            .chain(outbox.answers.sampled_spans())
            .collect();
        self.in_flight = Some(InFlight { commit: commit.clone(), outbox, since: now });
        Some((commit, spans))
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.flush_requests();
        self.follow_scripts();
        self.flush_wakes();
        std::mem::take(&mut self.effects)
    }

    fn set_now(&mut self, now: Instant) {
        (self.now, self.turn) = (now, Default::default());
        self.engine.set_time(self.clock.at(now).unwrap_or_default());
    }

    /// Moves what the engine did into the next commit, and what waits for that.
    fn record_steps(&mut self) {
        if self.engine.is_quiet() {
            return;
        }
        let (writes, posts) = self.engine.drain();
        for write in writes {
            let key = stored::Key::Entry(write.object);
            self.journal.write(write.unit, || self.holdings.epoch(write.unit), &key, write.event.entry());
            self.replication.note(write);
        }
        posts.collect::<Vec<_>>().into_iter().for_each(|post| self.post(post));
        self.engine
            .take_parked()
            .for_each(|(post, reason)| self.journal.park(parcels::envelope(post, None), reason));
        for (seat, news) in self.engine.take_own_news() {
            self.replication.tell_player(seat, news, &mut self.outbox.frames);
        }
        for broadcast in self.engine.take_broadcasts() {
            self.replication.tell_gateways(&broadcast, &mut self.outbox.frames);
        }
        for Want { unit, capabilities, at_least } in Vec::from_iter(self.engine.take_wants()) {
            self.want_with(unit, capabilities, at_least);
        }
        self.journal.next.fetch_parcels |= self.engine.take_wants_mail();
    }

    /// Entities and the like are written only now, once however often they changed.
    fn save(&mut self) {
        let (journal, holdings) = (&mut self.journal, &self.holdings);
        let saved = self
            .engine
            .save(|unit, key, cell| journal.write(unit, || holdings.epoch(unit), &key, cell.as_ref()));
        (journal.next.locations, journal.next.faults) = (saved.locations, saved.faults);
    }

    fn sweep(&mut self) {
        self.review_wants();
        self.traces.sweep(self.now);
        self.report_outdone();
        self.review_drain();
        self.effects.extend(self.high_water.look(self.holdings.len()).then_some(Effect::GiveMemoryBack));
        self.loader.check_deadlines(self.now.into_std());
        self.follow_loader();
        for (unit, live) in self.holdings.all_live_mut() {
            if live.outcomes.forget_overdue(self.engine.now()) {
                self.journal.mark_dirty(unit);
            }
        }
        self.replication.send_time_to_the_quiet(self.engine.now());
        // In case a wake-up was lost.
        self.journal.next.fetch_parcels |= !self.holdings.is_empty();
    }
}
