//! Finds what is near a point: this worker's entities, and ghosts of its neighbours'.

use leasehold_game::erased::Found;
use leasehold_world::{
    Bounds, ChunkId, EntityId, Shape, Space, UnitId, UtcMillis,
    limits::ENTITIES_PER_CHUNK,
    mirror::Mirrored,
    news::{ChunkNews, Fixtures, Sighting},
};

use crate::{
    Engine,
    state::{Entity, State},
};

impl Engine {
    /// `tick` is the holder's, if it has said.
    pub fn on_ghost_news(&mut self, chunk: ChunkId, mut news: ChunkNews, tick: Option<u64>) {
        self.upgrade_ghosts(chunk, &mut news.shown);
        let State { units, ghosts, trails, changed_chunks, now, tick: own_tick, .. } = &mut self.state;
        if units.contains_key(&UnitId::Chunk(chunk)) {
            return;
        }
        let shown = news.shown.iter().map(|sighting| (sighting.id, sighting.motion));
        for (id, motion) in shown.chain(news.moved.iter().copied()) {
            if let Some(ghost) = ghosts.mirror.slot_of(id).map(|slot| ghosts.mirror.at(slot))
                && ghost.chunk.space == chunk.space
                && ghost.sighting.radius > 0.0
                && ghost.sighting.motion.position != motion.position
            {
                trails.record(id, tick.unwrap_or(*own_tick), ghost.sighting.motion.position, motion.position);
            }
        }
        changed_chunks.extend(news.fixtures.as_ref().map(|_| chunk));
        ghosts.mirror.apply(chunk, news, *now);
    }

    /// The holder of these chunks has said that its news is complete up to `time`.
    pub fn on_ghosts_heard(&mut self, chunks: impl Iterator<Item = ChunkId>, time: UtcMillis) {
        self.state.ghosts.heard_at.extend(chunks.map(|chunk| (chunk, time)));
    }

    /// Nothing walks into the chunk until its next holder has shown it.
    pub fn mark_ghosts_stale(&mut self, chunk: ChunkId) {
        self.state.ghosts.mirror.mark_stale(chunk);
    }

    pub fn forget_ghosts(&mut self, chunk: ChunkId) {
        self.state.ghosts.mirror.forget(chunk);
        self.state.changed_chunks.insert(chunk);
        self.state.ghosts.heard_at.swap_remove(&chunk);
    }
}

impl State {
    fn cell_grid(&self) -> leasehold_world::Grid {
        leasehold_world::Grid { chunk_size: (self.plan.grid.chunk_size / 8.0).max(1.0) }
    }

    /// Call it after any change of an entity's position or standing.
    pub fn reindex(&mut self, id: EntityId) {
        let (grid, entity) = (self.cell_grid(), &mut self.entities[&id]);
        let cell =
            entity.soul.is_live().then(|| grid.chunk_of(entity.soul.space, entity.body.motion.position));
        if cell != entity.cell {
            self.cells.remove(id, std::mem::replace(&mut entity.cell, cell));
            cell.into_iter().for_each(|cell| self.cells.0.entry(cell).or_default().push(id));
        }
        if entity.soul.radius > 0.0 {
            let unit = entity.unit;
            self.units[&unit].revisions.occupancy = self.new_revision();
        }
    }

    pub fn unindex(&mut self, id: EntityId, entity: &Entity) {
        self.cells.remove(id, entity.cell);
        self.units[&entity.unit].revisions.occupancy = self.new_revision();
    }

    /// `None` if the chunk is neither held nor mirrored from its present holder.
    pub fn fixtures(&self, chunk: ChunkId) -> Option<&Fixtures> {
        match self.units.get(&UnitId::Chunk(chunk)) {
            Some(unit) => Some(&unit.fixtures),
            None => self
                .ghosts
                .mirror
                .chunk(chunk)
                .filter(|ghosts| ghosts.is_current)
                .map(|ghosts| &ghosts.fixtures),
        }
    }

    /// The last that was heard, even from an earlier holder.
    pub fn known_fixtures(&self, chunk: ChunkId) -> Option<&Fixtures> {
        self.fixtures(chunk).or_else(|| Some(&self.ghosts.mirror.chunk(chunk)?.fixtures))
    }

    pub fn known_obstacles(&self, chunk: ChunkId) -> &[Shape] {
        self.known_fixtures(chunk).map_or(&[], |fixtures| &fixtures.obstacles)
    }

    pub fn is_crowded(&self, chunk: ChunkId) -> bool {
        let population = match self.units.get(&UnitId::Chunk(chunk)) {
            Some(unit) => unit.members.len() - unit.stowed,
            None => self.ghosts.mirror.chunk(chunk).map_or(0, |ghosts| ghosts.slots.len()),
        };
        population > ENTITIES_PER_CHUNK
    }

