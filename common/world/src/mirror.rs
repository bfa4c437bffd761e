//! A copy of the entities in chunks that others simulate, for a gateway's players and a worker's ghosts.
//!
//! News of one crossing comes from two workers, in either order. The mirror keeps one copy of each entity
//! through that: it stays where it was last seen until its next chunk shows it.

use std::time::Duration;

use slab::Slab;

use crate::{
    ChunkId, EntityId, Map, Set, UtcMillis,
    news::{ChunkNews, Fixtures, Gone, Sighting},
};

/// How long an entity that left its chunk is kept. It covers a failover of the worker that it went to.
const LIMBO: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Mirrored {
    pub sighting: Sighting,
    /// Tells it from other entities that have had the same slot.
    pub serial: u64,
    /// Rises when its public state changes.
    pub revision: u64,
    pub chunk: ChunkId,
}

#[derive(Debug, Default)]
pub struct MirroredChunk {
    pub slots: Vec<usize>,
    pub fixtures: Fixtures,
    /// Its present holder has sent all of it.
    pub is_current: bool,
    pub collision_revision: u64,
    pub occupancy_revision: u64,
}

#[derive(Debug, Default)]
pub struct Mirror {
    slots: Slab<Mirrored>,
    by_id: Map<EntityId, usize>,
    chunks: Map<ChunkId, MirroredChunk>,
    limbo: Map<EntityId, UtcMillis>,
    counter: u64,
}

impl Mirror {
    pub fn chunk(&self, chunk: ChunkId) -> Option<&MirroredChunk> {
        self.chunks.get(&chunk)
    }

    pub fn at(&self, slot: usize) -> &Mirrored {
        &self.slots[slot]
    }

    pub fn get(&self, slot: usize) -> Option<&Mirrored> {
        self.slots.get(slot)
    }

    /// Every slot is below this.
    pub fn slot_limit(&self) -> usize {
        self.slots.capacity()
    }

