//! What entities keep, and what players, entities and units tell each other.

use leasehold::{
    ChunkId, DVec3, EntityId, Interior, ObjectId, UtcMillis, WorldTime,
    living::{Front, Mail},
};
use serde::{Deserialize, Serialize};

use crate::{
    Blueprint,
    raising::Midnights,
    roster::Line,
    routine::{Bearing, Resident},
    snowball::Flight,
    trade::{Dealings, Goods, TradeInput, TradeMail},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Looks {
    /// A player's name comes with the avatar instead.
    pub name: String,
    pub hue: u32,
    /// A villager's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bearing: Option<Bearing>,
    /// A building's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blueprint: Option<Blueprint>,
    /// What a ship or a cottage carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interior: Option<Interior>,
    /// When a planted tree stops being a sapling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grown_at: Option<WorldTime>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pack {
    pub ore: u64,
    pub wood: u64,
    /// Snowballs that have hit this player.
    pub hits: u64,
    #[serde(default, skip_serializing_if = "Dealings::is_empty")]
    pub dealings: Dealings,
    pub swung_at: UtcMillis,
    pub threw_at: UtcMillis,
    /// When the player may say a whole burst of lines again.
    pub voice_rested_at: UtcMillis,
    /// For the roster.
    pub asked_at: UtcMillis,
    /// Those over a player.
    pub fronts: Vec<Front>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resident: Option<Resident>,
    /// A snowball's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flight: Option<Flight>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Move { x: f64, z: f64 },
    Mine { chunk: ChunkId, object: ObjectId },
    Give { to: EntityId, ore: u64 },
    Fell(EntityId),
    Plant { x: f64, z: f64 },
    Build { x: f64, z: f64 },
    Act(Act),
    Say(String),
    Trade(TradeInput),
    Throw { x: f64, z: f64, seen_at: UtcMillis },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Enter,
    Exit,
    Sleep,
    CallRoll,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Swing { chunk: ChunkId, object: ObjectId },
    Ore(u64),
    Fell,
    Wood(u64),
    SignIn,
    Enrol,
    KeepCompany,
    AskForRoll,
    Roll(Vec<EntityId>),
    Raise(Midnights),
    Demolish(Blueprint, DVec3),
    Living(Mail),
    Trade(TradeMail),
    Goods(Goods),
    Hit,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Mined {
        by: EntityId,
        x: f64,
        z: f64,
    },
    Felled {
        by: EntityId,
        x: f64,
        z: f64,
        wood: u64,
    },
    Gave {
        from: EntityId,
        to: EntityId,
        ore: u64,
    },
    Said {
        by: EntityId,
        player: String,
        hue: u32,
        text: String,
    },
    Traded {
        partner: EntityId,
        got: Goods,
    },
    Splat {
        ball: EntityId,
        by: EntityId,
        victim: Option<EntityId>,
        x: f64,
        z: f64,
    },
    Notice(String),
    /// The reply to an input that did nothing.
    Refused(String),
    /// A `Member` follows for each.
    Roll(Vec<EntityId>),
    Member(Box<Line>),
}
