//! What watchers are sent, apart from how it travels.
//!
//! Encoded protobuf messages that are joined end to end read as one. So a worker encodes a chunk's update
//! once, as a frame of its own, and a gateway builds each watcher's frame by joining those bytes.

use bytes::Bytes;
use leasehold_world::{ChunkId, ChunkView, Entry, EntryEvent, ObjectId, Version};
use prost::Message;

use crate::{
    BadMessage,
    v1::{self, chunk_update::Kind},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkUpdate {
    pub chunk: ChunkId,
    pub revision: Version,
    pub news: News,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    Snapshot(ChunkView),
    Changes(Vec<(ObjectId, EntryEvent)>),
    /// No longer watched, which is not the same as untouched.
    Forgotten,
}

fn encode(chunk: ChunkId, revision: Version, kind: Kind) -> Bytes {
    let update = v1::ChunkUpdate { chunk: chunk.to_string(), revision: revision.0, kind: Some(kind) };
    v1::Frame { chunks: vec![update], ..Default::default() }.encode_to_vec().into()
}

pub fn snapshot<'a>(
    chunk: ChunkId,
    revision: Version,
    entries: impl Iterator<Item = (ObjectId, &'a Entry)>,
) -> Bytes {
    let entries = entries.map(|(object, entry)| v1::Entry::new(object, entry)).collect();
    encode(chunk, revision, Kind::Snapshot(v1::Snapshot { entries }))
}

pub fn changes(chunk: ChunkId, revision: Version, events: &[(ObjectId, EntryEvent)]) -> Bytes {
    let mut changes = v1::Changes::default();
    for (object, event) in events {
        match event {
            EntryEvent::Set(entry) => changes.set.push(v1::Entry::new(*object, entry)),
            EntryEvent::Cleared => changes.cleared.push(object.0),
            EntryEvent::Expired => changes.expired.push(object.0),
        }
    }
    encode(chunk, revision, Kind::Changes(changes))
}

pub fn forgotten(chunk: ChunkId) -> Bytes {
    encode(chunk, Version::default(), Kind::Forgotten(v1::Nothing {}))
}

impl TryFrom<v1::ChunkUpdate> for ChunkUpdate {
    type Error = BadMessage;

    fn try_from(update: v1::ChunkUpdate) -> Result<Self, BadMessage> {
        let news = match update.kind.ok_or(BadMessage::Missing("kind"))? {
            Kind::Snapshot(snapshot) => {
                News::Snapshot(snapshot.entries.into_iter().map(Into::into).collect())
            }
            Kind::Changes(v1::Changes { set, cleared, expired }) => {
                let set = set.into_iter().map(Into::into).map(|(id, entry)| (id, EntryEvent::Set(entry)));
                let cleared = cleared.into_iter().map(|id| (ObjectId(id), EntryEvent::Cleared));
                let expired = expired.into_iter().map(|id| (ObjectId(id), EntryEvent::Expired));
                News::Changes(cleared.chain(expired).chain(set).collect())
            }
            Kind::Forgotten(_) => News::Forgotten,
        };
        Ok(Self { chunk: update.chunk.parse()?, revision: Version(update.revision), news })
    }
}

/// One frame from a head and encoded parts.
pub fn join(head: &impl Message, parts: &[Bytes]) -> Bytes {
    let mut frame = head.encode_to_vec();
    frame.reserve(parts.iter().map(Bytes::len).sum());
    parts.iter().for_each(|part| frame.extend_from_slice(part));
    frame.into()
}

pub fn decode_updates(frame: Bytes) -> Result<Vec<ChunkUpdate>, BadMessage> {
    v1::Frame::decode(frame)?.chunks.into_iter().map(TryInto::try_into).collect()
}
