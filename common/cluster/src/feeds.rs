//! A subscriber's streams to workers: one for each, carrying the chunks that are leased to it.

use std::{sync::Arc, time::Duration};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use leasehold_world::{ChunkId, Incarnation, Map, player::PlayerCall};
use parking_lot::Mutex;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_stream::wrappers::ReceiverStream;

use crate::{
    Peer, Peers, SharedMap,
    links::{Feed, Subscriber, Uplink},
    table::Table,
};

const RECONNECT_DELAY: Duration = Duration::from_millis(50);
/// Workers send something each second, so a stream that is quiet this long is dead.
const SILENCE_LIMIT: Duration = Duration::from_secs(3);
const QUEUED_CALLS: usize = 16_384;
const CALLS_PER_MESSAGE: usize = 256;

/// It reconnects by itself, and ends when its worker is gone.
pub type FeedStream = BoxStream<'static, (Incarnation, Feed)>;

#[derive(Clone, Default)]
struct Line {
    chunks: SharedMap<ChunkId>,
    /// Into the stream that is open now.
    calls: Arc<Mutex<Option<mpsc::Sender<PlayerCall>>>>,
}

pub struct Feeds {
    subscriber: Subscriber,
    lines: Map<Incarnation, Line>,
    /// The chunks that are wanted, each with the worker that it is leased to.
    sources: Map<ChunkId, Option<Incarnation>>,
}

impl Feeds {
    pub fn new(subscriber: Subscriber) -> Self {
        Self { subscriber, lines: Map::default(), sources: Map::default() }
    }

    /// Gives a stream for each worker that is new.
    pub fn follow_workers(&mut self, peers: &Peers, except: Option<Incarnation>) -> Vec<FeedStream> {
        self.lines.retain(|worker, _| peers.all().contains_key(worker));
        let mut streams = Vec::new();
        for (&worker, peer) in peers.all() {
            if Some(worker) != except && !self.lines.contains_key(&worker) {
                let line = Line::default();
                self.chunks_from(worker).for_each(|chunk| line.chunks.set(chunk, Some(())));
                streams.push(
                    read(self.subscriber, peer.clone(), line.clone()).map(move |feed| (worker, feed)).boxed(),
                );
                self.lines.insert(worker, line);
            }
        }
        streams
    }

    pub fn want(&mut self, chunk: ChunkId, table: &Table) {
        self.sources.entry(chunk).or_default();
        self.follow_lease(chunk, table);
    }

    pub fn forget(&mut self, chunk: ChunkId) {
        self.set_source(chunk, None);
        self.sources.swap_remove(&chunk);
    }

    /// Says whether a wanted chunk now comes from elsewhere.
    pub fn follow_lease(&mut self, chunk: ChunkId, table: &Table) -> bool {
        self.set_source(chunk, table.lessee(chunk.into()))
    }

    pub fn source(&self, chunk: ChunkId) -> Option<Incarnation> {
        *self.sources.get(&chunk)?
    }

    pub fn chunks_from(&self, worker: Incarnation) -> impl Iterator<Item = ChunkId> {
        self.sources.iter().filter(move |(_, source)| **source == Some(worker)).map(|(chunk, _)| *chunk)
    }

    /// A call is dropped if the stream is down or behind. Callers repeat what matters.
    pub fn call(&self, worker: Incarnation, call: PlayerCall) {
        self.lines.get(&worker).and_then(|line| line.calls.lock().as_ref()?.try_send(call).ok());
    }

    fn set_source(&mut self, chunk: ChunkId, source: Option<Incarnation>) -> bool {
        let Some(current) = self.sources.get_mut(&chunk).filter(|current| **current != source) else {
            return false;
        };
        for (worker, wanted) in [(std::mem::replace(current, source), None), (source, Some(()))] {
            if let Some(line) = worker.and_then(|worker| self.lines.get(&worker)) {
                line.chunks.set(chunk, wanted);
            }
        }
        true
    }
}

fn read(subscriber: Subscriber, Peer { link, gone }: Peer, line: Line) -> impl futures::Stream<Item = Feed> {
    let feeds = async_stream::stream! {
        if subscriber == Subscriber::Neighbour {
            // Most workers are not each other's neighbours, and never connect.
            line.chunks.follow().next().await;
        }
        loop {
            let (calls, queue) = mpsc::channel(QUEUED_CALLS);
            *line.calls.lock() = Some(calls);
            let calls = ReceiverStream::new(queue).ready_chunks(CALLS_PER_MESSAGE).map(Uplink::Players);
            let uplink = stream::select(line.chunks.follow().map(Uplink::Subscriptions), calls);
            let mut feeds = link.replicate(stream::iter([Uplink::Hello(subscriber)]).chain(uplink).boxed());
            while let Ok(Some(Ok(feed))) = timeout(SILENCE_LIMIT, feeds.next()).await {
                yield feed;
            }
            sleep(RECONNECT_DELAY).await;
        }
    };
    feeds.take_until(gone.cancelled_owned())
}
