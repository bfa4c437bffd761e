//! What the players' port refuses, and how it says so.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use futures::{SinkExt, StreamExt};
use leasehold_client::{Login, Player};
use leasehold_cluster::{Health, links::LocalLinks};
use leasehold_gateway::{Access, Gateway};
use leasehold_proto::v1::{self, hello::Identity, player_message::Kind};
use leasehold_tests::{
    PATIENCE, Shape,
    editions::{self, second::Input},
    eventually, until,
};
use prost::Message as _;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinHandle,
    time::timeout,
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{self, Message, client::IntoClientRequest, protocol::CloseFrame},
};
use tokio_util::sync::CancellationToken;

use crate::{cluster, playing};

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// A players' port on loopback with no world behind it.
struct Port {
    address: SocketAddr,
    stop: CancellationToken,
    serving: JoinHandle<()>,
}

impl Port {
    async fn open(max_connections: usize) -> Self {
        let gateway = Gateway::new(Arc::new(LocalLinks::default()), Health::default(), rand::make_rng());
        let (listener, stop) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), CancellationToken::new());
        let (address, stopped) = (listener.local_addr().unwrap(), stop.clone());
        let access = Access { guests: true, tools: true, ..Access::default() };
        let serving =
            async move { gateway.serve_players(listener, max_connections, access, &[], stopped).await };
        Self { address, stop, serving: tokio::spawn(serving) }
    }

    async fn try_to_connect(
        &self,
        path: &str,
        headers: &[(&'static str, &str)],
    ) -> tungstenite::Result<Socket> {
        let mut request = format!("ws://{}{path}", self.address).into_client_request()?;
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        Ok(connect_async(request).await?.0)
    }

    async fn connect(&self) -> Socket {
        self.try_to_connect("/play", &[]).await.unwrap()
    }
}

fn message(kind: Kind) -> Message {
    Message::binary(v1::PlayerMessage { kind: Some(kind) }.encode_to_vec())
}

fn hello(protocol: Option<u32>) -> Message {
    message(Kind::Hello(v1::Hello {
        identity: Some(Identity::Guest("a".into())),
        protocol,
        ..Default::default()
    }))
}

/// The code and the reason with which the gateway closes.
async fn farewell(socket: &mut Socket) -> String {
    loop {
        if let Message::Close(Some(close)) = timeout(PATIENCE, socket.next()).await.unwrap().unwrap().unwrap()
        {
            return format!("{} {}", close.code, close.reason);
        }
    }
}

async fn answer_to(mut socket: Socket, messages: impl IntoIterator<Item = Message>) -> String {
    for message in messages {
        socket.feed(message).await.unwrap();
    }
    socket.flush().await.unwrap();
    farewell(&mut socket).await
}

#[tokio::test]
async fn a_large_message_and_another_protocol_are_refused_by_name() {
    let port = Port::open(10).await;
    for (message, expected) in [
        (Message::binary(vec![0; 100 << 10]), "4000 a message may have 16384 bytes at most"),
        (
            hello(Some(0)),
            "4000 this client speaks protocol 0 and the server 1: reload the page, or update the game",
        ),
        (
            hello(Some(9)),
            "4000 this client speaks protocol 9 and the server 1: upgrade the server, or use an earlier client",
        ),
    ] {
        assert_eq!(answer_to(port.connect().await, [message]).await, expected);
    }
}

#[tokio::test]
async fn sockets_count_from_their_accept_and_have_ten_seconds_for_headers_and_for_hello() {
    let port = Port::open(3).await;
    let mut slow =
        [TcpStream::connect(port.address).await.unwrap(), TcpStream::connect(port.address).await.unwrap()];
    slow[1].write_all(b"GET /play HTTP/1.1\r\nHost: loc").await.unwrap();
    let mut mute = port.connect().await;
    let refusal =
        Player::join(&format!("ws://{}", port.address), Login::guest("a")).await.err().unwrap().to_string();
    assert!(refusal.contains("503") && refusal.contains("its limit of 3 connections"), "{refusal}");

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(10)).await;
    tokio::time::resume();
    assert_eq!(farewell(&mut mute).await, "1013 no Hello came within 10s");
    for socket in &mut slow {
        assert_eq!(timeout(Duration::from_secs(30), socket.read(&mut [0])).await.unwrap().unwrap(), 0);
    }
    drop(mute);
    let mut again = Vec::new();
    for _ in 0..3 {
        again.push(
            eventually("its place is free", async || port.try_to_connect("/play", &[]).await.ok()).await,
        );
    }
}

