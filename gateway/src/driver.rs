//! Follows the lease directory, and keeps one stream of frames from each worker.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use leasehold_cluster::{
    Peer, SharedSet, Waiting,
    demand::{self, Owner},
    directory::{Directory, Update},
    table::{Key, WorldError, publish},
};
use leasehold_world::{ChunkId, Incarnation, UnitId};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::Gateway;

const RECONNECT_DELAY: Duration = Duration::from_millis(50);
/// Workers send the time several times a second, so a stream that is quiet this long is dead.
const FEED_SILENCE: Duration = Duration::from_secs(3);

struct NewFeed {
    worker: Incarnation,
    peer: Peer,
    subscriptions: SharedSet<ChunkId>,
}

impl Gateway {
    /// Runs until it is dropped, or meets another world.
    pub async fn run(&self, directory: &dyn Directory) -> Result<(), WorldError> {
        let leader = watch::Sender::new(None);
        let follow = async {
            let mut updates = directory.watch();
            let mut feeds = FuturesUnordered::new();
            let mut waiting = Waiting::default();
            loop {
                tokio::select! {
                    biased;
                    Some(update) = updates.next() => {
                        feeds.extend(self.on_update(update)?.into_iter().map(|feed| self.read_feed(feed)));
                        publish(&leader, self.0.cluster.read().table.leader_address());
                    }
                    Some(_) = feeds.next() => {}
                    () = sleep(Duration::from_secs(1)), if feeds.is_empty() => {
                        waiting.say("a worker", "no coordinator has listed one");
                    }
                }
            }
        };
        let never = CancellationToken::new();
        tokio::select! {
            biased;
            failed = follow => failed,
            () = demand::attend(&*self.0.links, leader.subscribe(), Owner::Gateway, &self.0.demand, &never) => Ok(()),
        }
    }

    fn on_update(&self, update: Update) -> Result<Vec<NewFeed>, WorldError> {
        let cluster = &mut *self.0.cluster.write();
        let changed = cluster.table.apply(update);
        if let Some(world) = cluster.table.world.as_ref().filter(|_| changed.contains(&Key::World)) {
            world.require(cluster.world.as_ref().map_or(world.id, |(own, _)| *own))?;
            cluster.world = Some((world.id, Arc::new(world.plan()?)));
        }
        cluster.peers.follow(&cluster.table);
        let mut hub = self.0.hub.lock();
        let added = hub.follow_workers(&cluster.table);
        for key in changed {
            if let Key::Lease(UnitId::Chunk(chunk)) = key {
                hub.follow_lease(chunk, &cluster.table);
            }
        }
        let new_feed = |(worker, subscriptions)| NewFeed {
            worker,
            peer: cluster.peers.all()[&worker].clone(),
            subscriptions,
        };
        Ok(added.into_iter().map(new_feed).collect())
    }

    /// Ends when the worker is gone.
    async fn read_feed(&self, NewFeed { worker, peer, subscriptions }: NewFeed) {
        let read = async {
            loop {
                let mut feeds = peer.link.replicate(subscriptions.follow());
                while let Ok(Some(Ok(feed))) = timeout(FEED_SILENCE, feeds.next()).await {
                    self.0.clock.lock().hear(feed.now, Instant::now());
                    if let Err(error) = self.0.hub.lock().on_feed(worker, feed) {
                        tracing::error!(%worker, "a frame cannot be read: {error}");
                        break;
                    }
                }
                sleep(RECONNECT_DELAY).await;
            }
        };
        peer.gone.run_until_cancelled(read).await;
    }
}
