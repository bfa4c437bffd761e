//! The processes of a test's world.

use futures::future::join_all;

use crate::{Cluster, Gateway, Node};

/// Two, so that players also meet across them.
const GATEWAYS: usize = 2;

pub struct Roles {
    coordinator: Node,
    gateways: [(Node, Gateway); GATEWAYS],
    pub workers: Vec<Node>,
}

pub fn start_workers(cluster: &Cluster, count: usize) -> Vec<Node> {
    (0..count).map(|_| cluster.start_worker()).collect()
}

impl Roles {
    pub fn start(cluster: &Cluster, world_file: &str, workers: usize) -> Self {
        Self {
            coordinator: cluster.start_coordinator_with(world_file),
            gateways: [(); GATEWAYS].map(|()| cluster.start_gateway()),
            workers: start_workers(cluster, workers),
        }
    }

    pub fn are_ready(&self) -> bool {
        self.workers.iter().chain(self.gateways.iter().map(|(node, _)| node)).all(Node::is_ready)
    }

    pub fn gateway(&self, turn: usize) -> Gateway {
        self.gateways[turn % GATEWAYS].1.clone()
    }

    /// With the coordinator gone first, the workers store what they hold and do not pass it on.
    pub async fn stop(self) {
        self.coordinator.drain().await;
        join_all(self.gateways.map(|(node, _)| node.drain())).await;
        join_all(self.workers.into_iter().map(Node::drain)).await;
    }
}
