//! The commands that talk to a running world.

mod bench;
mod cluster;
mod demand;
mod entities;
mod maps;
mod moderation;
mod new;
mod output;
mod progress;
mod regions;
mod secret;
mod send;
mod state;
mod time;

use std::{process::ExitCode, time::Duration};

use anyhow::anyhow;
use clap::{Args, Subcommand};
pub use demand::interruption;
use leasehold_client::{
    LinkError, Servers,
    token::{self, Clearance},
};
pub use new::NewGame;
pub use output::{Output, ShownEntry, Wide, date, is_closed_pipe};
pub use secret::Secret;
#[doc(hidden)]
pub use state::read_lines as read_apply_lines;

/// As long as a command that watches or holds a demand is likely to run, and so to connect again.
const OWN_TOKEN_LIFETIME: Duration = Duration::from_hours(24);
/// How long a command that has failed looks for the world, before it says that there is none.
const LAST_LOOK: Duration = Duration::from_secs(2);

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show the leader, the workers and what they hold
    Status(Connection),
    /// List the units that workers have claimed
    Leases(Connection),
    /// Move all units off a worker and give it no more. Its process goes on
    Drain {
        /// Its name, as status shows it
        worker: String,
        /// Let it have units again
        #[arg(long, value_parser = clap::builder::FalseyValueParser::new())]
        undo: bool,
        #[command(flatten)]
        connection: Connection,
    },
    /// Show what each region should have loaded, what it has, and what is in the way
    Regions {
        #[command(flatten)]
        options: regions::Options,
        #[command(flatten)]
        connection: Connection,
    },
    /// Keep chunks of a region loaded at some tier, until interrupted
    Demand {
        #[command(flatten)]
        options: demand::Options,
        #[command(flatten)]
        connection: Connection,
    },
    /// Check that each entity exists exactly once. Exits with 1 if there are problems
    Audit(Connection),
    /// List entities as last committed, without waking any
    Entities {
        #[command(flatten)]
        filter: entities::Filter,
        #[command(flatten)]
        connection: Connection,
    },
    /// Show whether each map is awake, who is there, how many sleep in it and when it was last simulated
    Maps(Connection),
    /// Show the world clock, change its speed, or skip hours
    Time {
        #[command(subcommand)]
        command: time::Command,
        #[command(flatten)]
        connection: Connection,
    },
    /// Hand a request to the game's code, and print its reply
    Send {
        #[command(flatten)]
        options: send::Options,
        #[command(flatten)]
        connection: Connection,
    },
    /// End a player's session. They may log in again
    Kick {
        #[command(flatten)]
        target: moderation::Target,
        #[command(flatten)]
        connection: Connection,
    },
    /// End a player's session, and refuse their logins and resumes
    Ban {
        #[command(flatten)]
        target: moderation::Target,
        /// Such as 30m or 2d. Without it, the ban lasts until it is lifted
        #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
        time: Option<Duration>,
        #[command(flatten)]
        connection: Connection,
    },
    /// Lift a player's ban
    Unban {
        /// As `bans` lists them
        player: String,
        #[command(flatten)]
        connection: Connection,
    },
    /// List the bans that are in force
    Bans(Connection),
    /// Show who is in a zone, in the chunks that are loaded
    Zone {
        /// As the world file or the game named it
        name: String,
        #[command(flatten)]
        connection: Connection,
    },
    /// Give all that game code kept failing on another try
    Unpark(Connection),
    /// Read, change and watch the entries of a chunk
    State {
        #[command(subcommand)]
        command: state::Command,
        #[command(flatten)]
        connection: Connection,
    },
    /// Measure a running world, in a scratch space that is removed again
    Bench {
        #[command(subcommand)]
        command: bench::Command,
        #[command(flatten)]
        connection: Connection,
    },
}

#[derive(Clone, Debug, Args)]
pub struct Connection {
    /// A gateway's API port, or several with commas between
    #[arg(long, global = true, value_name = "URL", default_value = "http://127.0.0.1:7701")]
    server: String,
    /// From `leasehold token --access`. Prefer the variable to the option
    #[arg(long, global = true)]
    token: Option<Secret>,
    /// In place of a token, the gateway's own --api-secret. Prefer the variable to the option
    #[arg(long, global = true, value_name = "SECRET")]
    api_secret: Option<Secret>,
    /// Print JSON
    #[arg(long, global = true, value_parser = clap::builder::FalseyValueParser::new())]
    json: bool,
}

