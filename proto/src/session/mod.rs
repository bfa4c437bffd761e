//! The sender's side of "once": batching, request ids, deadlines and retry, without I/O.

#[cfg(test)]
mod tests;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use leasehold_world::{ChunkId, Map, Op, Outcome, Rejection, UtcMillis, Verdict};
use tokio::time::Instant;

use crate::{
    LinkError, Packer, ServerClock, Unpacker,
    exchange::{Answers, Batch, BatchWriter, Fate, OPS_PER_REQUEST, Request, SenderId, Sequence},
};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
pub const MAX_TIMEOUT: Duration = Duration::from_secs(60);

/// Operations share a request, and so a deadline, only if their own deadlines are this close.
const DEADLINE_SPREAD: Duration = Duration::from_millis(50);
/// A retry any later could not be answered, and would turn "unavailable" into "timed out".
const LAST_RETRY: Duration = Duration::from_millis(100);
const NO_TIME_LEFT: &str = "the server is overloaded or away, so it could not be sent in time";
const REQUEST_BYTES: usize = 64 << 10;
/// Batches are kept small, so that sender, holder and disk each work on a different one.
const BATCH_REQUESTS: usize = 256;
const BATCH_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttemptId(u64);

struct Pending<T> {
    op: Op,
    weight: usize,
    deadline: Instant,
    tag: T,
}

/// A request, from when it gets its id until it ends.
struct Flight<T> {
    chunk: ChunkId,
    ops: Vec<Pending<T>>,
    deadline: Instant,
    /// The deadline as it was sent. It is fixed while any copy may be about.
    stamp: Option<UtcMillis>,
    attempt: Option<AttemptId>,
    in_doubt: bool,
    last_failure: Option<Arc<str>>,
}

impl<T> Flight<T> {
    fn fail_attempt(&mut self, may_have_applied: bool, reason: Arc<str>) {
        self.attempt = None;
        self.in_doubt |= may_have_applied;
        self.last_failure = Some(reason);
        if !self.in_doubt {
            self.stamp = None;
        }
    }
}

/// `T` is the caller's tag, which comes back with the operation's outcome.
pub struct Session<T> {
    sender: SenderId,
    timeout: Duration,
    clock: ServerClock,
    counter: u64,
    /// Operations not yet in a request. A chunk is a key here while it is `ready` or in flight.
    lanes: Map<ChunkId, VecDeque<Pending<T>>>,
    ready: VecDeque<ChunkId>,
    flights: Map<Sequence, Flight<T>>,
    to_send: VecDeque<Sequence>,
    attempts: Map<AttemptId, (Instant, Vec<Sequence>)>,
    /// How long decisions have lately taken to come.
    answer_time: Duration,
    clock_wanted: bool,
    /// Why the server's clock is not known yet.
    clock_failure: Option<LinkError>,
    finished: VecDeque<(T, Outcome)>,
    open: usize,
    scratch: Packer,
}

impl<T> Session<T> {
    pub fn new(sender: SenderId, timeout: Duration) -> Self {
        Self {
            sender,
            timeout: timeout.min(MAX_TIMEOUT),
            clock: ServerClock::default(),
            counter: 0,
            lanes: Map::default(),
            ready: VecDeque::new(),
            flights: Map::default(),
            to_send: VecDeque::new(),
            attempts: Map::default(),
            answer_time: Duration::ZERO,
            clock_wanted: true,
            clock_failure: None,
            finished: VecDeque::new(),
            open: 0,
            scratch: Packer::default(),
        }
    }

    pub fn clock(&self) -> ServerClock {
        self.clock
    }

    pub fn clock_failure(&self) -> LinkError {
        self.clock_failure.clone().unwrap_or_else(|| LinkError::Unsent("the server did not answer".into()))
    }

    /// Operations whose outcome has not been taken yet.
    pub fn open(&self) -> usize {
        self.open
    }

    pub fn submit(&mut self, chunk: ChunkId, op: Op, tag: T, now: Instant) {
        self.open += 1;
        match op.check() {
            Ok(weight) => {
                let lane = self.lanes.entry(chunk).or_insert_with(|| {
                    self.ready.push_back(chunk);
                    VecDeque::new()
                });
                lane.push_back(Pending { op, weight, deadline: now + self.timeout, tag });
            }
            Err(rejection) => self.finished.push_back((tag, Outcome::Rejected(rejection))),
        }
    }

