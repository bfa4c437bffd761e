//! A whole cluster in one thread, on a simulated clock and network. It runs the real coordinator, worker,
//! gateway and store, and one seed replays exactly.

mod network;
mod node;
mod player;

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, TryStreamExt};
use leasehold_cluster::{
    Health,
    directory::{Directory, MemoryDirectory},
    links::LocalLinks,
    table::Contact,
};
use leasehold_coordinator::Coordinator;
use leasehold_game::{Game, Random, erased::Rules};
use leasehold_gateway::Gateway;
use leasehold_plan::Plan;
use leasehold_proto::{DEFAULT_TIMEOUT, LinkError, Pipeline, exchange::SenderId, scope::Scope, v1};
use leasehold_store::{MemoryStore, Store, WallClock};
use leasehold_worker::{Errands, Meter, Worker};
use leasehold_world::UtcMillis;
use network::{Far, Network};
pub use node::Node;
pub use player::Player;
use rand::SeedableRng;
use tokio::time::Instant;

/// The store's clock when a simulation starts: the first moment of 2030.
const START: UtcMillis = UtcMillis(1_893_456_000_000);

/// Runs `test` against an empty cluster. Time passes only while everything waits, so `tokio::time::sleep`
/// costs nothing.
pub fn simulate<T>(game: impl Game, seed: u64, test: impl AsyncFnOnce(&Cluster) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("a runtime without I/O always starts").block_on(async {
        let started = Instant::now();
        let rules: Arc<dyn Rules> = Arc::new(game);
        let cluster = Cluster {
            plan: compile(&*rules, rules.built_in_world()),
            rules,
            network: Network::new(seed),
            store: Arc::new(MemoryStore::new(WallClock(Arc::new(move || START + started.elapsed())))),
            directory: MemoryDirectory::default(),
            links: Arc::default(),
        };
        test(&cluster).await
    })
}

fn compile(rules: &dyn Rules, world_file: &str) -> Plan {
    Plan::compile("the world file", world_file, rules.registry().catalog())
        .unwrap_or_else(|faults| panic!("{faults}"))
}

pub struct Cluster {
    rules: Arc<dyn Rules>,
    plan: Plan,
    network: Network,
    store: Arc<dyn Store>,
    directory: MemoryDirectory,
    links: Arc<LocalLinks>,
}

impl Cluster {
    /// A new stream of numbers that follows from the seed.
    pub fn random(&self) -> Random {
        Random::seed_from_u64(self.network.random())
    }

    /// From now on, this share of calls is held up for as long as `delay`, or loses its reply.
    pub fn set_trouble(&self, share: f64, delay: Duration) {
        self.network.set_trouble(share, delay);
    }

    /// From now on, each reply of the store comes this much later.
    pub fn set_store_delay(&self, delay: Duration) {
        self.network.set_store_delay(delay);
    }

    /// While it is away, no role reaches the store.
    pub fn set_store_away(&self, is_away: bool) {
        self.network.set_store_away(is_away);
    }

    /// A digest of when each message so far was delivered. Two runs of one seed agree on it.
    pub fn fingerprint(&self) -> u64 {
        self.network.fingerprint()
    }

    /// The store itself, with no network between.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    pub fn start_coordinator(&self) -> Node {
        self.start_coordinator_of(self.plan.clone())
    }

    /// With another world file than the game's built-in one.
    pub fn start_coordinator_with(&self, world_file: &str) -> Node {
        self.start_coordinator_of(compile(&*self.rules, world_file))
    }

    fn start_coordinator_of(&self, plan: Plan) -> Node {
        let (link, inbox) = leasehold_coordinator::link(self.far_store(), self.links.clone());
        let coordinator = Coordinator {
            contact: self.new_contact("coordinator"),
            plan,
            generator_version: self.rules.generator_version(),
            build: self.rules.build(),
            store: self.far_store(),
            directory: self.far_directory(),
            nonce: self.network.random(),
            health: Health::default(),
        };
        self.links.add_coordinator(&coordinator.contact.address, Arc::new(self.far(link)));
        Node::start(coordinator.contact.name.clone(), coordinator.health.clone(), |stop| {
            leasehold_coordinator::run(coordinator, inbox, stop)
        })
    }

    pub fn start_worker(&self) -> Node {
        self.start_worker_under(self.rules.clone())
    }

    /// With another build of the game.
    pub fn start_worker_of(&self, game: impl Game) -> Node {
        self.start_worker_under(Arc::new(game))
    }

    fn start_worker_under(&self, rules: Arc<dyn Rules>) -> Node {
        let ((link, inbox), (errands, errand_work)) = (leasehold_worker::link(), Errands::new());
        let worker = Worker {
            contact: self.new_contact("worker"),
            rules,
            store: self.far_store(),
            directory: self.far_directory(),
            links: self.links.clone(),
            random: self.random(),
            running: Arc::default(),
            errands,
            health: Health::default(),
        };
        self.links.add_worker(&worker.contact.address, Arc::new(self.far(link)));
        Node::start(worker.contact.name.clone(), worker.health.clone(), |stop| {
            futures::future::join(
                leasehold_worker::run_with(Meter::Counted, worker, inbox, stop),
                errand_work,
            )
            .map(|(ended, ())| ended)
        })
    }

    pub fn start_gateway(&self) -> (Node, Gateway) {
        let health = Health::default();
        let gateway = Gateway::new(
            self.links.clone(),
            health.clone(),
            SeedableRng::seed_from_u64(self.network.random()),
        );
        let (running, directory) = (gateway.clone(), self.far_directory());
        let node = Node::start(self.new_contact("gateway").name, health, |stop| async move {
            stop.run_until_cancelled(running.run(&*directory)).await.unwrap_or(Ok(()))
        });
        (node, gateway)
    }

    /// A client of that gateway, across the network.
    pub fn pipeline<T>(&self, gateway: &Gateway) -> Pipeline<T> {
        let link = Arc::new(self.far(Arc::new(gateway.clone())));
        Pipeline::new(vec![link], SenderId(self.network.random()), DEFAULT_TIMEOUT)
    }

    /// An owner's scope on that gateway, across the network.
    pub fn scope(&self, gateway: &Gateway, owner: &str) -> Scope {
        Scope::open(owner, |requests| {
            let events = gateway.scope(self.network.carry(requests).map(Ok));
            self.network.carry(events.map_err(LinkError::from).boxed())
        })
    }

    /// Logs a guest in, or resumes the session that has this secret.
    pub fn connect(&self, gateway: &Gateway, name: &str, resume: Option<u64>) -> Player {
        let hello = v1::Hello {
            identity: Some(v1::hello::Identity::Guest(name.into())),
            resume,
            ..Default::default()
        };
        Player::connect(&self.network, gateway, hello)
    }

    fn new_contact(&self, role: &str) -> Contact {
        let name = format!("{role}-{:08x}", self.network.random() as u32);
        Contact { address: name.clone(), name }
    }

    fn far<T: ?Sized>(&self, target: Arc<T>) -> Far<T> {
        Far { network: self.network.clone(), target }
    }

    fn far_store(&self) -> Arc<dyn Store> {
        Arc::new(self.far(self.store.clone()))
    }

    fn far_directory(&self) -> Arc<dyn Directory> {
        Arc::new(self.far(Arc::new(self.directory.clone())))
    }
}
