use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    Digest, Name, ParseError,
    limits::RECORD_KIND_BYTES,
    unit::{excerpt, text_in_json},
};

/// One of the game's records, such as a guild or a market, written `guild/ravens`. It needs no making.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct RecordId {
    /// Shorter than a name, so that this is no wider than a chunk's id.
    kind: [u8; RECORD_KIND_BYTES],
    pub key: Name,
}
text_in_json!(RecordId);

impl RecordId {
    /// `kind` is one of the world file's `records`. It panics unless that is a name of up to 16 bytes.
    pub fn new(kind: &str, key: Name) -> Self {
        Self::checked(kind, key).unwrap_or_else(|| panic!("{}", ParseError::Record(excerpt(kind))))
    }

    /// For a key that may be any text, such as a player's name.
    pub fn of_text(kind: &str, text: &str) -> Self {
        Self::new(kind, Name::new(&Digest::of(text).to_string()))
    }

    fn checked(text: &str, key: Name) -> Option<Self> {
        let mut kind = [0; RECORD_KIND_BYTES];
        text.parse::<Name>().ok()?;
        kind.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        Some(Self { kind, key })
    }

    pub fn kind(&self) -> &str {
        std::str::from_utf8(&self.kind).unwrap_or_default().trim_end_matches('\0')
    }
}

impl FromStr for RecordId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.split_once('/')
            .and_then(|(kind, key)| Self::checked(kind, key.parse().ok()?))
            .ok_or_else(|| ParseError::Record(excerpt(text)))
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind(), self.key)
    }
}

impl fmt::Debug for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
