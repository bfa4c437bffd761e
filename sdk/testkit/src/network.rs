//! Seeded delays, losses and partitions between hosts.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use leasehold_game::Random;
use leasehold_proto::{
    LinkError, Replies,
    grpc::{KEEPALIVE_INTERVAL, KEEPALIVE_TIMEOUT},
};
use leasehold_store::StoreError;
use leasehold_world::{Map, Set};
use parking_lot::Mutex;
use rand::{Rng, RngExt, SeedableRng};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};
use tokio_util::sync::CancellationToken;

const USUAL_DELAY: Duration = Duration::from_millis(2);

/// A machine. It outlasts the processes that run on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(u64);

impl Host {
    /// All players and services.
    pub const CLIENTS: Self = Self(0);
    pub const STORE: Self = Self(1);
    pub const DIRECTORY: Self = Self(2);

    /// That of the role with this name.
    pub fn of(name: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        Self(hasher.finish())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Frozen,
    Down,
}

/// Why a call has no answer.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Loss {
    #[error("nothing listens there")]
    Refused,
    #[error("the simulated network lost it")]
    Unanswered,
}

impl From<Loss> for LinkError {
    fn from(loss: Loss) -> Self {
        match loss {
            Loss::Refused => Self::Unsent(loss.to_string()),
            Loss::Unanswered => Self::Broken(loss.to_string()),
        }
    }
}

impl From<Loss> for StoreError {
    fn from(loss: Loss) -> Self {
        Self::Unavailable(loss.to_string())
    }
}

struct State {
    random: Random,
    trouble_share: f64,
    trouble_delay: Duration,
    /// Each from one host to another.
    partitions: Set<(Host, Host)>,
    conditions: Map<Host, Condition>,
    /// All that passes between two hosts shares one connection, as in HTTP/2. The lower host comes first.
    connections: Map<(Host, Host), CancellationToken>,
    started: Instant,
    deliveries: DefaultHasher,
}

impl State {
    fn has_trouble(&mut self) -> bool {
        self.random.random_bool(self.trouble_share)
    }

    fn delay(&mut self) -> Duration {
        let longest = if self.has_trouble() { self.trouble_delay } else { USUAL_DELAY };
        self.random.random_range(Duration::ZERO..=longest)
    }

    fn holds_back(&self, from: Host, to: Host) -> bool {
        self.partitions.contains(&(from, to))
            || [from, to].iter().any(|host| self.conditions.get(host) == Some(&Condition::Frozen))
    }
}

#[derive(Clone)]
pub struct Network(Arc<(Mutex<State>, Notify)>);

impl Network {
    pub(crate) fn new(seed: u64) -> Self {
        let state = State {
            random: Random::seed_from_u64(seed),
            trouble_share: 0.0,
            trouble_delay: Duration::ZERO,
            partitions: Set::default(),
            conditions: Map::default(),
            connections: Map::default(),
            started: Instant::now(),
            deliveries: DefaultHasher::new(),
        };
        Self(Arc::new((Mutex::new(state), Notify::new())))
    }

    /// From now on, this share of calls is held up for as long as `delay`, or loses its reply.
    pub fn set_trouble(&self, share: f64, delay: Duration) {
        let mut state = self.state();
        (state.trouble_share, state.trouble_delay) = (share, delay);
    }

    /// What goes this one way is held back until the partition ends, and then arrives however late that is.
    /// Its connection breaks when a real one's keepalive would.
    pub fn set_partitioned(&self, from: Host, to: Host, is_partitioned: bool) {
        if is_partitioned {
            self.state().partitions.insert((from, to));
        } else {
            self.state().partitions.swap_remove(&(from, to));
            self.mended().notify_waiters();
        }
    }

    /// Breaks each call and stream between the two. Calls that were sent still arrive.
    pub fn cut(&self, one: Host, other: Host) {
        let connection = self.state().connections.swap_remove(&(one.min(other), one.max(other)));
        connection.inspect(CancellationToken::cancel);
    }

    /// A digest of when each message so far was delivered. Two runs of one seed agree on it.
    pub fn fingerprint(&self) -> u64 {
        self.state().deliveries.finish()
    }

    pub(crate) fn cut_all(&self, host: Host) {
        let touches = |(one, other): &(Host, Host), _: &mut _| [one, other].contains(&&host);
        let connections = Vec::from_iter(self.state().connections.extract_if(.., touches));
        connections.iter().for_each(|(_, connection)| connection.cancel());
    }

