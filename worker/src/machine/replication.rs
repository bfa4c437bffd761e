//! Gathers each watched chunk's changes, and encodes them once per tick for all subscribers.

use bytes::{Bytes, BytesMut};
use leasehold_cluster::{
    Delta,
    links::{ChunkFrame, Feed, FrameContent},
};
use leasehold_engine::{Engine, Write};
use leasehold_proto::{Packer, frame, pack};
use leasehold_world::{
    ChunkId, EntryEvent, GatewayId, Map, ObjectId, Seat, Set, UnitId, UtcMillis, broadcast::Broadcast,
    calendar::Calendar, news::ChunkNews, player::OwnNews,
};
use tokio::sync::mpsc;

use super::holdings::Holdings;

const SNAPSHOT_BYTES_PER_COMMIT: usize = 2 << 20;
/// A subscriber is sent no more snapshots while this many feeds wait for it.
const SNAPSHOT_BACKLOG: usize = 4;
const NEWS_BLOCK_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubscriberId(u64);

struct Subscriber {
    feed: mpsc::Sender<Feed>,
    /// `None` for a neighbouring worker, which is sent no entries.
    gateway: Option<GatewayId>,
    chunks: Set<ChunkId>,
    /// Chunks of which it gets no changes until it has had a snapshot.
    owed: Set<ChunkId>,
    is_quiet: bool,
}

/// The last event of an object in this tick, and whether watchers know of an entry for it.
type Merged = (EntryEvent, bool);

/// Feeds that wait for a commit.
#[derive(Default)]
pub struct Frames {
    feeds: Map<SubscriberId, Feed>,
    bytes: usize,
}

impl Frames {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_empty(&self) -> bool {
        self.feeds.is_empty()
    }

    fn push(&mut self, id: SubscriberId, frame: ChunkFrame) {
        let (FrameContent::Entries(bytes) | FrameContent::Entities(bytes)) = &frame.content;
        self.bytes += bytes.len();
        self.feeds.entry(id).or_default().chunks.push(frame);
    }
}

/// Packs the news of many chunks into one block, which spares each its own allocations.
#[derive(Default)]
struct NewsPacker {
    packer: Packer,
    block: BytesMut,
}

impl NewsPacker {
    fn pack(&mut self, news: &ChunkNews) -> Bytes {
        self.packer.clear();
        self.packer.value(news);
        if self.block.capacity() < self.packer.len() {
            self.block = BytesMut::with_capacity(self.packer.len().max(NEWS_BLOCK_BYTES));
        }
        self.block.extend_from_slice(self.packer.as_slice());
        self.block.split().freeze()
    }
}

#[derive(Default)]
pub struct Replication {
    last_id: u64,
    subscribers: Map<SubscriberId, Subscriber>,
    gateways: Map<GatewayId, SubscriberId>,
    changes: Map<ChunkId, Map<ObjectId, Merged>>,
    news: NewsPacker,
    /// It goes with each feed.
    calendar: Calendar,
}

impl Replication {
    pub fn add(&mut self, feed: mpsc::Sender<Feed>, now: UtcMillis) -> SubscriberId {
        self.last_id += 1;
        let id = SubscriberId(self.last_id);
        self.subscribers.insert(
            id,
            Subscriber { feed, gateway: None, chunks: Set::default(), owed: Set::default(), is_quiet: false },
        );
        self.send_to(id, Feed { now, ..Feed::default() });
        id
    }

    pub fn set_calendar(&mut self, calendar: Calendar) {
        self.calendar = calendar;
    }

    pub fn name_gateway(&mut self, id: SubscriberId, gateway: GatewayId) {
        if let Some(subscriber) = self.subscribers.get_mut(&id) {
            subscriber.gateway = Some(gateway);
            // Its earlier stream is dead, though that may not have been noticed yet.
            self.gateways
                .insert(gateway, id)
                .into_iter()
                .for_each(|earlier| drop(self.subscribers.shift_remove(&earlier)));
        }
    }

    pub fn remove(&mut self, id: SubscriberId) {
        self.subscribers
            .shift_remove(&id)
            .and_then(|subscriber| self.gateways.shift_remove(&subscriber.gateway?));
    }

    /// One may subscribe before the chunk is live here, and stay subscribed after.
    pub fn subscribe(&mut self, id: SubscriberId, change: Delta<ChunkId>) {
        let Some(subscriber) = self.subscribers.get_mut(&id) else { return };
        for (chunk, wanted) in change.0 {
            for set in [&mut subscriber.chunks, &mut subscriber.owed] {
                if wanted.is_some() {
                    set.insert(chunk);
                } else {
                    set.swap_remove(&chunk);
                }
            }
        }
    }

    pub fn owe_snapshots(&mut self, unit: UnitId) {
        let Some(chunk) = unit.chunk() else { return };
        for subscriber in
            self.subscribers.values_mut().filter(|subscriber| subscriber.chunks.contains(&chunk))
        {
            subscriber.owed.insert(chunk);
        }
    }

    pub fn note(&mut self, write: Write) {
        let is_watched =
            |chunk: &ChunkId| self.gateways.values().any(|id| self.subscribers[id].chunks.contains(chunk));
        if let Some(chunk) = write.unit.chunk().filter(is_watched) {
            let changes = self.changes.entry(chunk).or_default();
            changes.entry(write.object).or_insert((EntryEvent::Cleared, write.previous.is_some())).0 =
                write.event;
        }
    }

