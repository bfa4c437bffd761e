use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Digest, ExchangeId, JobId, RecordId, limits::NAME_BYTES};

/// These start other addresses.
const RESERVED_SPACES: [&str; 11] = [
    "record", "exchange", "job", "physics", "region", "player", "zone", "demand", "instance", "call",
    "entity",
];

/// Serde for a type that derives it with `remote = "Self"`: text in JSON, and the derived form elsewhere.
macro_rules! text_in_json {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(self)
                } else {
                    Self::serialize(self, serializer)
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
                } else {
                    Self::deserialize(deserializer)
                }
            }
        }
    };
}
pub(crate) use text_in_json;
text_in_json!(Instance);
text_in_json!(Space);
text_in_json!(ChunkId);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ParseError {
    #[error("{0:?} is not a name: use 1 to {NAME_BYTES} of a-z, 0-9, '-' and '_'")]
    Name(String),
    #[error("{0:?} is not a chunk: write x,z or space/x,z with 32-bit whole numbers, such as -3,4")]
    Chunk(String),
    #[error("a space cannot be named any of {RESERVED_SPACES:?}")]
    ReservedSpace,
    #[error("{0:?} is not an instance: write template.number, such as house.7")]
    Instance(String),
    #[error(
        "{0:?} is not a record: write kind/key, each of a-z, 0-9, '-' and '_', with up to 16 and 32 of them"
    )]
    Record(String),
    #[error(
        "{0:?} is not a capability: write represented, background, enterable or full, or namespace.name for \
         one of the game's. The namespace \"leasehold\" is reserved"
    )]
    Capability(String),
}

/// The start of bad input, so that an error stays short.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars().take(80).collect()
}

/// The name of a space, region, tier, slot, zone or kind of entity. It is kept inline, so that ids are `Copy`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name([u8; NAME_BYTES]);

impl Name {
    /// For a name in source code. It panics unless `text` is 1 to 32 of a-z, 0-9, `-` and `_`.
    pub const fn new(text: &str) -> Self {
        Self::checked(text).expect("a name is 1 to 32 of a-z, 0-9, '-' and '_'")
    }

    const fn checked(text: &str) -> Option<Self> {
        let mut rest = text.as_bytes();
        while let [b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_', after @ ..] = rest {
            rest = after;
        }
        if !rest.is_empty() || text.is_empty() || text.len() > NAME_BYTES {
            return None;
        }
        let mut bytes = [0; NAME_BYTES];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Some(Self(bytes))
    }

    pub fn as_str(&self) -> &str {
        let length = self.0.iter().position(|&byte| byte == 0).unwrap_or(NAME_BYTES);
        std::str::from_utf8(&self.0[..length]).expect("names are ASCII")
    }
}

impl FromStr for Name {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::checked(text).ok_or_else(|| ParseError::Name(excerpt(text)))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;
        impl de::Visitor<'_> for Text {
            type Value = Name;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Name, E> {
                text.parse().map_err(E::custom)
            }
        }
        deserializer.deserialize_str(Text)
    }
}

/// One space that is made from a template, written `house.7`. Once freed, it is never made again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Instance {
    pub template: Name,
    /// As bytes, so that its alignment does not widen every chunk id.
    key: [u8; 8],
}

impl Instance {
    /// A key below 2⁴⁰, or an entity's id, is never one that `Context::new_instance` gives.
    pub const fn new(template: Name, key: u64) -> Self {
        Self { template, key: key.to_be_bytes() }
    }

    pub const fn key(self) -> u64 {
        u64::from_be_bytes(self.key)
    }
}

impl FromStr for Instance {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.split_once('.')
            .and_then(|(template, key)| Some(Self::new(template.parse().ok()?, key.parse().ok()?)))
            .ok_or_else(|| ParseError::Instance(excerpt(text)))
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.template, self.key())
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A coordinate frame with a grid of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum Space {
    #[default]
    Overworld,
    /// One that the world file declares.
    Named(Name),
    /// `scratch-N`. It needs no declaration and belongs to tools, such as the benchmarks.
    Scratch(u32),
    Instance(Instance),
}

impl Space {
    pub fn instance(self) -> Option<Instance> {
        if let Self::Instance(instance) = self { Some(instance) } else { None }
    }

    pub fn is_scratch(self) -> bool {
        matches!(self, Self::Scratch(_))
    }
}

impl FromStr for Space {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let scratch = text.strip_prefix("scratch-").and_then(|number| number.parse().ok());
        match (text, scratch) {
            ("overworld", _) => Ok(Self::Overworld),
            _ if RESERVED_SPACES.contains(&text) => Err(ParseError::ReservedSpace),
            _ if text.contains('.') => text.parse().map(Self::Instance),
            (_, Some(number)) => Ok(Self::Scratch(number)),
            (_, None) => text.parse().map(Self::Named),
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overworld => f.write_str("overworld"),
            Self::Named(name) => name.fmt(f),
            Self::Scratch(number) => write!(f, "scratch-{number}"),
            Self::Instance(instance) => instance.fmt(f),
        }
    }
}

/// One grid cell of a space, written `overworld/3,-2`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct ChunkId {
    pub space: Space,
    pub x: i32,
    pub z: i32,
}

impl ChunkId {
    pub const fn overworld(x: i32, z: i32) -> Self {
        Self { space: Space::Overworld, x, z }
    }

