//! The store's host: its process, and the cluster's one wall clock.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use leasehold_store::{Call, MemoryStore, Reply, Store, StoreError, WallClock};
use leasehold_world::UtcMillis;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::{
    far::Far,
    network::{Condition, Host, Network},
};

/// The wall clock when a simulation starts: the first moment of 2030.
const START: UtcMillis = UtcMillis(1_893_456_000_000);

struct Clock {
    set_to: UtcMillis,
    set_at: Instant,
    rate: f64,
}

impl Clock {
    fn read(&self) -> UtcMillis {
        self.set_to + self.set_at.elapsed().mul_f64(self.rate)
    }
}

pub struct StoreHost {
    network: Network,
    pub(crate) store: Arc<MemoryStore>,
    clock: Arc<Mutex<Clock>>,
    delay: Mutex<Duration>,
}

impl StoreHost {
    pub(crate) fn new(network: Network) -> Self {
        let clock = Arc::new(Mutex::new(Clock { set_to: START, set_at: Instant::now(), rate: 1.0 }));
        let wall = clock.clone();
        let store = Arc::new(MemoryStore::new(WallClock(Arc::new(move || wall.lock().read()))));
        Self { network, store, clock, delay: Mutex::default() }
    }

    /// From now on, each reply comes this much later.
    pub fn set_delay(&self, delay: Duration) {
        *self.delay.lock() = delay;
    }

    /// While it is away, no role reaches it.
    pub fn set_away(&self, is_away: bool) {
        self.network.set_condition(Host::STORE, is_away.then_some(Condition::Down));
    }

    /// It forgets all that it has not written, and is away until it is told otherwise.
    pub fn crash(&self) {
        self.set_away(true);
        self.network.cut_all(Host::STORE);
        self.store.restart();
    }

    /// Moves the wall clock, either way, and has it run at `rate` times the speed of every other clock.
    pub fn set_clock(&self, jump_ms: i64, rate: f64) {
        let mut clock = self.clock.lock();
        let set_to = UtcMillis(clock.read().0.saturating_add_signed(jump_ms));
        *clock = Clock { set_to, set_at: Instant::now(), rate };
    }
}

impl Store for Far<StoreHost> {
    fn call(&self, call: Call) -> BoxFuture<'static, Result<Reply, StoreError>> {
        self.ask(|host| async move {
            let (reply, delay) = (host.store.call(call).await, *host.delay.lock());
            if !delay.is_zero() {
                sleep(delay).await;
            }
            reply
        })
    }
}
