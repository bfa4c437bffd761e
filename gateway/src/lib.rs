//! The gateway: it routes callers' requests to workers, and fans changes out to watchers. It keeps nothing
//! durable, so a client may reconnect to any gateway.

mod api;
mod driver;
mod hub;
mod routing;
mod watch;
mod websocket;

use std::sync::Arc;

use hub::Hub;
use leasehold_cluster::{Peers, SharedSet, links::Links, table::Table};
use leasehold_plan::Plan;
use leasehold_proto::{ServerClock, exchange::SenderId};
use leasehold_world::{UnitId, UtcMillis, WorldId};
use parking_lot::{Mutex, RwLock};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use tokio::time::Instant;
pub use watch::WatchError;

/// Cheap to clone. It does nothing until [`run`](Self::run) is awaited.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

struct Shared {
    links: Arc<dyn Links>,
    cluster: RwLock<Cluster>,
    /// Locked after `cluster`, where both are held.
    hub: Mutex<Hub>,
    demand: SharedSet<UnitId>,
    clock: Mutex<ServerClock>,
    random: Mutex<SmallRng>,
}

/// What the lease directory says.
struct Cluster {
    table: Table,
    peers: Peers,
    world: Option<(WorldId, Arc<Plan>)>,
}

impl Gateway {
    pub fn new(links: Arc<dyn Links>, seed: u64) -> Self {
        let demand = SharedSet::default();
        Self(Arc::new(Shared {
            cluster: RwLock::new(Cluster {
                table: Table::default(),
                peers: Peers::new(links.clone()),
                world: None,
            }),
            links,
            hub: Mutex::new(Hub::new(demand.clone())),
            demand,
            clock: Mutex::default(),
            random: Mutex::new(SmallRng::seed_from_u64(seed)),
        }))
    }

    /// The server's time, once a worker has told it.
    fn now(&self) -> Option<UtcMillis> {
        self.0.clock.lock().at(Instant::now())
    }

    fn new_sender(&self) -> SenderId {
        SenderId(self.0.random.lock().next_u64())
    }
}
