//! Durable messages to units and entities. Each arrives exactly once, in order per sender and receiver.

use std::sync::Arc;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::{
    Address, ChunkId, Digest, Doc, EntityId, Entry, EntryEvent, ExchangeId, Instance, JobId, Name, ObjectId,
    Op, Outcome, Passage, Sender, UnitId, UtcMillis, WorldTime, Zone,
    broadcast::Hidden,
    call::{CallReply, CallRequest, ServiceCall},
    demand::{Need, Readiness},
    door::{Door, InstanceSlot, Interior, Spot, Tenancy},
    entity::{Body, Motion, Refusal, Soul},
    escrow::ExchangeMail,
    job::QueuedJob,
    moderation::Sanction,
    news::NearEvent,
    player::{Attach, Dismissal},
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
        sent_at: WorldTime,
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
    /// The same, for a hook that had to wait. The entity counts these.
    Late(Happening),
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
    /// To whoever knows where the door leads. If it reaches the asker, the door's entity is gone.
    Seek(Box<Search>),
    /// Where a door leads, or a freed instance's way out.
    Found {
        ticket: u64,
        spot: Option<Spot>,
    },
    Instance(InstanceMail),
    /// To the entity, if it is awake. If it sleeps, the store adds its cells and sends this on to the asker.
    LookUp {
        entity: EntityId,
        by: Sender,
    },
    LookedUp(EntityId, Option<Box<Glimpse>>),
    /// To the call's record.
    Call(Box<ServiceCall>),
    /// From there to its receiver. If it comes back, there is none.
    Ask {
        record: Digest,
        request: CallRequest,
    },
    Reply {
        reply: CallReply,
        is_final: bool,
    },
    Exchange(ExchangeId, Box<ExchangeMail>),
    /// To the job's record.
    Job(Box<QueuedJob>),
    JobDone {
        job: JobId,
        request: Doc,
        result: Result<Doc, String>,
    },
    Sanction(Box<Sanction>),
    /// From a player's record to the avatar.
    Dismiss(Dismissal),
    /// To a player's record: the player is shown this.
    Viewing(Address),
    Hidden(Hidden),
    /// From a player's record, for a new connection. If it comes back, what was shown is gone.
    ShowAgain(Address),
    /// This and the next are hooks that had to wait for another build, from their entity or unit to itself.
    CatchUp(Passage),
    EntryChanged {
        object: ObjectId,
        event: EntryEvent,
        previous: Option<Entry>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub door: Door,
    pub asker: Address,
    pub ticket: u64,
    /// Where the asker is.
    pub from: Spot,
    /// It serves if the door's entity is gone.
    pub fallback: Option<Spot>,
}

/// Between an instance's record, its chunks and the record of slots.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum InstanceMail {
    /// To the record, from somebody at this spot who is about to come.
    Prepare(Interior, Spot),
    /// To the record, from a chunk that needs the tenancy.
    Inquire(ChunkId),
    /// To the record: an avatar has come, or with `false` gone.
    Visit(EntityId, bool),
    /// To the record. If its carrier has ended, this is where, and is now the way out.
    Free(Option<Spot>),
    /// To the record of slots.
    WantSlot(Instance),
    ReturnSlot(InstanceSlot),
    /// To the record from the record of slots, and to the chunks from the record.
    Tenancy(Tenancy),
    /// To the chunks: no player is inside, so lodgers are stowed.
    Gather,
}

/// An entity as it was found, without waking it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Glimpse {
    pub unit: UnitId,
    pub is_loaded: bool,
    pub soul: Arc<Soul>,
    pub body: Body,
}

/// What an entity's hooks are told after the fact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Happening {
    Spawned,
    Appeared,
    Evicted,
    Woke,
    Joined,
    Left,
    Teleported(Result<DVec3, Refusal>),
}

impl Parcel {
    pub fn exchange(id: ExchangeId, mail: ExchangeMail) -> Self {
        Self::Exchange(id, mail.into())
    }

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
    /// It arrives dormant, stored or stowed.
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
