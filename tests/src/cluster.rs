use std::{
    path::{Path, PathBuf},
    process::Command,
};

use futures::TryStreamExt;
use leasehold_client::{ChunkId, Client, ClusterStatus, Lease, Servers};
use tempfile::TempDir;

use crate::{EtcdCluster, Process, Proxy, eventually, free_address, postgres::Postgres};

#[derive(Clone, Debug)]
pub struct Shape {
    pub etcd_members: usize,
    pub etcd_flags: Vec<&'static str>,
    pub coordinators: usize,
    pub workers: usize,
    pub gateways: usize,
    /// PostgreSQL takes the place of the store role.
    pub postgres: bool,
    pub environment: Vec<(&'static str, String)>,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            etcd_members: 1,
            etcd_flags: Vec::new(),
            coordinators: 1,
            workers: 2,
            gateways: 1,
            postgres: false,
            environment: Vec::new(),
        }
    }
}

/// All the ways to and from one member.
pub struct Proxies {
    /// To etcd's first member.
    pub etcd: Proxy,
    pub store: Proxy,
    /// What it advertises, so every other role reaches it through this.
    pub inbound: Proxy,
}

/// Processes in a folder of their own. A gateway's `address` is its API port.
pub struct Cluster {
    pub gateways: Vec<Process>,
    pub workers: Vec<Process>,
    pub coordinators: Vec<Process>,
    pub store: Option<Process>,
    pub postgres: Option<Postgres>,
    /// The `--store` of the members that are started from now on.
    pub store_url: String,
    pub etcd: EtcdCluster,
    /// Each gateway's WebSocket URL.
    pub player_urls: Vec<String>,
    binary: PathBuf,
    /// For the processes that are started from now on.
    pub environment: Vec<(&'static str, String)>,
    folder: TempDir,
}

impl Cluster {
    fn empty(binary: &Path, shape: &Shape) -> Self {
        Self {
            gateways: Vec::new(),
            workers: Vec::new(),
            coordinators: Vec::new(),
            store: None,
            postgres: None,
            store_url: String::new(),
            etcd: EtcdCluster::start_with_flags(shape.etcd_members, &shape.etcd_flags),
            player_urls: Vec::new(),
            binary: binary.into(),
            environment: shape.environment.clone(),
            folder: TempDir::new().expect("a temporary folder"),
        }
    }

    /// Starts all roles at once, and waits until they are serving.
    pub async fn start(binary: impl AsRef<Path>, shape: Shape) -> Self {
        let mut cluster = Self::unstarted(binary, &shape).await;
        cluster.start_roles(&shape);
        cluster.await_workers(shape.workers).await;
        cluster
    }

    /// Only etcd and an empty store.
    pub async fn unstarted(binary: impl AsRef<Path>, shape: &Shape) -> Self {
        let mut cluster = Self::empty(binary.as_ref(), shape);
        if shape.postgres {
            cluster.store_url = cluster.postgres.insert(Postgres::start().await).url();
        } else {
            let (address, data) = (free_address(), cluster.path("data"));
            let store = cluster.spawn("store", &address, &["store", "--listen", &address, "--data", &data]);
            cluster.store_url = cluster.store.insert(store).url();
        }
        cluster
    }

    pub fn start_roles(&mut self, shape: &Shape) {
        let etcd = self.etcd.urls();
        (0..shape.gateways).for_each(|_| self.add_gateway(&["gateway", "--etcd", &etcd]));
        (0..shape.workers).for_each(|_| self.add_worker(&etcd));
        for index in 0..shape.coordinators {
            self.coordinators.push(self.member("coordinator", index, &etcd, &[]));
        }
    }

    /// One `dev` process, which stands in `gateways`.
    pub async fn dev(binary: impl AsRef<Path>, workers: usize) -> Self {
        let mut cluster = Self::empty(binary.as_ref(), &Shape { etcd_members: 0, ..Shape::default() });
        cluster.add_gateway(&["dev", "--data", &cluster.path("data"), "--workers", &workers.to_string()]);
        cluster.await_workers(workers).await;
        cluster
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_string_lossy().into_owned()
    }

    pub fn spawn(&self, name: &str, address: &str, arguments: &[&str]) -> Process {
        let mut command = Command::new(&self.binary);
        command.args(arguments).envs(self.environment.iter().cloned());
        Process::start(name, address, command, self.folder.path())
    }

