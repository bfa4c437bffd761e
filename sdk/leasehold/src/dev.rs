//! Every role in one process, with the lease directory in memory.

use std::{path::PathBuf, sync::Arc};

use clap::{Args, value_parser};
use futures::{FutureExt, StreamExt, TryStreamExt, channel::mpsc, future::BoxFuture};
use leasehold_cluster::{Health, directory::MemoryDirectory, links::LocalLinks, table::Contact};
use leasehold_coordinator::Coordinator;
use leasehold_game::erased::{Program, Rules};
use leasehold_gateway::Workforce;
use leasehold_store::Store;
use leasehold_worker::{Errands, Worker};
use leasehold_world::Map;
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    gateway::GatewayOptions,
    guard,
    serving::{Life, Observing},
    store,
    world_file::WorldOption,
};

const MAX_WORKERS: u8 = 64;

#[derive(Debug, Args)]
pub struct Options {
    /// The folder that keeps the world
    #[arg(long, value_name = "DIR", default_value = "leasehold-data")]
    data: PathBuf,
    /// How many workers share the world
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(1..=i64::from(MAX_WORKERS)))]
    workers: u8,
    #[command(flatten)]
    world: WorldOption,
    #[command(flatten)]
    gateway: GatewayOptions,
    #[command(flatten)]
    pub observing: Observing,
}

fn contact(name: &str) -> Contact {
    Contact { name: name.into(), address: name.into() }
}

struct Workers {
    rules: Arc<dyn Rules>,
    store: Arc<dyn Store>,
    directory: Arc<MemoryDirectory>,
    links: Arc<LocalLinks>,
    stop: CancellationToken,
    game_port: u16,
    started: mpsc::UnboundedSender<BoxFuture<'static, anyhow::Result<()>>>,
    /// How many there have been, and those that live. Dropping one's guard kills it.
    roll: Mutex<(u64, Map<String, DropGuard>)>,
}

impl Workforce for Workers {
    fn add(&self) -> Result<String, String> {
        let (count, alive) = &mut *self.roll.lock();
        if alive.len() >= MAX_WORKERS.into() {
            return Err(format!("`dev` runs {MAX_WORKERS} workers at most"));
        }
        *count += 1;
        let name = format!("worker-{count}");
        let ((link, inbox), (errands, errand_work)) = (leasehold_worker::link(), Errands::new());
        let worker = Worker {
            contact: contact(&name),
            rules: self.rules.clone(),
            store: self.store.clone(),
            directory: self.directory.clone(),
            links: self.links.clone(),
            random: rand::make_rng(),
            running: Arc::default(),
            errands,
            health: Health::default(),
        };
        self.links.add_worker(&name, link);
        let killed = CancellationToken::new();
        alive.insert(name.clone(), killed.clone().drop_guard());
        let life = killed.run_until_cancelled_owned(guard::run_worker(
            worker,
            errand_work,
            inbox,
            self.stop.clone(),
        ));
        self.started
            .unbounded_send(life.map(|ended| ended.unwrap_or(Ok(()))).boxed())
            .map_err(|_| "`dev` is stopping")?;
        Ok(name)
    }

    fn game_port(&self) -> u16 {
        self.game_port
    }

    fn kill(&self, name: &str) -> Result<(), String> {
        self.roll.lock().1.swap_remove(name).map(drop).ok_or_else(|| format!("no worker is named {name:?}"))
    }
}

pub async fn run(options: Options, rules: Arc<dyn Rules>, life: Life) -> anyhow::Result<()> {
    Program::Alone.declare();
    let plan = options.world.plan(&*rules)?;
    let ports = options.gateway.listen().await?;
    let store = store::open(&options.data)?;
    let (directory, links) = (Arc::new(MemoryDirectory::default()), Arc::new(LocalLinks::default()));

    let (link, inbox) = leasehold_coordinator::link(store.clone(), links.clone());
    let coordinator = Coordinator {
        contact: contact("coordinator"),
        plan,
        generator_version: rules.generator_version(),
        build: rules.build(),
        store: store.clone(),
        directory: directory.clone(),
        health: Health::default(),
        nonce: rand::random(),
    };
    links.add_coordinator(&coordinator.contact.address, link);
    let coordinator = tokio::spawn(leasehold_coordinator::run(coordinator, inbox, life.stop.clone()));

    let (started, lives) = mpsc::unbounded();
    let workforce = Arc::new(Workers {
        rules: rules.clone(),
        store: store.clone(),
        directory: directory.clone(),
        links: links.clone(),
        stop: life.stop.clone(),
        game_port: ports.game_port()?,
        started,
        roll: Mutex::default(),
    });
    (0..options.workers).try_for_each(|_| workforce.add().map(drop)).map_err(anyhow::Error::msg)?;
    let workers = lives
        .take_until(life.stop.clone().cancelled_owned())
        .map(Ok)
        .try_buffer_unordered(usize::MAX)
        .try_collect::<()>()
        .boxed();

    let gateway = ports.with_workforce(workforce.clone()).serve(links, &*directory, &*rules, life);
    let roles = async { futures::try_join!(async { Ok(coordinator.await??) }, workers, gateway).map(drop) };
    store::while_writable(&store, roles).await
}
