use leasehold_world::{ChunkId, ObjectId, Shape, UtcMillis};

use crate::{Context, Game, context::deref_to_context};

/// The [`Context`] of a chunk's step, which also has the chunk's terrain.
pub struct ChunkContext<'a, G: Game> {
    pub(crate) context: Context<'a, G>,
    pub(crate) chunk: ChunkId,
    pub(crate) terrain: &'a G::Terrain,
}
deref_to_context!(ChunkContext);

impl<'a, G: Game> ChunkContext<'a, G> {
    /// The chunk whose step this is.
    pub fn chunk(&self) -> ChunkId {
        self.chunk
    }

    /// What [`Game::generate`] made for it.
    pub fn terrain(&self) -> &'a G::Terrain {
        self.terrain
    }

    /// When the chunk was last released, if it had entities or timers then.
    pub fn last_simulated(&self) -> Option<UtcMillis> {
        self.host.desk(self.unit()).simulated_at
    }

    /// Gives an object another obstacle than the generator did, or with `None` no obstacle.
    pub fn set_obstacle(&mut self, object: ObjectId, shape: Option<Shape>) {
        let (unit, site) = (self.unit(), self.site(self.chunk));
        let obstacles = &self.host.desk(unit).obstacles;
        if obstacles.get(&object) != Some(&shape) {
            shape.iter().for_each(|shape| site.check_obstacle(shape, obstacles.len()));
            self.host.desk_mut(unit).obstacles.insert(object, shape);
        }
    }

    /// Gives an object the generator's obstacle again.
    pub fn reset_obstacle(&mut self, object: ObjectId) {
        let unit = self.unit();
        if self.host.desk(unit).obstacles.contains_key(&object) {
            self.host.desk_mut(unit).obstacles.remove(&object);
        }
    }
}
