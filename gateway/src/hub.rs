//! Who watches what. Each chunk is subscribed to once, and mirrored, however many watch it.

use std::sync::Arc;

use bytes::Bytes;
use leasehold_cluster::{
    SharedSet,
    links::{ChunkFrame, Feed},
    table::Table,
};
use leasehold_proto::{
    BadMessage,
    frame::{self, ChunkUpdate, News},
};
use leasehold_world::{ChunkId, ChunkView, Epoch, Incarnation, Map, Set, UnitId, UtcMillis, Version};
use tokio::sync::Notify;

/// A watcher with this much waiting for it is closed. The bytes are shared with other watchers.
const BACKLOG_BYTES: usize = 16 << 20;
/// No more snapshots go into a frame once it is this large.
const FRAME_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatcherId(u64);

struct Mirror {
    epoch: Epoch,
    revision: Version,
    view: ChunkView,
    /// `view`, encoded, until it next changes.
    snapshot: Option<Bytes>,
}

#[derive(Default)]
struct Watched {
    source: Option<Incarnation>,
    mirror: Option<Mirror>,
    /// Each with whether it has had its snapshot.
    watchers: Map<WatcherId, bool>,
}

#[derive(Default)]
struct Watcher {
    chunks: Set<ChunkId>,
    /// Mirrored chunks whose snapshot it has not had, nearest last.
    owed: Set<ChunkId>,
    backlog: Vec<Bytes>,
    backlog_bytes: usize,
    wake: Arc<Notify>,
}

impl Watcher {
    fn push(&mut self, part: Bytes) {
        self.backlog_bytes += size_of::<Bytes>() + part.len();
        if self.backlog_bytes > BACKLOG_BYTES {
            self.backlog = Vec::new();
        } else {
            self.backlog.push(part);
        }
        self.wake.notify_one();
    }
}

pub struct Hub {
    demand: SharedSet<UnitId>,
    subscriptions: Map<Incarnation, SharedSet<ChunkId>>,
    chunks: Map<ChunkId, Watched>,
    watchers: Map<WatcherId, Watcher>,
    last_watcher: u64,
}

impl Hub {
    pub fn new(demand: SharedSet<UnitId>) -> Self {
        Self {
            demand,
            subscriptions: Map::default(),
            chunks: Map::default(),
            watchers: Map::default(),
            last_watcher: 0,
        }
    }

    pub fn watcher_count(&self) -> usize {
        self.watchers.len()
    }

    /// Gives the new workers, each with the subscriptions to send it.
    pub fn follow_workers(&mut self, table: &Table) -> Vec<(Incarnation, SharedSet<ChunkId>)> {
        self.subscriptions.retain(|worker, _| table.workers.contains_key(worker));
        let new = table.workers.keys().filter(|worker| !self.subscriptions.contains_key(*worker));
        let added: Vec<_> = new.map(|worker| (*worker, SharedSet::default())).collect();
        for (worker, subscriptions) in &added {
            let leased = self.chunks.iter().filter(|(_, watched)| watched.source == Some(*worker));
            leased.for_each(|(chunk, _)| subscriptions.set(*chunk, true));
            self.subscriptions.insert(*worker, subscriptions.clone());
        }
        added
    }

    pub fn follow_lease(&mut self, chunk: ChunkId, table: &Table) {
        self.set_source(chunk, table.leases.get(&UnitId::Chunk(chunk)).copied());
    }

    fn set_source(&mut self, chunk: ChunkId, source: Option<Incarnation>) {
        let Some(watched) = self.chunks.get_mut(&chunk).filter(|watched| watched.source != source) else {
            return;
        };
        for (worker, wanted) in [(std::mem::replace(&mut watched.source, source), false), (source, true)] {
            if let Some(subscriptions) = worker.and_then(|worker| self.subscriptions.get(&worker)) {
                subscriptions.set(chunk, wanted);
            }
        }
    }

    pub fn add_watcher(&mut self) -> (WatcherId, Arc<Notify>) {
        self.last_watcher += 1;
        let id = WatcherId(self.last_watcher);
        (id, self.watchers.entry(id).or_default().wake.clone())
    }

    pub fn remove_watcher(&mut self, id: WatcherId) {
        for chunk in self.watchers.swap_remove(&id).into_iter().flat_map(|watcher| watcher.chunks) {
            self.leave(id, chunk);
        }
    }

