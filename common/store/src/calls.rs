//! What can be asked of a store.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::future::BoxFuture;
use leasehold_world::{
    Address, EntityId, Epoch, Foundation, Incarnation, UnitId, UtcMillis, Version, WorldId, WorldTime,
    calendar::{Calendar, ClockChange, ClockError},
    entity::WakeTime,
};
use serde::{Deserialize, Serialize};

use crate::{Extent, Item, ScanId, Summit, format::FORMAT_VERSION};

/// A back end. Use it through the typed methods on `dyn Store`.
pub trait Store: Send + Sync {
    fn call(&self, call: Call) -> BoxFuture<'static, Result<Reply, StoreError>>;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum StoreError {
    /// Drop everything, and join as a new incarnation.
    #[error("this incarnation was sealed")]
    Sealed,
    /// The call may have taken effect. Every call is safe to repeat.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// Stop.
    #[error(
        "the store does not hold world {0}, which the lease directory belongs to; check --store and --etcd"
    )]
    OtherWorld(WorldId),
    /// Repeating will not help.
    #[error("{0} is damaged")]
    Damaged(String),
    /// Stop.
    #[error(
        "the world is stored in format version {0}, and this build reads up to {FORMAT_VERSION}; use a newer Leasehold"
    )]
    NewerFormat(u32),
    /// Stop. It says what a person must change.
    #[error("{0}")]
    Refused(String),
}

