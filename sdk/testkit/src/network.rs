//! Puts seeded delays and losses between a caller and anything that it calls.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::BoxStream};
use leasehold_cluster::{
    Delta,
    directory::{Change, Directory, DirectoryError, MemoryDirectory, SessionId, Update},
    links::{CoordinatorLink, Feed, Report, Survey, Uplink, Whereabouts, WorkerLink},
};
use leasehold_game::Random;
use leasehold_proto::{
    LinkError, Replies,
    exchange::{Answers, Batch, Exchange},
    v1::{self, LeasePage, WorkerStatus},
};
use leasehold_store::{Call, Reply, Store, StoreError};
use leasehold_world::demand::{Answer, AskId};
use parking_lot::Mutex;
use rand::{Rng, RngExt, SeedableRng};
use tokio::time::{Instant, sleep};

const USUAL_DELAY: Duration = Duration::from_millis(2);
const LOST: &str = "the simulated network lost it";

struct State {
    random: Random,
    trouble_share: f64,
    trouble_delay: Duration,
    store_delay: Duration,
    is_store_away: bool,
    started: Instant,
    deliveries: DefaultHasher,
}

#[derive(Clone)]
pub struct Network(Arc<Mutex<State>>);

impl Network {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            random: Random::seed_from_u64(seed),
            trouble_share: 0.0,
            trouble_delay: Duration::ZERO,
            store_delay: Duration::ZERO,
            is_store_away: false,
            started: Instant::now(),
            deliveries: DefaultHasher::new(),
        })))
    }

    pub fn random(&self) -> u64 {
        self.0.lock().random.next_u64()
    }

    pub fn set_trouble(&self, share: f64, delay: Duration) {
        let mut state = self.0.lock();
        (state.trouble_share, state.trouble_delay) = (share, delay);
    }

    pub fn set_store_delay(&self, delay: Duration) {
        self.0.lock().store_delay = delay;
    }

    pub fn set_store_away(&self, is_away: bool) {
        self.0.lock().is_store_away = is_away;
    }

    pub fn fingerprint(&self) -> u64 {
        self.0.lock().deliveries.finish()
    }

    fn has_trouble(&self) -> bool {
        let state = &mut *self.0.lock();
        state.random.random_bool(state.trouble_share)
    }

    async fn travel(&self) {
        let longest = if self.has_trouble() { self.0.lock().trouble_delay } else { USUAL_DELAY };
        let delay = self.0.lock().random.random_range(Duration::ZERO..=longest);
        sleep(delay).await;
        let state = &mut *self.0.lock();
        state.started.elapsed().hash(&mut state.deliveries);
    }

    /// The call arrives even if its caller has given up or crashed by then. `None` is a lost reply.
    fn call<T, F>(&self, call: F) -> impl Future<Output = Option<T>> + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        let network = self.clone();
        let round_trip = tokio::spawn(async move {
            network.travel().await;
            let reply = call.await;
            network.travel().await;
            (!network.has_trouble()).then_some(reply)
        });
        round_trip.map(|reply| reply.expect("the callee does not panic"))
    }

    /// Items keep their order, and those that are ready together travel together.
    pub fn carry<T: Send + 'static>(&self, items: BoxStream<'static, T>) -> BoxStream<'static, T> {
        let network = self.clone();
        async_stream::stream! {
            for await ready in items.ready_chunks(1024) {
                network.travel().await;
                for item in ready {
                    yield item;
                }
            }
        }
        .boxed()
    }

    fn stream<T: Send + 'static>(&self, open: impl FnOnce() -> Replies<T> + Send + 'static) -> Replies<T> {
        let network = self.clone();
        let opened = self.call(async { open() }).map(move |replies| match replies {
            Some(replies) => network.carry(replies),
            None => futures::stream::iter([Err(LinkError::Broken(LOST.into()))]).boxed(),
        });
        opened.flatten_stream().boxed()
    }
}

/// Something on the other side of the network.
pub struct Far<T: ?Sized> {
    pub network: Network,
    pub target: Arc<T>,
}

impl<T: ?Sized + Send + Sync + 'static> Far<T> {
    fn ask<V, E, F>(
        &self,
        lost: fn(String) -> E,
        call: impl FnOnce(Arc<T>) -> F,
    ) -> BoxFuture<'static, Result<V, E>>
    where
        V: Send + 'static,
        E: Send + 'static,
        F: Future<Output = Result<V, E>> + Send + 'static,
    {
        self.network
            .call(call(self.target.clone()))
            .map(move |reply| reply.ok_or_else(|| lost(LOST.into()))?)
            .boxed()
    }
}

impl Store for Far<dyn Store> {
    fn call(&self, call: Call) -> BoxFuture<'static, Result<Reply, StoreError>> {
        let State { store_delay: delay, is_store_away, .. } = *self.network.0.lock();
        self.ask(StoreError::Unavailable, |store| async move {
            if is_store_away {
                return Err(StoreError::Unavailable("it is away".into()));
            }
            let reply = store.call(call).await;
            if !delay.is_zero() {
                sleep(delay).await;
            }
            reply
        })
    }
}

impl<T: Exchange + ?Sized + 'static> Exchange for Far<T> {
    fn exchange(&self, batch: Batch) -> Replies<Answers> {
        let target = self.target.clone();
        self.network.stream(move || target.exchange(batch))
    }
}

