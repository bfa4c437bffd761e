use std::{fmt, ops::Deref};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use smallvec::SmallVec;

use crate::{UtcMillis, Version};

/// The game's own bytes on an entry. Empty means none. Short ones cost no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Payload(SmallVec<u8, 16>);

impl From<&[u8]> for Payload {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl Deref for Payload {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl de::Visitor<'_> for Bytes {
            type Value = Payload;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("bytes")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Payload, E> {
                Ok(bytes.into())
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

/// All of an entry that its writer chooses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub value: u32,
    pub payload: Payload,
    /// From this time on, the object is untouched again.
    pub expires_at: Option<UtcMillis>,
}

impl Content {
    pub fn new(value: u32) -> Self {
        Self { value, ..Self::default() }
    }

    pub fn with_payload(self, payload: impl AsRef<[u8]>) -> Self {
        Self { payload: payload.as_ref().into(), ..self }
    }

    pub fn expiring_at(self, time: UtcMillis) -> Self {
        Self { expires_at: Some(time), ..self }
    }

    pub fn is_expired(&self, now: UtcMillis) -> bool {
        self.expires_at.is_some_and(|time| time <= now)
    }

    /// What the entry counts towards its chunk's limit, in bytes.
    pub fn weight(&self) -> usize {
        16 + self.payload.len()
    }
}

impl From<u32> for Content {
    fn from(value: u32) -> Self {
        Self::new(value)
    }
}

/// How one object differs from what the generator made. It derefs to its [`Content`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub version: Version,
    pub content: Content,
}

impl Deref for Entry {
    type Target = Content;

    fn deref(&self) -> &Content {
        &self.content
    }
}

/// What happened to one object's entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryEvent {
    Set(Entry),
    Cleared,
    Expired,
}

impl EntryEvent {
    /// The entry that is in place afterwards.
    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Set(entry) => Some(entry),
            Self::Cleared | Self::Expired => None,
        }
    }
}