    /// A coordinator or a worker, named by its role and `index`.
    pub fn member(&self, role: &str, index: usize, etcd: &str, more: &[&str]) -> Process {
        self.member_at(
            &free_address(),
            role,
            index,
            &[&["--etcd", etcd, "--store", &self.store_url], more].concat(),
        )
    }

    /// The same, with a proxy on each of its connections.
    pub async fn proxied_member(&self, role: &str, index: usize) -> (Process, Proxies) {
        let server = self.store.as_ref().or(self.postgres.as_ref().map(|postgres| &postgres.process));
        let (address, server) = (free_address(), &server.expect("the cluster has a store").address);
        let (etcd, store, inbound) = (
            Proxy::to(&self.etcd.members[0].address).await,
            Proxy::to(server).await,
            Proxy::to(&address).await,
        );
        let store_url = self.store_url.replace(server, &store.address);
        let options = ["--etcd", &etcd.url, "--store", &store_url, "--advertise", &inbound.address];
        (self.member_at(&address, role, index, &options), Proxies { etcd, store, inbound })
    }

    fn member_at(&self, address: &str, role: &str, index: usize, options: &[&str]) -> Process {
        let name = format!("{role}-{index}");
        self.spawn(&name, address, &[&[role, "--name", &name, "--listen", address], options].concat())
    }

    pub async fn add_proxied_worker(&mut self) -> Proxies {
        let (worker, proxies) = self.proxied_member("worker", self.workers.len()).await;
        self.workers.push(worker);
        proxies
    }

    pub fn add_worker(&mut self, etcd: &str) {
        self.workers.push(self.member("worker", self.workers.len(), etcd, &[]));
    }

    pub fn add_gateway(&mut self, arguments: &[&str]) {
        let (players, api) = (free_address(), free_address());
        let arguments = [arguments, &["--listen", &players, "--api-listen", &api]].concat();
        self.gateways.push(self.spawn(&format!("gateway-{}", self.gateways.len()), &api, &arguments));
        self.player_urls.push(format!("ws://{players}"));
    }

    pub fn urls(&self) -> String {
        self.gateways.iter().map(Process::url).collect::<Vec<_>>().join(",")
    }

    pub fn servers(&self) -> Servers {
        Servers::new(&self.urls()).expect("the URLs are well formed")
    }

    pub fn client(&self) -> Client {
        self.servers().client()
    }

    /// A client command of the binary, aimed at this cluster.
    pub fn command(&self, arguments: &[&str]) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.binary);
        command.args(arguments).args(["--server", &self.urls()]).kill_on_drop(true);
        command
    }

    pub async fn await_status(&self, what: &str, holds: impl Fn(&ClusterStatus) -> bool) -> ClusterStatus {
        let servers = self.servers();
        eventually(what, async || servers.status().await.ok().filter(&holds)).await
    }

    pub async fn await_workers(&self, count: usize) -> ClusterStatus {
        let is_whole = |status: &ClusterStatus| {
            status.store.is_some()
                && status.workers.len() == count
                && status.workers.iter().all(|worker| worker.reachable)
        };
        self.await_status("the leader and all workers serve", is_whole).await
    }

    pub async fn leases(&self) -> Vec<Lease> {
        let servers = self.servers();
        eventually("the leases are listed", async || servers.leases().await.ok()?.try_collect().await.ok())
            .await
    }

    /// The index of the worker that has claimed the chunk.
    pub async fn holder(&self, chunk: ChunkId) -> usize {
        let find = async || {
            let lease = self.leases().await.into_iter().find(|lease| lease.unit == chunk.to_string())?;
            self.workers.iter().position(|worker| worker.name == lease.worker)
        };
        eventually("a worker has claimed the chunk", find).await
    }

    pub async fn leader(&self) -> usize {
        let status = self.await_status("a leader answers", |status| status.store.is_some()).await;
        let is_leader = |coordinator: &Process| Some(&coordinator.name) == status.leader.as_ref();
        self.coordinators.iter().position(is_leader).expect("the leader is one of ours")
    }

    /// Every Leasehold process.
    pub fn processes(&mut self) -> impl Iterator<Item = &mut Process> {
        self.gateways.iter_mut().chain(&mut self.workers).chain(&mut self.coordinators).chain(&mut self.store)
    }
}