    /// `chunks` is nearest first.
    pub fn set_interest(&mut self, id: WatcherId, chunks: Set<ChunkId>, table: &Table) {
        let before = std::mem::take(&mut self.watchers[&id].chunks);
        for &chunk in before.difference(&chunks) {
            self.watchers[&id].owed.swap_remove(&chunk);
            if self.leave(id, chunk) {
                self.watchers[&id].push(frame::forgotten(chunk));
            }
        }
        for &chunk in chunks.difference(&before).rev() {
            let watched = self.chunks.entry(chunk).or_default();
            watched.watchers.insert(id, false);
            if watched.mirror.is_some() {
                self.watchers[&id].owed.insert(chunk);
            }
            self.demand.set(chunk.into(), true);
            self.follow_lease(chunk, table);
        }
        self.watchers[&id].chunks = chunks;
    }

    /// Says whether the watcher had been sent the chunk.
    fn leave(&mut self, id: WatcherId, chunk: ChunkId) -> bool {
        let watchers = &mut self.chunks[&chunk].watchers;
        let had_snapshot = watchers.swap_remove(&id) == Some(true);
        if watchers.is_empty() {
            self.set_source(chunk, None);
            self.chunks.swap_remove(&chunk);
            self.demand.set(chunk.into(), false);
        }
        had_snapshot
    }

    /// The parts of the watcher's next frame, or `None` if it has fallen too far behind.
    pub fn take_parts(&mut self, id: WatcherId) -> Option<Vec<Bytes>> {
        let watcher = &mut self.watchers[&id];
        while watcher.backlog_bytes < FRAME_BYTES
            && let Some(chunk) = watcher.owed.pop()
        {
            let watched = &mut self.chunks[&chunk];
            watched.watchers[&id] = true;
            let Mirror { revision, view, snapshot, .. } =
                watched.mirror.as_mut().expect("only mirrored chunks are owed");
            watcher
                .push(snapshot.get_or_insert_with(|| frame::snapshot(chunk, *revision, view.iter())).clone());
        }
        (watcher.backlog_bytes <= BACKLOG_BYTES).then(|| {
            watcher.backlog_bytes = 0;
            std::mem::take(&mut watcher.backlog)
        })
    }

    pub fn on_feed(&mut self, worker: Incarnation, feed: Feed) -> Result<(), BadMessage> {
        for frame in feed.chunks {
            for update in frame::decode_updates(frame.frame.clone())? {
                self.on_update(worker, &frame, update, feed.now);
            }
        }
        Ok(())
    }

    fn on_update(&mut self, worker: Incarnation, frame: &ChunkFrame, update: ChunkUpdate, now: UtcMillis) {
        let ChunkUpdate { chunk, revision, news } = update;
        let Some(watched) = self.chunks.get_mut(&chunk).filter(|watched| watched.source == Some(worker))
        else {
            return;
        };
        let (epoch, encoded) = (frame.epoch, frame.frame.clone());
        let changes = match (&mut watched.mirror, news) {
            (None, News::Snapshot(view)) => {
                watched.mirror = Some(Mirror { epoch, revision, view, snapshot: Some(encoded) });
                for id in watched.watchers.keys() {
                    self.watchers[id].owed.insert(chunk);
                    self.watchers[id].wake.notify_one();
                }
                return;
            }
            // A new holder, or a new stream. Watchers get only the difference.
            (Some(mirror), News::Snapshot(view)) if epoch >= mirror.epoch => {
                let events = mirror.view.replace(view, now);
                (mirror.epoch, mirror.revision, mirror.snapshot) = (epoch, revision, Some(encoded));
                if events.is_empty() {
                    return;
                }
                frame::changes(chunk, revision, &events)
            }
            (Some(mirror), News::Changes(events)) if epoch == mirror.epoch => {
                events.iter().for_each(|(object, event)| mirror.view.apply(*object, event));
                (mirror.revision, mirror.snapshot) = (revision, None);
                encoded
            }
            _ => return,
        };
        for (id, _) in watched.watchers.iter().filter(|(_, had_snapshot)| **had_snapshot) {
            self.watchers[id].push(changes.clone());
        }
    }
}
