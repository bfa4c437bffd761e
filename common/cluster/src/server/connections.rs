//! Who gets a connection, and for how long.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{Extension, Router, serve::Listener};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use leasehold_proto::{grpc, tls::Tls};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::Status;
use tower::Layer;

use super::{Strangers, Visitor, calls::refuse};
use crate::metrics;

const CONNECTIONS: usize = 4096;
/// Past the limit, this many more are kept for a moment, to be told so.
const TURNED_AWAY: usize = 256;
const STRANGERS: usize = 1024;
/// A ping may wait behind a window of data on a slow link.
const PUBLIC_KEEPALIVE: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(60));
const STREAMS_PER_CONNECTION: u32 = 4096;
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(5);
const LOGIN_LIMIT: Duration = Duration::from_secs(10);
/// For what is open on a connection that is told to go.
const LEAVE_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum Door {
    /// gRPC in plain text, which no browser speaks.
    Loopback,
    /// gRPC, for all who show a certificate.
    Roles(Tls),
    /// The same, but not for gateways.
    Members(Tls),
    /// HTTP/1 and 2. A connection is closed unless a handler soon lets in the [`Visitor`] in a request's extensions.
    Public,
}

struct Connection {
    http: Arc<Builder<TokioExecutor>>,
    router: Router,
    visitor: Visitor,
    stop: CancellationToken,
}

pub async fn accept(
    mut listener: TcpListener,
    door: Door,
    router: Router,
    open: &TaskTracker,
    stop: CancellationToken,
    abort: CancellationToken,
) {
    let http = Arc::new(http_settings(&door));
    let mut strangers = Strangers::new(STRANGERS, &metrics::REFUSED_CALLS);
    loop {
        let (socket, _) = Listener::accept(&mut listener).await;
        let closes = abort.child_token();
        let visitor = strangers.admit(closes.clone());
        let connection =
            Connection { http: http.clone(), router: router.clone(), visitor, stop: stop.clone() };
        if open.len() < CONNECTIONS + TURNED_AWAY {
            open.spawn(closes.run_until_cancelled_owned(connection.greet(
                socket,
                door.clone(),
                open.len() < CONNECTIONS,
            )));
        }
    }
}

fn http_settings(door: &Door) -> Builder<TokioExecutor> {
    let is_public = matches!(door, Door::Public);
    let (ping_after, hang_up_after) =
        if is_public { PUBLIC_KEEPALIVE } else { (grpc::KEEPALIVE_INTERVAL, grpc::KEEPALIVE_TIMEOUT) };
    let mut http = Builder::new(TokioExecutor::new());
    http.http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(ping_after)
        .keep_alive_timeout(hang_up_after)
        .initial_stream_window_size(grpc::STREAM_WINDOW_BYTES)
        .initial_connection_window_size(grpc::CONNECTION_WINDOW_BYTES)
        .max_frame_size(grpc::FRAME_BYTES)
        .max_concurrent_streams(STREAMS_PER_CONNECTION);
    http.http1().timer(TokioTimer::new());
    if is_public { http } else { http.http2_only() }
}

impl Connection {
    async fn greet(mut self, socket: TcpStream, door: Door, has_room: bool) {
        socket.set_nodelay(true).ok();
        let mut is_welcome = !matches!(door, Door::Public);
        if !has_room {
            let reason = format!("the server has its limit of {CONNECTIONS} connections");
            self.refuse_all("connections", Status::resource_exhausted(reason));
            is_welcome = false;
        }
        let (Door::Roles(tls) | Door::Members(tls)) = &door else {
            return self.serve(socket, is_welcome).await;
        };
        let from = socket.peer_addr().ok();
        match timeout(HANDSHAKE_LIMIT, tls.accept(socket)).await.unwrap_or_else(|late| Err(late.into())) {
            Ok((stream, is_member)) => {
                if matches!(door, Door::Members(_)) && !is_member {
                    self.refuse_all(
                        "access",
                        Status::permission_denied("a gateway's certificate does not open the store"),
                    );
                }
                self.serve(stream, is_welcome).await;
            }
            Err(error) => {
                metrics::count(&metrics::REFUSED_CALLS, "tls");
                tracing::debug!(?from, "a TLS handshake failed: {error}");
            }
        }
    }

    fn refuse_all(&mut self, reason: &'static str, status: Status) {
        self.router = Router::new().fallback(move || std::future::ready(refuse(reason, status)));
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, is_welcome: bool) {
        let visitor = self.visitor;
        if is_welcome {
            visitor.let_in();
        }
        let service = TowerToHyperService::new(Extension(visitor.clone()).layer(self.router));
        let mut serving = pin!(self.http.serve_connection(TokioIo::new(stream), service));
        let overstays = async { visitor.is_in().run_until_cancelled(sleep(LOGIN_LIMIT)).await.is_some() };
        let limit = tokio::select! {
            _ = &mut serving => return,
            () = self.stop.cancelled() => Duration::MAX,
            true = overstays => LEAVE_LIMIT,
        };
        serving.as_mut().graceful_shutdown();
        timeout(limit, serving).await.ok();
    }
}
