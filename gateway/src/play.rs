//! One player's connection: messages in, encoded frames out, whatever the transport.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::{Stream, StreamExt};
use leasehold_proto::{
    BadMessage,
    v1::{self, player_message::Kind},
};
use leasehold_world::{Space, limits::PENDING_INPUTS, player::Intent};
use prost::Message;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};

use crate::{Access, Closed, Gateway, access::Denied, connection::Seat, hub::NewPlayer};

const HELLO_LIMIT: Duration = Duration::from_secs(10);
/// 250 inputs or messages a second, and a full window of them at once. Faster ones are left unread.
const PAUSE_PER_INPUT: Duration = Duration::from_millis(4);

/// Where one player's frames go. No method may wait.
pub trait Outlet: Send + Sync {
    /// While it has none, no frame is made for this player.
    fn has_room(&self) -> bool;
    /// A frame is about to be sent, so what that needs may be brought into the cache.
    fn prefetch(&self) {}
    /// Takes one encoded `PlayerFrame`.
    fn send(&self, frame: &[u8]);
}

impl Gateway {
    /// Ends with an error, or when `messages` ends.
    pub async fn play(
        &self,
        access: Access,
        messages: impl Stream<Item = Result<v1::PlayerMessage, BadMessage>>,
        outlet: Arc<dyn Outlet>,
    ) -> Result<(), Closed> {
        let mut messages = pin!(messages.peekable());
        let first = timeout(HELLO_LIMIT, messages.next()).await.ok().flatten().transpose()?;
        let hello = match first.and_then(|message| message.kind) {
            Some(Kind::Hello(hello)) => hello,
            _ => v1::Hello::default(),
        };
        let (turns, mut turn) = mpsc::channel(2);
        let player = NewPlayer {
            name: access.identify(hello.identity, hello.scratch_space, hello.resume.is_some()).await?,
            secret: hello.resume.unwrap_or_else(|| self.random()),
            intent: if hello.resume.is_some() { Intent::Resume } else { Intent::Login },
            scratch: hello.scratch_space.map(Space::Scratch),
            every_update: hello.every_update,
            welcome: self.welcome().await?,
            outlet: outlet.clone(),
            turns,
        };
        let now = self.now().unwrap_or_default();
        let seat = Seat::take(self, |hub, cluster| hub.add_player(player, &cluster.table, now))?;
        // Inputs are numbered from what the avatar has committed, so they are read only once that is known.
        let hung_up = async {
            if let Some(Ok(_)) = messages.as_mut().peek().await {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            biased;
            Some(joined) = turn.recv() => joined?,
            () = hung_up => return messages.next().await.transpose().map(drop).map_err(Closed::from),
        }
        let listen = async {
            let mut paid_until = Instant::now();
            while let Some(message) = messages.next().await.transpose()? {
                let cost =
                    if let Some(Kind::Inputs(inputs)) = &message.kind { inputs.json.len().max(1) } else { 1 };
                self.on_message(&seat, hello.scratch_space.is_some(), message, &*outlet).await?;
                let (now, burst) = (Instant::now(), PAUSE_PER_INPUT * PENDING_INPUTS as u32);
                paid_until = paid_until.max(now) + PAUSE_PER_INPUT * cost as u32;
                if paid_until > now + burst {
                    sleep_until(paid_until - burst).await;
                }
            }
            Ok(())
        };
        tokio::select! {
            biased;
            Some(farewell) = turn.recv() => Ok(farewell?),
            ended = listen => ended,
        }
    }

    async fn on_message(
        &self,
        seat: &Seat,
        is_benchmark: bool,
        message: v1::PlayerMessage,
        outlet: &dyn Outlet,
    ) -> Result<(), Closed> {
        match message.kind {
            Some(Kind::Inputs(inputs)) => self.0.hub.lock().on_inputs(seat.id, inputs),
            Some(Kind::Leave(_)) => self.0.hub.lock().on_leave(seat.id),
            Some(Kind::Measure(_)) if !is_benchmark => return Err(Denied::NoTools.into()),
            Some(Kind::Measure(_)) if !outlet.has_room() => return Err(crate::hub::Farewell::TooSlow.into()),
            Some(Kind::Measure(_)) => {
                let (status, now_ms) = (Some(self.status().await), self.now().unwrap_or_default().0);
                outlet.send(&v1::PlayerFrame { status, now_ms, ..Default::default() }.encode_to_vec());
            }
            Some(Kind::Hello(_)) | None => return Err(BadMessage::Missing("inputs or leave").into()),
        }
        Ok(())
    }
}
