//! The limits and rules that all back ends share.

use std::time::Duration;

use leasehold_proto::{pack, v1::ProcessUsage};
use leasehold_world::{Address, EntityId, UnitId, WorldTime};

use crate::{
    Envelope, RestoreId, StoreError, Times,
    format::{checksum, read_image},
};

/// No more claims are granted in one commit once their images are this large.
pub const GRANT_BYTES: usize = 16 << 20;
pub const FETCH_BYTES: usize = 8 << 20;
/// Keeps one flooded inbox from holding up the others.
pub const FETCH_BYTES_PER_INBOX: usize = 256 << 10;
pub const AWAITED_PER_RECEIPT: usize = 1024;
pub const PAGE_ROWS: usize = 4096;

/// Once could be chance, such as memory running out during an innocent step. So it takes two blames of a
/// unit or an entity, or four of any entities in one unit.
pub const WEIGHT_TO_SET_ASIDE: u32 = 4;
const OWN_WEIGHT: u32 = 2;
const MEMBERS_WEIGHT: u32 = 1;
pub const BLAME_MEMORY: Duration = Duration::from_secs(3600);
pub const LISTED_FAULTS: usize = 1000;

pub fn shares_of_blame(unit: UnitId, entity: Option<EntityId>) -> impl Iterator<Item = (Address, u32)> {
    let units_share = if entity.is_some() { MEMBERS_WEIGHT } else { OWN_WEIGHT };
    entity.map(|entity| (entity.into(), OWN_WEIGHT)).into_iter().chain([(unit.into(), units_share)])
}

pub struct FaultList {
    listed: Vec<(Address, String)>,
    count: u64,
}

impl FaultList {
    pub fn new(set_aside: Vec<Address>, parked_parcels: u64) -> Self {
        let reason = "set aside, because its game code keeps hanging or aborting its worker";
        let listed = Vec::from_iter(set_aside.into_iter().map(|culprit| (culprit, reason.to_owned())));
        Self { count: listed.len() as u64 + parked_parcels, listed }
    }

    pub fn add_unit(&mut self, unit: UnitId, reasons: Vec<String>) {
        self.count += reasons.len() as u64;
        self.list(reasons.into_iter().map(|reason| (unit.into(), reason)));
    }

    pub fn add_parcel(&mut self, envelope: &Envelope, reason: &str) {
        self.list(envelope.route.first().map(|to| (*to, format!("a parcel: {reason}"))).into_iter());
    }

    fn list(&mut self, faults: impl Iterator<Item = (Address, String)>) {
        self.listed.extend(faults.take(LISTED_FAULTS.saturating_sub(self.listed.len())));
    }

    pub fn finish(self) -> (Vec<(Address, String)>, u64) {
        (self.listed, self.count)
    }
}

pub fn peeked_entity(envelope: &Envelope) -> Option<EntityId> {
    match envelope.route.first() {
        Some(Address::Entity(entity)) if !envelope.peeks.is_empty() => Some(*entity),
        _ => None,
    }
}

/// A sleeping unit and the values that an envelope peeks at, if its image has them all. They end in a
/// checksum that covers the body too.
pub fn peek(envelope: &Envelope, unit: UnitId, image: Option<&[u8]>) -> Option<Vec<u8>> {
    let (cells, mut seen) = (read_image(image).ok()?, Vec::from(pack(&unit)));
    for key in &envelope.peeks {
        seen.extend(cells.iter().find(|(found, _)| found == key)?.1);
    }
    seen.extend(checksum(&[&*envelope.body, &seen].concat()));
    Some(seen)
}

/// The world clock wakes nothing until a skip has ended, as no timer fires in one.
pub fn waking_world_time(now: Times) -> Option<WorldTime> {
    now.calendar.skip_under_way(now.utc).is_none().then(|| now.world())
}

pub fn usage() -> (u64, u64) {
    let usage = ProcessUsage::of_this_process();
    (usage.id, usage.cpu_us)
}

pub fn half_restored() -> StoreError {
    StoreError::Unavailable(
        "a restore into it has not finished; if that was interrupted, run it again".into(),
    )
}

/// `last` is the restore that began last.
pub fn require_own_restore(
    own: RestoreId,
    last: Option<RestoreId>,
    has_world: bool,
) -> Result<(), StoreError> {
    let refusal = match has_world {
        _ if last == Some(own) => return Ok(()),
        true => "the store already holds a world; restore into an empty one, before any coordinator uses it",
        false => "another restore into this store has begun",
    };
    Err(StoreError::Refused(refusal.into()))
}
