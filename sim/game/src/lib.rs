//! What a game implements, and what it calls.

mod context;
pub mod erased;
mod site;

pub use context::{ChunkContext, Context, NotHeld};
use leasehold_world::{Entry, EntryEvent, Name, ObjectId, Outcome};
pub use site::{Random, Site};

/// A game's rules.
///
/// Each call that takes a context is one atomic step: all that it changes and sends is committed together,
/// or, if it panics, not at all. Steps must not block. Keep state in the world, not in `self`, because the
/// next step may run in another process.
#[allow(unused_variables)]
pub trait Game: Send + Sync + Sized + 'static {
    /// Raise it when [`generate`](Self::generate) gives an object id another meaning. A world refuses a
    /// version other than the one that it was made with.
    const GENERATOR_VERSION: u32;

    /// The world file that is used without `--world`.
    const WORLD: &'static str = "";

    /// What the generator makes for one chunk. It is never stored.
    type Terrain: Send + Sync + 'static;

    /// Must give the same result for the same site, in every process.
    fn generate(&self, site: &Site) -> Self::Terrain;

    /// Runs at the world's tick rate for each chunk that is held.
    fn tick(&self, cx: &mut ChunkContext<'_, Self>) {}

    /// Runs at the world's tick rate for each region of which any chunk is leased.
    fn tick_region(&self, cx: &mut Context<'_>, region: Name) {}

    /// An entry of this chunk was set, was cleared or expired, whoever caused it. What expired while the
    /// chunk was unloaded is heard when it is next loaded.
    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        event: &EntryEvent,
        previous: Option<&Entry>,
    ) {
    }

    /// The outcome of a [`Context::request`] that this chunk or region made, with its token.
    fn answered(&self, cx: &mut Context<'_>, token: u64, outcome: Outcome) {}
}
