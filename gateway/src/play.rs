//! One player's connection: messages in, encoded frames out, whatever the transport.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use leasehold_proto::{
    BadMessage,
    v1::{self, player_message::Kind},
};
use leasehold_world::Space;
use prost::Message;
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{Access, Closed, Gateway, access::Denied, connection::Seat, hub::NewPlayer};

const HELLO_LIMIT: Duration = Duration::from_secs(10);

impl Gateway {
    /// Each item is one encoded `PlayerFrame`. It ends with an error, or when `messages` ends.
    pub fn play<M>(&self, access: Access, messages: M) -> impl Stream<Item = Result<Bytes, Closed>> + use<M>
    where
        M: Stream<Item = Result<v1::PlayerMessage, BadMessage>>,
    {
        let gateway = self.clone();
        async_stream::try_stream! {
            let mut messages = pin!(messages);
            let first = timeout(HELLO_LIMIT, messages.next()).await.ok().flatten().transpose()?;
            let hello = match first.and_then(|message| message.kind) {
                Some(Kind::Hello(hello)) => hello,
                _ => v1::Hello::default(),
            };
            let ((frames, mut outgoing), (farewell, mut dismissed)) = (mpsc::channel(1), oneshot::channel());
            let player = NewPlayer {
                name: access.identify(hello.identity, hello.scratch_space)?,
                secret: hello.resume.unwrap_or_else(|| gateway.random()),
                resumes: hello.resume.is_some(),
                scratch: hello.scratch_space.map(Space::Scratch),
                every_update: hello.every_update,
                welcome: gateway.welcome().await?,
                frames,
                farewell,
            };
            let now = gateway.now().unwrap_or_default();
            let seat = Seat::take(&gateway, |hub, cluster| hub.add_player(player, &cluster.table, now))?;
            // Inputs are numbered from what the avatar has committed, so they are read only once that is known.
            let mut has_joined = false;
            loop {
                let next = tokio::select! {
                    biased;
                    Some(frame) = outgoing.recv() => Ok(Some(frame)),
                    farewell = &mut dismissed => Err(farewell.map_or(Closed::NotReady, Closed::from)),
                    message = messages.next(), if has_joined => match message {
                        Some(message) => gateway.on_message(&seat, hello.scratch_space.is_some(), message).await,
                        None => break,
                    },
                };
                if let Some(frame) = next? {
                    has_joined = true;
                    yield frame;
                }
            }
        }
    }

    async fn on_message(
        &self,
        seat: &Seat,
        is_benchmark: bool,
        message: Result<v1::PlayerMessage, BadMessage>,
    ) -> Result<Option<Bytes>, Closed> {
        match message?.kind {
            Some(Kind::Inputs(inputs)) => self.0.hub.lock().on_inputs(seat.id, inputs),
            Some(Kind::Leave(_)) => self.0.hub.lock().on_leave(seat.id),
            Some(Kind::Measure(_)) if is_benchmark => {
                let (status, now_ms) = (Some(self.status().await), self.now().unwrap_or_default().0);
                return Ok(Some(
                    v1::PlayerFrame { status, now_ms, ..Default::default() }.encode_to_vec().into(),
                ));
            }
            Some(Kind::Measure(_)) => return Err(Denied::NoTools.into()),
            Some(Kind::Hello(_)) | None => return Err(BadMessage::Missing("inputs or leave").into()),
        }
        Ok(None)
    }
}
