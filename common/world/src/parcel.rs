//! Durable messages to units and entities. Each arrives exactly once, in order per sender and receiver.

use std::sync::Arc;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::{
    Address, ChunkId, Doc, EntityId, Name, Op, Outcome, Sender, UtcMillis, Zone,
    demand::{Need, Readiness},
    entity::{Body, Motion, Refusal, Soul},
    news::NearEvent,
    player::Attach,
};

/// A parcel on its way out.
#[derive(Clone, Debug)]
pub struct Post {
    /// It goes to the first of these that exists, and is dropped if none does. A unit always exists.
    pub route: Vec<Address>,
    pub parcel: Parcel,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Parcel {
    /// If it reaches anyone but `to`, it has come back undeliverable.
    Message {
        from: Address,
        to: Address,
        message: Doc,
    },
    Timer(Doc),
    Request {
        from: Sender,
        op: Op,
        note: Doc,
    },
    Answer {
        note: Doc,
        outcome: Outcome,
    },
    Arrive(Box<Traveller>),
    SpawnFailed {
        soul: Arc<Soul>,
        motion: Motion,
        refusal: Refusal,
    },
    Reserve {
        applicant: Applicant,
        ticket: u64,
        target: DVec3,
    },
    Reserved {
        ticket: u64,
        spot: Result<DVec3, Refusal>,
    },
    Unreserve {
        entity: EntityId,
        ticket: u64,
    },
    /// For an entity, of itself.
    Happened(Happening),
    /// To the player's record, and from there to the avatar.
    Attach(Attach),
    /// To a benchmark player's record, whose avatar is gone.
    ForgetPlayer,
    /// To the zone's record, and from there to each chunk that keeps a copy.
    SetZone(Name, Option<Arc<Zone>>),
    EventTo(Doc),
    EventNear(NearEvent),
    /// To the demand's record.
    SetDemand {
        by: Sender,
        need: Option<Need>,
    },
    Readiness {
        demand: Name,
        readiness: Readiness,
    },
}

/// What an entity's hooks are told after the fact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Happening {
    Spawned,
    Joined,
    Left,
    Teleported(Result<DVec3, Refusal>),
}

impl Parcel {
    pub fn teleport_failed(refusal: Refusal) -> Self {
        Self::Happened(Happening::Teleported(Err(refusal)))
    }
}

/// An entity between two units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Traveller {
    pub id: EntityId,
    pub soul: Arc<Soul>,
    pub body: Body,
    pub way: Way,
    /// Its last tick, so that it is not given that one again.
    pub ticked: u64,
    /// When its player's gateway was last heard.
    pub heard_at: UtcMillis,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Way {
    /// It walked over a border at this time.
    Walked(UtcMillis),
    /// It arrives dormant or stored.
    Carried,
    Teleported {
        origin: ChunkId,
        position: DVec3,
    },
    TurnedBack(Refusal),
}

/// What decides whether an entity fits somewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Applicant {
    pub id: EntityId,
    pub radius: f64,
    pub player: Option<Arc<str>>,
    pub groups: Vec<String>,
}

impl Applicant {
    pub fn of(id: EntityId, soul: &Soul) -> Self {
        Self { id, radius: soul.radius, player: soul.player().cloned(), groups: soul.groups.clone() }
    }
}