    pub(crate) fn set_condition(&self, host: Host, condition: Option<Condition>) {
        match condition {
            Some(condition) => self.state().conditions.insert(host, condition),
            None => self.state().conditions.swap_remove(&host),
        };
        self.mended().notify_waiters();
    }

    pub(crate) fn random(&self) -> u64 {
        self.state().random.next_u64()
    }

    pub(crate) fn connect(&self, near: Host, far: Host) -> Connection {
        let mut state = self.state();
        let broken = state.connections.entry((near.min(far), near.max(far))).or_default();
        if broken.is_cancelled() {
            *broken = CancellationToken::new();
        }
        Connection { network: self.clone(), near, far, broken: broken.clone() }
    }

    fn state(&self) -> parking_lot::MutexGuard<'_, State> {
        self.0.0.lock()
    }

    fn mended(&self) -> &Notify {
        &self.0.1
    }
}

#[derive(Clone)]
pub(crate) struct Connection {
    network: Network,
    near: Host,
    far: Host,
    broken: CancellationToken,
}

impl Connection {
    pub fn is_refused(&self) -> bool {
        self.network.state().conditions.get(&self.far) == Some(&Condition::Down)
    }

    /// The call arrives even if its caller has given up or crashed by then.
    pub fn call<T, F>(self, call: F) -> impl Future<Output = Result<T, Loss>> + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        let broken = self.broken.clone();
        let round_trip = tokio::spawn(async move {
            self.travel(self.near, self.far).await;
            let reply = if self.is_refused() { Err(Loss::Refused) } else { Ok(call.await) };
            self.travel(self.far, self.near).await;
            if self.network.state().has_trouble() { Err(Loss::Unanswered) } else { reply }
        });
        async move {
            let reply = broken.run_until_cancelled(round_trip).await.ok_or(Loss::Unanswered)?;
            reply.expect("the callee does not panic")
        }
    }

    pub fn carry_out<T: Send + 'static>(&self, items: BoxStream<'static, T>) -> BoxStream<'static, T> {
        self.carry(self.near, self.far, items)
    }

    pub fn carry_back<T: Send + 'static>(&self, items: BoxStream<'static, T>) -> BoxStream<'static, T> {
        self.carry(self.far, self.near, items)
    }

    /// If the connection breaks, they end in an error.
    pub fn replies<T: Send + 'static>(&self, replies: Replies<T>) -> Replies<T> {
        let broken = self.broken.clone();
        let error = async move { broken.is_cancelled().then(|| Err(Loss::Unanswered.into())) };
        self.carry_back(replies).chain(stream::once(error).filter_map(std::future::ready)).boxed()
    }

    /// As [`carry_back`](Self::carry_back), but one at a time and with no delay, so that nothing is buffered.
    pub fn pass_back<T: Send + 'static>(self, items: BoxStream<'static, T>) -> BoxStream<'static, T> {
        let broken = self.broken.clone().cancelled_owned();
        let items = async_stream::stream! {
            for await item in items {
                self.await_passage(self.far, self.near).await;
                yield item;
            }
        };
        items.take_until(broken).boxed()
    }

    /// Items keep their order, and those that are ready together travel together.
    fn carry<T: Send + 'static>(
        &self,
        from: Host,
        to: Host,
        items: BoxStream<'static, T>,
    ) -> BoxStream<'static, T> {
        let connection = self.clone();
        let items = async_stream::stream! {
            for await ready in items.ready_chunks(1024) {
                connection.travel(from, to).await;
                for item in ready {
                    yield item;
                }
            }
        };
        items.take_until(self.broken.clone().cancelled_owned()).boxed()
    }

    async fn travel(&self, from: Host, to: Host) {
        let delay = self.network.state().delay();
        sleep(delay).await;
        self.await_passage(from, to).await;
        let state = &mut *self.network.state();
        state.started.elapsed().hash(&mut state.deliveries);
    }

    async fn await_passage(&self, from: Host, to: Host) {
        let given_up_at = Instant::now() + KEEPALIVE_INTERVAL + KEEPALIVE_TIMEOUT;
        while self.network.state().holds_back(from, to) {
            let mended = self.network.mended().notified();
            if self.broken.is_cancelled() {
                mended.await;
            } else if timeout_at(given_up_at, mended).await.is_err() {
                self.broken.cancel();
            }
        }
    }
}
