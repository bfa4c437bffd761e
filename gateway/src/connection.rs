//! What watchers' and players' connections share.

use std::time::Duration;

use leasehold_proto::{BadMessage, DEFAULT_TIMEOUT, v1};
use tokio::time::{Instant, sleep};

use crate::{
    Cluster, Gateway,
    access::Denied,
    hub::{Farewell, Hub, WatcherId},
};

const MAX_CONNECTIONS: usize = 50_000;
const READY_CHECK: Duration = Duration::from_millis(10);

/// Why the gateway closed a connection.
#[derive(Debug, thiserror::Error)]
pub enum Closed {
    #[error(transparent)]
    BadMessage(#[from] BadMessage),
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error(transparent)]
    Farewell(#[from] Farewell),
    #[error("the world is not running yet")]
    NotReady,
    #[error("the gateway has its limit of {MAX_CONNECTIONS} connections")]
    Full,
}

/// A place in the hub, for as long as this lives.
pub(crate) struct Seat {
    gateway: Gateway,
    pub id: WatcherId,
}

impl Seat {
    pub fn take(
        gateway: &Gateway,
        add: impl FnOnce(&mut Hub, &Cluster) -> WatcherId,
    ) -> Result<Self, Closed> {
        let (cluster, mut hub) = (gateway.0.cluster.read(), gateway.0.hub.lock());
        if hub.watcher_count() >= MAX_CONNECTIONS {
            return Err(Closed::Full);
        }
        Ok(Self { gateway: gateway.clone(), id: add(&mut hub, &cluster) })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.gateway.0.hub.lock().remove_watcher(self.id);
    }
}

impl Gateway {
    /// Waits a while for the world and its clock to be known.
    pub(crate) async fn welcome(&self) -> Result<v1::Welcome, Closed> {
        let deadline = Instant::now() + DEFAULT_TIMEOUT;
        while Instant::now() < deadline {
            let world = self.0.cluster.read().world.clone();
            if let Some((id, plan)) = world.filter(|_| self.now().is_some()) {
                return Ok(v1::Welcome { world_id: id.0, seed: plan.seed, chunk_size: plan.grid.chunk_size });
            }
            sleep(READY_CHECK).await;
        }
        Err(Closed::NotReady)
    }
}
