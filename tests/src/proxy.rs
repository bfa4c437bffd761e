use std::{
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::{mpsc, watch},
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep_until},
};

const READ_BYTES: usize = 64 << 10;
const QUEUED_READS: usize = 256;
/// A ping's answer and a window update of HTTP/2 take this much together, and are no reply.
const CHATTER_BYTES: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    ToServer,
    ToClient,
    Both,
}

#[derive(Clone, Copy, Default)]
struct Flow {
    is_frozen: bool,
    /// Connections are numbered as they are accepted.
    discards_below: u64,
    delay: Duration,
}

#[derive(Default)]
struct State {
    /// By [`Way`].
    flows: [Flow; 2],
    accepted: u64,
    marker: Option<Vec<u8>>,
    swallowed: u64,
}

/// Passes loopback connections on, as badly as it is told to. It runs on the runtime that made it.
pub struct Proxy {
    pub address: String,
    pub url: String,
    state: watch::Sender<State>,
    task: JoinHandle<()>,
}

impl Proxy {
    /// While nothing listens at `target`, it closes the connections that it accepts.
    pub async fn to(target: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let address = listener.local_addr().expect("it is bound").to_string();
        let state = watch::Sender::new(State::default());
        let task = tokio::spawn(accept(listener, target.to_owned(), state.clone()));
        Self { url: format!("http://{address}"), address, state, task }
    }

    /// Bytes and closes wait until it is healed, on open connections and on new ones.
    pub fn freeze(&self, way: Way) {
        self.change(way, |flow| flow.is_frozen = true);
    }

    /// Bytes and closes are lost, on open connections and on new ones.
    pub fn discard(&self, way: Way) {
        self.change(way, |flow| flow.discards_below = u64::MAX);
    }

    /// The same, but new connections work.
    pub fn discard_on_open_connections(&self, way: Way) {
        let accepted = self.accepted();
        self.change(way, |flow| flow.discards_below = accepted);
    }

    pub fn delay(&self, way: Way, delay: Duration) {
        self.change(way, |flow| flow.delay = delay);
    }

    /// Ends all of these. Connections that have lost bytes are closed.
    pub fn heal(&self) {
        self.change(Way::Both, |flow| *flow = Flow::default());
    }

    /// Passes on the next request that has these bytes in it, and closes its connection in place of the reply.
    /// The future ends when that has happened.
    pub fn swallow_reply_to(&self, marker: &[u8]) -> impl Future<Output = ()> + use<> {
        let (before, mut state) = (self.state.borrow().swallowed, self.state.subscribe());
        self.state.send_modify(|state| state.marker = Some(marker.into()));
        async move { drop(state.wait_for(|state| state.swallowed > before).await.expect("the proxy lives")) }
    }

    /// How many connections it has accepted.
    pub fn accepted(&self) -> u64 {
        self.state.borrow().accepted
    }

    fn change(&self, way: Way, change: impl Fn(&mut Flow)) {
        self.state.send_modify(|state| match way {
            Way::Both => state.flows.iter_mut().for_each(change),
            one => change(&mut state.flows[one as usize]),
        });
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(listener: TcpListener, target: String, state: watch::Sender<State>) {
    let mut connections = JoinSet::new();
    for number in 0..=u64::MAX {
        let (client, _) = listener.accept().await.expect("the test has descriptors left");
        while connections.try_join_next().is_some() {}
        state.send_modify(|state| state.accepted += 1);
        let (has_lost, swallows) = Default::default();
        let connection = Connection { number, state: state.clone(), has_lost, swallows };
        connections.spawn(connection.serve(client, target.clone()));
    }
}

struct Connection {
    number: u64,
    state: watch::Sender<State>,
    has_lost: AtomicBool,
    swallows: AtomicBool,
}

impl Connection {
    async fn serve(self, mut client: TcpStream, target: String) -> io::Result<()> {
        let mut server = TcpStream::connect(target).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        let both_ways = futures::future::try_join(
            self.carry(Way::ToServer, from_client, to_server),
            self.carry(Way::ToClient, from_server, to_client),
        );
        let is_healed = |state: &State| {
            self.has_lost.load(Relaxed) && state.flows.iter().all(|flow| flow.discards_below <= self.number)
        };
        let mut state = self.state.subscribe();
        tokio::select! {
            biased;
            _ = state.wait_for(is_healed) => Ok(()),
            carried = both_ways => carried.map(drop),
        }
    }

    /// No bytes stand for the close.
    async fn carry(&self, way: Way, mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> io::Result<()> {
        let (queue, mut queued) = mpsc::channel::<(Instant, Vec<u8>)>(QUEUED_READS);
        let read = async move {
            let mut buffer = vec![0; READ_BYTES];
            loop {
                let count = from.read(&mut buffer).await.unwrap_or(0);
                if queue.send((Instant::now(), buffer[..count].into())).await.is_err() || count == 0 {
                    return Ok(());
                }
            }
        };
        let write = async {
            while let Some((read_at, bytes)) = queued.recv().await {
                self.watch_for_marker(way, &bytes)?;
                match self.passes(way, read_at).await {
                    true if bytes.is_empty() => to.shutdown().await?,
                    true => to.write_all(&bytes).await?,
                    false => {}
                }
            }
            Ok(())
        };
        futures::future::try_join(read, write).await.map(drop)
    }

    /// Waits out a delay or a freeze, and says whether the bytes then go on.
    async fn passes(&self, way: Way, read_at: Instant) -> bool {
        let delay = self.state.borrow().flows[way as usize].delay;
        if !delay.is_zero() {
            sleep_until(read_at + delay).await;
        }
        let mut state = self.state.subscribe();
        let state = state.wait_for(|state| !state.flows[way as usize].is_frozen).await.expect("we hold it");
        let is_lost = self.number < state.flows[way as usize].discards_below;
        self.has_lost.fetch_or(is_lost, Relaxed);
        !is_lost
    }

    fn watch_for_marker(&self, way: Way, bytes: &[u8]) -> io::Result<()> {
        if way == Way::ToServer {
            let is_there = |marker: &mut Vec<u8>| bytes.windows(marker.len()).any(|window| window == marker);
            self.state.send_if_modified(|state| {
                self.swallows.fetch_or(state.marker.take_if(is_there).is_some(), Relaxed);
                false
            });
        } else if self.swallows.load(Relaxed) && bytes.len() > CHATTER_BYTES {
            self.state.send_modify(|state| state.swallowed += 1);
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(())
    }
}
