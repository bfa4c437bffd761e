use std::{marker::PhantomData, time::Duration};

use leasehold_plan::Plan;
use leasehold_world::{ChunkId, DVec3, EntityId, Shape, Space};

use crate::{Context, EntityContext, Game, Seen, Site, erased::Host};

/// What one worker keeps for one space, such as a physics engine's world. It is never stored. After a panic it
/// is dropped, that step is discarded, and [`Game::physics`] makes another, which is told of all chunks.
#[allow(unused_variables)]
pub trait Physics<G: Game>: Send + 'static {
    /// An enterable chunk is held by this worker or borders on one that is. If its obstacles change, it leaves
    /// and arrives again.
    fn chunk_arrived(&mut self, site: &Site, obstacles: &[Shape]) {}

    /// A chunk that had arrived is no longer needed.
    fn chunk_left(&mut self, chunk: ChunkId) {}

    /// One atomic step at the start of each tick, while the worker has any of the space's chunks at full.
    fn step(&mut self, cx: &mut SpaceContext<'_, G>);
}

/// A physics step's way to the world.
pub struct SpaceContext<'a, G> {
    host: &'a mut dyn Host,
    space: Space,
    chunks: &'a [ChunkId],
    game: PhantomData<G>,
}

impl<G: Game> SpaceContext<'_, G> {
    /// The space that is being stepped.
    pub fn space(&self) -> Space {
        self.space
    }

    /// The compiled world file.
    pub fn plan(&self) -> &Plan {
        self.host.plan()
    }

    /// The time that one step stands for.
    pub fn tick_length(&self) -> Duration {
        self.plan().tick()
    }

    /// The live entities and ghosts of all chunks that have arrived.
    pub fn bodies(&self) -> Vec<Seen<G>> {
        self.chunks.iter().flat_map(|chunk| self.host.bodies_in(*chunk)).map(Seen::new).collect()
    }

    /// `None` unless this step may change it: it is live in a chunk that this worker has at full. Treat all
    /// others as moved by somebody else.
    pub fn entity(&mut self, id: EntityId) -> Option<EntityContext<'_, G>> {
        let unit = self
            .host
            .reach(id, G::STATE_VERSION)
            .filter(|_| self.host.soul(id).state_version == G::STATE_VERSION)?;
        let soul = self.host.soul(id);
        (soul.is_live() && soul.space == self.space && self.host.loadout(unit).pace == Some(1))
            .then(|| Context::of_entity(self.host, unit, id))
    }

    /// Puts such an entity at a position, in place of its own motion for this tick. Obstacles and bodies do not
    /// stop it. It is refused, with `false`, for any other entity, for over half the ghost range, and where it
    /// may not go: into a chunk that is not enterable, or a zone that does not admit it.
    pub fn move_to(&mut self, id: EntityId, position: DVec3) -> bool {
        self.entity(id).is_some() && self.host.displace(id, position)
    }
}

#[doc(hidden)]
pub trait AnyPhysics: Send {
    fn chunk_arrived(&mut self, site: &Site, obstacles: &[Shape]);
    fn chunk_left(&mut self, chunk: ChunkId);
    fn step(&mut self, host: &mut dyn Host, space: Space, chunks: &[ChunkId]);
}

impl<G: Game> AnyPhysics for Box<dyn Physics<G>> {
    fn chunk_arrived(&mut self, site: &Site, obstacles: &[Shape]) {
        (**self).chunk_arrived(site, obstacles);
    }

    fn chunk_left(&mut self, chunk: ChunkId) {
        (**self).chunk_left(chunk);
    }

    fn step(&mut self, host: &mut dyn Host, space: Space, chunks: &[ChunkId]) {
        (**self).step(&mut SpaceContext { host, space, chunks, game: PhantomData });
    }
}
