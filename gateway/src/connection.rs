//! What watchers' and players' connections share.

use std::time::Duration;

use leasehold_proto::{BadMessage, DEFAULT_TIMEOUT, v1};
use leasehold_world::limits::PENDING_INPUTS;
use tokio::time::{Instant, sleep};

use crate::{
    Cluster, Gateway,
    access::Denied,
    hub::{Farewell, Hub, WatcherId},
};

/// Players and watchers of one gateway, on both its ports.
pub const MAX_CONNECTIONS: usize = 50_000;
pub const MESSAGE_BYTES: usize = 16 << 10;
pub const HELLO_LIMIT: Duration = Duration::from_secs(10);
pub const PROTOCOL: u32 = v1::Protocol::Current as u32;
const INPUTS_PER_SECOND: u32 = 250;
/// What may come at once. A client that resumes, or whose network has stalled, sends a full window.
const INPUT_BURST: u32 = 4 * PENDING_INPUTS as u32;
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
    #[error("the gateway has its limit of {0} connections")]
    Full(usize),
    #[error("too many clients are connecting at once")]
    Crowded,
    #[error("no Hello came within {HELLO_LIMIT:?}")]
    NoHello,
    #[error("a message may have {MESSAGE_BYTES} bytes at most")]
    TooLarge,
    #[error("a client may send {INPUTS_PER_SECOND} inputs or other messages a second at most")]
    TooFast,
    #[error("this client speaks protocol {0} and the server {PROTOCOL}: reload the page, or update the game")]
    OldClient(u32),
    #[error(
        "this client speaks protocol {0} and the server {PROTOCOL}: upgrade the server, or use an earlier client"
    )]
    NewClient(u32),
}

/// How much a client may still send.
#[derive(Default)]
pub(crate) struct Allowance {
    paid_until: Option<Instant>,
}

impl Allowance {
    pub fn spend(&mut self, count: u32) -> Result<(), Closed> {
        let (now, price) = (Instant::now(), Duration::from_secs(1) / INPUTS_PER_SECOND);
        let paid_until = self.paid_until.map_or(now, |time| time.max(now)) + price * count;
        self.paid_until = Some(paid_until);
        if paid_until > now + price * INPUT_BURST { Err(Closed::TooFast) } else { Ok(()) }
    }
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
            return Err(Closed::Full(MAX_CONNECTIONS));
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
