//! Each request is decided here, sent on to its holder, parked until it has one, or refused.

use std::{sync::Arc, time::Duration};

use leasehold_cluster::telemetry;
use leasehold_engine::Slot;
use leasehold_proto::{
    MAX_TIMEOUT, Packer, Unpacker,
    exchange::{
        Answers, AnswersWriter, Batch, BatchWriter, Fate, OPS_PER_REQUEST, Request, SenderId, Sequence,
    },
};
use leasehold_world::{ChunkId, Incarnation, Map, Op, Rejection, UnitId, UtcMillis, Verdict, stored::Key};
use tokio::{sync::mpsc, time::Instant};
use tracing::Span;

use super::{Effect, Machine, holdings::Phase, outcomes::Remembered};

/// Workers whose tables disagree stop sending a request around after this many hops.
const MAX_HOPS: u32 = 2;
const PARKED_BYTES: usize = 64 << 20;
const PARK_LIMIT: Duration = Duration::from_secs(1);
/// A parked request is refused this long before its deadline, so that its sender learns it did not apply.
const PARK_MARGIN: Duration = Duration::from_millis(75);
/// No more operations of a request are decided once its verdicts are this large.
const VERDICT_BYTES: usize = 64 << 10;
/// About what an open call costs, with its channel.
const CALLER_BYTES: usize = 512;

/// Whoever sent one batch. Its stream of answers ends when this is dropped.
pub struct Caller {
    id: u64,
    sender: SenderId,
    hops: u32,
    answers: mpsc::Sender<Answers>,
    pub span: Span,
}

impl Caller {
    /// A caller that has gone will retry, if it still cares.
    pub fn send(&self, answers: Answers) {
        self.answers.try_send(answers).ok();
    }
}

/// Answers that are gathered to be sent together.
#[derive(Default)]
pub struct HeldAnswers {
    by_caller: Map<u64, (Arc<Caller>, AnswersWriter)>,
    bytes: usize,
}

impl HeldAnswers {
    fn push(&mut self, caller: &Arc<Caller>, sequence: Sequence, fate: Fate, body: &[u8]) {
        let (_, answers) = self.by_caller.entry(caller.id).or_insert_with(|| {
            self.bytes += CALLER_BYTES;
            (caller.clone(), AnswersWriter::default())
        });
        answers.push(sequence, fate, body);
        self.bytes += size_of::<Sequence>() + body.len();
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn sampled_spans(&self) -> Vec<Span> {
        self.by_caller
            .values()
            .map(|(caller, _)| &caller.span)
            .filter(|span| telemetry::is_sampled(span))
            .cloned()
            .collect()
    }

    pub fn send(self, now: UtcMillis) {
        self.by_caller.into_values().for_each(|(caller, answers)| caller.send(answers.finish(Some(now))));
    }
}

struct Parked {
    caller: Arc<Caller>,
    sequence: Sequence,
    deadline: UtcMillis,
    ops: Vec<u8>,
    until: Instant,
}

impl Parked {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.ops.len()
    }
}

#[derive(Default)]
pub struct Requests {
    callers: u64,
    decided: u64,
    parked: Map<ChunkId, Vec<Parked>>,
    parked_bytes: usize,
    refusals: HeldAnswers,
    forwards: Map<(u64, Incarnation), (Arc<Caller>, BatchWriter)>,
    /// Kept between requests for their capacity.
    ops: Vec<Op>,
    verdicts: Packer,
}

impl Requests {
    pub fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }
}

impl Machine {
    pub fn on_batch(&mut self, batch: &Batch, answers: mpsc::Sender<Answers>, span: Span, now: Instant) {
        self.set_now(now);
        self.requests.callers += 1;
        let caller = Arc::new(Caller {
            id: self.requests.callers,
            sender: batch.sender_id(),
            hops: batch.hops,
            answers,
            span,
        });
        if batch.requests.is_empty() {
            caller.send(AnswersWriter::default().finish(Some(self.engine.now())));
        }
        for request in batch.iter().flatten() {
            self.route(&caller, &request, now + PARK_LIMIT);
        }
    }

