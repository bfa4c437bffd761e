//! `bench`: load generators that check what they get back.

mod cas;
mod fanout;

use std::process::ExitCode;

use clap::Subcommand;
use leasehold_client::Servers;

use crate::output::Output;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Durable compare-and-set on uniformly random keys, each with a 16-byte payload
    Cas(cas::Options),
    /// Clients whose entities move on every tick, each sent every update in range
    Fanout(fanout::Options),
}

impl Command {
    pub async fn run(self, servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
        match self {
            Self::Fanout(options) => output.print(&fanout::run(&options).await?)?,
            Self::Cas(options) => output.print(&cas::run(servers, &options).await?)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