#[tokio::test]
async fn sockets_that_do_not_log_in_displace_only_each_other() {
    let port = Port::open(64).await;
    let mut oldest = port.connect().await;
    let mut idle = Vec::new();
    for _ in 0..100 {
        idle.push(TcpStream::connect(port.address).await.unwrap());
        if let Some(displaced) = idle.len().checked_sub(17) {
            assert_eq!(
                timeout(Duration::from_secs(9), idle[displaced].read(&mut [0])).await.unwrap().unwrap(),
                0
            );
        }
    }
    assert_eq!(farewell(&mut oldest).await, "1013 too many clients are connecting at once");
    assert!(answer_to(port.connect().await, [hello(Some(9))]).await.contains("protocol 9"));
}

#[tokio::test]
async fn a_foreign_page_or_a_rebound_name_gets_no_guests_rights_on_loopback() {
    let port = Port::open(20).await;
    for header in [
        ("origin", "http://game.example"),
        ("origin", "http://localhost.example"),
        ("origin", "null"),
        ("host", "rebound.example"),
        ("x-forwarded-for", "192.0.2.1"),
    ] {
        let socket = port.try_to_connect("/play", &[header]).await.unwrap();
        assert!(
            answer_to(socket, [hello(None)]).await.starts_with("4000 guests are not let in"),
            "{header:?}"
        );
        assert!(port.try_to_connect("/watch", &[header]).await.unwrap_err().to_string().contains("403"));
    }
    port.try_to_connect("/watch", &[("origin", "http://localhost:5173"), ("host", "[::1]:7700")])
        .await
        .unwrap();
}

#[tokio::test]
async fn a_stopping_gateway_sends_clients_on_in_turn_and_takes_no_new_ones() {
    let port = Port::open(1000).await;
    let mut sockets = futures::future::join_all((0..50).map(|_| port.connect())).await;
    let stopped_at = tokio::time::Instant::now();
    port.stop.cancel();
    let stopping = "1012 the gateway is stopping; connect again";
    assert_eq!(answer_to(port.connect().await, [hello(None)]).await, stopping);
    for socket in &mut sockets {
        assert_eq!(farewell(socket).await, stopping);
    }
    assert!(stopped_at.elapsed() > Duration::from_millis(900));
    drop(sockets);
    port.serving.await.unwrap();
}

#[tokio::test]
async fn a_flood_is_refused_and_a_players_text_forges_no_log_line() {
    let environment =
        vec![(editions::VARIABLE, "1".into()), ("RUST_LOG", "info,leasehold_game=debug".into())];
    let cluster = cluster(Shape { workers: 1, environment, ..Shape::default() }).await;
    let url = &cluster.player_urls[0];
    let mut player = Player::join(url, Login::guest("vandal")).await.unwrap();

    let no_inputs = message(Kind::Inputs(v1::Inputs { first: 1, json: Vec::new() }));
    for flood in [no_inputs, Message::Pong(Default::default())] {
        let (mut socket, _) = connect_async(format!("{url}/play")).await.unwrap();
        socket.send(hello(None)).await.unwrap();
        let refusal = answer_to(socket, std::iter::repeat_n(flood, 20_000)).await;
        assert_eq!(refusal, "4000 a client may send 250 inputs or other messages a second at most");
    }

    let forgery = "\nFORGED \x1b[31m";
    player.send(&serde_json::json!({ forgery: 1 })).await.unwrap();
    let last = player.send(&Input::Curse(forgery.into())).await.unwrap();
    playing::until(&mut player, |scene| scene.committed == last).await;
    let log = || cluster.workers[0].log();
    until("both are logged", async || {
        log().contains("input was dropped") && log().contains("game code panicked")
    })
    .await;
    assert!(log().contains("FORGED") && !log().contains("\nFORGED") && !log().contains('\x1b'), "{}", log());
}

#[tokio::test]
async fn a_rush_of_sockets_queues_for_a_gateway_that_is_too_busy_to_accept() {
    let mut dev = crate::dev().await;
    dev.gateways[0].freeze();
    let address = dev.player_urls[0].trim_start_matches("ws://");
    let mut sockets = Vec::new();
    for _ in 0..300 {
        sockets
            .push(timeout(PATIENCE, TcpStream::connect(address)).await.expect("the queue has room").unwrap());
    }
}

#[tokio::test]
async fn a_client_that_closes_first_is_answered() {
    let port = Port::open(10).await;
    let mut socket = port.connect().await;
    socket.close(Some(CloseFrame { code: 1000.into(), reason: "bye".into() })).await.unwrap();
    assert_eq!(farewell(&mut socket).await, "1000 bye");
}
