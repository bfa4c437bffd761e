//! The players' port: the game's page, and WebSockets for playing and watching.

mod accept;

use std::{
    io,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use accept::Ticket;
use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{
        HeaderValue, StatusCode, Uri,
        header::{HOST, ORIGIN},
    },
    response::{IntoResponse, Response},
    routing::get,
};
use futures::{
    FutureExt, SinkExt, StreamExt,
    future::{BoxFuture, Shared},
    stream::BoxStream,
};
use hyper_util::rt::TokioIo;
use leasehold_cluster::{metrics, server::is_loopback_host};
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
        self, Message,
        handshake::server::create_response_with_body,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Access, Closed, Gateway, Outlet,
    access::Denied,
    connection::{Allowance, MESSAGE_BYTES},
    hub::Farewell,
    page,
    wire::{ControlWriter, Reader, Wire},
};

const READ_BUFFER_BYTES: usize = 1 << 10;
const CLOSE_LIMIT: Duration = Duration::from_secs(1);
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// Browsers answer pings even in a hidden tab, so a client this quiet is gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// The most that a close frame can carry.
const REASON_BYTES: usize = 123;

/// A gateway that stops sends one connection on in each of these.
const DEPARTURE_GAP: Duration = Duration::from_millis(20);
/// After so many, the turns start again, so that all have left in five seconds.
const DEPARTURE_TURNS: u32 = 250;
/// How long a player whose turn has come is kept for a login or inputs that are under way.
const DEPARTURE_GRACE: Duration = Duration::from_secs(2);

const PROXY_HEADERS: [&str; 5] = ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

type Incoming<M> = BoxStream<'static, Result<M, Closed>>;
/// Ends when the gateway is stopping, and it is this connection's turn to go.
type Departure = Shared<BoxFuture<'static, ()>>;

#[derive(Clone)]
struct Port {
    gateway: Gateway,
    access: Access,
    stop: CancellationToken,
    departures: Arc<AtomicU32>,
    connections: TaskTracker,
}

impl Gateway {
    /// Serves until `stop`, and then sends its players to resume elsewhere, a few at a time. Sockets count towards
    /// `max_connections` from their accept.
    pub async fn serve_players(
        &self,
        listener: TcpListener,
        max_connections: usize,
        access: Access,
        page: page::Files,
        stop: CancellationToken,
    ) {
        let (departures, connections) = (Arc::default(), TaskTracker::new());
        let port = Port { gateway: self.clone(), access, stop, departures, connections };
        let router =
            Router::new().route("/play", get(play)).route("/watch", get(watch)).with_state(port.clone());
        let drained = async {
            port.stop.cancelled().await;
            port.connections.close();
            port.connections.wait().await;
        };
        // It listens to the last, since a load balancer may still send clients, who are told to try again.
        tokio::select! {
            never = accept::serve(listener, router.merge(page::router(page)), max_connections) => match never {},
            () = drained => {}
        }
    }
}

async fn play(State(port): State<Port>, request: Request) -> Response {
    let (gateway, access) = (port.gateway.clone(), port.access_for(&request));
    let ticket = ticket_of(&request);
    port.accept(request, move |messages, wire, departure| async move {
        gateway.play_until(departure, move || ticket.visitor.let_in(), access, messages, wire).await
    })
}

async fn watch(State(port): State<Port>, request: Request) -> Response {
    if !port.access_for(&request).tools {
        return (StatusCode::FORBIDDEN, "watching is for guests on loopback; services use the API port")
            .into_response();
    }
    ticket_of(&request).visitor.let_in();
    let gateway = port.gateway.clone();
    port.accept(request, move |interests, wire, departure| async move {
        let mut frames = pin!(gateway.frames_for(interests).take_until(departure));
        while let Some(frame) = frames.next().await {
            wire.send(&frame?);
            wire.drain().await.map_err(|_| Farewell::TooSlow)?;
        }
        Err(Farewell::Stopping.into())
    })
}

fn ticket_of(request: &Request) -> Ticket {
    request.extensions().get::<Ticket>().expect("each request is given one").clone()
}

impl Port {
    /// Any web page can open a WebSocket to a loopback address, or have its own name resolve to one. So one
    /// from elsewhere, that calls this host by another name, or that a proxy has passed on, needs a token there.
    fn access_for(&self, request: &Request) -> Access {
        let is_loopback = |name: &HeaderValue| {
            Uri::try_from(name.as_bytes()).is_ok_and(|name| name.host().is_some_and(is_loopback_host))
        };
        let mut names = [HOST, ORIGIN].into_iter().flat_map(|header| request.headers().get_all(header));
        let is_foreign = names.any(|name| !is_loopback(name))
            || PROXY_HEADERS.iter().any(|name| request.headers().contains_key(*name));
        if is_foreign && self.access.tools {
            Access { guests: false, tools: false, ..self.access.clone() }
        } else {
            self.access.clone()
        }
    }

    fn departure(&self) -> Departure {
        let (stop, departures) = (self.stop.clone(), self.departures.clone());
        let turn = async move {
            stop.cancelled().await;
            sleep(DEPARTURE_GAP * (departures.fetch_add(1, Ordering::Relaxed) % DEPARTURE_TURNS)).await;
        };
        turn.boxed().shared()
    }

