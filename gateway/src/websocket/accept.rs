//! Takes sockets on the players' port, and bounds how many there are and how long each may speak HTTP.

use std::{convert::Infallible, io, pin::pin, sync::Arc, time::Duration};

use axum::{Router, serve::Listener};
use hyper::{Request, server::conn::http1, service::Service};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use leasehold_cluster::{
    metrics,
    server::{Strangers, Visitor},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinSet,
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::Closed;

/// For a request's headers, from the accept or from the last response.
const HEADERS_LIMIT: Duration = Duration::from_secs(10);
const HEADERS_BYTES: usize = 32 << 10;
/// A connection that is still HTTP after this takes no more requests, and has as long again for its last.
const HTTP_LIMIT: Duration = Duration::from_secs(60);
/// Beyond these, a socket is closed without a word.
const REFUSALS_AT_ONCE: usize = 256;
const LINGER_LIMIT: Duration = Duration::from_secs(1);
const LINGER_BYTES: u64 = 1 << 20;
/// The part of all places that sockets which have not logged in may have, and its bounds.
const STRANGERS_DIVISOR: usize = 4;
const STRANGERS: (usize, usize) = (16, 4096);

/// A socket counts until the last copy of this is dropped. Each request carries one.
#[derive(Clone)]
pub struct Ticket {
    _place: Arc<OwnedSemaphorePermit>,
    pub visitor: Visitor,
}

/// Dropping it closes the sockets that have not become WebSockets.
pub async fn serve(mut listener: TcpListener, router: Router, max_connections: usize) -> Infallible {
    let places = Arc::new(Semaphore::new(max_connections));
    let (mut served, mut refused) = (JoinSet::new(), JoinSet::new());
    let most = (max_connections / STRANGERS_DIVISOR).clamp(STRANGERS.0, STRANGERS.1);
    let mut strangers = Strangers::new(most, &metrics::DROPS);
    loop {
        // Axum's, which waits out errors such as a lack of file descriptors.
        let (socket, _) = Listener::accept(&mut listener).await;
        while served.try_join_next().is_some() || refused.try_join_next().is_some() {}
        if let Ok(place) = places.clone().try_acquire_owned() {
            let ticket = Ticket { _place: place.into(), visitor: strangers.admit(CancellationToken::new()) };
            served.spawn(ticket.visitor.evicted().run_until_cancelled_owned(speak_http(
                socket,
                router.clone(),
                ticket,
            )));
            continue;
        }
        metrics::count(&metrics::DROPS, "full");
        if refused.len() < REFUSALS_AT_ONCE {
            refused.spawn(refuse(socket, max_connections));
        }
    }
}

async fn speak_http(socket: TcpStream, router: Router, ticket: Ticket) {
    socket.set_nodelay(true).ok();
    let router = TowerToHyperService::new(router);
    let service = hyper::service::service_fn(move |mut request: Request<_>| {
        request.extensions_mut().insert(ticket.clone());
        router.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADERS_LIMIT).max_buf_size(HEADERS_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(socket), service).with_upgrades());
    if timeout(HTTP_LIMIT, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        timeout(HTTP_LIMIT, connection).await.ok();
    }
}

async fn refuse(mut socket: TcpStream, max_connections: usize) -> io::Result<()> {
    let reason = Closed::Full(max_connections).to_string();
    let head =
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\ncontent-type: text/plain";
    socket
        .write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{reason}", reason.len()).as_bytes())
        .await?;
    socket.shutdown().await?;
    linger(socket).await;
    Ok(())
}

/// Closing a socket that has unread bytes resets it, and the client may then never read our last words.
pub async fn linger(socket: impl AsyncRead + Unpin) {
    timeout(LINGER_LIMIT, tokio::io::copy(&mut socket.take(LINGER_BYTES), &mut tokio::io::sink())).await.ok();
}
