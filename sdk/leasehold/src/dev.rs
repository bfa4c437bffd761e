//! Every role in one process, with the lease directory in memory.

use std::{path::PathBuf, sync::Arc};

use clap::{Args, value_parser};
use futures::future::{try_join_all, try_join3};
use leasehold_cluster::{directory::MemoryDirectory, links::LocalLinks, table::Contact};
use leasehold_coordinator::Coordinator;
use leasehold_game::erased::Rules;
use leasehold_worker::{Errands, Worker};
use tokio_util::sync::CancellationToken;

use crate::{
    guard,
    setup::{self, GatewayOptions},
    world_file::WorldOption,
};

#[derive(Debug, Args)]
pub struct Options {
    /// The folder that keeps the world
    #[arg(long, value_name = "DIR", default_value = "leasehold-data")]
    data: PathBuf,
    /// How many workers share the world
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..=64))]
    workers: u32,
    #[command(flatten)]
    world: WorldOption,
    #[command(flatten)]
    gateway: GatewayOptions,
}

pub async fn run(options: Options, rules: Arc<dyn Rules>, stop: CancellationToken) -> anyhow::Result<()> {
    let plan = options.world.plan(&*rules)?;
    let ports = options.gateway.listen().await?;
    let store = setup::open_store(&options.data)?;
    let (directory, links) = (Arc::new(MemoryDirectory::default()), Arc::new(LocalLinks::default()));
    let contact = |name: String| Contact { address: name.clone(), name };

    let (link, inbox) = leasehold_coordinator::link(store.clone(), links.clone());
    let coordinator = Coordinator {
        contact: contact("coordinator".into()),
        plan,
        generator_version: rules.generator_version(),
        store: store.clone(),
        directory: directory.clone(),
        nonce: rand::random(),
    };
    links.add_coordinator(&coordinator.contact.address, link);
    let coordinator = tokio::spawn(leasehold_coordinator::run(coordinator, inbox, stop.clone()));

    let workers = (1..=options.workers).map(|number| {
        let ((link, inbox), (errands, errand_work)) = (leasehold_worker::link(), Errands::new());
        let worker = Worker {
            contact: contact(format!("worker-{number}")),
            rules: rules.clone(),
            store: store.clone(),
            directory: directory.clone(),
            links: links.clone(),
            random: rand::make_rng(),
            running: Arc::default(),
            errands,
        };
        links.add_worker(&worker.contact.address, link);
        guard::run_worker(worker, errand_work, inbox, stop.clone())
    });
    let workers = try_join_all(workers);

    let gateway = ports.serve(links.clone(), &*directory, &*rules, &stop);
    let roles = async { try_join3(async { Ok(coordinator.await??) }, workers, gateway).await.map(drop) };
    setup::while_writable(&store, roles).await
}