    /// It is dropped if that gateway is not connected.
    pub fn tell_player(&self, seat: Seat, news: OwnNews, frames: &mut Frames) {
        let Some(id) = self.gateways.get(&seat.gateway) else { return };
        frames.bytes += size_of::<OwnNews>();
        frames.bytes += match &news {
            OwnNews::Event(doc)
            | OwnNews::InputReply(_, doc)
            | OwnNews::Reply(Ok(doc))
            | OwnNews::State(leasehold_world::player::OwnState { private: Some(doc), .. }) => {
                doc.json().len()
            }
            _ => 0,
        };
        frames.feeds.entry(*id).or_default().own.push((seat.connection, news));
    }

    pub fn tell_gateways(&self, broadcast: &Broadcast, frames: &mut Frames) {
        frames.bytes += broadcast.bytes();
        self.gateways
            .values()
            .for_each(|id| frames.feeds.entry(*id).or_default().broadcasts.push(broadcast.clone()));
    }

    /// Gateways are always told, and neighbours if they are sent anything.
    pub fn mark_tick(&self, tick: u64, frames: &mut Frames) {
        for id in self.gateways.values() {
            frames.feeds.entry(*id).or_default();
        }
        frames.feeds.values_mut().for_each(|feed| feed.tick = Some(tick));
    }

    pub fn flush_chunk(
        &mut self,
        chunk: ChunkId,
        engine: &mut Engine,
        holdings: &Holdings,
        frames: &mut Frames,
    ) {
        if let Some(news) = engine.take_news(chunk) {
            let encode = || FrameContent::Entities(self.news.pack(&news));
            broadcast(&self.subscribers, chunk, holdings, frames, encode);
        }
        self.flush_entries(chunk, engine, holdings, frames);
    }

    /// Changes that cancel out are still sent, so that every gateway has the chunk's latest revision.
    fn flush_entries(&mut self, chunk: ChunkId, engine: &Engine, holdings: &Holdings, frames: &mut Frames) {
        let Some(changes) = self.changes.swap_remove(&chunk) else { return };
        let Some(unit) = engine.unit(chunk.into()) else { return };
        let events: Vec<_> = (changes.into_iter())
            .filter(|(_, (event, was_known))| *was_known || event.entry().is_some())
            .filter(|(object, _)| engine.is_public(chunk, *object))
            .map(|(object, (event, _))| (object, event))
            .collect();
        let encode = || FrameContent::Entries(frame::changes(chunk, unit.revision, &events));
        broadcast(&self.subscribers, chunk, holdings, frames, encode);
    }

    pub fn flush_snapshots(&mut self, engine: &Engine, holdings: &Holdings, frames: &mut Frames) {
        let limit = frames.bytes + SNAPSHOT_BYTES_PER_COMMIT;
        for index in 0..self.subscribers.len() {
            while let Some((&id, subscriber)) = self.subscribers.get_index(index)
                && let Some(&chunk) = subscriber.owed.last()
                && subscriber.feed.max_capacity() - subscriber.feed.capacity() < SNAPSHOT_BACKLOG
                && frames.bytes < limit
            {
                let wants_entries = subscriber.gateway.is_some();
                // The others get what is pending first, so that later changes start from this snapshot.
                self.flush_entries(chunk, engine, holdings, frames);
                self.subscribers[index].owed.pop();
                let Some((unit, news)) = engine.unit(chunk.into()).zip(engine.complete_news(chunk)) else {
                    continue;
                };
                let mut push = |content| {
                    frames.push(id, ChunkFrame { chunk, epoch: holdings.epoch(chunk.into()), content })
                };
                push(FrameContent::Entities(pack(&news)));
                if wants_entries {
                    let entries = unit.entries.iter().filter(|(object, _)| engine.is_public(chunk, *object));
                    push(FrameContent::Entries(frame::snapshot(chunk, unit.revision, entries)));
                }
            }
        }
    }

    pub fn send(&mut self, frames: Frames, now: UtcMillis) {
        frames.feeds.into_iter().for_each(|(id, feed)| self.send_to(id, Feed { now, ..feed }));
    }

    /// To those that have been sent nothing since the last call.
    pub fn send_time_to_the_quiet(&mut self, now: UtcMillis) {
        let quiet = self.subscribers.iter().filter(|(_, subscriber)| subscriber.is_quiet);
        Vec::from_iter(quiet.map(|(id, _)| *id))
            .into_iter()
            .for_each(|id| self.send_to(id, Feed { now, ..Feed::default() }));
        self.subscribers.values_mut().for_each(|subscriber| subscriber.is_quiet = true);
    }

    fn send_to(&mut self, id: SubscriberId, feed: Feed) {
        let Some(subscriber) = self.subscribers.get_mut(&id) else { return };
        subscriber.is_quiet = false;
        if subscriber.feed.try_send(Feed { calendar: self.calendar, ..feed }).is_err() {
            self.remove(id);
        }
    }
}

fn broadcast(
    subscribers: &Map<SubscriberId, Subscriber>,
    chunk: ChunkId,
    holdings: &Holdings,
    frames: &mut Frames,
    mut encode: impl FnMut() -> FrameContent,
) {
    let mut frame = None;
    for (id, to) in
        subscribers.iter().filter(|(_, to)| to.chunks.contains(&chunk) && !to.owed.contains(&chunk))
    {
        let frame = frame.get_or_insert_with(|| ChunkFrame {
            chunk,
            epoch: holdings.epoch(chunk.into()),
            content: encode(),
        });
        if to.gateway.is_some() || matches!(frame.content, FrameContent::Entities(_)) {
            frames.push(*id, frame.clone());
        }
    }
}
