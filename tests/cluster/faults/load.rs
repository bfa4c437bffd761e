//! Work that goes on through a fault, and the audit of it afterwards.

use leasehold_client::{ChunkId, Demand, Outcome, Scope};
use leasehold_proto::MAX_TIMEOUT;
use leasehold_tests::{
    Cluster,
    counters::{self, Counters},
    until,
    yard::{Command, MINE, TRACK},
};

use super::{HOME, audit_entities, diaries, restart_all, simulate};
use crate::entities::order;

pub fn track() -> Vec<ChunkId> {
    (0..TRACK as i32 / 16).map(|x| ChunkId::overworld(x, 0)).collect()
}

/// Entities that cross chunks, mine ore from afar and pass it to each other.
pub struct Shuttles {
    count: usize,
    _demand: (Scope, Demand),
}

impl Shuttles {
    pub async fn start(cluster: &Cluster, count: usize) -> Self {
        let shuttles = Self { count, _demand: simulate(cluster, track()).await };
        order(cluster, HOME, Command::Shuttles(count as u32)).await;
        shuttles.advance(cluster).await;
        shuttles
    }

    pub async fn advance(&self, cluster: &Cluster) {
        let before = diaries(cluster).await;
        assert_eq!(before.len(), self.count);
        until("every shuttle has crossed again", async || {
            diaries(cluster).await.iter().all(|(id, now)| now.crossings > before[id].crossings)
        })
        .await;
    }

    /// Stops them, and checks that all are there with just the ore that was mined.
    pub async fn finish(self, cluster: &Cluster) {
        // The first demand may have ended with its gateway.
        let _demand = simulate(cluster, track()).await;
        for some in Vec::from_iter(diaries(cluster).await.into_keys()).chunks(50) {
            order(cluster, HOME, Command::All(some.iter().map(|id| Command::Park.to(*id)).collect())).await;
        }
        until("all are parked", async || diaries(cluster).await.values().all(|diary| !diary.is_shuttling))
            .await;
        cluster
            .await_status("no ore is on its way", |status| {
                status.store.is_some_and(|store| store.parcels == 0)
            })
            .await;
        let listed = cluster.servers().with_timeout(MAX_TIMEOUT).client().list(MINE).await;
        let Outcome::Listed(taken) = listed else { panic!("{listed:?}") };
        let mined: u32 = taken.iter().map(|(_, entry)| entry.value).sum();
        let held: u32 = diaries(cluster).await.values().map(|diary| diary.ore).sum();
        assert_eq!((held, taken.len()), (mined, self.count));
        audit_entities(cluster, self.count).await;
    }
}

pub struct Load {
    pub counters: Counters,
    shuttles: Shuttles,
}

impl Load {
    pub async fn start(cluster: &Cluster) -> Self {
        let counters = Counters::start(cluster.servers().pipeline(), 8);
        counters.advance().await;
        Self { counters, shuttles: Shuttles::start(cluster, 20).await }
    }

    /// After a full restart each acknowledged change is there, no refused one is, and each entity and item exists once.
    pub async fn audit(self, cluster: &mut Cluster) {
        let acknowledged = self.counters.finish().await;
        restart_all(cluster).await;
        counters::audit(cluster.servers().pipeline(), &acknowledged).await;
        self.shuttles.finish(cluster).await;
    }
}
