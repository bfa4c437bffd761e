//! The gateway's two ports, in a process of its own or in `dev`.

use std::sync::Arc;

use clap::{
    Args,
    builder::{BoolishValueParser, RangedU64ValueParser},
};
use leasehold_cluster::{directory::Directory, links::Links};
use leasehold_game::erased::Rules;
use leasehold_gateway::{Access, ApiPort, Gateway, MAX_CONNECTIONS, Workforce};
use tokio::net::TcpListener;

use crate::{credentials::TokenOptions, listening::bind, serving::Life};

/// Files that are kept for the API port, the other roles, and refusing players.
const RESERVED_FILES: u64 = 1024;

/// Past the limit on open files no socket could be accepted, not even to be refused.
fn spare_files() -> std::io::Result<usize> {
    let limit = rlimit::increase_nofile_limit(u64::MAX)?;
    Ok(usize::try_from(limit - RESERVED_FILES.min(limit / 2)).unwrap_or(usize::MAX))
}

#[derive(Debug, Args)]
pub struct GatewayOptions {
    /// Where players connect, by WebSocket
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    listen: String,
    /// Where services and the command line connect, by gRPC, and where the dashboard is
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7701")]
    api_listen: String,
    /// Let players in under any name, with no token [default: only on loopback, and only if tokens are not set up]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    guests: Option<bool>,
    /// The most sockets on the players' port. Each counts from its accept
    #[arg(long, value_name = "N", default_value_t = MAX_CONNECTIONS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_CONNECTIONS as u64))]
    max_connections: usize,
    #[command(flatten)]
    tokens: TokenOptions,
}

pub struct GatewayPorts {
    players: TcpListener,
    max_connections: usize,
    access: Access,
    api: ApiPort,
}

impl GatewayOptions {
    pub async fn listen(&self) -> anyhow::Result<GatewayPorts> {
        let (tokens, api_tokens) = (self.tokens.for_players()?, self.tokens.for_api()?);
        let lacking = (tokens.is_none() && self.guests != Some(true))
            .then_some("credentials: --jwt-secret or --jwks-url, or --guests to let anybody in");
        let players = bind("--listen", &self.listen, lacking).await?;
        let is_loopback = players.local_addr()?.ip().is_loopback();
        // A proxy on the same host would otherwise let the whole internet in as guests.
        let guests = self.guests.unwrap_or(tokens.is_none());
        // `--guests` lets anybody in, so only the guests of a port that is for this host alone get more.
        let tools = guests && is_loopback && self.guests.is_none();
        let lacking = api_tokens.is_none().then_some("credentials: --api-secret");
        let listener = bind("--api-listen", &self.api_listen, lacking).await?;
        Ok(GatewayPorts {
            players,
            max_connections: self.max_connections.min(spare_files()?),
            access: Access { tokens, guests, tools },
            api: ApiPort { listener, tokens: api_tokens, workforce: None },
        })
    }
}

impl GatewayPorts {
    pub fn game_port(&self) -> std::io::Result<u16> {
        Ok(self.players.local_addr()?.port())
    }

    pub fn with_workforce(mut self, workforce: Arc<dyn Workforce>) -> Self {
        self.api.workforce = Some(workforce);
        self
    }

    pub async fn serve(
        self,
        links: Arc<dyn Links>,
        directory: &dyn Directory,
        rules: &dyn Rules,
        Life { stop, health }: Life,
    ) -> anyhow::Result<()> {
        let gateway = Gateway::new(links, health, rand::make_rng());
        let (play, operate) = (self.players.local_addr()?, self.api.listener.local_addr()?);
        tracing::info!("play at http://{play}; the dashboard and the API are at http://{operate}");
        let players = gateway.serve_players(
            self.players,
            self.max_connections,
            self.access,
            rules.page(),
            stop.clone(),
        );
        tokio::select! {
            ended = gateway.run(directory) => Ok(ended?),
            ((), ()) = futures::future::join(players, gateway.serve_api(self.api, &stop)) => Ok(()),
        }
    }
}
