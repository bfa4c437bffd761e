//! Ids, geometry and entries: the words that every part of Leasehold shares.

mod address;
pub mod broadcast;
mod build;
mod cache;
pub mod calendar;
pub mod call;
mod capability;
pub mod demand;
mod doc;
pub mod door;
pub mod entity;
mod entry;
pub mod escrow;
pub mod fidelity;
mod grid;
mod ids;
pub mod job;
pub mod limits;
pub mod mirror;
pub mod moderation;
pub mod news;
mod op;
pub mod parcel;
pub mod participant_call;
pub mod player;
mod record;
mod shape;
pub mod stored;
mod time;
mod unit;
mod view;
mod zone;

pub use address::{Address, Digest, EntityId, GatewayId, Seat, Sender, Session};
pub use build::{Build, Hand};
pub use cache::prefetch;
pub use capability::Capabilities;
pub use doc::Doc;
pub use entry::{Content, Entry, EntryEvent, Payload};
pub use glam::{DVec2, DVec3, Vec3Swizzles};
pub use grid::{Grid, GridError};
pub use ids::{Epoch, ExchangeId, Incarnation, JobId, ObjectId, UtcMillis, Version, WorldId};
pub use op::{Expect, Op, Outcome, Rejection, Transaction, Verdict};
pub use record::RecordId;
pub use shape::{Bounds, Shape, ShapeError};
pub use time::{Passage, TimeStep, WorldTime};
pub use unit::{ChunkId, Instance, Name, ParseError, Space, UnitId};
pub use view::ChunkView;
pub use zone::{EntryRule, Zone};

/// A hash map whose order follows only from what was done to it, so that a seeded run replays exactly.
pub type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
/// The set that goes with [`Map`].
pub type Set<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// What decides which object a stored id means. It is fixed when a world is first started.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Foundation {
    pub chunk_size: f64,
    pub seed: u64,
    pub generator_version: u32,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "this world was made with {setting} {stored}, but is being started with {setting} {given}; \
     its saved state would land on other objects. Go back to {stored}, or start a new world"
)]
pub struct FoundationMismatch {
    setting: &'static str,
    stored: String,
    given: String,
}

impl Foundation {
    pub fn require(&self, given: &Self) -> Result<(), FoundationMismatch> {
        let settings = |of: &Self| {
            [
                ("chunk size", of.chunk_size.to_string()),
                ("seed", of.seed.to_string()),
                ("generator version", of.generator_version.to_string()),
            ]
        };
        match settings(self).into_iter().zip(settings(given)).find(|(stored, given)| stored != given) {
            Some(((setting, stored), (_, given))) => Err(FoundationMismatch { setting, stored, given }),
            None => Ok(()),
        }
    }
}
