//! What more than one role needs at start-up.

use std::{
    fs, io,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, bail, ensure};
use clap::Args;
use leasehold_cluster::{directory::Directory, server};
use leasehold_game::erased::Rules;
use leasehold_gateway::Gateway;
use leasehold_plan::Plan;
use leasehold_store::{DiskStore, WallClock};
use tokio::net::{TcpListener, lookup_host};
use tokio_util::sync::CancellationToken;

const WORLD_FILE_BYTES: u64 = 16 << 20;

/// The token fires on SIGTERM or Ctrl-C.
pub fn stop_on_signal() -> io::Result<CancellationToken> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    let stop = CancellationToken::new();
    let stops = stop.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
        tracing::info!("stopping");
        stops.cancel();
    });
    Ok(stop)
}

pub async fn listen(option: &str, address: &str) -> anyhow::Result<TcpListener> {
    let resolved =
        lookup_host(address).await.with_context(|| format!("{option} {address} is not a host:port"))?;
    let resolved: Vec<SocketAddr> = resolved.collect();
    ensure!(
        resolved.iter().all(|address| address.ip().is_loopback()),
        "{option} {address} is not a loopback address. Any other needs credentials, which this version cannot check"
    );
    TcpListener::bind(&*resolved)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another {option}"))
}

#[derive(Debug, Args)]
pub struct WorldOption {
    /// A world file, in place of the game's built-in one
    #[arg(long, value_name = "FILE")]
    world: Option<PathBuf>,
}

impl WorldOption {
    pub fn plan(&self, rules: &dyn Rules) -> anyhow::Result<Plan> {
        let Some(path) = &self.world else {
            return rules.built_in_world().parse().context("the game's built-in world");
        };
        read_text(path).and_then(|text| Ok(text.parse()?)).with_context(|| path.display().to_string())
    }
}

fn read_text(path: &Path) -> anyhow::Result<String> {
    let file = fs::File::open(path)?;
    ensure!(
        file.metadata()?.len() <= WORLD_FILE_BYTES,
        "a world file may have {WORLD_FILE_BYTES} bytes at most"
    );
    Ok(io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(file))?)
}

pub fn open_store(folder: &Path) -> anyhow::Result<Arc<DiskStore>> {
    let store = DiskStore::open(folder, WallClock::system());
    Ok(Arc::new(store.with_context(|| format!("cannot open the world in {}", folder.display()))?))
}

/// Runs `work`, unless the store fails first.
pub async fn while_writable(
    store: &DiskStore,
    work: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    tokio::select! {
        ended = work => ended,
        cause = store.failure() => bail!("the store can write no more, and has lost nothing that it acknowledged: {cause}"),
    }
}

#[derive(Debug, Args)]
pub struct GatewayOptions {
    /// Where players connect, by WebSocket
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    listen: String,
    /// Where services and the command line connect, by gRPC
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7701")]
    api_listen: String,
}

pub struct GatewayPorts {
    players: TcpListener,
    api: TcpListener,
}

impl GatewayOptions {
    pub async fn listen(&self) -> anyhow::Result<GatewayPorts> {
        Ok(GatewayPorts {
            players: listen("--listen", &self.listen).await?,
            api: listen("--api-listen", &self.api_listen).await?,
        })
    }
}

impl GatewayPorts {
    pub async fn serve(
        self,
        gateway: Gateway,
        directory: &dyn Directory,
        stop: &CancellationToken,
    ) -> anyhow::Result<()> {
        tracing::info!(
            "players: ws://{}  API: http://{}",
            self.players.local_addr()?,
            self.api.local_addr()?
        );
        let players = async {
            gateway.serve_players(self.players, stop.clone()).await?;
            anyhow::Ok(())
        };
        let api = async { Ok(server::serve(self.api, gateway.api_routes(), stop).await?) };
        tokio::select! {
            ended = gateway.run(directory) => Ok(ended?),
            ended = futures::future::try_join(players, api) => ended.map(drop),
        }
    }
}