    /// Whether an entity may walk into the chunk.
    pub fn is_open(&self, chunk: ChunkId) -> bool {
        self.fixtures(chunk).is_some_and(|fixtures| fixtures.is_enterable && !fixtures.is_closed)
            && !self.is_crowded(chunk)
    }

    /// Visits this worker's live entities in the box.
    pub fn each_local(&self, space: Space, bounds: Bounds, mut visit: impl FnMut(EntityId, &Entity)) {
        let mut offer = |id: &EntityId| {
            let entity = &self.entities[id];
            if bounds.contains(entity.body.motion.position) {
                visit(*id, entity);
            }
        };
        if covers_more_than(bounds, self.cell_grid().chunk_size, self.cells.0.len()) {
            self.cells
                .0
                .iter()
                .filter(|(cell, _)| cell.space == space)
                .flat_map(|(_, ids)| ids)
                .for_each(offer);
        } else {
            self.cell_grid()
                .chunks_in(space, bounds)
                .filter_map(|cell| self.cells.0.get(&cell))
                .flatten()
                .for_each(&mut offer);
        }
    }

    /// Visits the ghosts in the box, at any range.
    pub fn each_ghost(&self, space: Space, bounds: Bounds, mut visit: impl FnMut(&Mirrored)) {
        let mirror = &self.ghosts.mirror;
        let offer = |ghost: &Mirrored| {
            if bounds.contains(ghost.sighting.motion.position)
                && !self.entities.contains_key(&ghost.sighting.id)
            {
                visit(ghost);
            }
        };
        let reached = bounds.grown(self.plan.reach());
        if covers_more_than(reached, self.plan.grid.chunk_size, self.ghosts.heard_at.len()) {
            mirror.all().filter(|ghost| ghost.chunk.space == space).for_each(offer);
        } else {
            let chunks = self.plan.grid.chunks_in(space, reached).filter_map(|chunk| mirror.chunk(chunk));
            chunks.flat_map(|ghosts| &ghosts.slots).map(|slot| mirror.at(*slot)).for_each(offer);
        }
    }

    pub fn sightings_in(&self, space: Space, bounds: Bounds) -> Vec<Found> {
        let mut found = Vec::new();
        self.each_local(space, bounds, |id, entity| {
            found.push((Sighting::of(id, &entity.soul, entity.body.motion), None))
        });
        self.each_ghost(space, bounds, |ghost| found.extend(self.ghost_in_range(ghost)));
        found
    }

    pub fn sightings_of_chunk(&self, chunk: ChunkId) -> Vec<Found> {
        let mirror = &self.ghosts.mirror;
        match self.units.get(&UnitId::Chunk(chunk)) {
            Some(unit) => unit.members.iter().filter_map(|id| self.sighting_of(chunk.space, *id)).collect(),
            None => (mirror.chunk(chunk).into_iter())
                .flat_map(|ghosts| &ghosts.slots)
                .map(|slot| mirror.at(*slot))
                .filter(|ghost| !self.entities.contains_key(&ghost.sighting.id))
                .filter_map(|ghost| self.ghost_in_range(ghost))
                .collect(),
        }
    }

    pub fn sighting_of(&self, space: Space, id: EntityId) -> Option<Found> {
        match self.entities.get(&id) {
            Some(entity) => (entity.soul.is_live() && entity.soul.space == space)
                .then(|| (Sighting::of(id, &entity.soul, entity.body.motion), None)),
            None => {
                let ghost = self.ghosts.mirror.at(self.ghosts.mirror.slot_of(id)?);
                self.ghost_in_range(ghost).filter(|_| ghost.chunk.space == space)
            }
        }
    }

    /// Those of this worker's chunks from which the ghost can be seen.
    pub fn chunks_in_range_of(&self, ghost: &Mirrored) -> impl Iterator<Item = ChunkId> {
        let position = ghost.sighting.motion.position;
        ghost.chunk.neighbours().filter(move |chunk| {
            self.plan.grid.distance(*chunk, position) <= self.plan.ghost_range
                && self.units.contains_key(&UnitId::Chunk(*chunk))
        })
    }

    pub fn ghost_in_range(&self, ghost: &Mirrored) -> Option<Found> {
        let age = self.now.since(*self.ghosts.heard_at.get(&ghost.chunk).unwrap_or(&self.now));
        self.chunks_in_range_of(ghost).next().map(|_| (ghost.sighting.clone(), Some(age)))
    }
}

/// Whether looking at each square of the box would cost more than looking at `count` things.
fn covers_more_than(bounds: Bounds, side: f64, count: usize) -> bool {
    let squares = (bounds.max - bounds.min) / side + 1.0;
    (squares.x * squares.z).partial_cmp(&(count.max(16) as f64)).is_none_or(std::cmp::Ordering::is_gt)
}