impl Connection {
    pub fn servers(&self) -> Result<Servers, clap::Error> {
        let sign = |secret: &Secret| {
            token::for_api(secret.expose().as_bytes(), Clearance::Admin, OWN_TOKEN_LIFETIME)
        };
        match (&self.token, &self.api_secret) {
            (Some(token), _) => Servers::with_token(&self.server, token.expose()),
            (None, Some(secret)) => {
                Servers::with_token(&self.server, &sign(secret).map_err(output::wrong_usage)?)
            }
            (None, None) => Servers::new(&self.server),
        }
        .map_err(output::wrong_usage)
    }

    pub fn output(&self) -> Output {
        Output { json: self.json }
    }

    /// What to do, if no world answers at all. The error of a request cannot tell that: a gateway passes on its own.
    async fn advice(&self) -> Option<String> {
        let answer = self.servers().ok()?.with_timeout(LAST_LOOK).status().await;
        matches!(answer, Err(LinkError::Unsent(_) | LinkError::Broken(_))).then(|| {
            format!(
                "hint: no world answers at {}; start one with `dev`, or set --server to a gateway's --api-listen port",
                self.server
            )
        })
    }

    pub async fn with_advice(&self, error: anyhow::Error) -> anyhow::Error {
        match self.advice().await {
            Some(advice) => anyhow!("{error:#}\n{advice}"),
            None => error,
        }
    }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (Self::Status(connection)
        | Self::Leases(connection)
        | Self::Drain { connection, .. }
        | Self::Audit(connection)
        | Self::Maps(connection)
        | Self::Entities { connection, .. }
        | Self::Time { connection, .. }
        | Self::Send { connection, .. }
        | Self::Kick { connection, .. }
        | Self::Ban { connection, .. }
        | Self::Unban { connection, .. }
        | Self::Bans(connection)
        | Self::Unpark(connection)
        | Self::Regions { connection, .. }
        | Self::Demand { connection, .. }
        | Self::Zone { connection, .. }
        | Self::State { connection, .. }
        | Self::Bench { connection, .. }) = &self;
        let (connection, is_state) = (connection.clone(), matches!(self, Self::State { .. }));
        let (servers, output) = (connection.servers()?, connection.output());
        let ended = match self {
            Self::Status(_) => cluster::status(&servers, output).await,
            Self::Leases(_) => cluster::leases(&servers, output).await,
            Self::Drain { worker, undo, .. } => cluster::drain(&servers, &worker, undo, output).await,
            Self::Regions { options, .. } => regions::run(&servers, options, output).await,
            Self::Demand { options, .. } => demand::hold(&servers, options, output).await,
            Self::Audit(_) => entities::audit(&servers, output).await,
            Self::Entities { filter, .. } => entities::list(&servers, filter, output).await,
            Self::Maps(_) => maps::list(&servers, output).await,
            Self::Time { command, .. } => command.run(&servers, output).await,
            Self::Send { options, .. } => send::run(&servers, options, output).await,
            Self::Kick { target, .. } => moderation::kick(&servers, target, output).await,
            Self::Ban { target, time, .. } => moderation::ban(&servers, target, time, output).await,
            Self::Unban { player, .. } => moderation::unban(&servers, &player, output).await,
            Self::Bans(_) => moderation::list(&servers, output).await,
            Self::Zone { name, .. } => entities::zone(&servers, &name, output).await,
            Self::Unpark(_) => entities::unpark(&servers, output).await,
            Self::State { command, .. } => command.run(&servers, output).await,
            Self::Bench { command, .. } => command.run(&servers, output).await,
        };
        match ended {
            Err(error) if output::is_closed_pipe(&error) => Ok(ExitCode::FAILURE),
            Err(error) if error.is::<LinkError>() => {
                let failed = format!("asking the world at {} (--server) failed", connection.server);
                Err(connection.with_advice(error.context(failed)).await)
            }
            // Its failures are outcomes, which have been printed.
            Ok(status) if is_state && status == ExitCode::FAILURE => {
                connection.advice().await.inspect(|advice| eprintln!("{advice}"));
                Ok(ExitCode::FAILURE)
            }
            ended => ended,
        }
    }
}
