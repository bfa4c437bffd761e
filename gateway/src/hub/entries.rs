//! The entries of watched chunks: a snapshot for each new watcher, and then only what changed.

use bytes::Bytes;
use leasehold_proto::{
    BadMessage,
    frame::{self, ChunkUpdate, News},
};
use leasehold_world::{ChunkView, Epoch, UtcMillis, Version};

use super::{BACKLOG_BYTES, Hub, WatcherId};

/// No more snapshots go into a frame once it is this large.
const FRAME_BYTES: usize = 256 << 10;

pub struct EntryMirror {
    epoch: Epoch,
    revision: Version,
    view: ChunkView,
    /// `view`, encoded, until it next changes.
    snapshot: Option<Bytes>,
}

impl Hub {
    /// The parts of the watcher's next frame, or `None` if it has fallen too far behind.
    pub fn take_parts(&mut self, id: WatcherId) -> Option<Vec<Bytes>> {
        let watcher = &mut self.watchers[&id];
        while watcher.backlog_bytes < FRAME_BYTES
            && let Some(chunk) = watcher.owed.pop()
        {
            let watched = &mut self.chunks[&chunk];
            watched.watchers[&id] = true;
            let EntryMirror { revision, view, snapshot, .. } =
                watched.entries.as_mut().expect("only mirrored chunks are owed");
            watcher
                .push(snapshot.get_or_insert_with(|| frame::snapshot(chunk, *revision, view.iter())).clone());
            if let Some(scenery) = watched.scenery.as_ref().filter(|_| watcher.wake.is_none()) {
                watcher.push(scenery.clone());
            }
        }
        (watcher.backlog_bytes <= BACKLOG_BYTES).then(|| {
            watcher.backlog_bytes = 0;
            std::mem::take(&mut watcher.backlog)
        })
    }

    pub(super) fn on_entries(
        &mut self,
        epoch: Epoch,
        encoded: Bytes,
        now: UtcMillis,
    ) -> Result<(), BadMessage> {
        let ChunkUpdate { chunk, revision, news } =
            frame::decode_updates(encoded.clone())?.pop().ok_or(BadMessage::Missing("chunks"))?;
        let Some(watched) = self.chunks.get_mut(&chunk) else { return Ok(()) };
        let changes = match (&mut watched.entries, news) {
            (None, News::Snapshot(view)) => {
                watched.entries = Some(EntryMirror { epoch, revision, view, snapshot: Some(encoded) });
                for id in watched.watchers.keys() {
                    self.watchers[id].owed.insert(chunk);
                    self.watchers[id].wake();
                }
                None
            }
            // A new holder, or a new stream. Watchers get only the difference.
            (Some(mirror), News::Snapshot(view)) if epoch >= mirror.epoch => {
                let events = mirror.view.replace(view, now);
                (mirror.epoch, mirror.revision, mirror.snapshot) = (epoch, revision, Some(encoded));
                (!events.is_empty()).then(|| frame::changes(chunk, revision, &events))
            }
            (Some(mirror), News::Changes(events)) if epoch == mirror.epoch => {
                events.iter().for_each(|(object, event)| mirror.view.apply(*object, event));
                (mirror.revision, mirror.snapshot) = (revision, None);
                (!events.is_empty()).then_some(encoded)
            }
            _ => None,
        };
        if let Some(changes) = changes {
            let shown = watched.watchers.iter().filter(|(_, had_snapshot)| **had_snapshot);
            shown.for_each(|(id, _)| self.watchers[id].push(changes.clone()));
        }
        Ok(())
    }
}