    /// `None` past the end of the grid.
    pub fn offset(self, dx: i32, dz: i32) -> Option<Self> {
        Some(Self { x: self.x.checked_add(dx)?, z: self.z.checked_add(dz)?, ..self })
    }

    /// The chunks that touch this one, corners included.
    pub fn neighbours(self) -> impl Iterator<Item = Self> {
        [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]
            .into_iter()
            .filter_map(move |(dx, dz)| self.offset(dx, dz))
    }
}

impl FromStr for ChunkId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (space, cell) = match text.split_once('/') {
            Some((space, cell)) => (space.trim().parse()?, cell),
            None => (Space::Overworld, text),
        };
        cell.split_once(',')
            .and_then(|(x, z)| Some(Self { space, x: x.trim().parse().ok()?, z: z.trim().parse().ok()? }))
            .ok_or_else(|| ParseError::Chunk(excerpt(text)))
    }
}

impl fmt::Display for ChunkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{},{}", self.space, self.x, self.z)
    }
}

impl fmt::Debug for ChunkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Anything that is leased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum UnitId {
    Chunk(ChunkId),
    Region(Name),
    /// A player's record. It decides which avatar is theirs, and keeps that while they are away.
    Player(Digest),
    /// The record of a zone that was made at run time. It puts changes to the zone in order.
    Zone(Name),
    /// The record of a demand that game code has made. It stays loaded while it has one.
    Demand(Name),
    /// An instance's record. It has the way out, and those who are stowed inside.
    Instance(Instance),
    /// The one record that gives instances their slots.
    Slots,
    /// The record of a service's call. It remembers the reply.
    Call(Digest),
    /// One of the game's own.
    Record(RecordId),
    /// It holds the first half until the second has come.
    Exchange(ExchangeId),
    /// Its holder runs the job.
    Job(JobId),
    /// It only takes the blame for a space's physics.
    Physics(Space),
}

impl UnitId {
    pub fn chunk(self) -> Option<ChunkId> {
        match self {
            Self::Chunk(chunk) => Some(chunk),
            _ => None,
        }
    }
}

impl From<ChunkId> for UnitId {
    fn from(chunk: ChunkId) -> Self {
        Self::Chunk(chunk)
    }
}

impl FromStr for UnitId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let number = |id: &str| id.parse().map_err(|_| ParseError::Name(excerpt(id)));
        let digest = |id| Digest::from_hex(id).ok_or_else(|| ParseError::Name(excerpt(id)));
        match text.split_once('/') {
            Some(("region", name)) => name.parse().map(Self::Region),
            Some(("zone", name)) => name.parse().map(Self::Zone),
            Some(("demand", name)) => name.parse().map(Self::Demand),
            Some(("player", id)) => digest(id).map(Self::Player),
            Some(("call", id)) => digest(id).map(Self::Call),
            Some(("record", id)) => id.parse().map(Self::Record),
            Some(("exchange", id)) => number(id).map(|id| Self::Exchange(ExchangeId(id))),
            Some(("job", id)) => number(id).map(|id| Self::Job(JobId(id))),
            Some(("physics", space)) => space.parse().map(Self::Physics),
            Some(("instance", "slots")) => Ok(Self::Slots),
            Some(("instance", instance)) => instance.parse().map(Self::Instance),
            _ => text.parse().map(Self::Chunk),
        }
    }
}

impl fmt::Display for UnitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chunk(chunk) => chunk.fmt(f),
            Self::Region(name) => write!(f, "region/{name}"),
            Self::Player(id) => write!(f, "player/{id}"),
            Self::Zone(name) => write!(f, "zone/{name}"),
            Self::Demand(name) => write!(f, "demand/{name}"),
            Self::Instance(instance) => write!(f, "instance/{instance}"),
            Self::Slots => f.write_str("instance/slots"),
            Self::Call(id) => write!(f, "call/{id}"),
            Self::Record(id) => write!(f, "record/{id}"),
            Self::Exchange(id) => write!(f, "exchange/{id}"),
            Self::Job(id) => write!(f, "job/{id}"),
            Self::Physics(space) => write!(f, "physics/{space}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_read_as_they_are_written() {
        let player = UnitId::Player(Digest::of("a")).to_string();
        for text in [
            "overworld/3,-2",
            "cave/-2147483648,0",
            "scratch-7/0,0",
            "region/castle",
            "zone/keep",
            &player,
            "house.7/0,0",
            "instance/house.7",
            "instance/slots",
            "record/guild/ravens",
            "job/7",
            "exchange/7",
            "physics/house.7",
        ] {
            assert_eq!(text.parse::<UnitId>().unwrap().to_string(), text);
        }
        assert_eq!(" -3, 4".parse(), Ok(ChunkId::overworld(-3, 4)));
    }

    #[test]
    fn bad_chunks_are_named() {
        for text in ["", "3", "1,2,3", "1.5,2", "2147483648,0"] {
            assert_eq!(text.parse::<ChunkId>(), Err(ParseError::Chunk(text.into())));
        }
        assert_eq!("Cave/1,2".parse::<ChunkId>(), Err(ParseError::Name("Cave".into())));
        assert_eq!("region/1,2".parse::<ChunkId>(), Err(ParseError::ReservedSpace));
    }
}
