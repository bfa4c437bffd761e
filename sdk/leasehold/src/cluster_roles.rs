//! Each role as a process of its own.

use std::{env, fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use futures::FutureExt;
use leasehold_cli::Secret;
use leasehold_cluster::{
    Health,
    directory::{Directory, Etcd, SessionId},
    links::{CoordinatorService, GrpcLinks, WorkerService},
    server::{self, Door},
    table::Contact,
};
use leasehold_coordinator::Coordinator;
use leasehold_game::erased::{Program, Rules};
use leasehold_proto::{
    grpc::{Dialer, ExchangeService},
    tls::{MEMBER_NAME, Tls},
};
use leasehold_store::{Store, StoreService};
use leasehold_worker::{Errands, Worker};
use tokio::{
    net::TcpListener,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use crate::{
    gateway::GatewayOptions,
    guard,
    listening::bind,
    mutual_tls::{RoleTls, TlsOptions},
    serving::{Life, Observing},
    store,
    world_file::WorldOption,
};

const ETCD_HISTORY: Duration = Duration::from_secs(30);
/// After this long without an answer from etcd, a role that is starting says what to do.
const ETCD_PATIENCE: Duration = Duration::from_secs(3);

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
        #[command(flatten)]
        tls: TlsOptions,
        #[command(flatten)]
        observing: Observing,
    },
    /// Hand out leases. Run two or more: one leads, and the others stand by
    Coordinator {
        #[command(flatten)]
        world: WorldOption,
        /// Do not compact etcd. Something else then must, or it fills up and refuses leases
        #[arg(long, value_parser = clap::builder::FalseyValueParser::new())]
        keep_etcd_history: bool,
        #[command(flatten)]
        member: MemberOptions,
    },
    /// Simulate the chunks and regions that are leased to this process
    Worker(MemberOptions),
    /// Serve players, services and the command line
    Gateway {
        #[command(flatten)]
        ports: GatewayOptions,
        #[command(flatten)]
        cluster: ClusterOptions,
    },
}

#[derive(Debug, Args)]
#[command(next_help_heading = "etcd")]
pub struct ClusterOptions {
    /// The members of an etcd cluster, with commas between
    #[arg(long, value_name = "URL", required = true, value_delimiter = ',')]
    etcd: Vec<String>,
    /// Where this world's keys are, so that several worlds can share an etcd
    #[arg(long, value_name = "PREFIX", default_value = "/leasehold")]
    etcd_prefix: String,
    /// The certificate to show an https:// etcd [default: --tls-cert]
    #[arg(long, value_name = "FILE", requires = "etcd_key")]
    etcd_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "etcd_cert")]
    etcd_key: Option<PathBuf>,
    /// The authorities that sign etcd's certificate [default: --tls-ca, or else the system's]
    #[arg(long, value_name = "FILE")]
    etcd_ca: Option<PathBuf>,
    #[command(flatten)]
    tls: TlsOptions,
    #[command(flatten)]
    observing: Observing,
}

impl ClusterOptions {
    async fn directory(&self, own: &RoleTls) -> anyhow::Result<Arc<Etcd>> {
        let own = own.files.clone().unwrap_or_default();
        let tls = Tls {
            identity: self.etcd_cert.clone().zip(self.etcd_key.clone()).or(own.identity),
            authorities: self.etcd_ca.clone().or(own.authorities),
        };
        if self.etcd_cert.is_some() || self.etcd_ca.is_some() {
            tls.check().context("the --etcd files cannot be used")?;
        }
        let etcd = Arc::new(Etcd::new(&self.etcd, &self.etcd_prefix, &Dialer::with_tls(tls)).await?);
        tokio::spawn(advise_if_silent(etcd.clone(), self.etcd.join(",")));
        Ok(etcd)
    }
}

async fn advise_if_silent(etcd: Arc<Etcd>, urls: String) {
    // Renewing a session that does not exist changes nothing, and each failure moves on to the next member.
    let answer = async {
        while etcd.renew(SessionId(1)).await.is_err() {
            sleep(ETCD_PATIENCE / 10).await;
        }
    };
    if timeout(ETCD_PATIENCE, answer).await.is_err() {
        tracing::warn!(
            "etcd does not answer at {urls}, and this role waits for it; start it, or correct --etcd. `dev` needs no etcd"
        );
    }
}

#[derive(Debug, Args)]
pub struct MemberOptions {
    /// The store role as http(s)://host:port, or a postgres:// URL
    #[arg(long, value_name = "URL")]
    store: Secret,
    /// Where other roles connect
    #[arg(long, value_name = "ADDR")]
    listen: String,
    /// The host:port at which other roles reach this one [default: the --listen address]
    #[arg(long, value_name = "ADDR")]
    advertise: Option<String>,
    /// Shown in status and logs [default: the advertised address]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl MemberOptions {
    fn store(&self, tls: &RoleTls) -> anyhow::Result<Arc<dyn Store>> {
        let url = self.store.expose();
        ensure!(
            !url.starts_with("http:") || tls.files.is_none(),
            "with --tls-cert, --store must be an https:// URL"
        );
        store::connect(url, &tls.dialer())
    }

