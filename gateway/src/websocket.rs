//! The players' port: the game's page, and WebSockets for playing and watching.

use std::{io, net::IpAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{StatusCode, Uri, header::ORIGIN},
    response::{IntoResponse, Response},
    routing::get,
    serve::ListenerExt,
};
use futures::{SinkExt, StreamExt, stream::BoxStream};
use hyper_util::{rt::TokioIo, server::conn::auto::upgrade::downcast};
use leasehold_proto::{BadMessage, close_code};
use leasehold_world::{entity::Refusal, player::Dismissal};
use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::server::create_response_with_body,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Access, Closed, Gateway, Outlet,
    access::Denied,
    hub::Farewell,
    page,
    wire::{ControlWriter, Wire},
};

const READ_BUFFER_BYTES: usize = 1 << 10;
const MESSAGE_BYTES: usize = 16 << 10;
const CLOSE_LIMIT: Duration = Duration::from_secs(1);
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// Browsers answer pings even in a hidden tab, so a client this quiet is gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// The most that a close frame can carry.
const REASON_BYTES: usize = 123;

type Incoming<M> = BoxStream<'static, Result<M, BadMessage>>;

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
            Router::new().route("/play", get(play)).route("/watch", get(watch)).with_state(port.clone());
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

async fn play(State(port): State<Port>, request: Request) -> Response {
    let (gateway, access) = (port.gateway.clone(), port.access_for(&request));
    port.accept(request, move |messages, wire| async move { gateway.play(access, messages, wire).await })
}

async fn watch(State(port): State<Port>, request: Request) -> Response {
    if !port.access_for(&request).tools {
        return (StatusCode::FORBIDDEN, "watching is for guests on loopback; services use the API port")
            .into_response();
    }
    let gateway = port.gateway.clone();
    port.accept(request, move |interests, wire| async move {
        let mut frames = pin!(gateway.watch(interests));
        while let Some(frame) = frames.next().await {
            wire.send(&frame?);
            wire.drain().await.map_err(|_| Farewell::TooSlow)?;
        }
        Ok(())
    })
}

impl Port {
    /// Any web page can open a WebSocket to a loopback address, so one from elsewhere needs a token there.
    fn access_for(&self, request: &Request) -> Access {
        let is_loopback = |origin: &[u8]| {
            let origin = Uri::try_from(origin).ok()?;
            let host = origin.host()?.trim_matches(['[', ']']);
            Some(host == "localhost" || host.parse::<IpAddr>().ok()?.is_loopback())
        };
        let is_foreign =
            request.headers().get(ORIGIN).is_some_and(|origin| is_loopback(origin.as_bytes()) != Some(true));
        if is_foreign && self.access.tools {
            Access { guests: false, tools: false, ..self.access.clone() }
        } else {
            self.access.clone()
        }
    }

    fn accept<M, F>(
        self,
        request: Request,
        serve: impl FnOnce(Incoming<M>, Arc<Wire>) -> F + Send + 'static,
    ) -> Response
    where
        M: prost::Message + Default + 'static,
        F: Future<Output = Result<(), Closed>> + Send + 'static,
    {
        let response = match create_response_with_body(&request, Body::empty) {
            Ok(response) => response,
            Err(error) => return (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
        };
        self.connections.spawn(async move {
            let upgraded = downcast::<TokioIo<TcpStream>>(hyper::upgrade::on(request).await.ok()?).ok()?;
            Box::pin(converse(upgraded.io.into_inner(), upgraded.read_buf.to_vec(), serve, self.stop)).await;
            Some(())
        });
        response
    }
}

fn code_of(closed: &Closed) -> CloseCode {
    match closed {
        Closed::Farewell(Farewell::Dismissed(Dismissal::Replaced)) => close_code::REPLACED.into(),
        Closed::Farewell(Farewell::Dismissed(Dismissal::Ended)) => close_code::ENDED.into(),
        Closed::Farewell(Farewell::Dismissed(Dismissal::Unplaced(
            Refusal::NotReady | Refusal::Blocked | Refusal::Crowded,
        ))) => CloseCode::Again,
        Closed::BadMessage(BadMessage::HungUp) => CloseCode::Away,
        Closed::NotReady
        | Closed::Full
        | Closed::Denied(Denied::KeysUnavailable)
        | Closed::Farewell(Farewell::TooSlow | Farewell::LoginTimedOut) => CloseCode::Again,
        Closed::BadMessage(_) | Closed::Denied(_) | Closed::Farewell(_) => close_code::REFUSED.into(),
    }
}

async fn converse<M, F>(
    socket: TcpStream,
    already_read: Vec<u8>,
    serve: impl FnOnce(Incoming<M>, Arc<Wire>) -> F,
    stop: CancellationToken,
) where
    M: prost::Message + Default + 'static,
    F: Future<Output = Result<(), Closed>>,
{
    let (reader, writer) = socket.into_split();
    let wire = Wire::new(writer);
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MESSAGE_BYTES))
        .max_frame_size(Some(MESSAGE_BYTES));
    let stream = tokio::io::join(io::Cursor::new(already_read).chain(reader), ControlWriter(wire.clone()));
    let (mut control, mut incoming) =
        WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await.split();
    let messages = async_stream::stream! {
        loop {
            match timeout(SILENCE_LIMIT, incoming.next()).await {
                Ok(Some(Ok(Message::Binary(bytes)))) => yield M::decode(bytes).map_err(BadMessage::from),
                Ok(Some(Ok(Message::Text(_)) | Err(tokio_tungstenite::tungstenite::Error::Capacity(_)))) => {
                    yield Err(BadMessage::Missing("a binary message of up to 16 KiB"));
                }
                Ok(Some(Ok(Message::Close(_)) | Err(_)) | None) | Err(_) => yield Err(BadMessage::HungUp),
                Ok(Some(Ok(_))) => {}
            }
        }
    };
    let ping = async {
        loop {
            sleep(PING_INTERVAL).await;
            control.send(Message::Ping(Default::default())).await.ok();
        }
    };
    let (code, reason) = tokio::select! {
        served = serve(messages.boxed(), wire.clone()) => {
            served.map_or_else(|closed| (code_of(&closed), closed.to_string()), |()| (CloseCode::Normal, String::new()))
        }
        _ = wire.keep_drained() => (CloseCode::Again, Farewell::TooSlow.to_string()),
        () = stop.cancelled() => (CloseCode::Restart, "the gateway is stopping".into()),
        () = ping => return,
    };
    let reason = reason[..reason.floor_char_boundary(REASON_BYTES)].into();
    control.send(Message::Close(Some(CloseFrame { code, reason }))).await.ok();
    timeout(CLOSE_LIMIT, wire.drain()).await.ok();
}
