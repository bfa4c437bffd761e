//! What placement finds, and what it keeps for a teleport.

use std::collections::BTreeMap;

use leasehold_world::{ChunkId, DVec3, UtcMillis, entity::Refusal, parcel::Applicant};

/// Each changes whenever that part of a chunk does, and never comes back to an earlier value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revisions {
    pub collision: u64,
    pub occupancy: u64,
    pub rules: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    Placed(DVec3),
    /// A chunk that it needs is not ready.
    Deferred,
    Rejected(Refusal),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub finding: Finding,
    /// Every chunk that any attempt read, with how it was. `None` is not ready.
    pub seals: BTreeMap<ChunkId, Option<Revisions>>,
}

pub struct Reservation {
    pub chunk: ChunkId,
    pub applicant: Applicant,
    pub ticket: u64,
    pub target: DVec3,
    pub until: UtcMillis,
    /// The newest receipt, once it has a spot.
    pub placed: Option<(DVec3, Receipt)>,
}
