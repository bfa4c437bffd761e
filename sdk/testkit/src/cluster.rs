//! A whole cluster in one thread, on a simulated clock and network. It runs the real coordinator, worker,
//! gateway and store, and one seed replays exactly.

use std::{ops::Deref, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, TryStreamExt};
use leasehold_cluster::{
    Health,
    directory::Directory,
    links::{Links, LocalLinks},
    table::Contact,
};
use leasehold_coordinator::Coordinator;
use leasehold_game::{Game, Random, erased::Rules};
use leasehold_plan::Plan;
use leasehold_proto::{
    DEFAULT_TIMEOUT, LinkError, Pipeline,
    exchange::{Exchange, SenderId},
    scope::Scope,
    v1,
};
use leasehold_store::Store;
use leasehold_worker::{Errands, Meter, Worker};
use leasehold_world::Map;
use parking_lot::Mutex;
use rand::SeedableRng;
use tokio::runtime::Runtime;

use crate::{
    DirectoryHost, Host, Network, Node, Player, StoreHost,
    far::{Far, FarLinks},
};

/// Runs `test` against an empty cluster. Time passes only while everything waits, so `tokio::time::sleep`
/// costs nothing.
pub fn simulate<T>(game: impl Game, seed: u64, test: impl AsyncFnOnce(&Cluster) -> T) -> T {
    paused_runtime().block_on(async { test(&Cluster::new(Arc::new(game), seed)).await })
}

pub(crate) fn paused_runtime() -> Runtime {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("a runtime without I/O always starts")
}

/// A gateway and its host. Clients reach it through [`Cluster`], and a test may also call it directly.
#[derive(Clone)]
pub struct Gateway {
    role: leasehold_gateway::Gateway,
    host: Host,
}

impl Deref for Gateway {
    type Target = leasehold_gateway::Gateway;

    fn deref(&self) -> &Self::Target {
        &self.role
    }
}

pub struct Cluster {
    rules: Arc<dyn Rules>,
    network: Network,
    store: Arc<dyn Store>,
    store_host: Arc<StoreHost>,
    directory: Arc<DirectoryHost>,
    roles: Arc<LocalLinks>,
    /// The last that was started on each host.
    gateways: Arc<Mutex<Map<Host, Arc<leasehold_gateway::Gateway>>>>,
}

impl Cluster {
    pub(crate) fn new(rules: Arc<dyn Rules>, seed: u64) -> Self {
        let network = Network::new(seed);
        let store_host = Arc::new(StoreHost::new(network.clone()));
        Self {
            rules,
            store: store_host.store.clone(),
            store_host,
            directory: Arc::new(DirectoryHost::new(network.clone())),
            network,
            roles: Arc::default(),
            gateways: Arc::default(),
        }
    }

    pub(crate) fn compile(&self, world_file: &str) -> Plan {
        Plan::compile("the world file", world_file, self.rules.registry().catalog())
            .unwrap_or_else(|faults| panic!("{faults}"))
    }

