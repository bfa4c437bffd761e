//! Who sees what. Each chunk is subscribed to once, and mirrored, however many see it.

mod atlas;
mod audiences;
mod entries;
mod frames;
mod players;
mod shown;
mod sight;

use std::sync::Arc;

use bytes::Bytes;
use entries::EntryMirror;
pub use frames::{Dispatch, Tick};
use leasehold_cluster::{
    Feeds,
    demand::Ledger,
    links::{Feed, FrameContent, Subscriber},
    table::Table,
};
use leasehold_proto::{frame, unpack, v1};
use leasehold_world::{
    Capabilities, ChunkId, GatewayId, Incarnation, Map, Seat, Set, calendar::Calendar, call::CallReply,
    mirror::Mirror, news::ChunkNews, player::OwnNews,
};
use players::Player;
pub use players::{Farewell, NewPlayer};
use prost::Message;
use tokio::sync::{Notify, oneshot};

/// A watcher with this much waiting for it is closed. The bytes are shared with other watchers.
const BACKLOG_BYTES: usize = 16 << 20;

/// Names a watcher or a player's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatcherId(u64);

#[derive(Default)]
struct Watched {
    entries: Option<EntryMirror>,
    /// An encoded `PlayerFrame`.
    scenery: Option<Bytes>,
    /// Each with whether it has had its snapshot.
    watchers: Map<WatcherId, bool>,
}

/// Anybody who is sent entries. Each player is one too.
#[derive(Default)]
struct Watcher {
    chunks: Set<ChunkId>,
    /// Mirrored chunks whose snapshot it has not had, nearest last.
    owed: Set<ChunkId>,
    backlog: Vec<Bytes>,
    backlog_bytes: usize,
    /// `None` for a player, whose frames go by the tick.
    wake: Option<Arc<Notify>>,
}

impl Watcher {
    fn push(&mut self, part: Bytes) {
        self.backlog_bytes += size_of::<Bytes>() + part.len();
        if self.backlog_bytes > BACKLOG_BYTES {
            self.backlog = Vec::new();
        } else {
            self.backlog.push(part);
        }
        self.wake();
    }

    fn has_parts(&self) -> bool {
        self.backlog_bytes > 0 || !self.owed.is_empty()
    }

    fn wake(&self) {
        self.wake.iter().for_each(|wake| wake.notify_one());
    }
}

pub struct Hub {
    pub feeds: Feeds,
    gateway: GatewayId,
    ledger: Ledger,
    calendar: Calendar,
    /// Services that wait for a reply. Each has a seat among the watchers.
    callers: Map<WatcherId, oneshot::Sender<CallReply>>,
    chunks: Map<ChunkId, Watched>,
    entities: Mirror,
    watchers: Map<WatcherId, Watcher>,
    players: Map<WatcherId, Player>,
    audiences: audiences::Audiences,
    last_watcher: u64,
    /// The last tick that each worker has reported.
    ticks: Map<Incarnation, u64>,
    sent_tick: u64,
    board: shown::Board,
    scratch: sight::Scratch,
}

impl Hub {
    pub fn new(gateway: GatewayId, ledger: Ledger) -> Self {
        Self {
            feeds: Feeds::new(Subscriber::Gateway(gateway)),
            gateway,
            ledger,
            calendar: Calendar::default(),
            callers: Map::default(),
            chunks: Map::default(),
            entities: Mirror::default(),
            watchers: Map::default(),
            players: Map::default(),
            audiences: Default::default(),
            last_watcher: 0,
            ticks: Map::default(),
            sent_tick: 0,
            board: Default::default(),
            scratch: Default::default(),
        }
    }

    pub fn watcher_count(&self) -> usize {
        self.watchers.len()
    }

    pub fn add_watcher(&mut self, wake: Option<Arc<Notify>>) -> WatcherId {
        self.last_watcher += 1;
        let id = WatcherId(self.last_watcher);
        self.watchers.insert(id, Watcher { wake, ..Watcher::default() });
        id
    }

    pub fn add_caller(&mut self, caller: oneshot::Sender<CallReply>) -> WatcherId {
        let id = self.add_watcher(None);
        self.callers.insert(id, caller);
        id
    }