    pub fn take_finished(&mut self) -> Option<(T, Outcome)> {
        self.finished.pop_front().inspect(|_| self.open -= 1)
    }

    pub fn next_batch(&mut self, now: Instant) -> Option<(AttemptId, Batch)> {
        self.launch_ready(now);
        let attempt = AttemptId(self.next_number());
        let mut batch = BatchWriter::default();
        let mut sent = Vec::new();
        if self.clock.at(now).is_none() {
            return std::mem::take(&mut self.clock_wanted).then(|| (attempt, batch.finish(self.sender, 0)));
        }
        while sent.len() < BATCH_REQUESTS
            && batch.bytes() < BATCH_BYTES
            && let Some(sequence) = self.to_send.pop_front()
        {
            let Some(flight) = self.flights.get_mut(&sequence) else { continue };
            let deadline = *flight.stamp.get_or_insert(self.clock.at(flight.deadline)?);
            self.scratch.clear();
            flight.ops.iter().for_each(|pending| self.scratch.value(&pending.op));
            batch.push(&Request { chunk: flight.chunk, sequence, deadline, ops: self.scratch.as_slice() });
            flight.attempt = Some(attempt);
            sent.push(sequence);
        }
        (!sent.is_empty()).then(|| {
            self.attempts.insert(attempt, (now, sent));
            (attempt, batch.finish(self.sender, 0))
        })
    }

    pub fn on_answers(&mut self, attempt: AttemptId, answers: &Answers, now: Instant) {
        if let Some(time) = answers.now_ms {
            self.clock.hear(UtcMillis(time), now);
        }
        let mut sent_at = self.attempts.get(&attempt).map(|(sent_at, _)| *sent_at);
        for answer in answers.iter().flatten() {
            if answer.fate == Fate::Decided {
                if let Some(sent_at) = sent_at.take() {
                    self.answer_time = (7 * self.answer_time + (now - sent_at)) / 8;
                }
                self.decide(answer.sequence, answer.body);
            } else if let Some(flight) = self.flight_in(attempt, answer.sequence) {
                flight
                    .fail_attempt(answer.fate == Fate::InDoubt, String::from_utf8_lossy(answer.body).into());
            }
        }
    }

    /// No more answers will come for this attempt.
    pub fn on_attempt_ended(&mut self, attempt: AttemptId, error: &LinkError) {
        let reason: Arc<str> = error.to_string().into();
        let sent = self.attempts.swap_remove(&attempt).map(|(_, sent)| sent);
        if sent.is_none() {
            self.clock_failure = Some(error.clone());
        }
        if matches!(error, LinkError::Denied(_)) {
            for sequence in sent.unwrap_or_else(|| self.to_send.drain(..).collect()) {
                self.deny(sequence, &reason);
            }
            return;
        }
        for sequence in sent.unwrap_or_default() {
            if let Some(flight) = self.flight_in(attempt, sequence) {
                flight.fail_attempt(matches!(error, LinkError::Broken(_)), reason.clone());
            }
        }
    }

    /// Ends what is overdue and retries what failed. The time between calls is the retry delay.
    pub fn sweep(&mut self, now: Instant) {
        self.clock_wanted |= self.clock_failure.is_some();
        self.to_send.clear();
        let (mut overdue, too_late) = (Vec::new(), now + self.margin());
        for (&sequence, flight) in &self.flights {
            let worth_sending = flight.last_failure.is_none() || now + LAST_RETRY < flight.deadline;
            let is_unsent = flight.attempt.is_none() && !flight.in_doubt;
            if flight.deadline <= if is_unsent { too_late } else { now } {
                overdue.push(sequence);
            } else if flight.attempt.is_none() && worth_sending {
                self.to_send.push_back(sequence);
            }
        }
        for sequence in overdue {
            self.give_up(sequence);
        }
        self.launch_ready(now);
    }

    /// Nothing is sent with less time left than this. Under overload the oldest operations go first, so all of
    /// them would otherwise be sent just too late for their answers.
    fn margin(&self) -> Duration {
        (3 * self.answer_time).min(self.timeout / 4)
    }

    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn flight_in(&mut self, attempt: AttemptId, sequence: Sequence) -> Option<&mut Flight<T>> {
        self.flights.get_mut(&sequence).filter(|flight| flight.attempt == Some(attempt))
    }

