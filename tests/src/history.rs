//! A load of contending clients, whose history is checked for linearizability as it runs.
//!
//! It uses only its seed and tokio's clock, so it replays exactly in the simulation.

mod model;
mod record;

use std::{
    ops::Range,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use leasehold_client::{ChunkId, Entry, Expect, ObjectId, Op, Outcome, Pipeline};
use rand::{RngExt, SeedableRng, rngs::StdRng};
pub use record::{Call, Record};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{PATIENCE, until};

/// In each chunk, these must start untouched and be left to the load.
pub const OBJECTS: Range<u64> = 1000..1003;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Operations that were answered, and found linearizable.
    pub checked: u64,
    pub unavailable: u64,
    pub timed_out: u64,
    /// The longest that any chunk was asked and gave no answer.
    pub longest_outage: Duration,
}

#[derive(Default)]
struct Track {
    record: Record,
    open_calls: usize,
    asked_since: Option<Instant>,
    /// How many calls of `advance` came before the latest write that applied was sent.
    advances: u32,
}

impl Track {
    fn call(&mut self, client: usize, op: Op) -> Call {
        self.open_calls += 1;
        self.asked_since.get_or_insert_with(Instant::now);
        self.record.call(client, op)
    }

    fn end_outage(&mut self) -> Duration {
        let since = std::mem::replace(&mut self.asked_since, (self.open_calls > 0).then(Instant::now));
        since.expect("it was asked").elapsed()
    }
}

#[derive(Default)]
struct Shared {
    tracks: Vec<Track>,
    /// No value is written twice.
    last_value: u32,
    advances: u32,
    summary: Summary,
    breach: Option<String>,
    is_stopping: bool,
}

#[derive(Clone)]
struct Board {
    chunks: Arc<[ChunkId]>,
    shared: Arc<Mutex<Shared>>,
}

impl Board {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().expect("no client has panicked")
    }
}

/// Dropping it stops the load unchecked.
pub struct History {
    board: Board,
    clients: JoinSet<()>,
}

impl History {
    /// Each pipeline is one client, which waits for up to `pause` between its operations. A round ends only
    /// when a chunk has a quiet moment, so the clients must not keep one busy for good.
    pub fn start(pipelines: Vec<Pipeline<()>>, chunks: Vec<ChunkId>, seed: u64, pause: Duration) -> Self {
        let shared =
            Shared { tracks: chunks.iter().map(|_| Track::default()).collect(), ..Shared::default() };
        let board = Board { chunks: chunks.into(), shared: Arc::new(Mutex::new(shared)) };
        let mut seeds = StdRng::seed_from_u64(seed);
        let clients = pipelines.into_iter().enumerate().map(|(id, pipeline)| {
            Client { id, pipeline, board: board.clone(), random: StdRng::from_rng(&mut seeds) }.run(pause)
        });
        Self { clients: clients.collect(), board }
    }

    /// The figures so far. Panics with the offending round if one was not linearizable.
    pub fn summary(&self) -> Summary {
        let (summary, breach) = {
            let shared = self.board.lock();
            (shared.summary, shared.breach.clone())
        };
        breach.map_or(summary, |breach| panic!("{breach}"))
    }

    /// Waits until every chunk has taken a write that was sent after this call.
    pub async fn advance(&self) {
        self.board.lock().advances += 1;
        let wanted = self.board.lock().advances;
        until("every chunk takes a write", async || {
            self.summary();
            self.board.lock().tracks.iter().all(|track| track.advances >= wanted)
        })
        .await;
    }

    /// Stops, has every client read every chunk a last time, and checks what is left.
    pub async fn finish(mut self) -> Summary {
        self.board.lock().is_stopping = true;
        std::mem::take(&mut self.clients).join_all().await;
        let summary = self.summary();
        for (chunk, track) in self.board.chunks.iter().zip(&self.board.lock().tracks) {
            track.record.check().unwrap_or_else(|breach| panic!("{chunk}: {breach}"));
        }
        summary
    }
}

struct Client {
    id: usize,
    pipeline: Pipeline<()>,
    board: Board,
    random: StdRng,
}

impl Client {
    async fn run(mut self, pause: Duration) {
        let chunks = self.board.chunks.len();
        while !self.board.lock().is_stopping {
            // A few operations on one object, so that a CAS often expects what is there.
            let (index, object) = (self.random.random_range(0..chunks), self.random.random_range(OBJECTS));
            let mut seen = None;
            for _ in 0..self.random.random_range(1..=4) {
                // Never nothing, since a paused clock moves only while all tasks sleep.
                sleep(self.random.random_range(Duration::ZERO..=pause).max(Duration::from_millis(1))).await;
                let op = self.choose(index, ObjectId(object), seen.as_ref());
                let Some(outcome) = self.ask(index, op).await else { break };
                seen = outcome.entry().cloned();
            }
        }
        let deadline = Instant::now() + PATIENCE;
        for index in 0..chunks {
            while self.ask(index, Op::List).await.is_none() && self.board.lock().breach.is_none() {
                assert!(Instant::now() < deadline, "{} cannot be read at the end", self.board.chunks[index]);
            }
        }
    }

    fn choose(&mut self, index: usize, object: ObjectId, seen: Option<&Entry>) -> Op {
        let mut shared = self.board.lock();
        shared.last_value += 1;
        let write = |expect| Op::cas(object, expect, Some(shared.last_value.into()));
        match self.random.random_range(0..10) {
            0 | 1 => Op::Get(object),
            2 => Op::List,
            3 | 4 => write(seen.map_or(Expect::Untouched, |entry| Expect::Value(entry.value))),
            5 | 6 => write(seen.map_or(Expect::Untouched, |entry| Expect::Version(entry.version))),
            // Each clear of unknown outcome doubles the checker's search, so a client has one at most.
            7 if !shared.tracks[index].record.is_in_doubt(self.id) => Op::clear(object),
            _ => write(Expect::Anything),
        }
    }

    /// Gives the outcome, if the chunk answered.
    async fn ask(&mut self, index: usize, op: Op) -> Option<Outcome> {
        let chunk = self.board.chunks[index];
        let (call, advances) = {
            let Shared { tracks, advances, .. } = &mut *self.board.lock();
            (tracks[index].call(self.id, op.clone()), *advances)
        };
        self.pipeline.submit(chunk, op, ());
        let ((), outcome) = self.pipeline.next().await.expect("an operation is open");

        let Shared { tracks, summary, breach, is_stopping, .. } = &mut *self.board.lock();
        let track = &mut tracks[index];
        track.open_calls -= 1;
        if let Err(found) = track.record.answer(call, outcome.clone()) {
            breach.get_or_insert(format!("{chunk}: {found}"));
            *is_stopping = true;
        }
        match outcome {
            Outcome::Unavailable(_) => summary.unavailable += 1,
            Outcome::TimedOut(_) => summary.timed_out += 1,
            _ => {
                summary.checked += 1;
                summary.longest_outage = summary.longest_outage.max(track.end_outage());
                if outcome.is_applied() {
                    track.advances = track.advances.max(advances);
                }
                return Some(outcome);
            }
        }
        None
    }
}
