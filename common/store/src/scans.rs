//! What a scan gives, and the scans that a back end has open.

use std::time::Duration;

use bytes::Bytes;
use futures::TryFutureExt;
use leasehold_world::{
    Address, EntityId, Epoch, Map, UnitId, UtcMillis, Version, calendar::Calendar, entity::WakeTime,
};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::{Envelope, ParcelNumber, Store, StoreError, World};

/// An open scan keeps the back end from using some space again.
const IDLE_LIMIT: Duration = Duration::from_secs(30);
pub(crate) const OPEN_SCANS: usize = 8;
const PAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScanId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Extent {
    /// Only what [`Scanned`] can say.
    Contents,
    Everything,
}

/// The highest of everything that may only rise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    pub time: UtcMillis,
    pub version: Version,
    pub epoch: Epoch,
    pub parcel: ParcelNumber,
    pub serial: u64,
}

/// What a store has just one of, as of a scan's moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summit {
    pub format: u32,
    pub world: World,
    pub calendar: Calendar,
    pub marks: Marks,
}

/// All else that must last. They come in this order, and backups hold them as they are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    Claimed(UnitId),
    /// A unit with its journal folded in.
    Image(UnitId, Bytes),
    Location(EntityId, UnitId),
    /// Its route starts with the inbox that it is in.
    Parcel(ParcelNumber, Envelope),
    Parked(ParcelNumber, Envelope, String),
    Wake(UnitId, WakeTime),
    Faults(UnitId, Vec<String>),
    /// With its weight, and when it was last blamed.
    Blame(Address, u32, UtcMillis),
}

/// An [`Item`] for those who only look for things.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scanned {
    /// These come first.
    Claimed(UnitId),
    Image(UnitId, Bytes),
    Location(EntityId, UnitId),
    /// It may be parked.
    Parcel(Envelope),
}

impl Item {
    pub fn scanned(self) -> Option<Scanned> {
        match self {
            Self::Claimed(unit) => Some(Scanned::Claimed(unit)),
            Self::Image(unit, image) => Some(Scanned::Image(unit, image)),
            Self::Location(entity, unit) => Some(Scanned::Location(entity, unit)),
            Self::Parcel(ParcelNumber::PARDON, _) => None,
            Self::Parcel(_, envelope) | Self::Parked(_, envelope, _) => Some(Scanned::Parcel(envelope)),
            Self::Wake(..) | Self::Faults(..) | Self::Blame(..) => None,
        }
    }
}

impl dyn Store {
    pub fn open_scan(&self) -> impl Future<Output = Result<ScanId, StoreError>> + use<> {
        self.start_scan(Extent::Contents).map_ok(|(scan, _)| scan)
    }

    /// The last page is empty.
    pub fn scan_page(&self, scan: ScanId) -> impl Future<Output = Result<Vec<Scanned>, StoreError>> + use<> {
        self.next_items(scan).map_ok(|items| items.into_iter().filter_map(Item::scanned).collect())
    }
}

#[derive(Default)]
pub(crate) struct Page {
    items: Vec<Item>,
    bytes: usize,
}

impl Page {
    pub fn is_full(&self) -> bool {
        self.bytes >= PAGE_BYTES
    }

    pub fn push(&mut self, item: Item) {
        self.bytes += size_of::<Item>();
        self.bytes += match &item {
            Item::Image(_, image) => image.len(),
            Item::Parcel(_, envelope) => envelope.body.len(),
            Item::Parked(_, envelope, reason) => envelope.body.len() + reason.len(),
            Item::Faults(_, reasons) => reasons.iter().map(String::len).sum(),
            Item::Claimed(_) | Item::Location(..) | Item::Wake(..) | Item::Blame(..) => 0,
        };
        self.items.push(item);
    }
}

pub(crate) fn too_many() -> StoreError {
    StoreError::Unavailable(format!("it has its limit of {OPEN_SCANS} scans open"))
}

/// `T` is the rest of a scan's items.
pub(crate) struct Scans<T> {
    open: Map<ScanId, (T, Instant)>,
    last_id: u64,
}

impl<T> Default for Scans<T> {
    fn default() -> Self {
        Self { open: Map::default(), last_id: 0 }
    }
}

impl<T> Scans<T> {
    pub fn end_idle(&mut self) {
        self.open.retain(|_, (_, used_at)| used_at.elapsed() < IDLE_LIMIT);
    }

    pub fn require_room(&mut self) -> Result<(), StoreError> {
        self.end_idle();
        if self.open.len() >= OPEN_SCANS {
            return Err(too_many());
        }
        Ok(())
    }

    pub fn add(&mut self, items: T, now: UtcMillis) -> ScanId {
        // From the clock, so that an id from before a restart names no scan.
        self.last_id = now.0.max(self.last_id + 1);
        self.open.insert(ScanId(self.last_id), (items, Instant::now()));
        ScanId(self.last_id)
    }

    /// A scan that is not put back has ended, so one that failed never goes on with a gap.
    pub fn take(&mut self, id: ScanId) -> Result<T, StoreError> {
        let found = self.open.swap_remove(&id).map(|(items, _)| items);
        found.ok_or_else(|| StoreError::Unavailable("the scan has ended".into()))
    }

    pub fn put_back(&mut self, id: ScanId, rest: T, page: Page) -> Vec<Item> {
        if !page.items.is_empty() {
            self.open.insert(id, (rest, Instant::now()));
        }
        page.items
    }
}
