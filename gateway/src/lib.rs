//! The gateway: it routes callers' requests to workers, and fans changes out to watchers. It keeps nothing
//! durable, so a client may reconnect to any gateway.

mod access;
mod api;
mod calls;
mod connection;
mod driver;
mod hub;
mod operations;
mod page;
mod play;
mod routing;
mod scopes;
mod tokens;
mod watch;
mod websocket;
mod wire;

use std::sync::Arc;

pub use access::{Access, check_account_name};
pub use api::{ApiPort, Workforce};
pub use connection::{Closed, MAX_CONNECTIONS};
use hub::Hub;
use leasehold_cluster::{
    Health, Peers,
    demand::Ledger,
    links::{CoordinatorLink, Links},
    table::Table,
};
use leasehold_plan::Plan;
use leasehold_proto::ServerClock;
use leasehold_world::{GatewayId, UtcMillis, WorldId};
use parking_lot::{Mutex, RwLock};
pub use play::Outlet;
use rand::{Rng, rngs::StdRng};
pub use tokens::{ApiTokens, Keys, PlayerTokens};
use tokio::time::Instant;

/// Cheap to clone. It does nothing until [`run`](Self::run) is awaited.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

struct Shared {
    links: Arc<dyn Links>,
    health: Health,
    cluster: RwLock<Cluster>,
    /// Locked after `cluster`, where both are held.
    hub: Mutex<Hub>,
    ledger: Ledger,
    listeners: Mutex<scopes::Listeners>,
    clock: Mutex<ServerClock>,
    random: Mutex<StdRng>,
}

/// What the lease directory says.
struct Cluster {
    table: Table,
    peers: Peers,
    leader: Option<Arc<dyn CoordinatorLink>>,
    world: Option<(WorldId, Arc<Plan>)>,
}

impl Gateway {
    /// Sessions' secrets come from `random`.
    pub fn new(links: Arc<dyn Links>, health: Health, mut random: StdRng) -> Self {
        let ledger = Ledger::default();
        Self(Arc::new(Shared {
            cluster: RwLock::new(Cluster {
                table: Table::default(),
                peers: Peers::new(links.clone()),
                leader: None,
                world: None,
            }),
            links,
            health,
            hub: Mutex::new(Hub::new(GatewayId(random.next_u64()), ledger.clone())),
            ledger,
            listeners: Mutex::default(),
            clock: Mutex::default(),
            random: Mutex::new(random),
        }))
    }

    /// The server's time, once a worker has told it.
    fn now(&self) -> Option<UtcMillis> {
        self.0.clock.lock().at(Instant::now())
    }

    fn random(&self) -> u64 {
        self.0.random.lock().next_u64()
    }
}