    pub fn seat_of(&self, id: WatcherId) -> Seat {
        Seat { gateway: self.gateway, connection: id.0 }
    }

    pub fn remove_watcher(&mut self, id: WatcherId) {
        self.callers.swap_remove(&id);
        self.remove_player(id);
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
            if watched.entries.is_some() {
                self.watchers[&id].owed.insert(chunk);
            }
            if watched.watchers.len() == 1 {
                self.ledger.units.set(chunk.into(), Some(vec![Capabilities::REPRESENTED]));
                self.feeds.want(chunk, table);
            }
        }
        self.watchers[&id].chunks = chunks;
    }

    /// Says whether the watcher had been sent the chunk.
    fn leave(&mut self, id: WatcherId, chunk: ChunkId) -> bool {
        let watchers = &mut self.chunks[&chunk].watchers;
        let had_snapshot = watchers.swap_remove(&id) == Some(true);
        if watchers.is_empty() {
            self.feeds.forget(chunk);
            self.chunks.swap_remove(&chunk);
            self.entities.forget(chunk);
            self.ledger.units.set(chunk.into(), None);
        }
        had_snapshot
    }

    /// Gives the tick for which frames are due, once every worker that was ticking has reported it.
    pub fn on_feed(&mut self, worker: Incarnation, feed: Feed) -> Option<u64> {
        if feed.calendar.revision > self.calendar.revision {
            self.calendar = feed.calendar;
        }
        for frame in feed.chunks {
            if self.feeds.source(frame.chunk) != Some(worker) {
                continue;
            }
            let read = match frame.content {
                FrameContent::Entries(bytes) => {
                    self.on_entries(frame.epoch, bytes, feed.now).map_err(|error| error.to_string())
                }
                FrameContent::Entities(bytes) => unpack(&bytes)
                    .map(|news| self.on_news(worker, frame.chunk, news, feed.now))
                    .map_err(|error| error.to_string()),
            };
            read.unwrap_or_else(|error| tracing::error!(%worker, "a frame cannot be read: {error}"));
        }
        for (connection, news) in feed.own {
            match (WatcherId(connection), news) {
                (id, OwnNews::Reply(reply)) => {
                    drop(self.callers.swap_remove(&id).map(|caller| caller.send(reply)))
                }
                (id, news) => self.on_own_news(worker, id, news, feed.now),
            }
        }
        feed.broadcasts.into_iter().for_each(|broadcast| self.on_broadcast(broadcast));
        let tick = feed.tick?;
        self.ticks.insert(worker, tick);
        self.ticks.retain(|_, reported| *reported + 1 >= tick);
        self.ticks.values().all(|reported| *reported >= tick).then_some(tick)
    }

    fn on_news(
        &mut self,
        worker: Incarnation,
        chunk: ChunkId,
        mut news: ChunkNews,
        now: leasehold_world::UtcMillis,
    ) {
        let watched = &mut self.chunks[&chunk];
        if let Some(fixtures) = &news.fixtures {
            let json = fixtures.scenery.as_ref().map(|scenery| scenery.json().to_owned()).unwrap_or_default();
            let maps = fixtures.maps.iter().filter_map(|(name, zone)| v1::Map::of(*name, zone)).collect();
            let scenery = vec![v1::Scenery { chunk: chunk.to_string(), json, worker: worker.0 as u32, maps }];
            let scenery = Bytes::from(v1::PlayerFrame { scenery, ..Default::default() }.encode_to_vec());
            if watched.scenery.replace(scenery.clone()).as_ref() != Some(&scenery) {
                let shown = watched
                    .watchers
                    .iter()
                    .filter(|(id, had_snapshot)| **had_snapshot && self.players.contains_key(*id));
                shown.for_each(|(id, _)| self.watchers[id].push(scenery.clone()));
            }
        }
        for event in std::mem::take(&mut news.events) {
            for id in watched.watchers.keys() {
                self.players.get_mut(id).into_iter().for_each(|player| player.hear(&event));
            }
        }
        self.entities.apply(chunk, news, now);
    }
}