    async fn listen(&self, tls: &RoleTls) -> anyhow::Result<(Port, Contact)> {
        let port = Port::open(&self.listen, tls, Door::Roles).await?;
        let bound = port.listener.local_addr()?;
        ensure!(
            self.advertise.is_some() || !bound.ip().is_unspecified(),
            "other roles cannot connect to {bound}; give --advertise with this host's own address"
        );
        let address = self.advertise.clone().unwrap_or(bound.to_string());
        let has_port = address
            .parse::<tonic::codegen::http::uri::Authority>()
            .is_ok_and(|parsed| parsed.port().is_some());
        ensure!(has_port, "--advertise {address} is not a host:port");
        Ok((port, Contact { name: self.name.clone().unwrap_or_else(|| address.clone()), address }))
    }
}

fn this_program() -> anyhow::Result<Program> {
    let executable =
        env::current_exe().and_then(fs::read).context("this program cannot read its own file")?;
    Ok(Program::OneOfSeveral(crc32fast::hash(&executable).to_le_bytes()))
}

/// Where other roles connect.
struct Port {
    listener: TcpListener,
    door: Door,
}

impl Port {
    async fn open(address: &str, tls: &RoleTls, door: fn(Tls) -> Door) -> anyhow::Result<Self> {
        ensure!(
            tls.files.is_none() || tls.is_member,
            "--tls-cert must have the DNS name \"{MEMBER_NAME}\", which is what other roles check"
        );
        let lacking = tls.files.is_none().then_some("credentials: --tls-cert, --tls-key and --tls-ca");
        let listener = bind("--listen", address, lacking).await?;
        tracing::info!("listening on {}", listener.local_addr()?);
        Ok(Self { listener, door: tls.files.clone().map_or(Door::Loopback, door) })
    }

    /// Serves `routes` for as long as `role` runs, which includes its drain.
    async fn serve_beside<T>(self, routes: Routes, health: &Health, role: impl Future<Output = T>) -> T {
        let ended = CancellationToken::new();
        let role = async {
            let _ends_serving = ended.drop_guard_ref();
            role.await
        };
        futures::join!(role, server::serve_roles(self.listener, self.door, routes, health, &ended)).0
    }
}

impl Role {
    fn shared_options(&self) -> (&TlsOptions, &Observing) {
        match self {
            Self::Store { tls, observing, .. } => (tls, observing),
            Self::Coordinator { member: MemberOptions { cluster, .. }, .. }
            | Self::Worker(MemberOptions { cluster, .. })
            | Self::Gateway { cluster, .. } => (&cluster.tls, &cluster.observing),
        }
    }

    pub fn observing(&self) -> Observing {
        self.shared_options().1.clone()
    }

    pub async fn run(self, rules: Arc<dyn Rules>, life: Life) -> anyhow::Result<()> {
        let Life { stop, health } = life.clone();
        let tls = self.shared_options().0.load()?;
        let links = Arc::new(GrpcLinks(tls.dialer()));
        match self {
            Self::Store { data, listen, .. } => {
                let port = Port::open(&listen, &tls, Door::Members).await?;
                let store = store::open(&data)?;
                health.set_ready(true);
                let stopped = stop.cancelled().map(Ok);
                let routes = Routes::new(StoreService::server(store.clone()));
                port.serve_beside(routes, &health, store::while_writable(&store, stopped)).await
            }
            Self::Coordinator { member, world, keep_etcd_history } => {
                let (plan, store) = (world.plan(&*rules)?, member.store(&tls)?);
                let (port, contact) = member.listen(&tls).await?;
                let (link, inbox) = leasehold_coordinator::link(store.clone(), links);
                let directory = member.cluster.directory(&tls).await?;
                if !keep_etcd_history {
                    let etcd = directory.clone();
                    tokio::spawn(async move { etcd.compact_forever(ETCD_HISTORY).await });
                }
                let coordinator = Coordinator {
                    contact,
                    plan,
                    generator_version: rules.generator_version(),
                    build: rules.build(),
                    store,
                    directory,
                    health: health.clone(),
                    nonce: rand::random(),
                };
                let routes = Routes::new(CoordinatorService::server(link));
                Ok(port
                    .serve_beside(routes, &health, leasehold_coordinator::run(coordinator, inbox, stop))
                    .await?)
            }
            Self::Worker(member) => {
                let (store, directory) = (member.store(&tls)?, member.cluster.directory(&tls).await?);
                this_program()?.declare();
                let (port, contact) = member.listen(&tls).await?;
                let ((link, inbox), (errands, errand_work)) = (leasehold_worker::link(), Errands::new());
                let worker = Worker {
                    contact,
                    rules,
                    store,
                    directory,
                    links,
                    random: rand::make_rng(),
                    running: Arc::default(),
                    errands,
                    health: health.clone(),
                };
                let routes = Routes::new(WorkerService::server(link.clone()))
                    .add_service(ExchangeService::server(link));
                port.serve_beside(routes, &health, guard::run_worker(worker, errand_work, inbox, stop)).await
            }
            Self::Gateway { ports, cluster } => {
                let directory = cluster.directory(&tls).await?;
                ports.listen().await?.serve(links, &*directory, &*rules, life).await
            }
        }
    }
}
