//! One player's connection: messages in, encoded frames out, whatever the transport.

use std::{cmp::Ordering, future::pending, pin::pin, sync::Arc};

use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use leasehold_proto::{
    BadMessage,
    v1::{self, player_message::Kind},
};
use leasehold_world::{Space, player::Intent};
use prost::Message;
use tokio::{sync::mpsc, time::timeout};

use crate::{
    Access, Closed, Gateway,
    access::Denied,
    connection::{Allowance, HELLO_LIMIT, PROTOCOL, Seat},
    hub::{Farewell, NewPlayer},
};

/// Where one player's frames go. No method may wait.
pub trait Outlet: Send + Sync {
    /// While it has none, no frame is made for this player.
    fn has_room(&self) -> bool;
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
        self.play_until(pending(), || {}, access, messages.map_err(Closed::from), outlet).await
    }

    /// At `departure` it takes no more inputs, and ends once the player has heard the outcome of those it took.
    pub(crate) async fn play_until(
        &self,
        departure: impl Future<Output = ()>,
        on_identified: impl FnOnce(),
        access: Access,
        messages: impl Stream<Item = Result<v1::PlayerMessage, Closed>>,
        outlet: Arc<dyn Outlet>,
    ) -> Result<(), Closed> {
        let (mut messages, mut departure) = (pin!(messages.peekable()), pin!(departure));
        let hello = tokio::select! {
            biased;
            () = &mut departure => return Err(Farewell::Stopping.into()),
            first = timeout(HELLO_LIMIT, messages.next()) => hello_in(first.map_err(|_| Closed::NoHello)?.transpose()?)?,
        };
        let name = access.identify(hello.identity, hello.scratch_space, hello.resume.is_some()).await?;
        on_identified();
        let (turns, mut turn) = mpsc::channel(2);
        let player = NewPlayer {
            name,
            secret: hello.resume.unwrap_or_else(|| self.random()),
            intent: if hello.resume.is_some() { Intent::Resume } else { Intent::Login },
            scratch: hello.scratch_space.map(Space::Scratch),
            every_update: hello.every_update,
            welcome: self.welcome().await?,
            outlet: outlet.clone(),
            turns,
        };
        let now = self.now().unwrap_or_default();
        // Its client may have given up while this gateway stalled, and be playing through another by now.
        if let Some(None | Some(Err(_))) = messages.as_mut().peek().now_or_never() {
            return messages.next().await.transpose().map(drop);
        }
        let seat = Seat::take(self, |hub, cluster| hub.add_player(player, &cluster.table, now))?;
        // Inputs are numbered from what the avatar has committed, so they are read only once that is known.
        let hung_up = async {
            if let Some(Ok(_)) = messages.as_mut().peek().await {
                pending::<()>().await;
            }
        };
        // No departure cuts this short: the login could reach the avatar after the next one, and displace it.
        tokio::select! {
            biased;
            Some(joined) = turn.recv() => joined?,
            () = hung_up => return messages.next().await.transpose().map(drop),
        }
        let listen = async {
            let mut allowance = Allowance::default();
            while let Some(message) = messages.next().await.transpose()? {
                let inputs = self.on_message(&seat, hello.scratch_space.is_some(), message, &*outlet).await?;
                allowance.spend(inputs.max(1))?;
            }
            Ok(())
        };
        tokio::select! {
            biased;
            Some(farewell) = turn.recv() => return Ok(farewell?),
            () = departure => self.0.hub.lock().send_on(seat.id),
            ended = listen => return ended,
        }
        Ok(turn.recv().await.unwrap_or(Ok(()))?)
    }

    /// Gives the number of inputs in it that were new.
    async fn on_message(
        &self,
        seat: &Seat,
        is_benchmark: bool,
        message: v1::PlayerMessage,
        outlet: &dyn Outlet,
    ) -> Result<u32, Closed> {
        match message.kind {
            Some(Kind::Inputs(inputs)) => return Ok(self.0.hub.lock().on_inputs(seat.id, inputs)),
            Some(Kind::Leave(_)) => self.0.hub.lock().on_leave(seat.id),
            Some(Kind::Measure(_)) if !is_benchmark => return Err(Denied::NoTools.into()),
            Some(Kind::Measure(_)) if !outlet.has_room() => return Err(Farewell::TooSlow.into()),
            Some(Kind::Measure(_)) => {
                let (status, now_ms) = (Some(self.status().await), self.now().unwrap_or_default().0);
                outlet.send(&v1::PlayerFrame { status, now_ms, ..Default::default() }.encode_to_vec());
            }
            Some(Kind::Hello(_)) | None => return Err(BadMessage::Missing("inputs or leave").into()),
        }
        Ok(0)
    }
}

fn hello_in(first: Option<v1::PlayerMessage>) -> Result<v1::Hello, Closed> {
    let Some(Kind::Hello(hello)) = first.and_then(|message| message.kind) else {
        return Err(Denied::NoIdentity.into());
    };
    let spoken = hello.protocol.unwrap_or(PROTOCOL);
    match spoken.cmp(&PROTOCOL) {
        Ordering::Less => Err(Closed::OldClient(spoken)),
        Ordering::Equal => Ok(hello),
        Ordering::Greater => Err(Closed::NewClient(spoken)),
    }
}