#[async_trait]
impl WorkerLink for Far<dyn WorkerLink> {
    fn replicate(&self, uplink: BoxStream<'static, Uplink>) -> Replies<Feed> {
        let (worker, uplink) = (self.target.clone(), self.network.carry(uplink));
        self.network.stream(move || worker.replicate(uplink))
    }

    async fn wake(&self) -> Result<(), LinkError> {
        self.ask(LinkError::Broken, |worker| async move { worker.wake().await }).await
    }

    async fn describe(&self) -> Result<WorkerStatus, LinkError> {
        self.ask(LinkError::Broken, |worker| async move { worker.describe().await }).await
    }

    async fn survey(&self, space: leasehold_world::Space) -> Result<Survey, LinkError> {
        self.ask(LinkError::Broken, |worker| async move { worker.survey(space).await }).await
    }

    async fn whereabouts(&self) -> Result<Whereabouts, LinkError> {
        self.ask(LinkError::Broken, |worker| async move { worker.whereabouts().await }).await
    }

    async fn zone(&self, name: leasehold_world::Name) -> Result<v1::ZoneCensus, LinkError> {
        self.ask(LinkError::Broken, |worker| async move { worker.zone(name).await }).await
    }
}

#[async_trait]
impl CoordinatorLink for Far<dyn CoordinatorLink> {
    fn attend(&self, reports: BoxStream<'static, Report>) -> Replies<Delta<AskId, Answer>> {
        self.network.carry(self.target.attend(self.network.carry(reports)))
    }

    fn regions(&self, request: v1::ListRegionsRequest) -> Replies<v1::RegionPage> {
        let leader = self.target.clone();
        self.network.stream(move || leader.regions(request))
    }

    async fn retry(&self, region: String) -> Result<v1::RetryRegionReply, LinkError> {
        self.ask(LinkError::Broken, |leader| async move { leader.retry(region).await }).await
    }

    async fn describe_store(&self) -> Result<v1::ClusterStatus, LinkError> {
        self.ask(LinkError::Broken, |leader| async move { leader.describe_store().await }).await
    }

    fn leases(&self) -> Replies<LeasePage> {
        let leader = self.target.clone();
        self.network.stream(move || leader.leases())
    }

    fn maps(&self) -> Replies<v1::MapPage> {
        let leader = self.target.clone();
        self.network.stream(move || leader.maps())
    }

    fn bans(&self) -> Replies<v1::BanPage> {
        let leader = self.target.clone();
        self.network.stream(move || leader.bans())
    }

    async fn time(&self, request: v1::TimeRequest) -> Result<v1::Clock, LinkError> {
        self.ask(LinkError::Broken, |leader| async move { leader.time(request).await }).await
    }

    fn entities(&self, request: v1::ListEntitiesRequest) -> Replies<v1::EntityPage> {
        let leader = self.target.clone();
        self.network.stream(move || leader.entities(request))
    }

    async fn audit(&self) -> Result<v1::AuditReport, LinkError> {
        self.ask(LinkError::Broken, |leader| async move { leader.audit().await }).await
    }

    async fn overview(&self, request: v1::GetOverviewRequest) -> Result<v1::Overview, LinkError> {
        self.ask(LinkError::Broken, |leader| async move { leader.overview(request).await }).await
    }

    async fn drain(&self, request: v1::DrainWorkerRequest) -> Result<(), LinkError> {
        self.ask(LinkError::Broken, |leader| async move { leader.drain(request).await }).await
    }

    fn backup(&self) -> Replies<v1::BackupPart> {
        let leader = self.target.clone();
        self.network.stream(move || leader.backup())
    }

    async fn unpark(&self) -> Result<v1::UnparkReply, LinkError> {
        self.ask(LinkError::Broken, |leader| async move { leader.unpark().await }).await
    }
}

#[async_trait]
impl Directory for Far<MemoryDirectory> {
    fn watch(&self) -> BoxStream<'static, Update> {
        self.network.carry(self.target.watch())
    }

    async fn open_session(&self) -> Result<SessionId, DirectoryError> {
        self.ask(DirectoryError, |directory| async move { directory.open_session().await }).await
    }

    async fn renew(&self, session: SessionId) -> Result<bool, DirectoryError> {
        self.ask(DirectoryError, |directory| async move { directory.renew(session).await }).await
    }

    async fn close_session(&self, session: SessionId) -> Result<(), DirectoryError> {
        self.ask(DirectoryError, |directory| async move { directory.close_session(session).await }).await
    }

    async fn create(&self, key: &str, value: &str, session: SessionId) -> Result<(), DirectoryError> {
        let (key, value) = (key.to_owned(), value.to_owned());
        self.ask(DirectoryError, |directory| async move { directory.create(&key, &value, session).await })
            .await
    }

    async fn write_if(&self, (key, value): (&str, &str), changes: &[Change]) -> Result<bool, DirectoryError> {
        let (key, value, changes) = (key.to_owned(), value.to_owned(), changes.to_vec());
        self.ask(
            DirectoryError,
            |directory| async move { directory.write_if((&key, &value), &changes).await },
        )
        .await
    }
}
