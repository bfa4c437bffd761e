//! Operators' questions, which the gateway passes to the leader and the workers.

use std::{sync::Arc, time::Duration};

use futures::future::{join, join_all, try_join_all};
use leasehold_cluster::{Peer, links::CoordinatorLink, table::Contact};
use leasehold_proto::{LinkError, v1};
use leasehold_world::{Name, Set};
use tokio::time::timeout;

use crate::Gateway;

/// How long each process is waited for.
const ANSWER_LIMIT: Duration = Duration::from_secs(1);

async fn in_time<T>(answer: impl Future<Output = Result<T, LinkError>>) -> Result<T, LinkError> {
    timeout(ANSWER_LIMIT, answer)
        .await
        .map_err(|_| LinkError::Broken("a process did not answer in time".into()))?
}

async fn describe((Contact { name, address }, peer): (Contact, Peer)) -> v1::WorkerStatus {
    v1::WorkerStatus { name, address, ..in_time(peer.link.describe()).await.unwrap_or_default() }
}

impl Gateway {
    pub fn leader(&self) -> Result<Arc<dyn CoordinatorLink>, LinkError> {
        let leader = self.0.cluster.read().leader.clone();
        leader.ok_or_else(|| LinkError::Unsent("no coordinator leads just now".into()))
    }

    fn workers(&self) -> Vec<(Contact, Peer)> {
        let cluster = self.0.cluster.read();
        let mut workers: Vec<_> = cluster
            .peers
            .all()
            .iter()
            .map(|(id, peer)| (cluster.table.workers[id].clone(), peer.clone()))
            .collect();
        workers.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        workers
    }

    pub async fn status(&self) -> v1::ClusterStatus {
        let leader = self.0.cluster.read().table.leader.as_ref().map(|leader| leader.contact.name.clone());
        let from_store = in_time(async { self.leader()?.describe_store().await });
        let (workers, from_store) =
            join(join_all(self.workers().into_iter().map(describe)), from_store).await;
        let mut status = v1::ClusterStatus { leader, workers, ..from_store.unwrap_or_default() };
        status.processes.extend(status.workers.iter().filter_map(|worker| worker.process));
        status.processes.push(v1::ProcessUsage::of_this_process());
        let mut seen = Set::default();
        status.processes.retain(|process| seen.insert(process.id));
        status
    }

    pub async fn zone(&self, name: Name) -> Result<v1::ZoneCensus, LinkError> {
        let workers = self.workers();
        let mut census = v1::ZoneCensus::default();
        for part in try_join_all(workers.iter().map(|(_, peer)| in_time(peer.link.zone(name)))).await? {
            census.present.extend(part.present);
            census.members.extend(part.members);
        }
        for ids in [&mut census.present, &mut census.members] {
            ids.sort_unstable();
            ids.dedup();
        }
        Ok(census)
    }
}
