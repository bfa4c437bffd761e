use std::{collections::VecDeque, time::Duration};

use futures::{StreamExt, TryStreamExt};
use leasehold_proto::{
    BadMessage, LinkError, ServerClock,
    frame::{ChunkUpdate, News},
    grpc::{Channel, HangUp, ResponseStream},
    v1::{self, world_client::WorldClient},
};
use leasehold_world::{
    ChunkId, ChunkView, DVec2, EntryEvent, Grid, Map, ObjectId, Set, Space, UtcMillis, Version,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_stream::wrappers::WatchStream;
use tonic::{Code, Response, Status};

const RECONNECT_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Area {
    Chunk(ChunkId),
    /// Every chunk that has a point within the radius.
    Circle {
        space: Space,
        x: f64,
        z: f64,
        radius: f64,
    },
}

impl From<Area> for v1::Interest {
    fn from(area: Area) -> Self {
        use v1::interest::Area as Wire;
        let area = match area {
            Area::Chunk(chunk) => Wire::Chunk(chunk.to_string()),
            Area::Circle { space, x, z, radius } => {
                Wire::Circle(v1::Circle { space: space.to_string(), x, z, radius })
            }
        };
        Self { area: Some(area) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum WatchEvent {
    /// The chunk came into view, with all its entries.
    Entered(ChunkId, ChunkView),
    Changed(ChunkId, ObjectId, EntryEvent),
    /// The chunk is no longer watched, which is not the same as untouched.
    Forgotten(ChunkId),
}

#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    #[error("{0}")]
    Refused(String),
    /// No connection was ever made.
    #[error(transparent)]
    Unreachable(LinkError),
    #[error("the server now runs another world")]
    OtherWorld,
    #[error("the server sent a bad frame: {0}")]
    BadFrame(#[from] BadMessage),
}

/// A view of some chunks, for display. It may lag, and it may merge changes, but it never misses one or
/// steps backwards, even when it reconnects.
pub struct Watch {
    servers: Vec<WorldClient<Channel>>,
    connections: usize,
    give_up_at: Instant,
    area: watch::Sender<Area>,
    frames: Option<ResponseStream<v1::Frame>>,
    welcome: Option<v1::Welcome>,
    clock: ServerClock,
    views: Map<ChunkId, (Version, ChunkView)>,
    /// Chunks in `views` that the present connection has not sent yet.
    unconfirmed: Set<ChunkId>,
    events: VecDeque<WatchEvent>,
}

impl Watch {
    pub(crate) fn new(servers: Vec<WorldClient<Channel>>, area: Area, timeout: Duration) -> Self {
        Self {
            servers,
            connections: 0,
            give_up_at: Instant::now() + timeout,
            area: watch::Sender::new(area),
            frames: None,
            welcome: None,
            clock: ServerClock::default(),
            views: Map::default(),
            unconfirmed: Set::default(),
            events: VecDeque::new(),
        }
    }

    pub fn set_area(&mut self, area: Area) {
        self.area.send_replace(area);
        self.forget_unconfirmed_outside();
    }

    /// The chunk as of the last frame, whose events may not all have been taken yet.
    pub fn view(&self, chunk: ChunkId) -> Option<&ChunkView> {
        self.views.get(&chunk).map(|(_, view)| view)
    }

    /// The server's time, once connected. Judge expiry by it.
    pub fn now(&self) -> Option<UtcMillis> {
        self.clock.at(Instant::now())
    }

    /// Cancel safe. Once it has been connected, it reconnects for as long as it is awaited.
    pub async fn next(&mut self) -> Result<WatchEvent, WatchError> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            let frames = match &mut self.frames {
                Some(frames) => frames,
                None => {
                    let frames = self.connect();
                    self.frames.insert(frames)
                }
            };
            match frames.next().await.unwrap_or_else(|| Err(Status::unavailable("the stream ended"))) {
                Ok(frame) => self.on_frame(frame)?,
                Err(status) => {
                    self.frames = None;
                    if matches!(
                        status.code(),
                        Code::InvalidArgument | Code::Unauthenticated | Code::PermissionDenied
                    ) {
                        return Err(WatchError::Refused(status.message().into()));
                    } else if self.welcome.is_none() && Instant::now() >= self.give_up_at {
                        return Err(WatchError::Unreachable(status.into()));
                    }
                }
            }
        }
    }

    fn connect(&mut self) -> ResponseStream<v1::Frame> {
        let mut server = self.servers[self.connections % self.servers.len()].clone();
        let delay = if self.connections == 0 { Duration::ZERO } else { RECONNECT_DELAY };
        self.connections += 1;
        self.unconfirmed = self.views.keys().copied().collect();
        self.forget_unconfirmed_outside();
        let (interests, hang_up) =
            HangUp::of(WatchStream::new(self.area.subscribe()).map(v1::Interest::from));
        let call = async move {
            sleep(delay).await;
            server.watch(interests).await.map(Response::into_inner)
        };
        hang_up.with(futures::stream::once(call).try_flatten()).boxed()
    }

    /// A new connection knows nothing of these, so it would never say that they are forgotten.
    fn forget_unconfirmed_outside(&mut self) {
        let Some(welcome) = self.welcome.filter(|_| !self.unconfirmed.is_empty()) else { return };
        let inside = Set::from_iter(match *self.area.borrow() {
            Area::Chunk(chunk) => vec![chunk],
            Area::Circle { space, x, z, radius } => Grid { chunk_size: welcome.chunk_size }
                .chunks_within(space, DVec2::new(x, z), radius)
                .unwrap_or_default(),
        });
        for chunk in self.unconfirmed.extract_if(.., |chunk| !inside.contains(chunk)) {
            self.views.swap_remove(&chunk);
            self.events.push_back(WatchEvent::Forgotten(chunk));
        }
    }

    fn on_frame(&mut self, frame: v1::Frame) -> Result<(), WatchError> {
        let now = UtcMillis(frame.now_ms);
        self.clock.hear(now, Instant::now());
        if frame.welcome.is_some_and(|welcome| *self.welcome.get_or_insert(welcome) != welcome) {
            return Err(WatchError::OtherWorld);
        }
        for update in frame.chunks {
            let ChunkUpdate { chunk, revision, news } = update.try_into()?;
            let changes = match (news, self.views.get_mut(&chunk)) {
                (News::Snapshot(view), None) => {
                    self.events.push_back(WatchEvent::Entered(chunk, view.clone()));
                    self.views.insert(chunk, (revision, view));
                    continue;
                }
                (News::Snapshot(newer), Some((seen, view))) => {
                    if revision < *seen {
                        // This gateway lags behind the last one.
                        self.frames = None;
                        break;
                    }
                    self.unconfirmed.swap_remove(&chunk);
                    *seen = revision;
                    view.replace(newer, now)
                }
                (News::Changes(changes), Some((seen, view))) => {
                    *seen = revision;
                    changes.iter().for_each(|(object, event)| view.apply(*object, event));
                    changes
                }
                (News::Forgotten, Some(_)) => {
                    self.views.swap_remove(&chunk);
                    self.events.push_back(WatchEvent::Forgotten(chunk));
                    continue;
                }
                (_, None) => continue,
            };
            self.events
                .extend(changes.into_iter().map(|(object, event)| WatchEvent::Changed(chunk, object, event)));
        }
        Ok(())
    }
}