    /// A new stream of numbers that follows from the seed.
    pub fn random(&self) -> Random {
        Random::seed_from_u64(self.network.random())
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The store itself, with no network between.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    pub fn store_host(&self) -> &StoreHost {
        &self.store_host
    }

    pub fn directory(&self) -> &DirectoryHost {
        &self.directory
    }

    pub fn start_coordinator(&self) -> Node {
        self.start_coordinator_with(self.rules.built_in_world())
    }

    /// With another world file than the game's built-in one.
    pub fn start_coordinator_with(&self, world_file: &str) -> Node {
        self.start_coordinator_as(&self.new_name("coordinator"), world_file)
    }

    /// With the name of one that has ended, this is a restart on the same host.
    pub fn start_coordinator_as(&self, name: &str, world_file: &str) -> Node {
        let host = Host::of(name);
        let (link, inbox) = leasehold_coordinator::link(self.far_store(host), self.links(host));
        let coordinator = Coordinator {
            contact: contact(name),
            plan: self.compile(world_file),
            generator_version: self.rules.generator_version(),
            build: self.rules.build(),
            store: self.far_store(host),
            directory: self.far_directory(host),
            nonce: self.network.random(),
            health: Health::default(),
        };
        self.roles.add_coordinator(name, link);
        Node::start(&self.network, name, coordinator.health.clone(), |stop| {
            leasehold_coordinator::run(coordinator, inbox, stop)
        })
    }

    pub fn start_worker(&self) -> Node {
        self.start_worker_as(&self.new_name("worker"))
    }

    pub fn start_worker_as(&self, name: &str) -> Node {
        self.start_worker_under(name, self.rules.clone())
    }

    /// With another build of the game.
    pub fn start_worker_of(&self, game: impl Game) -> Node {
        self.start_worker_under(&self.new_name("worker"), Arc::new(game))
    }

    fn start_worker_under(&self, name: &str, rules: Arc<dyn Rules>) -> Node {
        let ((link, inbox), (errands, errand_work)) = (leasehold_worker::link(), Errands::new());
        let host = Host::of(name);
        let worker = Worker {
            contact: contact(name),
            rules,
            store: self.far_store(host),
            directory: self.far_directory(host),
            links: self.links(host),
            random: self.random(),
            running: Arc::default(),
            errands,
            health: Health::default(),
        };
        self.roles.add_worker(name, link);
        Node::start(&self.network, name, worker.health.clone(), |stop| {
            futures::future::join(
                leasehold_worker::run_with(Meter::Counted, worker, inbox, stop),
                errand_work,
            )
            .map(|(ended, ())| ended)
        })
    }

    pub fn start_gateway(&self) -> (Node, Gateway) {
        self.start_gateway_as(&self.new_name("gateway"))
    }

    pub fn start_gateway_as(&self, name: &str) -> (Node, Gateway) {
        let (host, health) = (Host::of(name), Health::default());
        let random = SeedableRng::seed_from_u64(self.network.random());
        let role = leasehold_gateway::Gateway::new(self.links(host), health.clone(), random);
        self.gateways.lock().insert(host, Arc::new(role.clone()));
        let (running, directory) = (role.clone(), self.far_directory(host));
        let node = Node::start(&self.network, name, health, |stop| async move {
            stop.run_until_cancelled(running.run(&*directory)).await.unwrap_or(Ok(()))
        });
        (node, Gateway { role, host })
    }

    /// A client of that gateway, across the network.
    pub fn pipeline<T>(&self, gateway: &Gateway) -> Pipeline<T> {
        self.pipeline_of([gateway], DEFAULT_TIMEOUT)
    }

    /// A client that turns to the next gateway when one fails. It follows their restarts.
    pub fn pipeline_of<'a, T>(
        &self,
        gateways: impl IntoIterator<Item = &'a Gateway>,
        timeout: Duration,
    ) -> Pipeline<T> {
        let links = gateways.into_iter().map(|gateway| {
            let (gateways, far) = (self.gateways.clone(), gateway.host);
            Arc::new(self.far(Host::CLIENTS, far, move || gateways.lock()[&far].clone())) as Arc<dyn Exchange>
        });
        Pipeline::new(links.collect(), SenderId(self.network.random()), timeout)
    }

    /// An owner's scope on that gateway, across the network.
    pub fn scope(&self, gateway: &Gateway, owner: &str) -> Scope {
        let connection = self.network.connect(Host::CLIENTS, gateway.host);
        Scope::open(owner, |requests| {
            let events = gateway.scope(connection.carry_out(requests).map(Ok));
            connection.replies(events.map_err(LinkError::from).boxed())
        })
    }

    /// Logs a guest in, or resumes the session that has this secret.
    pub fn connect(&self, gateway: &Gateway, name: &str, resume: Option<u64>) -> Player {
        let hello = v1::Hello {
            identity: Some(v1::hello::Identity::Guest(name.into())),
            resume,
            ..Default::default()
        };
        Player::connect(self.network.connect(Host::CLIENTS, gateway.host), gateway.role.clone(), hello)
    }

    fn new_name(&self, role: &str) -> String {
        format!("{role}-{:08x}", self.network.random() as u32)
    }

    fn links(&self, host: Host) -> Arc<dyn Links> {
        Arc::new(FarLinks { network: self.network.clone(), host, roles: Arc::downgrade(&self.roles) })
    }

    fn far<T>(&self, near: Host, far: Host, target: impl Fn() -> Arc<T> + Send + Sync + 'static) -> Far<T> {
        Far { network: self.network.clone(), near, far, target: Arc::new(target) }
    }

    fn far_store(&self, host: Host) -> Arc<dyn Store> {
        let store = self.store_host.clone();
        Arc::new(self.far(host, Host::STORE, move || store.clone()))
    }

    fn far_directory(&self, host: Host) -> Arc<dyn Directory> {
        let directory = self.directory.clone();
        Arc::new(self.far(host, Host::DIRECTORY, move || directory.seen_from(host)))
    }
}

fn contact(name: &str) -> Contact {
    Contact { name: name.into(), address: name.into() }
}
