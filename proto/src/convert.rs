//! Between the public protobuf messages and our own types.

use bytes::Bytes;
use leasehold_world::{
    ChunkId, Content, Entry, Expect, GridError, ObjectId, Op, Outcome, ParseError, Rejection, Transaction,
    UtcMillis, Version,
    demand::{Coverage, Need, Readiness},
};

use crate::v1::{self, outcome::Kind};

#[derive(Debug, thiserror::Error)]
pub enum BadMessage {
    #[error("`{0}` is missing")]
    Missing(&'static str),
    #[error("the other side has hung up, or gone silent")]
    HungUp,
    #[error("handle {0} is used out of turn")]
    Handle(u32),
    #[error(transparent)]
    Parse(#[from] ParseError),
    #[error(transparent)]
    Grid(#[from] GridError),
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Protobuf(#[from] prost::DecodeError),
}

impl From<BadMessage> for tonic::Status {
    fn from(error: BadMessage) -> Self {
        Self::invalid_argument(error.to_string())
    }
}

impl From<v1::Content> for Content {
    fn from(content: v1::Content) -> Self {
        let v1::Content { value, payload, expires_at_ms } = content;
        Self { value, payload: payload[..].into(), expires_at: expires_at_ms.map(UtcMillis) }
    }
}

impl v1::Entry {
    pub fn new(object: ObjectId, entry: &Entry) -> Self {
        let content = v1::Content {
            value: entry.value,
            payload: Bytes::copy_from_slice(&entry.payload),
            expires_at_ms: entry.expires_at.map(|time| time.0),
        };
        Self { object: object.0, version: entry.version.0, content: Some(content) }
    }
}

impl From<v1::Entry> for (ObjectId, Entry) {
    fn from(entry: v1::Entry) -> Self {
        let content = entry.content.unwrap_or_default().into();
        (ObjectId(entry.object), Entry { version: Version(entry.version), content })
    }
}

fn expect(expect: Option<v1::Expect>) -> Result<Expect, BadMessage> {
    use v1::expect::Kind;
    Ok(match expect.and_then(|expect| expect.kind).ok_or(BadMessage::Missing("expect.kind"))? {
        Kind::Untouched(_) => Expect::Untouched,
        Kind::Value(value) => Expect::Value(value),
        Kind::Content(content) => Expect::Content(content.into()),
        Kind::Version(version) => Expect::Version(Version(version)),
    })
}

fn change(change: v1::Change) -> Result<(ObjectId, Option<Content>), BadMessage> {
    let to = match change.to.ok_or(BadMessage::Missing("change.set or change.clear"))? {
        v1::change::To::Set(content) => Some(content.into()),
        v1::change::To::Clear(_) => None,
    };
    Ok((ObjectId(change.object), to))
}

impl TryFrom<v1::GetRequest> for (ChunkId, Op) {
    type Error = BadMessage;

    fn try_from(request: v1::GetRequest) -> Result<Self, BadMessage> {
        Ok((request.chunk.parse()?, Op::Get(ObjectId(request.object))))
    }
}

impl TryFrom<v1::ListRequest> for (ChunkId, Op) {
    type Error = BadMessage;

    fn try_from(request: v1::ListRequest) -> Result<Self, BadMessage> {
        Ok((request.chunk.parse()?, Op::List))
    }
}

impl TryFrom<v1::ChangeRequest> for (ChunkId, Op) {
    type Error = BadMessage;

    fn try_from(request: v1::ChangeRequest) -> Result<Self, BadMessage> {
        let (object, to) = change(request.change.ok_or(BadMessage::Missing("change"))?)?;
        let expected = if request.expect.is_some() { expect(request.expect)? } else { Expect::Anything };
        Ok((request.chunk.parse()?, Op::cas(object, expected, to)))
    }
}

impl TryFrom<v1::TransactRequest> for (ChunkId, Op) {
    type Error = BadMessage;

    fn try_from(request: v1::TransactRequest) -> Result<Self, BadMessage> {
        let condition =
            |condition: v1::Condition| Ok((ObjectId(condition.object), expect(condition.expect)?));
        let transaction = Transaction {
            conditions: request.conditions.into_iter().map(condition).collect::<Result<_, BadMessage>>()?,
            changes: request.changes.into_iter().map(change).collect::<Result<_, _>>()?,
        };
        Ok((request.chunk.parse()?, Op::Transact(transaction)))
    }
}

impl v1::Outcome {
    pub fn new(op: &Op, outcome: &Outcome) -> Self {
        let kind = match outcome {
            Outcome::Read(_) | Outcome::Listed(_) => Kind::Read,
            Outcome::Applied(_) | Outcome::Transacted(_) => Kind::Applied,
            Outcome::Conflict { .. } => Kind::Conflict,
            Outcome::Rejected(_) => Kind::Rejected,
            Outcome::Unavailable(_) => Kind::Unavailable,
            Outcome::TimedOut(_) => Kind::TimedOut,
        };
        let entries = match (outcome, op) {
            (Outcome::Listed(entries) | Outcome::Transacted(entries), _) => {
                entries.iter().map(|(object, entry)| v1::Entry::new(*object, entry)).collect()
            }
            (Outcome::Conflict { object, .. }, _) | (_, Op::Get(object) | Op::Change { object, .. }) => {
                Vec::from_iter(outcome.entry().map(|entry| v1::Entry::new(*object, entry)))
            }
            _ => Vec::new(),
        };
        let conflict_object = match outcome {
            Outcome::Conflict { object, .. } => Some(object.0),
            _ => None,
        };
        Self { kind: kind.into(), entries, conflict_object, reason: outcome.reason().unwrap_or_default() }
    }
}

impl From<Need> for v1::Need {
    fn from(need: Need) -> Self {
        let coverage = match need.coverage {
            Coverage::All => v1::need::Coverage::All(v1::AllChunks {}),
            Coverage::Chunks(chunks) => v1::need::Coverage::Chunks(v1::ChunkList {
                chunks: chunks.iter().map(ToString::to_string).collect(),
            }),
        };
        let capabilities = need.capabilities.names().map(Into::into).collect();
        Self { region: need.region.to_string(), capabilities, tier: None, coverage: Some(coverage) }
    }
}

impl v1::Readiness {
    /// With the reason, which is empty unless it has failed.
    pub fn of(readiness: Readiness) -> (Self, String) {
        match readiness {
            Readiness::Pending | Readiness::Cancelled => (Self::Pending, String::new()),
            Readiness::Ready => (Self::Ready, String::new()),
            Readiness::Failed(reason) => (Self::Failed, reason),
            Readiness::Superseded | Readiness::Disposed => (Self::Superseded, String::new()),
        }
    }

    pub fn with_reason(self, reason: String) -> Readiness {
        match self {
            Self::Unspecified | Self::Pending => Readiness::Pending,
            Self::Ready => Readiness::Ready,
            Self::Failed | Self::Rejected => Readiness::Failed(reason),
            Self::Superseded => Readiness::Superseded,
        }
    }
}
