//! Subscribes to the chunks next to this worker's own, and hands their news to the engine.

use leasehold_cluster::{
    Feeds,
    links::{Feed, FrameContent},
};
use leasehold_proto::unpack;
use leasehold_world::{ChunkId, Incarnation, UnitId};

use super::{Effect, Machine};

impl Machine {
    /// The unit is live here or about to be, or is no longer.
    pub(super) fn set_bordering(&mut self, unit: UnitId, is_live: bool) {
        let Some(chunk) = unit.chunk() else { return };
        for neighbour in chunk.neighbours() {
            let count = self.borders.entry(neighbour).or_default();
            *count = if is_live { *count + 1 } else { *count - 1 };
            if *count == u8::from(is_live) {
                self.review_neighbour(neighbour);
            }
        }
        self.review_neighbour(chunk);
    }

    fn review_neighbour(&mut self, chunk: ChunkId) {
        let is_bordered = self.borders.get(&chunk).is_some_and(|count| *count > 0);
        if !is_bordered {
            self.borders.swap_remove(&chunk);
        }
        if !is_bordered || !self.table.leases.contains_key(&UnitId::Chunk(chunk)) {
            self.engine.forget_ghosts(chunk);
        }
        self.effects.push(Effect::Neighbour(chunk, is_bordered && self.engine.slot(chunk.into()).is_none()));
    }

    /// The lease of a chunk next door has changed or ended.
    pub fn on_neighbour_moved(&mut self, chunk: ChunkId) {
        self.engine.mark_ghosts_stale(chunk);
        self.review_neighbour(chunk);
    }

    pub fn on_ghosts(&mut self, worker: Incarnation, feed: Feed, neighbours: &Feeds) {
        for frame in feed.chunks.into_iter().filter(|frame| neighbours.source(frame.chunk) == Some(worker)) {
            if let FrameContent::Entities(bytes) = frame.content {
                match unpack(&bytes) {
                    Ok(news) => self.engine.on_ghost_news(frame.chunk, news, feed.tick),
                    Err(error) => tracing::error!(%worker, "its ghosts cannot be read: {error}"),
                }
            }
        }
        self.engine.on_ghosts_heard(neighbours.chunks_from(worker), feed.now);
    }
}
