//! What more than one role needs at start-up.

use std::{io, net::SocketAddr, path::Path, sync::Arc};

use anyhow::{Context, bail, ensure};
use clap::{Args, builder::BoolishValueParser};
use leasehold_cluster::{directory::Directory, links::Links, server};
use leasehold_game::erased::Rules;
use leasehold_gateway::{Access, Gateway};
use leasehold_store::{DiskStore, WallClock};
use tokio::net::{TcpListener, lookup_host};
use tokio_util::sync::CancellationToken;

const SECRET_BYTES: usize = 32;

/// The token fires on SIGTERM or Ctrl-C.
pub fn stop_on_signal() -> io::Result<CancellationToken> {
    let interrupted = leasehold_cli::interruption()?;
    let stop = CancellationToken::new();
    let stops = stop.clone();
    tokio::spawn(async move {
        interrupted.await;
        tracing::info!("stopping");
        stops.cancel();
    });
    Ok(stop)
}

/// For a port that cannot check credentials yet.
pub async fn listen(option: &str, address: &str) -> anyhow::Result<TcpListener> {
    bind(option, address, Some("credentials, which this version cannot check on that port")).await
}

/// `lacking` is what is missing for listening beyond loopback.
async fn bind(option: &str, address: &str, lacking: Option<&str>) -> anyhow::Result<TcpListener> {
    let resolved =
        lookup_host(address).await.with_context(|| format!("{option} {address} is not a host:port"))?;
    let resolved: Vec<SocketAddr> = resolved.collect();
    if let Some(lacking) = lacking.filter(|_| !resolved.iter().all(|address| address.ip().is_loopback())) {
        bail!("{option} {address} is not a loopback address. Any other needs {lacking}");
    }
    TcpListener::bind(&*resolved)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another {option}"))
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
    /// The shared secret of players' HS256 tokens, of 32 bytes or more. Prefer the variable to the option
    #[arg(long, value_name = "SECRET")]
    jwt_secret: Option<String>,
    /// The audience that tokens must name. Without it, a token that names one is refused
    #[arg(long, value_name = "NAME")]
    jwt_audience: Option<String>,
    /// Let players in under any name, with no token [default: only if --listen is a loopback address]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    guests: Option<bool>,
}

pub struct GatewayPorts {
    players: TcpListener,
    api: TcpListener,
    access: Access,
}

impl GatewayOptions {
    pub async fn listen(&self) -> anyhow::Result<GatewayPorts> {
        let secret = self.jwt_secret.as_deref();
        ensure!(
            secret.is_none_or(|secret| secret.len() >= SECRET_BYTES),
            "--jwt-secret needs {SECRET_BYTES} bytes or more"
        );
        let lacking = (secret.is_none() && self.guests != Some(true))
            .then_some("credentials: --jwt-secret, or --guests to let anybody in");
        let players = bind("--listen", &self.listen, lacking).await?;
        let is_loopback = players.local_addr()?.ip().is_loopback();
        let guests = self.guests.unwrap_or(is_loopback);
        let access = Access {
            token_secret: secret.map(|secret| secret.as_bytes().into()),
            token_audience: self.jwt_audience.as_deref().map(Into::into),
            guests,
            tools: guests && is_loopback,
        };
        Ok(GatewayPorts { players, api: listen("--api-listen", &self.api_listen).await?, access })
    }
}

impl GatewayPorts {
    pub async fn serve(
        self,
        links: Arc<dyn Links>,
        directory: &dyn Directory,
        rules: &dyn Rules,
        stop: &CancellationToken,
    ) -> anyhow::Result<()> {
        let gateway = Gateway::new(links, rand::make_rng());
        tracing::info!(
            "play at http://{}; the API is at http://{}",
            self.players.local_addr()?,
            self.api.local_addr()?
        );
        let players = async {
            gateway.serve_players(self.players, self.access, rules.page(), stop.clone()).await?;
            anyhow::Ok(())
        };
        let api = async { Ok(server::serve(self.api, gateway.api_routes(), stop).await?) };
        tokio::select! {
            ended = gateway.run(directory) => Ok(ended?),
            ended = futures::future::try_join(players, api) => ended.map(drop),
        }
    }
}
