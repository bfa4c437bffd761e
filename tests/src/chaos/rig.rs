//! A cluster in which every connection to or from a worker, a coordinator or a gateway passes a proxy.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use futures::StreamExt;
use leasehold::UnitId;
use leasehold_proto::grpc::Dialer;
use leasehold_store::{Counts, PostgresStore, RemoteStore, Scanned, Store};
use tokio::time::{Instant, sleep};

use super::{
    LOOK_INTERVAL,
    growth::{Measure, Reading},
};
use crate::{Cluster, PATIENCE, Process, Proxy, Shape, eventually, fair, free_address, until};

const WORKERS: usize = 3;
const COORDINATORS: usize = 2;
const GATEWAYS: usize = 2;
/// As in the chart.
const COMPACTION: [&str; 2] = ["--auto-compaction-mode=periodic", "--auto-compaction-retention=5m"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Worker(usize),
    Coordinator(usize),
    Gateway(usize),
    Etcd(usize),
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// To one member.
    Etcd(usize),
    Store,
    /// From other roles, or from services.
    Callers,
    Players,
}

pub struct Link {
    pub node: Node,
    pub side: Side,
    pub proxy: Proxy,
}

pub struct Rig {
    pub cluster: Cluster,
    pub links: Vec<Link>,
    /// All but the store.
    pub nodes: Vec<Node>,
}

impl Rig {
    pub async fn start(binary: &Path, postgres: bool) -> Self {
        let environment = vec![(fair::VARIABLE, "1".into())];
        let shape = Shape {
            etcd_members: 3,
            etcd_flags: COMPACTION.into(),
            postgres,
            environment,
            ..Shape::default()
        };
        let cluster = Cluster::unstarted(binary, &shape).await;
        let nodes = (0..shape.etcd_members).map(Node::Etcd).collect();
        let mut rig = Self { cluster, links: Vec::new(), nodes };
        for index in 0..WORKERS {
            let worker = rig.start_member(Node::Worker(index), "worker", index).await;
            rig.cluster.workers.push(worker);
        }
        for index in 0..COORDINATORS {
            let coordinator = rig.start_member(Node::Coordinator(index), "coordinator", index).await;
            rig.cluster.coordinators.push(coordinator);
        }
        for index in 0..GATEWAYS {
            rig.start_gateway(index).await;
        }
        rig.await_recovery().await;
        rig
    }

    async fn start_member(&mut self, node: Node, role: &str, index: usize) -> Process {
        let (name, address, server) =
            (format!("{role}-{index}"), free_address(), self.process(Node::Store).address.clone());
        let etcd = self.join(node).await;
        let store = self.link(node, Side::Store, &server).await;
        let store = self.cluster.store_url.replace(&server, &store);
        let advertised = self.link(node, Side::Callers, &address).await;
        let own = [role, "--name", &name, "--listen", &address, "--advertise", &advertised];
        self.cluster.spawn(&name, &address, &[&own[..], &["--etcd", &etcd, "--store", &store]].concat())
    }

    async fn start_gateway(&mut self, index: usize) {
        let node = Node::Gateway(index);
        let etcd = self.join(node).await;
        self.cluster.add_gateway(&["gateway", "--etcd", &etcd]);
        let (api, players) = (self.process(node).address.clone(), self.cluster.player_urls[index].clone());
        self.link(node, Side::Callers, &api).await;
        self.link(node, Side::Players, players.trim_start_matches("ws://")).await;
    }

    /// Gives the node's `--etcd`.
    async fn join(&mut self, node: Node) -> String {
        self.nodes.push(node);
        let mut urls = Vec::new();
        for member in 0..self.cluster.etcd.members.len() {
            let address = self.process(Node::Etcd(member)).address.clone();
            urls.push(format!("http://{}", self.link(node, Side::Etcd(member), &address).await));
        }
        urls.join(",")
    }

    /// Gives the proxy's address.
    async fn link(&mut self, node: Node, side: Side, target: &str) -> String {
        let proxy = Proxy::to(target).await;
        let address = proxy.address.clone();
        self.links.push(Link { node, side, proxy });
        address
    }

    pub fn process(&mut self, node: Node) -> &mut Process {
        let Cluster { workers, coordinators, gateways, etcd, store, postgres, .. } = &mut self.cluster;
        match node {
            Node::Worker(index) => &mut workers[index],
            Node::Coordinator(index) => &mut coordinators[index],
            Node::Gateway(index) => &mut gateways[index],
            Node::Etcd(index) => &mut etcd.members[index],
            Node::Store => store
                .as_mut()
                .or(postgres.as_mut().map(|server| &mut server.process))
                .expect("it has a store"),
        }
    }

    pub fn api_urls(&self, client: usize) -> String {
        self.gateway_urls("http", Side::Callers, client)
    }

    pub fn player_urls(&self, client: usize) -> String {
        self.gateway_urls("ws", Side::Players, client)
    }