    /// How many requests it has decided since the last call.
    pub fn take_decided(&mut self) -> u64 {
        std::mem::take(&mut self.requests.decided)
    }

    fn route(&mut self, caller: &Arc<Caller>, request: &Request<'_>, park_until: Instant) {
        if let Err(reason) = self.try_route(caller, request, park_until) {
            self.requests.refusals.push(caller, request.sequence, Fate::Refused, reason.as_bytes());
        }
    }

    fn try_route(
        &mut self,
        caller: &Arc<Caller>,
        request: &Request<'_>,
        park_until: Instant,
    ) -> Result<(), &'static str> {
        let unit = UnitId::Chunk(request.chunk);
        let remaining = request.deadline.since(self.engine.now());
        if remaining.is_zero() || remaining > 2 * MAX_TIMEOUT {
            return Err("the request's deadline has passed, or is too far off");
        }
        if self.must_pause() {
            return Err("the worker is overloaded");
        }
        if let Some(slot) = self.engine.slot(unit) {
            return self.on_account_of(unit, |machine| machine.serve(caller, request, slot, remaining));
        }
        if let Err(unknown) = self.engine.plan().require_chunk(request.chunk) {
            return self.reject(caller, request, unknown);
        }
        self.want(unit, Duration::ZERO);
        if let Some(Phase::Damaged) = self.holdings.phase(unit) {
            return self.reject(
                caller,
                request,
                Rejection::Damaged(format!("the checkpoint of {unit} is damaged")),
            );
        }
        // The worker that sent it on has heard of the move first.
        let is_coming = caller.hops > 0 && self.table.successor(unit) == Some(self.incarnation);
        match self.table.holder(unit).filter(|holder| *holder != self.incarnation && !is_coming) {
            Some(_) if caller.hops >= MAX_HOPS => Err("the chunk is moving between workers"),
            Some(holder) => {
                let forward = self.requests.forwards.entry((caller.id, holder));
                forward.or_insert_with(|| (caller.clone(), BatchWriter::default())).1.push(request);
                Ok(())
            }
            None if self.requests.parked_bytes > PARKED_BYTES => Err("too many requests wait for a lease"),
            None => {
                let until = park_until.min(self.now + remaining.saturating_sub(PARK_MARGIN));
                let Request { sequence, deadline, .. } = *request;
                let parked =
                    Parked { caller: caller.clone(), sequence, deadline, ops: request.ops.into(), until };
                self.requests.parked_bytes += parked.bytes();
                self.requests.parked.entry(request.chunk).or_default().push(parked);
                Ok(())
            }
        }
    }

    fn serve(
        &mut self,
        caller: &Arc<Caller>,
        request: &Request<'_>,
        slot: Slot,
        remaining: Duration,
    ) -> Result<(), &'static str> {
        let unit = UnitId::Chunk(request.chunk);
        let outcomes = &self.holdings.live_mut(unit).expect("the engine has only live units").outcomes;
        let deadline = match outcomes.of(caller.sender) {
            Some(last) if last.sequence == request.sequence => {
                self.outbox.answers.push(caller, request.sequence, Fate::Decided, &last.verdicts);
                return Ok(());
            }
            Some(last) if last.sequence > request.sequence => return Err("its sender has moved on"),
            Some(last) => last.deadline.max(request.deadline),
            None => request.deadline,
        };
        // A full unit still takes one operation at a time from anybody, so that nobody can lock it.
        let (verdict_bytes, is_overfull) =
            (if outcomes.is_full() { 0 } else { VERDICT_BYTES }, outcomes.is_overfull());
        let mut ops = self.read_ops(request)?;
        // Even a conflict is remembered, because a late copy of it could find its condition met.
        let writes = ops.iter().any(|op| !op.is_read());
        if writes && is_overfull {
            return Err("the chunk has too many senders at once");
        }
        if writes && self.engine.feeds_full_inbox(unit) {
            return Err(
                "the game is overloaded: changes of this chunk send messages to an inbox that is full",
            );
        }
        self.requests.verdicts.clear();
        for op in ops.drain(..) {
            self.requests.verdicts.value(&self.engine.decide(slot, op));
            self.record_steps();
            if self.requests.verdicts.len() > verdict_bytes || self.must_pause() {
                break;
            }
        }
        self.requests.ops = ops;
        self.requests.decided += 1;
        let verdicts = self.requests.verdicts.as_slice();
        self.outbox.answers.push(caller, request.sequence, Fate::Decided, verdicts);
        if writes {
            let live = self.holdings.live_mut(unit).expect("it was live above");
            let remembered = Remembered { sequence: request.sequence, deadline, verdicts: verdicts.into() };
            self.journal.write(unit, || live.epoch, &Key::Outcome(caller.sender.0), Some(&remembered));
            live.outcomes.remember(caller.sender, remembered);
        }
        // Held until the outcome is forgotten, so that it leaves no record behind.
        self.want(unit, if writes { remaining } else { Duration::ZERO });
        Ok(())
    }

    fn read_ops(&mut self, request: &Request<'_>) -> Result<Vec<Op>, &'static str> {
        let mut ops = std::mem::take(&mut self.requests.ops);
        for op in Unpacker::new(request.ops).values().take(OPS_PER_REQUEST) {
            ops.push(op.map_err(|_| "the request cannot be read; is the client as new as the server?")?);
        }
        Ok(ops)
    }

    fn reject(
        &mut self,
        caller: &Arc<Caller>,
        request: &Request<'_>,
        rejection: Rejection,
    ) -> Result<(), &'static str> {
        let (verdict, mut verdicts) = (Verdict::Rejected(rejection), Packer::default());
        self.read_ops(request)?.iter().for_each(|_| verdicts.value(&verdict));
        self.outbox.answers.push(caller, request.sequence, Fate::Decided, verdicts.as_slice());
        Ok(())
    }

    pub(super) fn unpark(&mut self, unit: UnitId) {
        let Some((chunk, waiting)) =
            unit.chunk().and_then(|chunk| self.requests.parked.swap_remove_entry(&chunk))
        else {
            return;
        };
        for parked in waiting {
            self.requests.parked_bytes -= parked.bytes();
            let request =
                Request { chunk, sequence: parked.sequence, deadline: parked.deadline, ops: &parked.ops };
            self.route(&parked.caller, &request, parked.until);
        }
    }

    pub(super) fn unpark_all(&mut self) {
        for chunk in self.requests.parked.keys().copied().collect::<Vec<_>>() {
            self.unpark(chunk.into());
        }
    }

    pub(super) fn refuse_overdue(&mut self) {
        let reason = match self.table.leader {
            Some(_) => "no worker has loaded the chunk yet",
            None => "no coordinator leads, so the chunk cannot be leased",
        };
        let Requests { parked, parked_bytes, refusals, .. } = &mut self.requests;
        parked.retain(|_, waiting| {
            for overdue in waiting.extract_if(.., |parked| parked.until <= self.now) {
                *parked_bytes -= overdue.bytes();
                refusals.push(&overdue.caller, overdue.sequence, Fate::Refused, reason.as_bytes());
            }
            !waiting.is_empty()
        });
    }

    /// Sends what does not wait for a commit.
    pub(super) fn flush_requests(&mut self) {
        if self.requests.refusals.bytes > 0 {
            std::mem::take(&mut self.requests.refusals).send(self.engine.now());
        }
        for ((_, holder), (caller, batch)) in self.requests.forwards.drain(..) {
            let batch = batch.finish(caller.sender, caller.hops + 1);
            self.effects.push(Effect::Forward { holder, batch, caller });
        }
    }
}
