//! The players' port. Each binary message is one `Interest` coming in, or one `Frame` going out.

use std::{io, net::IpAddr, pin::pin, time::Duration};

use axum::{
    Router,
    extract::{
        State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, close_code},
    },
    http::{HeaderMap, StatusCode, Uri, header::ORIGIN},
    response::{IntoResponse, Response},
    routing::any,
    serve::ListenerExt,
};
use futures::{SinkExt, StreamExt};
use leasehold_proto::{BadMessage, v1};
use prost::Message as _;
use tokio::{
    net::TcpListener,
    time::{Instant, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Gateway, WatchError};

const BUFFER_BYTES: usize = 4 << 10;
const MESSAGE_BYTES: usize = 4 << 10;
const SEND_LIMIT: Duration = Duration::from_secs(10);
const CLOSE_LIMIT: Duration = Duration::from_secs(1);
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// Browsers answer pings even in a hidden tab, so a client this quiet is gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// The most that a close frame can carry.
const REASON_BYTES: usize = 123;

impl Gateway {
    /// Serves until `stop`, and then closes the open connections with a reason.
    pub async fn serve_players(&self, listener: TcpListener, stop: CancellationToken) -> io::Result<()> {
        let connections = TaskTracker::new();
        let router = Router::new().route("/", any(upgrade)).with_state((
            self.clone(),
            stop.clone(),
            connections.clone(),
        ));
        let serving = axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router);
        stop.run_until_cancelled(serving.into_future()).await.transpose()?;
        connections.close();
        timeout(CLOSE_LIMIT, connections.wait()).await.ok();
        Ok(())
    }
}

/// Any web page can open a WebSocket to a loopback address, so pages from elsewhere are turned away.
fn is_foreign(headers: &HeaderMap) -> bool {
    let is_loopback = |origin: &[u8]| {
        let origin = Uri::try_from(origin).ok()?;
        let host = origin.host()?.trim_matches(['[', ']']);
        Some(host == "localhost" || host.parse::<IpAddr>().ok()?.is_loopback())
    };
    headers.get(ORIGIN).is_some_and(|origin| is_loopback(origin.as_bytes()) != Some(true))
}

async fn upgrade(
    State((gateway, stop, connections)): State<(Gateway, CancellationToken, TaskTracker)>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    if is_foreign(&headers) {
        return (StatusCode::FORBIDDEN, "only pages on this machine may connect").into_response();
    }
    upgrade
        .read_buffer_size(BUFFER_BYTES)
        .write_buffer_size(BUFFER_BYTES)
        .max_message_size(MESSAGE_BYTES)
        .max_frame_size(MESSAGE_BYTES)
        .on_upgrade(move |socket| connections.track_future(converse(gateway, socket, stop)))
}

async fn converse(gateway: Gateway, socket: WebSocket, stop: CancellationToken) {
    let (mut outgoing, mut incoming) = socket.split();
    let hung_up = CancellationToken::new();
    let hang_up = hung_up.clone().drop_guard();
    let interests = async_stream::stream! {
        while let Ok(Some(Ok(message))) = timeout(SILENCE_LIMIT, incoming.next()).await {
            match message {
                Message::Binary(bytes) => yield v1::Interest::decode(bytes).map_err(BadMessage::from),
                Message::Text(_) => yield Err(BadMessage::Missing("a binary Interest")),
                _ => {}
            }
        }
        drop(hang_up);
    };
    let mut frames = pin!(gateway.watch(interests));
    let mut ping_at = Instant::now() + PING_INTERVAL;
    let (code, reason) = loop {
        let frame = tokio::select! {
            biased;
            () = stop.cancelled() => break (close_code::RESTART, "the gateway is stopping".to_owned()),
            () = hung_up.cancelled() => return,
            Some(frame) = frames.next() => frame,
        };
        let frame = match frame {
            Ok(frame) => frame,
            Err(error @ WatchError::BadInterest(_)) => break (close_code::POLICY, error.to_string()),
            Err(error) => break (close_code::AGAIN, error.to_string()),
        };
        let send = async {
            if Instant::now() >= ping_at {
                ping_at = Instant::now() + PING_INTERVAL;
                outgoing.feed(Message::Ping(Default::default())).await?;
            }
            outgoing.send(Message::Binary(frame)).await
        };
        if !matches!(timeout(SEND_LIMIT, send).await, Ok(Ok(()))) {
            return;
        }
    };
    let reason = reason[..reason.floor_char_boundary(REASON_BYTES)].into();
    timeout(CLOSE_LIMIT, outgoing.send(Message::Close(Some(CloseFrame { code, reason })))).await.ok();
}
