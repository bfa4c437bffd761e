use std::{
    ops::{Deref, DerefMut},
    time::Duration,
};

use leasehold_plan::Plan;
use leasehold_world::{ChunkId, Entry, ObjectId, Op, Outcome, Rejection, UnitId, UtcMillis};

use crate::{Game, erased::Host};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this worker does not hold {0}, so nothing was done")]
pub struct NotHeld(pub ChunkId);

/// One step's way to the world.
pub struct Context<'a> {
    pub(crate) host: &'a mut dyn Host,
    pub(crate) unit: UnitId,
}

impl Context<'_> {
    /// The chunk or region whose step this is.
    pub fn unit(&self) -> UnitId {
        self.unit
    }

    /// The server's clock. It never runs backwards for a unit, wherever the unit moves.
    pub fn now(&self) -> UtcMillis {
        self.host.now()
    }

    pub fn plan(&self) -> &Plan {
        self.host.plan()
    }

    /// The time from one tick to the next.
    pub fn tick_length(&self) -> Duration {
        self.plan().tick()
    }

    /// This unit's entry for an object. `None` means untouched.
    pub fn entry(&self, object: ObjectId) -> Option<&Entry> {
        self.host.entry(self.unit, object)
    }

    /// Applies an operation to this unit's entries, at once.
    pub fn apply(&mut self, op: Op) -> Outcome {
        self.host.apply(self.unit, op).expect("a step's own unit is held")
    }

    /// Applies an operation to another chunk at once, as part of this step, if this worker holds it.
    pub fn try_apply(&mut self, chunk: ChunkId, op: Op) -> Result<Outcome, NotHeld> {
        self.host.apply(chunk.into(), op).ok_or(NotHeld(chunk))
    }

    /// Applies an operation to a chunk wherever it is, exactly once, after this step is committed. That
    /// loads the chunk if need be. The outcome comes to [`Game::answered`] exactly once, with `token`.
    pub fn request(&mut self, chunk: ChunkId, op: Op, token: u64) -> Result<(), Rejection> {
        self.host.request(self.unit, chunk, op, token)
    }
}

/// The [`Context`] of a chunk's step, which also has the chunk's terrain.
pub struct ChunkContext<'a, G: Game> {
    pub(crate) context: Context<'a>,
    pub(crate) chunk: ChunkId,
    pub(crate) terrain: &'a G::Terrain,
}

impl<'a, G: Game> ChunkContext<'a, G> {
    pub fn chunk(&self) -> ChunkId {
        self.chunk
    }

    pub fn terrain(&self) -> &'a G::Terrain {
        self.terrain
    }
}

impl<'a, G: Game> Deref for ChunkContext<'a, G> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.context
    }
}

impl<G: Game> DerefMut for ChunkContext<'_, G> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.context
    }
}