    pub fn slot_of(&self, id: EntityId) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    pub fn is_in_limbo(&self, id: EntityId) -> bool {
        self.limbo.contains_key(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = &Mirrored> {
        self.slots.iter().map(|(_, mirrored)| mirrored)
    }

    /// Changes count only after complete news of the chunk.
    pub fn apply(&mut self, chunk: ChunkId, news: ChunkNews, now: UtcMillis) {
        if news.is_complete {
            self.chunks.entry(chunk).or_default().is_current = true;
        }
        let Some(mirrored) = self.chunks.get_mut(&chunk) else { return };
        self.counter += 1;
        mirrored.occupancy_revision = self.counter;
        if let Some(fixtures) = news.fixtures.filter(|fixtures| *fixtures != mirrored.fixtures) {
            (mirrored.fixtures, mirrored.collision_revision) = (fixtures, self.counter);
        }
        if news.is_complete {
            // Whatever is missing left while we were not told, and may turn up next door.
            let there: Set<_> = news.shown.iter().map(|sighting| sighting.id).collect();
            for id in mirrored
                .slots
                .iter()
                .map(|slot| self.slots[*slot].sighting.id)
                .filter(|id| !there.contains(id))
            {
                self.limbo.entry(id).or_insert(now + LIMBO);
            }
        }
        news.gone.into_iter().for_each(|gone| self.on_gone(gone, now));
        news.shown.into_iter().for_each(|sighting| self.on_shown(chunk, sighting));
        news.moved
            .iter()
            .filter_map(|(id, _)| self.by_id.get(id))
            .for_each(|slot| crate::prefetch(&self.slots[*slot]));
        for (id, motion) in news.moved {
            if let Some(entity) = self.by_id.get(&id).map(|slot| &mut self.slots[*slot])
                && entity.chunk == chunk
            {
                entity.sighting.motion = motion;
            }
        }
    }

    /// The chunk's holder has changed or gone quiet. Its entities stay as they were last seen.
    pub fn mark_stale(&mut self, chunk: ChunkId) {
        self.chunks.entry(chunk).and_modify(|mirrored| mirrored.is_current = false);
    }

    pub fn forget(&mut self, chunk: ChunkId) {
        for slot in self.chunks.swap_remove(&chunk).into_iter().flat_map(|mirrored| mirrored.slots) {
            self.free(slot);
        }
    }

    pub fn expire(&mut self, now: UtcMillis) {
        let overdue: Vec<_> =
            self.limbo.iter().filter(|(_, until)| **until <= now).map(|(id, _)| *id).collect();
        overdue.into_iter().for_each(|id| self.remove(id));
    }

    pub fn remove(&mut self, id: EntityId) {
        if let Some(slot) = self.slot_of(id) {
            self.unlist(slot);
            self.free(slot);
        }
    }

    /// Keeps an entity that is on its way to `chunk`, as if that had shown it already.
    pub fn expect(&mut self, chunk: ChunkId, sighting: Sighting, now: UtcMillis) {
        if self.chunks.contains_key(&chunk) {
            let id = sighting.id;
            self.on_shown(chunk, sighting);
            self.limbo.insert(id, now + LIMBO);
        }
    }

    fn on_gone(&mut self, gone: Gone, now: UtcMillis) {
        let Some(slot) = self.slot_of(gone.id).filter(|slot| self.slots[*slot].sighting.hop <= gone.hop)
        else {
            return;
        };
        if gone.to.is_some_and(|to| self.chunks.contains_key(&to)) {
            let sighting = &mut self.slots[slot].sighting;
            (sighting.hop, sighting.motion, sighting.audience) =
                (gone.hop.saturating_add(1), gone.motion, gone.audience);
            self.limbo.insert(gone.id, now + LIMBO);
        } else {
            self.remove(gone.id);
        }
    }

    fn on_shown(&mut self, chunk: ChunkId, sighting: Sighting) {
        self.counter += 1;
        let Some(slot) = self.slot_of(sighting.id) else {
            let id = sighting.id;
            let slot = self.slots.insert(Mirrored { sighting, serial: self.counter, revision: 0, chunk });
            self.by_id.insert(id, slot);
            return self.chunks[&chunk].slots.push(slot);
        };
        if sighting.hop < self.slots[slot].sighting.hop {
            return;
        }
        self.limbo.swap_remove(&sighting.id);
        if self.slots[slot].chunk != chunk {
            self.unlist(slot);
            self.chunks[&chunk].slots.push(slot);
        }
        let entity = &mut self.slots[slot];
        entity.revision += u64::from(entity.sighting.public != sighting.public);
        (entity.sighting, entity.chunk) = (sighting, chunk);
    }

    fn unlist(&mut self, slot: usize) {
        self.chunks[&self.slots[slot].chunk].slots.retain(|listed| *listed != slot);
    }

    fn free(&mut self, slot: usize) {
        let id = self.slots.remove(slot).sighting.id;
        self.by_id.swap_remove(&id);
        self.limbo.swap_remove(&id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Doc, entity::Motion};

    const WEST: ChunkId = ChunkId::overworld(0, 0);
    const EAST: ChunkId = ChunkId::overworld(1, 0);
    const ID: EntityId = EntityId(1);

    fn shown(hop: u64, is_complete: bool) -> ChunkNews {
        let sighting = Sighting {
            id: ID,
            hop,
            motion: Motion::default(),
            radius: 0.0,
            audience: Default::default(),
            kind: "a".parse().unwrap(),
            public: Doc::new("null".into()),
            player: None,
            zone: None,
        };
        ChunkNews { is_complete, shown: vec![sighting], ..ChunkNews::default() }
    }

    fn mirror() -> Mirror {
        let mut mirror = Mirror::default();
        mirror.apply(WEST, shown(0, true), UtcMillis(0));
        mirror.apply(EAST, ChunkNews { is_complete: true, ..ChunkNews::default() }, UtcMillis(0));
        mirror
    }

    #[test]
    fn a_crossing_leaves_one_copy_whichever_side_reports_first() {
        let gone =
            Gone { id: ID, hop: 0, motion: Motion::default(), audience: Default::default(), to: Some(EAST) };
        let reports = [
            (WEST, shown(0, false)),
            (WEST, ChunkNews { gone: vec![gone], ..ChunkNews::default() }),
            (EAST, shown(1, false)),
        ];
        for order in [[0, 1, 2], [0, 2, 1], [2, 0, 1]] {
            let mut mirror = mirror();
            let serial = mirror.all().next().unwrap().serial;
            for (chunk, news) in order.map(|index| reports[index].clone()) {
                mirror.apply(chunk, news, UtcMillis(0));
                assert_eq!(mirror.all().map(|entity| entity.serial).collect::<Vec<_>>(), [serial]);
            }
            mirror.expire(UtcMillis(60_000));
            assert_eq!(
                (mirror.chunk(WEST).unwrap().slots.len(), mirror.chunk(EAST).unwrap().slots.len()),
                (0, 1)
            );
        }
    }

    #[test]
    fn what_a_new_holder_does_not_show_goes_after_a_while() {
        let mut mirror = mirror();
        mirror.apply(WEST, ChunkNews { is_complete: true, ..ChunkNews::default() }, UtcMillis(0));
        mirror.expire(UtcMillis(4999));
        assert!(mirror.slot_of(ID).is_some());
        mirror.expire(UtcMillis(5000));
        assert!(mirror.slot_of(ID).is_none());
    }
}
