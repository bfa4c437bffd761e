//! The options that say who may connect, and `leasehold token`.

use std::{
    io::{self, Write},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::Args;
use leasehold_cli::Secret;
use leasehold_gateway::{ApiTokens, Keys, PlayerTokens, check_account_name};
use leasehold_proto::token::{self, Clearance};

const SECRET_BYTES: usize = 32;

#[derive(Debug, Args)]
#[command(next_help_heading = "Tokens")]
pub struct TokenOptions {
    /// The shared secret of players' tokens, of 32 bytes or more. Prefer the variable to the option
    #[arg(long, value_name = "SECRET")]
    jwt_secret: Option<Secret>,
    /// In place of --jwt-secret, where an identity provider publishes its keys. It needs an issuer and an audience
    #[arg(long, value_name = "URL")]
    jwks_url: Option<Secret>,
    /// The issuer that players' tokens must name
    #[arg(long, value_name = "NAME")]
    jwt_issuer: Option<String>,
    /// The audience that players' tokens must name. Without it, a token that names one is refused
    #[arg(long, value_name = "NAME")]
    jwt_audience: Option<String>,
    /// The secret of the API's and the dashboard's tokens, of 32 bytes or more. Prefer the variable to the option
    #[arg(long, value_name = "SECRET")]
    api_secret: Option<Secret>,
}

fn long_enough<'a>(option: &str, secret: Option<&'a Secret>) -> anyhow::Result<Option<&'a [u8]>> {
    let secret = secret.map(|secret| secret.expose().as_bytes());
    ensure!(
        secret.is_none_or(|secret| secret.len() >= SECRET_BYTES),
        "{option} needs {SECRET_BYTES} bytes or more"
    );
    Ok(secret)
}

impl TokenOptions {
    fn jwt_secret(&self) -> anyhow::Result<Option<&[u8]>> {
        long_enough("--jwt-secret", self.jwt_secret.as_ref())
    }

    fn api_secret(&self) -> anyhow::Result<Option<&[u8]>> {
        ensure!(
            self.api_secret.is_none() || self.api_secret != self.jwt_secret,
            "--api-secret must differ from --jwt-secret, or whoever logs players in could administer the world"
        );
        long_enough("--api-secret", self.api_secret.as_ref())
    }

    pub fn for_players(&self) -> anyhow::Result<Option<Arc<PlayerTokens>>> {
        let (issuer, audience) = (self.jwt_issuer.clone(), self.jwt_audience.clone());
        let keys = match (self.jwt_secret()?, &self.jwks_url) {
            (None, None) => return Ok(None),
            (Some(secret), None) => Keys::shared_secret(secret)?,
            (secret, Some(url)) => {
                ensure!(secret.is_none(), "give either --jwt-secret or --jwks-url");
                ensure!(
                    issuer.is_some() && audience.is_some(),
                    "--jwks-url needs --jwt-issuer and --jwt-audience, since a provider signs for other services too"
                );
                Keys::published_at(url.expose()).context("--jwks-url cannot be used")?
            }
        };
        Ok(Some(Arc::new(PlayerTokens { keys, issuer, audience })))
    }

    pub fn for_api(&self) -> anyhow::Result<Option<ApiTokens>> {
        Ok(self.api_secret()?.map(ApiTokens::new).transpose()?)
    }
}

#[derive(Debug, Args)]
pub struct TokenCommand {
    #[command(flatten)]
    holder: Holder,
    /// Such as 30m or 90d
    #[arg(long, value_name = "TIME", default_value = "12h", value_parser = humantime::parse_duration)]
    valid_for: Duration,
    #[command(flatten)]
    secrets: TokenOptions,
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
struct Holder {
    /// For playing under this name. It needs --jwt-secret
    #[arg(long, value_name = "NAME")]
    player: Option<String>,
    /// For the API and the dashboard: read, write or admin. It needs --api-secret
    #[arg(long, value_name = "LEVEL")]
    access: Option<Clearance>,
}

impl TokenCommand {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self { holder, valid_for, secrets } = self;
        let token = if let Some(access) = holder.access {
            token::for_api(
                secrets.api_secret()?.context("give the gateway's --api-secret")?,
                access,
                valid_for,
            )?
        } else {
            let secret = secrets.jwt_secret()?.context("give the gateway's --jwt-secret")?;
            let (issuer, audience) = (secrets.jwt_issuer.as_deref(), secrets.jwt_audience.as_deref());
            let name = holder.player.unwrap_or_default();
            check_account_name(&name)?;
            token::for_player(secret, &name, issuer, audience, valid_for)?
        };
        writeln!(io::stdout(), "{token}")?;
        Ok(ExitCode::SUCCESS)
    }
}
