//! Gathers each watched chunk's changes, and encodes them once per tick for all gateways.

use leasehold_cluster::links::{ChunkFrame, Feed, Subscriptions};
use leasehold_engine::{Engine, Write};
use leasehold_proto::frame;
use leasehold_world::{ChunkId, EntryEvent, Map, ObjectId, Set, UnitId, UtcMillis};
use tokio::sync::mpsc;

use super::holdings::Holdings;

const SNAPSHOT_BYTES_PER_COMMIT: usize = 2 << 20;
/// A gateway is sent no more snapshots while this many feeds wait for it.
const SNAPSHOT_BACKLOG: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GatewayId(u64);

struct Gateway {
    feed: mpsc::Sender<Feed>,
    chunks: Set<ChunkId>,
    /// Chunks of which it gets no changes until it has had a snapshot.
    owed: Set<ChunkId>,
}

/// The last event of an object in this tick, and whether watchers know of an entry for it.
type Merged = (EntryEvent, bool);

/// Frames that wait for a commit.
#[derive(Default)]
pub struct Frames {
    by_gateway: Map<GatewayId, Vec<ChunkFrame>>,
    bytes: usize,
}

impl Frames {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn push(&mut self, gateway: GatewayId, frame: ChunkFrame) {
        self.bytes += frame.frame.len();
        self.by_gateway.entry(gateway).or_default().push(frame);
    }
}

#[derive(Default)]
pub struct Replication {
    last_id: u64,
    gateways: Map<GatewayId, Gateway>,
    changes: Map<ChunkId, Map<ObjectId, Merged>>,
}

impl Replication {
    pub fn add_gateway(&mut self, feed: mpsc::Sender<Feed>, now: UtcMillis) -> GatewayId {
        self.last_id += 1;
        let id = GatewayId(self.last_id);
        self.gateways.insert(id, Gateway { feed, chunks: Set::default(), owed: Set::default() });
        self.send_to(id, Feed { now, ..Feed::default() });
        id
    }

    pub fn remove_gateway(&mut self, id: GatewayId) {
        self.gateways.shift_remove(&id);
    }

    /// A gateway may subscribe before the chunk is live here, and stay subscribed after.
    pub fn subscribe(&mut self, id: GatewayId, change: Subscriptions) {
        let Some(gateway) = self.gateways.get_mut(&id) else { return };
        for (chunk, wanted) in change.0 {
            for set in [&mut gateway.chunks, &mut gateway.owed] {
                if wanted {
                    set.insert(chunk);
                } else {
                    set.swap_remove(&chunk);
                }
            }
        }
    }

    pub fn owe_snapshots(&mut self, unit: UnitId) {
        let Some(chunk) = unit.chunk() else { return };
        for gateway in self.gateways.values_mut().filter(|gateway| gateway.chunks.contains(&chunk)) {
            gateway.owed.insert(chunk);
        }
    }

    /// The next holder's snapshot has them.
    pub fn drop_changes(&mut self, unit: UnitId) {
        unit.chunk().map(|chunk| self.changes.swap_remove(&chunk));
    }

    pub fn note(&mut self, write: Write) {
        let is_watched =
            |chunk: &ChunkId| self.gateways.values().any(|gateway| gateway.chunks.contains(chunk));
        if let Some(chunk) = write.unit.chunk().filter(is_watched) {
            let changes = self.changes.entry(chunk).or_default();
            changes.entry(write.object).or_insert((EntryEvent::Cleared, write.previous.is_some())).0 =
                write.event;
        }
    }

    pub fn flush_changes(&mut self, engine: &Engine, holdings: &Holdings, frames: &mut Frames) {
        for chunk in self.changes.keys().copied().collect::<Vec<_>>() {
            self.flush_chunk(chunk, engine, holdings, frames);
        }
    }

    fn flush_chunk(&mut self, chunk: ChunkId, engine: &Engine, holdings: &Holdings, frames: &mut Frames) {
        let (Some(changes), Some(unit)) = (self.changes.swap_remove(&chunk), engine.unit(chunk.into()))
        else {
            return;
        };
        let events: Vec<_> = (changes.into_iter())
            .filter(|(_, (event, was_known))| *was_known || event.entry().is_some())
            .map(|(object, (event, _))| (object, event))
            .collect();
        let frame = ChunkFrame {
            epoch: holdings.epoch(chunk.into()),
            frame: frame::changes(chunk, unit.revision, &events),
        };
        for (id, gateway) in &self.gateways {
            if !events.is_empty() && gateway.chunks.contains(&chunk) && !gateway.owed.contains(&chunk) {
                frames.push(*id, frame.clone());
            }
        }
    }

    pub fn flush_snapshots(&mut self, engine: &Engine, holdings: &Holdings, frames: &mut Frames) {
        let limit = frames.bytes + SNAPSHOT_BYTES_PER_COMMIT;
        for index in 0..self.gateways.len() {
            while let Some((&id, gateway)) = self.gateways.get_index(index)
                && let Some(&chunk) = gateway.owed.last()
                && gateway.feed.max_capacity() - gateway.feed.capacity() < SNAPSHOT_BACKLOG
                && frames.bytes < limit
            {
                // The others get what is pending first, so that later changes start from this snapshot.
                self.flush_chunk(chunk, engine, holdings, frames);
                self.gateways[index].owed.pop();
                if let Some(unit) = engine.unit(chunk.into()) {
                    let frame = frame::snapshot(chunk, unit.revision, unit.entries.iter());
                    frames.push(id, ChunkFrame { epoch: holdings.epoch(chunk.into()), frame });
                }
            }
        }
    }

    pub fn send(&mut self, frames: Frames, now: UtcMillis) {
        for (id, chunks) in frames.by_gateway {
            self.send_to(id, Feed { now, chunks });
        }
    }

    pub fn send_time(&mut self, now: UtcMillis) {
        self.gateways.retain(|_, gateway| gateway.feed.try_send(Feed { now, ..Feed::default() }).is_ok());
    }

    fn send_to(&mut self, id: GatewayId, feed: Feed) {
        if self.gateways.get(&id).is_some_and(|gateway| gateway.feed.try_send(feed).is_err()) {
            self.remove_gateway(id);
        }
    }
}