    fn launch_ready(&mut self, now: Instant) {
        let too_late = now + self.margin();
        while let Some(chunk) = self.ready.pop_front() {
            let lane = &mut self.lanes[&chunk];
            while let Some(overdue) = lane.pop_front_if(|pending| pending.deadline <= too_late) {
                let failure = self.clock_failure.as_ref().filter(|_| self.clock.at(now).is_none());
                let reason = failure.map_or(NO_TIME_LEFT.into(), ToString::to_string);
                self.finished.push_back((overdue.tag, Outcome::Unavailable(reason)));
            }
            if lane.is_empty() {
                self.lanes.swap_remove(&chunk);
                continue;
            }
            let count = request_length(lane);
            let ops: Vec<_> =
                if count == lane.len() { std::mem::take(lane).into() } else { lane.drain(..count).collect() };
            let deadline = ops[count - 1].deadline;
            let sequence = Sequence(self.next_number());
            let flight = Flight {
                chunk,
                ops,
                deadline,
                stamp: None,
                attempt: None,
                in_doubt: false,
                last_failure: None,
            };
            self.flights.insert(sequence, flight);
            self.to_send.push_back(sequence);
        }
    }

    fn decide(&mut self, sequence: Sequence, verdicts: &[u8]) {
        let Some(flight) = self.flights.swap_remove(&sequence) else { return };
        let mut ops = flight.ops.into_iter();
        for (verdict, pending) in Unpacker::new(verdicts).values::<Verdict>().zip(ops.by_ref()) {
            match verdict {
                Ok(verdict) => self.finished.push_back((pending.tag, verdict.into_outcome(pending.op))),
                Err(error) => {
                    // Nothing is known of the rest either, so none of it may be sent again.
                    let unknown = Outcome::TimedOut(format!("the answer cannot be read: {error}"));
                    let rest = std::iter::once(pending).chain(ops.by_ref());
                    self.finished.extend(rest.map(|pending| (pending.tag, unknown.clone())));
                    break;
                }
            }
        }
        self.reopen_lane(flight.chunk, ops);
    }

    fn give_up(&mut self, sequence: Sequence) {
        let Some(flight) = self.flights.swap_remove(&sequence) else { return };
        let reason = match (&flight.last_failure, self.clock.at(flight.deadline)) {
            (Some(failure), _) => failure.to_string(),
            (None, None) => self.clock_failure().to_string(),
            (None, Some(_)) if flight.attempt.is_none() => NO_TIME_LEFT.into(),
            (None, Some(_)) => "no answer came before the deadline".into(),
        };
        let may_have_applied = flight.in_doubt || flight.attempt.is_some();
        self.end(flight, &if may_have_applied { Outcome::TimedOut } else { Outcome::Unavailable }(reason));
    }

    fn deny(&mut self, sequence: Sequence, reason: &str) {
        let Some(flight) = self.flights.swap_remove(&sequence) else { return };
        let outcome = if flight.in_doubt {
            Outcome::TimedOut(reason.into())
        } else {
            Outcome::Rejected(Rejection::Denied(reason.into()))
        };
        self.end(flight, &outcome);
    }

    fn end(&mut self, flight: Flight<T>, outcome: &Outcome) {
        self.finished.extend(flight.ops.into_iter().map(|pending| (pending.tag, outcome.clone())));
        self.reopen_lane(flight.chunk, std::iter::empty());
    }

    fn reopen_lane(&mut self, chunk: ChunkId, undecided: impl DoubleEndedIterator<Item = Pending<T>>) {
        let lane = &mut self.lanes[&chunk];
        undecided.rev().for_each(|pending| lane.push_front(pending));
        if lane.is_empty() {
            self.lanes.swap_remove(&chunk);
        } else {
            self.ready.push_back(chunk);
        }
    }
}

/// How many of the lane's first operations make one request. A list goes alone, because it is large and
/// the holder remembers the answer to any request that writes.
fn request_length<T>(lane: &VecDeque<Pending<T>>) -> usize {
    let first = &lane[0];
    let latest = first.deadline + DEADLINE_SPREAD;
    let mut bytes = first.weight;
    let followers = lane.iter().skip(1).take(OPS_PER_REQUEST - 1).take_while(|next| {
        bytes += next.weight;
        bytes <= REQUEST_BYTES && next.deadline <= latest && !matches!(next.op, Op::List)
    });
    if matches!(first.op, Op::List) { 1 } else { 1 + followers.count() }
}
