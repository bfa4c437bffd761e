//! The players' port: the game's page, and WebSockets for playing and watching.

use std::{io, net::IpAddr, pin::pin, time::Duration};

use axum::{
    Router,
    extract::{
        State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, close_code as standard},
    },
    http::{HeaderMap, StatusCode, Uri, header::ORIGIN},
    response::{IntoResponse, Response},
    routing::any,
    serve::ListenerExt,
};
use bytes::Bytes;
use futures::{SinkExt, Stream, StreamExt, stream::BoxStream};
use leasehold_proto::{BadMessage, close_code};
use leasehold_world::player::Dismissal;
use tokio::{
    net::TcpListener,
    time::{Instant, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Access, Closed, Gateway, hub::Farewell, page};

const READ_BUFFER_BYTES: usize = 1 << 10;
const MESSAGE_BYTES: usize = 16 << 10;
const SEND_LIMIT: Duration = Duration::from_secs(10);
const CLOSE_LIMIT: Duration = Duration::from_secs(1);
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// Browsers answer pings even in a hidden tab, so a client this quiet is gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// The most that a close frame can carry.
const REASON_BYTES: usize = 123;

#[derive(Clone)]
struct Port {
    gateway: Gateway,
    access: Access,
    stop: CancellationToken,
    connections: TaskTracker,
}

impl Gateway {
    /// Serves until `stop`, and then closes the open connections with a reason.
    pub async fn serve_players(
        &self,
        listener: TcpListener,
        access: Access,
        page: page::Files,
        stop: CancellationToken,
    ) -> io::Result<()> {
        let port = Port { gateway: self.clone(), access, stop, connections: TaskTracker::new() };
        let router =
            Router::new().route("/play", any(play)).route("/watch", any(watch)).with_state(port.clone());
        let serving = axum::serve(
            listener.tap_io(|socket| drop(socket.set_nodelay(true))),
            router.merge(page::router(page)),
        );
        port.stop.run_until_cancelled(serving.into_future()).await.transpose()?;
        port.connections.close();
        timeout(CLOSE_LIMIT, port.connections.wait()).await.ok();
        Ok(())
    }
}

async fn play(State(port): State<Port>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    let (gateway, access) = (port.gateway.clone(), port.access_for(&headers));
    port.accept(upgrade, move |messages| gateway.play(access, messages))
}

async fn watch(State(port): State<Port>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    if !port.access_for(&headers).tools {
        return (StatusCode::FORBIDDEN, "watching is for guests on loopback; services use the API port")
            .into_response();
    }
    let gateway = port.gateway.clone();
    port.accept(upgrade, move |interests| gateway.watch(interests))
}

impl Port {
    /// Any web page can open a WebSocket to a loopback address, so one from elsewhere needs a token there.
    fn access_for(&self, headers: &HeaderMap) -> Access {
        let is_loopback = |origin: &[u8]| {
            let origin = Uri::try_from(origin).ok()?;
            let host = origin.host()?.trim_matches(['[', ']']);
            Some(host == "localhost" || host.parse::<IpAddr>().ok()?.is_loopback())
        };
        let is_foreign =
            headers.get(ORIGIN).is_some_and(|origin| is_loopback(origin.as_bytes()) != Some(true));
        if is_foreign && self.access.tools {
            Access { guests: false, tools: false, ..self.access.clone() }
        } else {
            self.access.clone()
        }
    }

    fn accept<M, F>(
        self,
        upgrade: WebSocketUpgrade,
        answer: impl FnOnce(Incoming<M>) -> F + Send + 'static,
    ) -> Response
    where
        M: prost::Message + Default + 'static,
        F: Stream<Item = Result<Bytes, Closed>> + Send + 'static,
    {
        upgrade
            .read_buffer_size(READ_BUFFER_BYTES)
            .write_buffer_size(0)
            .max_message_size(MESSAGE_BYTES)
            .max_frame_size(MESSAGE_BYTES)
            .on_upgrade(move |socket| self.connections.track_future(converse(socket, answer, self.stop)))
    }
}

type Incoming<M> = BoxStream<'static, Result<M, BadMessage>>;

fn code_of(closed: &Closed) -> u16 {
    match closed {
        Closed::Farewell(Farewell::Dismissed(Dismissal::Replaced)) => close_code::REPLACED,
        Closed::Farewell(Farewell::Dismissed(Dismissal::Ended)) => close_code::ENDED,
        Closed::BadMessage(BadMessage::HungUp) => standard::AWAY,
        Closed::NotReady | Closed::Full | Closed::Farewell(Farewell::TooSlow | Farewell::LoginTimedOut) => {
            standard::AGAIN
        }
        Closed::BadMessage(_) | Closed::Denied(_) | Closed::Farewell(_) => close_code::REFUSED,
    }
}

async fn converse<M, F>(socket: WebSocket, answer: impl FnOnce(Incoming<M>) -> F, stop: CancellationToken)
where
    M: prost::Message + Default + 'static,
    F: Stream<Item = Result<Bytes, Closed>>,
{
    let (mut outgoing, mut incoming) = socket.split();
    let messages = async_stream::stream! {
        loop {
            match timeout(SILENCE_LIMIT, incoming.next()).await {
                Ok(Some(Ok(Message::Binary(bytes)))) => yield M::decode(bytes).map_err(BadMessage::from),
                Ok(Some(Ok(Message::Ping(_) | Message::Pong(_)))) => {}
                Ok(Some(Ok(Message::Text(_)) | Err(_))) => yield Err(BadMessage::Missing("a binary message of up to 16 KiB")),
                Ok(Some(Ok(Message::Close(_))) | None) | Err(_) => yield Err(BadMessage::HungUp),
            }
        }
    };
    let speak = async {
        let mut frames = pin!(answer(messages.boxed()));
        let mut ping_at = Instant::now() + PING_INTERVAL;
        loop {
            let frame = match frames.next().await? {
                Ok(frame) => frame,
                Err(closed) => return Some((code_of(&closed), closed.to_string())),
            };
            let send = async {
                if Instant::now() >= ping_at {
                    ping_at = Instant::now() + PING_INTERVAL;
                    outgoing.feed(Message::Ping(Bytes::new())).await?;
                }
                outgoing.send(Message::Binary(frame)).await
            };
            match timeout(SEND_LIMIT, send).await {
                Ok(sent) => sent.ok()?,
                Err(_) => return Some((standard::AGAIN, Farewell::TooSlow.to_string())),
            }
        }
    };
    let farewell = stop
        .run_until_cancelled(speak)
        .await
        .unwrap_or(Some((standard::RESTART, "the gateway is stopping".into())));
    if let Some((code, reason)) = farewell {
        let reason = reason[..reason.floor_char_boundary(REASON_BYTES)].into();
        timeout(CLOSE_LIMIT, outgoing.send(Message::Close(Some(CloseFrame { code, reason })))).await.ok();
    }
}
