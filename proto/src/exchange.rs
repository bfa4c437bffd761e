//! Batches of requests, and their answers.
//!
//! A request is a run of operations on one chunk. A sender has at most one request per chunk in flight,
//! so its operations keep their order, and the holder has one outcome per sender to remember.

use leasehold_world::{ChunkId, UtcMillis};
use serde::{Deserialize, Serialize};

pub use crate::v1::{Answers, Batch};
use crate::{Malformed, Packer, Replies, Unpacker};

/// A holder decides at most this many operations of one request.
pub const OPS_PER_REQUEST: usize = 1024;
pub const REQUESTS_PER_BATCH: usize = 4096;

/// Anything that takes requests for chunks: a gateway or a worker, near or far.
pub trait Exchange: Send + Sync {
    fn exchange(&self, batch: Batch) -> Replies<Answers>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SenderId(pub u64);

/// Numbers one sender's requests. A retry keeps its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Sequence(pub u64);

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Request<'a> {
    pub chunk: ChunkId,
    pub sequence: Sequence,
    /// No copy applies from this time on, so the holder need not remember the request any longer.
    pub deadline: UtcMillis,
    /// A run of `Op`.
    pub ops: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    /// The body is a run of `Verdict`, for the first operations. The sender sends the rest anew.
    Decided,
    /// This copy did not apply. The body says why.
    Refused,
    /// This copy may have applied. The body says what went wrong.
    InDoubt,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Answer<'a> {
    pub sequence: Sequence,
    pub fate: Fate,
    pub body: &'a [u8],
}

#[derive(Debug, Default)]
pub struct BatchWriter(Packer);

impl BatchWriter {
    pub fn push(&mut self, request: &Request<'_>) {
        self.0.value(&(request.chunk, request.sequence, request.deadline));
        self.0.bytes(request.ops);
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn finish(self, sender: SenderId, hops: u32) -> Batch {
        Batch { sender: sender.0, hops, requests: self.0.into_bytes() }
    }
}

impl Batch {
    pub fn sender_id(&self) -> SenderId {
        SenderId(self.sender)
    }

    /// Stops at [`REQUESTS_PER_BATCH`]. What lies beyond gets no answer.
    pub fn iter(&self) -> impl Iterator<Item = Result<Request<'_>, Malformed>> {
        Unpacker::new(&self.requests).values().take(REQUESTS_PER_BATCH)
    }

    /// The same answer to every request.
    pub fn answer_all(&self, fate: Fate, reason: &str) -> Answers {
        let mut answers = AnswersWriter::default();
        for request in self.iter().flatten() {
            answers.push(request.sequence, fate, reason.as_bytes());
        }
        answers.finish(None)
    }
}

#[derive(Debug, Default)]
pub struct AnswersWriter(Packer);

impl AnswersWriter {
    pub fn push(&mut self, sequence: Sequence, fate: Fate, body: &[u8]) {
        self.0.value(&(sequence, fate));
        self.0.bytes(body);
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn finish(self, now: Option<UtcMillis>) -> Answers {
        Answers { now_ms: now.map(|now| now.0), answers: self.0.into_bytes() }
    }
}

impl Answers {
    pub fn iter(&self) -> impl Iterator<Item = Result<Answer<'_>, Malformed>> {
        Unpacker::new(&self.answers).values()
    }
}
