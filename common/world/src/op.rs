use std::{fmt, marker::PhantomData};

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{
    ChunkId, Content, Entry, Name, ObjectId, Version,
    limits::{CAUSE_BYTES, CHUNK_BYTES, PAYLOAD_BYTES, TRANSACTION_ITEMS},
};

/// What an object's entry must be for a change to apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expect {
    Anything,
    Untouched,
    Value(u32),
    /// The whole entry: value, payload and expiry.
    Content(Content),
    Version(Version),
}

impl Expect {
    pub fn is_met_by(&self, found: Option<&Entry>) -> bool {
        match (self, found) {
            (Self::Anything, _) | (Self::Untouched, None) => true,
            (Self::Untouched, Some(_)) | (_, None) => false,
            (Self::Value(value), Some(entry)) => entry.value == *value,
            (Self::Content(content), Some(entry)) => entry.content == *content,
            (Self::Version(version), Some(entry)) => entry.version == *version,
        }
    }

    fn content(&self) -> Option<&Content> {
        match self {
            Self::Content(content) => Some(content),
            _ => None,
        }
    }
}

/// Conditions and changes on one chunk, applied all or nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transaction {
    /// All are tested before any change is made.
    #[serde(deserialize_with = "at_most_one_too_many")]
    pub conditions: Vec<(ObjectId, Expect)>,
    /// `None` makes the object untouched. Each object may be named once.
    #[serde(deserialize_with = "at_most_one_too_many")]
    pub changes: Vec<(ObjectId, Option<Content>)>,
}

/// A list that is past the limit is still rejected for that, but does not take the memory.
fn at_most_one_too_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    struct Items<T>(PhantomData<T>);
    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
            let mut kept = Vec::new();
            while let Some(item) = items.next_element()? {
                kept.extend((kept.len() <= TRANSACTION_ITEMS).then_some(item));
            }
            Ok(kept)
        }
    }
    from.deserialize_seq(Items(PhantomData))
}

/// One operation on one chunk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    Get(ObjectId),
    List,
    Change { object: ObjectId, expect: Expect, to: Option<Content> },
    Transact(Transaction),
}

impl Op {
    pub fn set(object: ObjectId, content: impl Into<Content>) -> Self {
        Self::cas(object, Expect::Anything, Some(content.into()))
    }

    pub fn clear(object: ObjectId) -> Self {
        Self::cas(object, Expect::Anything, None)
    }

    pub fn cas(object: ObjectId, expect: Expect, to: Option<Content>) -> Self {
        Self::Change { object, expect, to }
    }

    pub fn is_read(&self) -> bool {
        matches!(self, Self::Get(_) | Self::List)
    }

    /// Tests the limits that do not depend on the chunk, and gives the operation's weight in bytes.
    pub fn check(&self) -> Result<usize, Rejection> {
        let weigh = |content: Option<&Content>| match content {
            Some(content) if content.payload.len() > PAYLOAD_BYTES => {
                Err(Rejection::PayloadTooLarge(content.payload.len()))
            }
            Some(content) => Ok(content.weight()),
            None => Ok(Content::default().weight()),
        };
        match self {
            Self::Get(_) | Self::List => weigh(None),
            Self::Change { expect, to, .. } => Ok(weigh(expect.content())? + weigh(to.as_ref())?),
            Self::Transact(Transaction { conditions, changes }) => {
                if conditions.len() + changes.len() > TRANSACTION_ITEMS {
                    return Err(Rejection::TransactionTooLarge);
                }
                let mut changed = crate::Set::default();
                if let Some((object, _)) = changes.iter().find(|(object, _)| !changed.insert(*object)) {
                    return Err(Rejection::ChangedTwice(*object));
                }
                let expected = conditions.iter().map(|(_, expect)| expect.content());
                let written = changes.iter().map(|(_, to)| to.as_ref());
                let weight = expected.chain(written).map(weigh).sum::<Result<usize, _>>()?;
                if weight > CHUNK_BYTES { Err(Rejection::TransactionTooLarge) } else { Ok(weight) }
            }
        }
    }
}

