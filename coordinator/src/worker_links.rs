//! The links over which workers are asked on an operator's behalf.

use std::sync::Arc;

use futures::future::join_all;
use leasehold_cluster::{
    Peers,
    links::{Links, WorkerLink},
    table::Contact,
};
use leasehold_proto::LinkError;
use leasehold_world::{Incarnation, Map};
use tokio::{
    sync::Mutex,
    time::{Duration, timeout},
};

pub struct WorkerLinks(Mutex<Peers>);

impl WorkerLinks {
    pub fn new(links: Arc<dyn Links>) -> Self {
        Self(Mutex::new(Peers::new(links)))
    }

    /// Gives the answers in the order of `workers`, and drops the links to all others.
    pub async fn ask_all<T, F: Future<Output = Result<T, LinkError>>>(
        &self,
        workers: &Map<Incarnation, Contact>,
        limit: Duration,
        ask: impl Fn(Arc<dyn WorkerLink>) -> F,
    ) -> Vec<Option<T>> {
        let links = {
            let mut peers = self.0.lock().await;
            peers.follow_workers(workers);
            Vec::from_iter(workers.keys().map(|worker| peers.all()[worker].link.clone()))
        };
        let ask = &ask;
        let answer = |link: Arc<dyn WorkerLink>| async move {
            match ask(link.clone()).await {
                // A kept connection may have died unnoticed while it was idle.
                Err(LinkError::Broken(_)) => ask(link).await,
                answer => answer,
            }
        };
        let answers = join_all(links.into_iter().map(|link| timeout(limit, answer(link)))).await;
        answers.into_iter().map(|answer| answer.ok()?.ok()).collect()
    }
}