    /// Clients start at different gateways.
    fn gateway_urls(&self, scheme: &str, side: Side, client: usize) -> String {
        let links =
            self.links.iter().filter(|link| matches!(link.node, Node::Gateway(_)) && link.side == side);
        let mut urls = Vec::from_iter(links.map(|link| format!("{scheme}://{}", link.proxy.address)));
        urls.rotate_left(client % GATEWAYS);
        urls.join(",")
    }

    /// No process has stopped by itself, and each gateway reaches a leader and all workers.
    pub async fn await_recovery(&mut self) {
        for index in 0..GATEWAYS {
            let gateway = leasehold_client::Servers::new(&self.cluster.gateways[index].url());
            let gateway = gateway.expect("the URL is well formed");
            until("a gateway reaches the leader and all workers", async || {
                self.require_all_running();
                gateway.status().await.is_ok_and(|status| {
                    status.store.is_some()
                        && status.workers.len() == WORKERS
                        && status.workers.iter().all(|worker| worker.reachable && !worker.draining)
                })
            })
            .await;
        }
    }

    fn require_all_running(&mut self) {
        for node in [&self.nodes[..], &[Node::Store]].concat() {
            assert!(!self.process(node).has_exited(), "{node:?} has stopped by itself");
        }
    }

    pub async fn readings(&mut self) -> Vec<Reading> {
        let store_bytes = match &self.cluster.postgres {
            Some(server) => server.sql("SELECT pg_database_size('world')").parse().expect("it is a number"),
            None => fs::metadata(self.cluster.path("data/world.redb")).expect("the store made it").len(),
        };
        let etcd_url = self.cluster.etcd.members[0].url();
        let etcd_status = eventually("etcd tells its size", async || {
            etcd_client::Client::connect([&etcd_url], None).await.ok()?.status().await.ok()
        });
        let mut readings = vec![
            (("store".into(), Measure::Size), store_bytes),
            (("etcd".into(), Measure::Size), etcd_status.await.db_size().cast_unsigned()),
        ];
        readings.push((("store".into(), Measure::Records), self.records().await));
        // By role, since a process has more while it leads or holds much.
        let mut descriptors = BTreeMap::new();
        for process in self.cluster.processes() {
            let (role, index) = process.name.split_once('-').unwrap_or((&process.name, "0"));
            let open = fs::read_dir(format!("/proc/{}/fd", process.id())).expect("it is running");
            *descriptors.entry((format!("the {role} role"), Measure::Descriptors)).or_default() +=
                open.count() as u64;
            let measure = if index == "0" { Measure::Memory } else { Measure::MemorySinceRestart };
            readings.push(((process.name.clone(), measure), process.memory()));
        }
        readings.extend(descriptors);
        readings
    }

    fn store(&self) -> Arc<dyn Store> {
        let url = &self.cluster.store_url;
        match self.cluster.postgres {
            Some(_) => Arc::new(PostgresStore::new(url).expect("the URL is well formed")),
            None => Arc::new(RemoteStore::new(url, &Dialer::default()).expect("the URL is well formed")),
        }
    }

    async fn counts(&self) -> Counts {
        let store = self.store();
        eventually("the store answers", async || store.counts().await.ok()).await
    }

    /// Without those of instances, since each that is freed keeps one for good.
    async fn records(&self) -> u64 {
        let store = self.store();
        eventually("the store is read", async || {
            let (scan, mut records) = (store.open_scan().await.ok()?, 0);
            let counts =
                |item: &&Scanned| matches!(item, Scanned::Image(unit, _) if !matches!(unit, UnitId::Instance(_)));
            while let page @ [_, ..] = &store.scan_page(scan).await.ok()?[..] {
                records += page.iter().filter(counts).count() as u64;
            }
            Some(records)
        })
        .await
    }

    /// No claim, lease, parcel or journal, and no record of anything that has ended.
    pub async fn require_nothing_left_over(&self) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let counts = self.counts().await;
            if counts.claims + counts.parcels + counts.journal_records == 0 {
                break;
            }
            if Instant::now() > deadline {
                let (leases, entities) =
                    (self.cluster.leases().await, self.cluster.servers().entities().await);
                let entities: Vec<_> = entities.expect("they are listed").collect().await;
                panic!("left over are {counts:?}, with {leases:?} and {entities:?}");
            }
            sleep(LOOK_INTERVAL).await;
        }
        let etcd = etcd_client::Client::connect([self.cluster.etcd.members[0].url()], None).await;
        let (mut etcd, prefix) = (etcd.expect("it is lazy"), etcd_client::GetOptions::new().with_prefix());
        until("etcd has no lease", async || {
            etcd.get("/leasehold/leases/", Some(prefix.clone())).await.is_ok_and(|found| found.count() == 0)
        })
        .await;
        fair::require_no_ended_records(&*self.store()).await;
    }
}