/// Why an operation can never apply as it is. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Rejection {
    #[error("the payload has {0} bytes, and the limit is 4 KiB ({PAYLOAD_BYTES} bytes) a payload")]
    PayloadTooLarge(usize),
    #[error("the chunk would hold {0} bytes, and the limit is 1 MiB ({CHUNK_BYTES} bytes) a chunk")]
    ChunkFull(usize),
    #[error("the limit is {TRANSACTION_ITEMS} conditions and changes, and 1 MiB, a transaction")]
    TransactionTooLarge,
    #[error("the transaction changes object {0} twice")]
    ChangedTwice(ObjectId),
    #[error("the limit is {CAUSE_BYTES} bytes written and sent by one step and the hooks that it sets off")]
    StepTooLarge,
    #[error("this world has no space named \"{0}\"")]
    UnknownSpace(Name),
    #[error("this world has no template named \"{0}\"")]
    UnknownTemplate(Name),
    #[error("{0} is past the edge of its instance")]
    PastEdge(ChunkId),
    #[error("the stored record cannot be read: {0}")]
    Damaged(String),
    /// The caller's token does not allow it.
    #[error("{0}")]
    Denied(String),
}

/// The holder's decision. It leaves out what the sender knows, which keeps replies and the journal small.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Read(Option<Entry>),
    Listed(Vec<(ObjectId, Entry)>),
    /// The first change got this version, and each later one the next.
    Applied(Version),
    /// One change applied, and the game reacted to it. This is the entry now in place.
    Rewritten(Option<Entry>),
    Conflict(ObjectId, Option<Entry>),
    Rejected(Rejection),
}

impl Verdict {
    /// `op` is the operation that was decided.
    pub fn into_outcome(self, op: Op) -> Outcome {
        match (self, op) {
            (Self::Read(entry), _) => Outcome::Read(entry),
            (Self::Rewritten(entry), _) => Outcome::Applied(entry),
            (Self::Listed(entries), _) => Outcome::Listed(entries),
            (Self::Conflict(object, found), _) => Outcome::Conflict { object, found },
            (Self::Rejected(rejection), _) => Outcome::Rejected(rejection),
            (Self::Applied(version), Op::Change { to, .. }) => {
                Outcome::Applied(to.map(|content| Entry { version, content }))
            }
            (Self::Applied(first), Op::Transact(Transaction { changes, .. })) => Outcome::Transacted(
                (changes.into_iter().zip(first.0..=u64::MAX))
                    .filter_map(|((object, to), version)| {
                        Some((object, Entry { version: Version(version), content: to? }))
                    })
                    .collect(),
            ),
            (Self::Applied(_), Op::Get(_) | Op::List) => {
                Outcome::Unavailable("the server answered a read as if it were a change".into())
            }
        }
    }
}

/// How an operation ended. Each ends exactly once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub enum Outcome {
    Read(Option<Entry>),
    /// All entries of the chunk, by object id.
    Listed(Vec<(ObjectId, Entry)>),
    /// The change is durable. This is the entry now in place.
    Applied(Option<Entry>),
    /// The transaction is durable. These are the entries that it set.
    Transacted(Vec<(ObjectId, Entry)>),
    /// A condition was not met, and nothing changed.
    Conflict {
        object: ObjectId,
        found: Option<Entry>,
    },
    Rejected(Rejection),
    /// Certainly not applied.
    Unavailable(String),
    /// Applied once or not at all; nobody could say which before the deadline.
    TimedOut(String),
}

impl Outcome {
    pub fn is_applied(&self) -> bool {
        matches!(self, Self::Applied(_) | Self::Transacted(_))
    }

    /// The entry in place, for an outcome that is about one object.
    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Read(entry) | Self::Applied(entry) | Self::Conflict { found: entry, .. } => entry.as_ref(),
            _ => None,
        }
    }

    /// Why the operation was rejected, unavailable or timed out.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Rejected(rejection) => Some(rejection.to_string()),
            Self::Unavailable(reason) | Self::TimedOut(reason) => Some(reason.clone()),
            _ => None,
        }
    }
}