macro_rules! calls {
    ($($(#[$doc:meta])* $variant:ident: fn $method:ident($($name:ident: $input:ty),*) -> $output:ty;)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Call {
            $($variant { $($name: $input),* },)*
        }

        #[derive(Debug, Serialize, Deserialize)]
        pub enum Reply {
            $($variant($output),)*
        }

        impl dyn Store {
            $($(#[$doc])*
            pub fn $method(&self, $($name: $input),*) -> impl Future<Output = Result<$output, StoreError>> + use<> {
                let reply = self.call(Call::$variant { $($name),* });
                async move {
                    match reply.await? {
                        Reply::$variant(output) => Ok(output),
                        _ => Err(StoreError::Unavailable("it answered another call".into())),
                    }
                }
            })*
        }
    };
}

calls! {
    /// [`open_world`](Self::open_world) for a build that supports formats up to this one.
    OpenWorld: fn open_world_as(proposed: World, start: (WorldTime, f64), format: u32) -> World;
    /// [`join`](Self::join) for a build that supports formats up to this one.
    Join: fn join_as(world: WorldId, member: Member, format: u32) -> Admission;
    /// Says that all coordinators support this format. The newest that all members and the store do too takes
    /// force, for good. Gives the one in force.
    RaiseFormat: fn raise_format(format: u32) -> u32;
    /// Shows life, without a sync.
    Heartbeat: fn heartbeat(incarnation: Incarnation) -> Times;
    /// An incarnation has one commit in flight at a time, and resends it until it is answered.
    Commit: fn commit(commit: Arc<Commit>) -> Receipt;
    Roster: fn roster() -> Roster;
    /// Changes the world clock, or with `None` only reads it.
    Clock: fn clock(change: Option<ClockChange>) -> Result<Times, ClockError>;
    /// If the incarnation has been silent this long, seals it, folds its journal and drops its claims.
    /// Says whether it is gone.
    Evict: fn evict(incarnation: Incarnation, silence: Duration) -> bool;
    /// One page of claims, in the store's own order. The last page is empty.
    Claims: fn claims(after: Option<UnitId>) -> Vec<Claim>;
    /// Some of the unclaimed units that have parcels waiting, or whose wake time has come.
    Awaited: fn awaited() -> Vec<UnitId>;
    Counts: fn counts() -> Counts;
    /// The inboxes that are full, each with its parcels as far as those are counted.
    Backlogs: fn backlogs() -> Vec<(Address, usize)>;
    /// The id and CPU time, in microseconds, of the process that the store runs in.
    Usage: fn usage() -> (u64, u64);
    /// Says that game code has hung or aborted a worker, in a step of this unit or of an entity in it.
    Blame: fn blame(unit: UnitId, entity: Option<EntityId>) -> ();
    /// What is parked or set aside: the first of them with their reasons, and how many there are.
    Faults: fn faults() -> (Vec<(Address, String)>, u64);
    /// Forgets all blame, posts the parked parcels again, and puts a [`ParcelNumber::PARDON`] in the inbox
    /// of each unit that has faults. Gives the number of things that get another try.
    Pardon: fn pardon() -> u64;
    /// Starts to read the whole world as it is now. The scan ends if it is left alone for a while.
    StartScan: fn start_scan(extent: Extent) -> (ScanId, Option<Summit>);
    /// The last page is empty. A page that is lost cannot be had again.
    NextItems: fn next_items(scan: ScanId) -> Vec<Item>;
    /// Only a store that holds no world takes one.
    Restore: fn restore(restore: RestoreId, step: RestoreStep) -> ();
}

impl dyn Store {
    /// Gives the stored world. If there was none it is `proposed`, and its clock starts at this time and speed.
    pub fn open_world(
        &self,
        proposed: World,
        start: (WorldTime, f64),
    ) -> impl Future<Output = Result<World, StoreError>> + use<> {
        self.open_world_as(proposed, start, FORMAT_VERSION)
    }

    /// Starts an incarnation. Never repeat it with the same one: that could undo a seal.
    pub fn join(
        &self,
        world: WorldId,
        member: Member,
    ) -> impl Future<Output = Result<Admission, StoreError>> + use<> {
        self.join_as(world, member, FORMAT_VERSION)
    }
}

impl Call {
    /// It must never wait behind a large commit, or a live worker would look silent.
    pub(crate) fn is_urgent(&self) -> bool {
        matches!(self, Self::Heartbeat { .. } | Self::Roster {})
    }
}

/// Random, for one run of a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RestoreId(pub u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RestoreStep {
    /// Ends any earlier restore, and drops what that wrote. No world can be opened from here until `Finish`.
    Begin,
    Put(Vec<Item>),
    Finish(Summit),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct World {
    pub id: WorldId,
    pub foundation: Foundation,
}

/// Both of a cluster's clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Times {
    pub utc: UtcMillis,
    pub calendar: Calendar,
}

impl Times {
    pub fn world(&self) -> WorldTime {
        self.calendar.at(self.utc)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub incarnation: Incarnation,
    pub name: String,
    pub address: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Admission {
    pub time: Times,
    /// No other incarnation of this world has the same.
    pub serial: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Roster {
    pub world: Option<WorldId>,
    /// The one in force.
    pub format: u32,
    /// Each with the time since it was last heard, leaving out time in which the store was away.
    pub members: Vec<(Member, Duration)>,
    pub time: Times,
    /// Each of them has caught up to the calendar as it is.
    pub all_have_caught_up: bool,
}

/// All that a worker did since its last commit. The parts take effect together, in the order listed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Commit {
    pub incarnation: Incarnation,
    /// Counts the commits that write, from 1.
    pub number: u64,
    /// The worker's clock. The store's never falls below it again.
    pub time: UtcMillis,
    /// The highest version that the worker has issued.
    pub version: Version,
    /// The revision of the calendar that all its units have caught up to, in a skip.
    pub caught_up_to: u64,
    /// A finished [`crate::format::RecordWriter`].
    pub record: Option<Bytes>,
    /// Parcels up to this number are deleted from the inbox. A pardon goes only when it is named itself.
    pub consumed: Vec<(Address, ParcelNumber)>,
    /// `None` ends an entity, and sends the parcels that wait for it on along their routes.
    pub locations: Vec<(EntityId, Option<UnitId>)>,
    pub sent: Vec<Envelope>,
    /// Parcels that their receivers cannot take, each with the reason. They wait for a pardon.
    pub parked: Vec<(Envelope, String)>,
    /// Replaces the list of what is parked in a unit.
    pub faults: Vec<(UnitId, Vec<String>)>,
    pub checkpoints: Vec<Checkpoint>,
    /// Checkpoints cover all records up to this number, so those are deleted.
    pub trim_through: Option<u64>,
    /// Each with when it should be leased again, even if nobody asks.
    pub releases: Vec<(UnitId, WakeTime)>,
    pub claims: Vec<UnitId>,
    /// Asks for the parcels that wait for this incarnation's units.
    pub fetch_parcels: bool,
}

impl Commit {
    /// Without writes it is only a check of the seal, which needs no sync and takes no number.
    pub fn writes(&self) -> bool {
        self.record.is_some()
            || self.trim_through.is_some()
            || !(self.consumed.is_empty() && self.sent.is_empty() && self.checkpoints.is_empty())
            || !(self.releases.is_empty() && self.claims.is_empty())
            || !(self.locations.is_empty() && self.faults.is_empty() && self.parked.is_empty())
    }
}

/// A unit as it is after the record of the same commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub unit: UnitId,
    /// A finished [`crate::format::ImageWriter`]. An empty unit has none, and leaves nothing.
    pub image: Option<Bytes>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    pub time: Times,
    /// The one in force. Nothing may be written in a newer one.
    pub format: u32,
    /// No unit in `grants` has had a higher version.
    pub version: Version,
    /// The claims that succeeded. The others are held elsewhere, or did not fit in this receipt.
    pub grants: Vec<Grant>,
    /// In commit order for each unit. They come again until they are consumed.
    pub parcels: Vec<Parcel>,
    pub more_parcels: bool,
    /// With parcels come the other workers for which some wait, and some unclaimed units for which some do.
    pub others_with_parcels: Vec<Incarnation>,
    pub awaited: Vec<UnitId>,
    /// The units and entities whose game code may not run. It comes with claims and with parcels.
    pub set_aside: Option<Vec<Address>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub unit: UnitId,
    pub epoch: Epoch,
    pub image: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ParcelNumber(pub u64);

impl ParcelNumber {
    /// An empty parcel that comes before all others, and asks a unit to try again what it has parked.
    pub const PARDON: Self = Self(0);
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Envelope {
    /// It goes to the first of these that exists, and is dropped if none does. A unit always exists.
    pub route: Vec<Address>,
    /// An entity that travels in it, and is from now on located in the unit that receives it.
    pub carries: Option<EntityId>,
    /// If its first receiver is an entity whose unit sleeps and has these keys, that is not woken. The unit
    /// and the values are put after the body, and it goes to the next receiver.
    pub peeks: Vec<Bytes>,
    pub body: Bytes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub to: Address,
    pub number: ParcelNumber,
    pub body: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Claim {
    pub unit: UnitId,
    pub holder: Incarnation,
    pub epoch: Epoch,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub records: u64,
    pub claims: u64,
    pub parcels: u64,
    pub journal_records: u64,
}
