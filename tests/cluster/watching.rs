use std::{collections::BTreeSet, time::Duration};

use futures::{SinkExt, StreamExt};
use leasehold_client::{Area, ChunkId, Content, EntryEvent, ObjectId, Space, WatchEvent};
use leasehold_proto::{
    frame::{self, ChunkUpdate, News},
    v1,
};
use leasehold_tests::Shape;
use prost::Message as _;
use tokio::net::TcpStream;
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{Message, client::IntoClientRequest},
};

use crate::{
    cluster,
    counters::{COUNTER, Counters},
    dev,
};

const HOME: ChunkId = ChunkId::overworld(0, 0);

pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    updates: std::collections::VecDeque<ChunkUpdate>,
}

impl Socket {
    /// Of a players' port. The first frame is yet to be read.
    pub async fn open(url: &str) -> Self {
        Self { stream: connect_async(format!("{url}/watch")).await.unwrap().0, updates: Default::default() }
    }

    pub async fn look(&mut self, x: f64, z: f64, radius: f64) {
        let interest = v1::Interest::from(Area::Circle { space: Space::Overworld, x, z, radius });
        self.stream.send(Message::binary(interest.encode_to_vec())).await.unwrap();
    }

    async fn next(&mut self) -> Result<(ChunkId, News), String> {
        self.next_update().await.map(|update| (update.chunk, update.news))
    }

    /// Or the reason for closing.
    pub async fn next_update(&mut self) -> Result<ChunkUpdate, String> {
        loop {
            if let Some(update) = self.updates.pop_front() {
                return Ok(update);
            }
            match self.stream.next().await.unwrap().unwrap() {
                Message::Binary(bytes) => self.updates.extend(frame::decode_updates(bytes).unwrap()),
                Message::Close(close) => return Err(close.unwrap().reason.to_string()),
                _ => {}
            }
        }
    }
}

#[tokio::test]
async fn a_websocket_gets_what_is_in_range_and_then_only_changes() {
    let dev = dev().await;
    let client = dev.client();
    let there_before = client.set(HOME, ObjectId(1), 1).await.entry().cloned().unwrap();
    let url = format!("{}/watch", dev.player_urls[0]);
    let mut socket = Socket::open(&dev.player_urls[0]).await;
    let hello = v1::Frame::decode(socket.stream.next().await.unwrap().unwrap().into_data()).unwrap();
    assert_eq!(hello.welcome.map(|welcome| (welcome.seed, welcome.chunk_size)), Some((2027, 64.0)));
    assert!(hello.now_ms.abs_diff(client.now().await.unwrap().0) < 60_000);

    socket.look(60.0, 32.0, 10.0).await;
    let mut entered = BTreeSet::new();
    while entered.len() < 2 {
        let (chunk, News::Snapshot(view)) = socket.next().await.unwrap() else { panic!() };
        assert_eq!(view.get(ObjectId(1)), (chunk == HOME).then_some(&there_before));
        entered.insert(chunk);
    }
    assert_eq!(entered, [HOME, ChunkId::overworld(1, 0)].into());

    let change = |object, event| Ok((HOME, News::Changes(vec![(ObjectId(object), event)])));
    assert!(client.set(ChunkId::overworld(0, 1), ObjectId(1), 1).await.is_applied());
    assert!(client.clear(HOME, ObjectId(1)).await.is_applied());
    assert_eq!(socket.next().await, change(1, EntryEvent::Cleared));
    let fleeting =
        Content::new(2).with_payload("x").expiring_at(client.now().await.unwrap() + Duration::from_secs(3));
    let entry = client.set(HOME, ObjectId(2), fleeting).await.entry().cloned().unwrap();
    assert_eq!(socket.next().await, change(2, EntryEvent::Set(entry)));
    assert_eq!(socket.next().await, change(2, EntryEvent::Expired));

    socket.look(100.0, 32.0, 10.0).await;
    assert_eq!(socket.next().await, Ok((HOME, News::Forgotten)));
    socket.look(0.0, 0.0, 1e9).await;
    assert!(socket.next().await.unwrap_err().contains("the limit of 2048"));

    let mut foreign = url.into_client_request().unwrap();
    foreign.headers_mut().insert("origin", "https://example.com".parse().unwrap());
    assert!(connect_async(foreign).await.unwrap_err().to_string().contains("403"));
}

#[tokio::test]
async fn a_view_never_steps_back_or_misses_the_end_across_failovers() {
    let mut cluster = cluster(Shape { workers: 3, gateways: 2, ..Shape::default() }).await;
    let (client, quiet) = (cluster.client(), ObjectId(2));
    let load = Counters::start(cluster.servers().pipeline(), 4);
    load.advance().await;
    assert!(client.set(HOME, quiet, 1).await.is_applied());
    let mut watch = cluster.servers().watch(Area::Chunk(HOME));
    let WatchEvent::Entered(_, mut view) = watch.next().await.unwrap() else { panic!() };
    let faults = async {
        let holder = cluster.holder(HOME).await;
        cluster.workers[holder].kill();
        load.advance().await;
        let holder = cluster.holder(HOME).await;
        assert!(cluster.workers[holder].terminate().await.success());
        load.advance().await;
        cluster.gateways[0].kill();
        load.advance().await;
        let last = load.finish().await[0].value;
        assert!(client.clear(HOME, quiet).await.is_applied());
        last
    };
    let follow = async {
        loop {
            match watch.next().await.unwrap() {
                WatchEvent::Changed(HOME, COUNTER, EntryEvent::Set(entry)) => {
                    assert!(entry.value > view.get(COUNTER).unwrap().value);
                    view.apply(COUNTER, &EntryEvent::Set(entry));
                }
                WatchEvent::Changed(HOME, object, EntryEvent::Cleared) if object == quiet => break,
                other => panic!("{other:?}"),
            }
        }
    };
    let (last, ()) = tokio::join!(faults, follow);
    assert_eq!(watch.view(HOME).unwrap().get(COUNTER).unwrap().value, last);
}