    fn accept<M, F>(
        self,
        request: Request,
        serve: impl FnOnce(Incoming<M>, Arc<Wire>, Departure) -> F + Send + 'static,
    ) -> Response
    where
        M: prost::Message + Default + 'static,
        F: Future<Output = Result<(), Closed>> + Send + 'static,
    {
        let response = match create_response_with_body(&request, Body::empty) {
            Ok(response) => response,
            Err(error) => return (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
        };
        let (ticket, is_late) = (ticket_of(&request), self.stop.is_cancelled());
        let (departure, evicted) = (self.departure(), ticket.visitor.evicted());
        let serve = move |messages, wire| async move {
            if is_late {
                return Err(Farewell::Stopping.into());
            }
            tokio::select! {
                served = serve(messages, wire, departure.clone()) => served,
                () = evicted.cancelled() => Err(Closed::Crowded),
                () = departure.then(|()| sleep(DEPARTURE_GRACE)) => Err(Farewell::Stopping.into()),
            }
        };
        let conversation = async move {
            let _counts = ticket;
            let upgraded = hyper::upgrade::on(request).await.ok()?.downcast::<TokioIo<TcpStream>>().ok()?;
            Box::pin(converse(upgraded.io.into_inner(), upgraded.read_buf.to_vec(), serve)).await;
            Some(())
        };
        // The drain does not wait for latecomers, or enough of them could keep it from ending.
        if is_late {
            tokio::spawn(conversation);
        } else {
            self.connections.spawn(conversation);
        }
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
        Closed::Farewell(Farewell::Stopping) => CloseCode::Restart,
        Closed::NotReady
        | Closed::Full(_)
        | Closed::NoHello
        | Closed::Crowded
        | Closed::Denied(Denied::KeysUnavailable)
        | Closed::Farewell(Farewell::TooSlow | Farewell::LoginTimedOut) => CloseCode::Again,
        Closed::BadMessage(_)
        | Closed::Denied(_)
        | Closed::Farewell(_)
        | Closed::TooLarge
        | Closed::TooFast
        | Closed::OldClient(_)
        | Closed::NewClient(_) => close_code::REFUSED.into(),
    }
}

/// `None` if it was the client that ended it, or if it is counted at the accept.
fn drop_reason(closed: &Closed) -> Option<&'static str> {
    Some(match closed {
        Closed::BadMessage(BadMessage::HungUp)
        | Closed::Farewell(Farewell::Dismissed(Dismissal::Ended))
        | Closed::Crowded => {
            return None;
        }
        Closed::Farewell(Farewell::Stopping) => "drain",
        Closed::Farewell(Farewell::TooSlow) => "too_slow",
        Closed::Farewell(Farewell::Dismissed(Dismissal::Replaced)) => "replaced",
        Closed::Farewell(Farewell::Dismissed(_)) => "game",
        Closed::Farewell(Farewell::LoginTimedOut) | Closed::NotReady => "not_ready",
        Closed::Farewell(Farewell::InputOrder | Farewell::InputSize)
        | Closed::BadMessage(_)
        | Closed::TooLarge => "bad_message",
        Closed::Denied(_) => "denied",
        Closed::Full(_) => "full",
        Closed::NoHello => "no_hello",
        Closed::TooFast => "too_fast",
        Closed::OldClient(_) | Closed::NewClient(_) => "protocol",
    })
}

async fn converse<M, F>(
    socket: TcpStream,
    already_read: Vec<u8>,
    serve: impl FnOnce(Incoming<M>, Arc<Wire>) -> F,
) where
    M: prost::Message + Default + 'static,
    F: Future<Output = Result<(), Closed>>,
{
    let wire = Wire::new(socket);
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MESSAGE_BYTES))
        .max_frame_size(Some(MESSAGE_BYTES));
    let stream = tokio::io::join(
        io::Cursor::new(already_read).chain(Reader(wire.clone())),
        ControlWriter(wire.clone()),
    );
    let (mut control, mut incoming) =
        WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await.split();
    let messages = async_stream::stream! {
        let mut pings = Allowance::default();
        loop {
            match timeout(SILENCE_LIMIT, incoming.next()).await {
                Ok(Some(Ok(Message::Binary(bytes)))) => yield M::decode(bytes).map_err(|bad| BadMessage::from(bad).into()),
                Ok(Some(Ok(Message::Text(_)))) => yield Err(BadMessage::Missing("a binary message").into()),
                Ok(Some(Err(tungstenite::Error::Capacity(_)))) => yield Err(Closed::TooLarge),
                Ok(Some(Ok(Message::Close(_)) | Err(_)) | None) | Err(_) => yield Err(BadMessage::HungUp.into()),
                Ok(Some(Ok(_))) => if let Err(closed) = pings.spend(1) {
                    yield Err(closed);
                },
            }
        }
    };
    let ping = async {
        loop {
            sleep(PING_INTERVAL).await;
            control.send(Message::Ping(Default::default())).await.ok();
        }
    };
    let served = tokio::select! {
        served = serve(messages.boxed(), wire.clone()) => served,
        _ = wire.keep_drained() => Err(Farewell::TooSlow.into()),
        () = ping => return,
    };
    if let Some(reason) = served.as_ref().err().and_then(drop_reason) {
        metrics::count(&metrics::DROPS, reason);
    }
    let (code, reason) = served.map_or_else(
        |closed| (code_of(&closed), closed.to_string()),
        |()| (CloseCode::Normal, String::new()),
    );
    let reason = reason[..reason.floor_char_boundary(REASON_BYTES)].into();
    control.send(Message::Close(Some(CloseFrame { code, reason }))).await.ok();
    // If the client has closed first, that was refused, and the answer to its close is still queued.
    control.flush().await.ok();
    timeout(CLOSE_LIMIT, wire.drain()).await.ok();
    wire.finish();
    accept::linger(Reader(wire)).await;
}
