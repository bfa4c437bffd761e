//! One watcher: interests in, encoded frames out, whatever the transport.

use std::{pin::pin, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use leasehold_plan::Plan;
use leasehold_proto::{
    BadMessage, frame,
    v1::{self, interest::Area},
};
use leasehold_world::{ChunkId, DVec2, Space};
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

use crate::{
    Closed, Gateway,
    connection::Seat,
    hub::{Farewell, WatcherId},
};

const QUIET_LIMIT: Duration = Duration::from_secs(1);
/// The pause after an interest, for each chunk in it. Interests that come meanwhile are merged, so one
/// watcher cannot keep the gateway or the coordinator busy.
const PAUSE_PER_CHUNK: Duration = Duration::from_micros(50);
const LEAST_PAUSE: Duration = Duration::from_millis(10);

fn chunks_of(interest: v1::Interest, plan: &Plan) -> Result<Vec<ChunkId>, BadMessage> {
    let mut chunks = match interest.area {
        None => Vec::new(),
        Some(Area::Chunk(chunk)) => {
            let chunk = chunk.parse()?;
            plan.require_chunk(chunk)?;
            vec![chunk]
        }
        Some(Area::Circle(v1::Circle { space, x, z, radius })) => {
            let space = if space.is_empty() { Space::Overworld } else { space.parse()? };
            plan.grid.chunks_within(space, DVec2::new(x, z), radius)?
        }
    };
    chunks.first().map(|chunk| plan.require_space(chunk.space)).transpose()?;
    chunks.retain(|chunk| !plan.is_past_edge(*chunk));
    Ok(chunks)
}

impl Gateway {
    /// Each item is one encoded `Frame`. It goes on with the last interest when `interests` ends.
    pub fn watch<I>(&self, interests: I) -> impl Stream<Item = Result<Bytes, Closed>> + use<I>
    where
        I: Stream<Item = Result<v1::Interest, BadMessage>>,
    {
        self.frames_for(interests.map_err(Closed::from))
    }

    pub(crate) fn frames_for<I>(&self, interests: I) -> impl Stream<Item = Result<Bytes, Closed>> + use<I>
    where
        I: Stream<Item = Result<v1::Interest, Closed>>,
    {
        let gateway = self.clone();
        async_stream::try_stream! {
            let (welcome, wake) = (gateway.welcome().await?, Arc::new(Notify::new()));
            let seat = Seat::take(&gateway, |hub, _| hub.add_watcher(Some(wake.clone())))?;
            let id = seat.id;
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
                let parts = parts.ok_or(Farewell::TooSlow)?;
                if !parts.is_empty() || Instant::now() >= speak_at {
                    speak_at = Instant::now() + QUIET_LIMIT;
                    yield gateway.frame(None, &parts);
                }
            }
        }
    }

    /// Gives the pause before the next one.
    fn set_interest(&self, id: WatcherId, interest: v1::Interest) -> Result<Duration, Closed> {
        let cluster = self.0.cluster.read();
        let (_, plan) = cluster.world.as_ref().ok_or(Closed::NotReady)?;
        let chunks = chunks_of(interest, plan)?;
        let pause = LEAST_PAUSE.max(PAUSE_PER_CHUNK * chunks.len() as u32);
        self.0.hub.lock().set_interest(id, chunks.into_iter().collect(), &cluster.table);
        Ok(pause)
    }

    fn frame(&self, welcome: Option<v1::Welcome>, parts: &[Bytes]) -> Bytes {
        let head = v1::Frame { now_ms: self.now().unwrap_or_default().0, welcome, ..Default::default() };
        frame::join(&head, parts)
    }
}
