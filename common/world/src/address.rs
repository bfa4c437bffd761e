use std::{fmt, num::ParseIntError, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{ChunkId, RecordId, UnitId, unit::text_in_json};

/// Stays with an entity for its life, and is never given to another. In JSON it is a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct EntityId(pub u64);
text_in_json!(EntityId);

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for EntityId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}

/// Stands for a player's name or a call's key, which may be any text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest([u8; 16]);

impl Digest {
    pub fn of(name: &str) -> Self {
        Self(*Sha256::digest(name).first_chunk().expect("a digest has 32 bytes"))
    }

    pub(crate) fn from_hex(text: &str) -> Option<Self> {
        u128::from_str_radix(text, 16).ok().map(|number| Self(number.to_be_bytes()))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// Whom a message is for, wherever that is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Address {
    // Units sort first in the store, so an entity's arrival is read before its messages.
    Unit(UnitId),
    Entity(EntityId),
}

impl From<UnitId> for Address {
    fn from(unit: UnitId) -> Self {
        Self::Unit(unit)
    }
}

impl From<ChunkId> for Address {
    fn from(chunk: ChunkId) -> Self {
        Self::Unit(chunk.into())
    }
}

impl From<RecordId> for Address {
    fn from(record: RecordId) -> Self {
        Self::Unit(UnitId::Record(record))
    }
}

impl From<EntityId> for Address {
    fn from(entity: EntityId) -> Self {
        Self::Entity(entity)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit(unit) => unit.fmt(f),
            Self::Entity(entity) => write!(f, "entity/{entity}"),
        }
    }
}

/// Whose step sent something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sender {
    pub unit: UnitId,
    pub entity: Option<EntityId>,
}

impl Sender {
    pub fn address(self) -> Address {
        self.entity.map_or(Address::Unit(self.unit), Address::Entity)
    }

    /// Where a reply goes: to the entity, or if that is gone, to the unit that it was in.
    pub fn way_back(self) -> Vec<Address> {
        self.entity.map(Address::Entity).into_iter().chain([Address::Unit(self.unit)]).collect()
    }
}

/// Random, for one life of one gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GatewayId(pub u64);

/// One connection of one player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Seat {
    pub gateway: GatewayId,
    pub connection: u64,
}

/// One login, over any number of connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub secret: u64,
    pub seat: Seat,
}
