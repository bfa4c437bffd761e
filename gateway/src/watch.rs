//! One watcher: interests in, encoded frames out, whatever the transport.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use leasehold_plan::Plan;
use leasehold_proto::{
    BadMessage, DEFAULT_TIMEOUT,
    v1::{self, interest::Area},
};
use leasehold_world::{ChunkId, DVec2, Space};
use prost::Message;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::{Gateway, hub::WatcherId};

const MAX_WATCHERS: usize = 50_000;
const QUIET_LIMIT: Duration = Duration::from_secs(1);
/// The pause after an interest, for each chunk in it. Interests that come meanwhile are merged, so one
/// watcher cannot keep the gateway or the coordinator busy.
const PAUSE_PER_CHUNK: Duration = Duration::from_micros(50);
const LEAST_PAUSE: Duration = Duration::from_millis(10);

/// Why a watch was closed.
#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    #[error(transparent)]
    BadInterest(#[from] BadMessage),
    #[error("the world is not running yet")]
    NotReady,
    #[error("the gateway has its limit of {MAX_WATCHERS} watchers")]
    Full,
    #[error("the watcher reads too slowly")]
    TooSlow,
}

struct Seat(Gateway, WatcherId);

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.0.hub.lock().remove_watcher(self.1);
    }
}

fn chunks_of(interest: v1::Interest, plan: &Plan) -> Result<Vec<ChunkId>, BadMessage> {
    let chunks = match interest.area {
        None => Vec::new(),
        Some(Area::Chunk(chunk)) => vec![chunk.parse()?],
        Some(Area::Circle(v1::Circle { space, x, z, radius })) => {
            let space = if space.is_empty() { Space::Overworld } else { space.parse()? };
            plan.grid.chunks_within(space, DVec2::new(x, z), radius)?
        }
    };
    chunks.first().map(|chunk| plan.require_space(chunk.space)).transpose()?;
    Ok(chunks)
}

impl Gateway {
    /// Each item is one encoded `Frame`. It goes on with the last interest when `interests` ends.
    pub fn watch<I>(&self, interests: I) -> impl Stream<Item = Result<Bytes, WatchError>> + use<I>
    where
        I: Stream<Item = Result<v1::Interest, BadMessage>>,
    {
        let gateway = self.clone();
        async_stream::try_stream! {
            let welcome = timeout(DEFAULT_TIMEOUT, gateway.welcome()).await.map_err(|_| WatchError::NotReady)?;
            let (id, wake) = {
                let mut hub = gateway.0.hub.lock();
                (hub.watcher_count() < MAX_WATCHERS).then(|| hub.add_watcher())
            }
            .ok_or(WatchError::Full)?;
            let _seat = Seat(gateway.clone(), id);
            yield gateway.frame(Some(welcome), &[]);
            let mut interests = pin!(interests.ready_chunks(256).fuse());
            let (mut listen_at, mut speak_at) = (Instant::now(), Instant::now() + QUIET_LIMIT);
            loop {
                let next_interests = async {
                    sleep_until(listen_at).await;
                    interests.next().await?.pop()
                };
                let interest = tokio::select! {
                    biased;
                    Some(interest) = next_interests => Some(interest),
                    () = wake.notified() => None,
                    () = sleep_until(speak_at) => None,
                };
                if let Some(interest) = interest {
                    listen_at = Instant::now() + gateway.set_interest(id, interest?)?;
                }
                let parts = gateway.0.hub.lock().take_parts(id);
                let parts = parts.ok_or(WatchError::TooSlow)?;
                if !parts.is_empty() || Instant::now() >= speak_at {
                    speak_at = Instant::now() + QUIET_LIMIT;
                    yield gateway.frame(None, &parts);
                }
            }
        }
    }

    async fn welcome(&self) -> v1::Welcome {
        loop {
            let world = self.0.cluster.read().world.clone();
            if let Some((id, plan)) = world.filter(|_| self.now().is_some()) {
                return v1::Welcome { world_id: id.0, seed: plan.seed, chunk_size: plan.grid.chunk_size };
            }
            sleep(LEAST_PAUSE).await;
        }
    }

    /// Gives the pause before the next one.
    fn set_interest(&self, id: WatcherId, interest: v1::Interest) -> Result<Duration, WatchError> {
        let cluster = self.0.cluster.read();
        let (_, plan) = cluster.world.as_ref().ok_or(WatchError::NotReady)?;
        let chunks = chunks_of(interest, plan)?;
        let pause = LEAST_PAUSE.max(PAUSE_PER_CHUNK * chunks.len() as u32);
        self.0.hub.lock().set_interest(id, chunks.into_iter().collect(), &cluster.table);
        Ok(pause)
    }

    fn frame(&self, welcome: Option<v1::Welcome>, parts: &[Bytes]) -> Bytes {
        let head = v1::Frame { now_ms: self.now().unwrap_or_default().0, welcome, ..Default::default() };
        let mut frame = head.encode_to_vec();
        frame.reserve(parts.iter().map(Bytes::len).sum());
        parts.iter().for_each(|part| frame.extend_from_slice(part));
        frame.into()
    }
}
