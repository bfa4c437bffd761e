//! What surrounds every role: logs, metrics, probes and the signal to stop.

use std::{future::pending, process::ExitCode};

use anyhow::ensure;
use clap::{Args, ValueEnum};
use leasehold_cli::Secret;
use leasehold_cluster::{
    Health,
    server::{self, Door, probes::Probes},
    telemetry::Telemetry,
};
use tokio_util::sync::CancellationToken;

use crate::listening::bind;

const TOKEN_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Observing")]
pub struct Observing {
    /// Where to serve /livez, /readyz and Prometheus's /metrics
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<String>,
    /// The bearer token that /metrics asks for, of 16 bytes or more. Prefer the variable to the option
    #[arg(long, value_name = "TOKEN")]
    metrics_token: Option<Secret>,
    /// JSON lines carry trace ids
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

/// What a role is handed by its process.
#[derive(Clone)]
pub struct Life {
    /// Fires on SIGTERM or Ctrl-C.
    pub stop: CancellationToken,
    pub health: Health,
}

impl Observing {
    pub async fn serve<F>(self, role: &str, run: impl FnOnce(Life) -> F) -> anyhow::Result<ExitCode>
    where
        F: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        // The usual soft limit is 1,024, and each player is a socket.
        rlimit::increase_nofile_limit(u64::MAX)?;
        let as_json = self.log_format == LogFormat::Json;
        let telemetry = Telemetry::start(role, as_json)?;
        let life = Life { stop: CancellationToken::new(), health: Health::default() };
        let (interrupted, stopping) = (leasehold_cli::interruption()?, life.clone());
        tokio::spawn(async move {
            interrupted.await;
            tracing::info!("stopping");
            stopping.health.end();
            stopping.stop.cancel();
        });
        let ended = tokio::select! {
            biased;
            failed = self.serve_probes(life.health.clone(), &telemetry) => failed,
            ended = async { tokio::spawn(run(life)).await? } => ended,
        };
        telemetry.stop().await;
        match ended {
            Err(error) if as_json => {
                tracing::error!("{error:#}");
                Ok(ExitCode::FAILURE)
            }
            ended => ended.map(|()| ExitCode::SUCCESS),
        }
    }

    /// Goes on through a drain.
    async fn serve_probes(&self, health: Health, telemetry: &Telemetry) -> anyhow::Result<()> {
        let Some(address) = &self.metrics_listen else { return pending().await };
        let token = self.metrics_token.as_ref().map(Secret::expose);
        ensure!(
            token.is_none_or(|token| token.len() >= TOKEN_BYTES),
            "--metrics-token needs {TOKEN_BYTES} bytes or more"
        );
        let listener =
            bind("--metrics-listen", address, token.is_none().then_some("credentials: --metrics-token"))
                .await?;
        let probes = Probes { health, metrics: telemetry.prometheus.clone(), token: token.map(Into::into) };
        server::serve(listener, Door::Public, probes.router(), &CancellationToken::new()).await;
        Ok(())
    }
}
