//! Each role as a process of its own.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{bail, ensure};
use clap::{Args, Subcommand};
use leasehold_cluster::{
    directory::Etcd,
    links::{CoordinatorService, GrpcLinks, WorkerService},
    server,
    table::Contact,
};
use leasehold_coordinator::Coordinator;
use leasehold_game::erased::Rules;
use leasehold_proto::grpc::ExchangeService;
use leasehold_store::{RemoteStore, StoreService};
use leasehold_worker::{Errands, Worker};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use crate::{
    guard,
    setup::{self, GatewayOptions},
    world_file::WorldOption,
};

const ETCD_HISTORY: Duration = Duration::from_secs(30);

#[derive(Debug, Subcommand)]
pub enum Role {
    /// Keep a cluster's world on disk
    Store {
        /// The folder that keeps the world
        #[arg(long, value_name = "DIR")]
        data: PathBuf,
        /// Where coordinators and workers connect
        #[arg(long, value_name = "ADDR")]
        listen: String,
    },
    /// Hand out leases. Run two or more: one leads, and the others stand by
    Coordinator {
        #[command(flatten)]
        member: MemberOptions,
        #[command(flatten)]
        world: WorldOption,
        /// Do not compact etcd. Something else then must, or it fills up and refuses leases
        #[arg(long, value_parser = clap::builder::FalseyValueParser::new())]
        keep_etcd_history: bool,
    },
    /// Simulate the chunks and regions that are leased to this process
    Worker(MemberOptions),
    /// Serve players, services and the command line
    Gateway {
        #[command(flatten)]
        etcd: EtcdOptions,
        #[command(flatten)]
        ports: GatewayOptions,
    },
}

#[derive(Debug, Args)]
pub struct EtcdOptions {
    /// The members of an etcd cluster, with commas between
    #[arg(long, value_name = "URL", required = true, value_delimiter = ',')]
    etcd: Vec<String>,
    /// Where this world's keys are, so that several worlds can share an etcd
    #[arg(long, value_name = "PREFIX", default_value = "/leasehold")]
    etcd_prefix: String,
}

impl EtcdOptions {
    async fn directory(&self) -> anyhow::Result<Arc<Etcd>> {
        Ok(Arc::new(Etcd::new(&self.etcd, &self.etcd_prefix).await?))
    }
}

#[derive(Debug, Args)]
pub struct MemberOptions {
    #[command(flatten)]
    etcd: EtcdOptions,
    /// The store role, as http://host:port
    #[arg(long, value_name = "URL")]
    store: String,
    /// Where other roles connect
    #[arg(long, value_name = "ADDR")]
    listen: String,
    /// The host:port at which other roles reach this one [default: the --listen address]
    #[arg(long, value_name = "ADDR")]
    advertise: Option<String>,
    /// Shown in status and logs [default: the advertised address]
    #[arg(long)]
    name: Option<String>,
}

impl MemberOptions {
    fn store(&self) -> anyhow::Result<Arc<RemoteStore>> {
        // The URL is not repeated, because it may hold a password.
        if self.store.starts_with("postgres") {
            bail!(
                "this version cannot use PostgreSQL; run the store role, and give --store http://host:port"
            );
        }
        Ok(Arc::new(RemoteStore::new(&self.store)?))
    }

    async fn listen(&self) -> anyhow::Result<(TcpListener, Contact)> {
        let listener = setup::listen("--listen", &self.listen).await?;
        let address = self.advertise.clone().unwrap_or(listener.local_addr()?.to_string());
        let has_port = address
            .parse::<tonic::codegen::http::uri::Authority>()
            .is_ok_and(|parsed| parsed.port().is_some());
        ensure!(has_port, "--advertise {address} is not a host:port");
        tracing::info!("listening on {}", listener.local_addr()?);
        Ok((listener, Contact { name: self.name.clone().unwrap_or_else(|| address.clone()), address }))
    }
}

/// Serves `routes` for as long as `role` runs, which includes its drain.
async fn serve_beside<E>(
    listener: TcpListener,
    routes: Routes,
    role: impl Future<Output = Result<(), E>>,
) -> anyhow::Result<()>
where
    anyhow::Error: From<E>,
{
    let ended = CancellationToken::new();
    let role = async {
        let _ends_serving = ended.drop_guard_ref();
        anyhow::Ok(role.await?)
    };
    let serving = async { server::serve(listener, routes, &ended).await.map_err(anyhow::Error::new) };
    futures::try_join!(role, serving).map(drop)
}

impl Role {
    pub async fn run(self, rules: Arc<dyn Rules>, stop: CancellationToken) -> anyhow::Result<()> {
        match self {
            Self::Store { data, listen } => {
                let listener = setup::listen("--listen", &listen).await?;
                let store = setup::open_store(&data)?;
                tracing::info!("listening on {}", listener.local_addr()?);
                let routes = Routes::new(StoreService::server(store.clone()));
                setup::while_writable(&store, async { Ok(server::serve(listener, routes, &stop).await?) })
                    .await
            }
            Self::Coordinator { member, world, keep_etcd_history } => {
                let (plan, store) = (world.plan(&*rules)?, member.store()?);
                let (listener, contact) = member.listen().await?;
                let (link, inbox) = leasehold_coordinator::link(store.clone(), Arc::new(GrpcLinks));
                let (directory, generator_version) =
                    (member.etcd.directory().await?, rules.generator_version());
                if !keep_etcd_history {
                    let etcd = directory.clone();
                    tokio::spawn(async move { etcd.compact_forever(ETCD_HISTORY).await });
                }
                let coordinator =
                    Coordinator { contact, plan, generator_version, store, directory, nonce: rand::random() };
                let routes = Routes::new(CoordinatorService::server(link));
                serve_beside(listener, routes, leasehold_coordinator::run(coordinator, inbox, stop)).await
            }
            Self::Worker(member) => {
                let (store, directory) = (member.store()?, member.etcd.directory().await?);
                let (listener, contact) = member.listen().await?;
                let ((link, inbox), (errands, errand_work)) = (leasehold_worker::link(), Errands::new());
                let worker = Worker {
                    contact,
                    rules,
                    store,
                    directory,
                    links: Arc::new(GrpcLinks),
                    random: rand::make_rng(),
                    running: Arc::default(),
                    errands,
                };
                let routes = Routes::new(WorkerService::server(link.clone()))
                    .add_service(ExchangeService::server(link));
                serve_beside(listener, routes, guard::run_worker(worker, errand_work, inbox, stop)).await
            }
            Self::Gateway { etcd, ports } => {
                ports
                    .listen()
                    .await?
                    .serve(Arc::new(GrpcLinks), &*etcd.directory().await?, &*rules, &stop)
                    .await
            }
        }
    }
}
