//! Tests the Helm chart on the cluster that `kubectl` points at, in a namespace of its own.

mod backup;
mod namespace;
mod probe;
mod release;
mod renders;
mod scenario;

use std::str::FromStr;

use clap::{Args, Parser};

use crate::namespace::Namespace;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../charts/leasehold");

#[derive(Parser)]
enum Command {
    /// Install, scale, break and upgrade a world under load
    #[command(
        override_usage = "cargo xtask test-chart [OPTIONS] --image <IMAGE> --next-image <IMAGE> --probe-image <IMAGE>"
    )]
    Run(Options),
    /// Be the load, inside the cluster
    Probe,
}

#[derive(Args)]
struct Options {
    /// The demo game, as REPOSITORY:TAG
    #[arg(long, value_name = "IMAGE")]
    image: Image,
    /// What to upgrade to. The same image under another tag will do
    #[arg(long, value_name = "IMAGE")]
    next_image: Image,
    /// An image whose entry point is this program
    #[arg(long, value_name = "IMAGE")]
    probe_image: String,
    /// In place of the chart's default
    #[arg(long, value_name = "IMAGE")]
    etcd_image: Option<Image>,
    /// Leave the namespace in place
    #[arg(long)]
    keep: bool,
}

#[derive(Clone, serde::Serialize)]
struct Image {
    repository: String,
    tag: String,
}

impl FromStr for Image {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let parts = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (repository, tag) = parts.ok_or("write it as REPOSITORY:TAG")?;
        Ok(Self { repository: repository.into(), tag: tag.into() })
    }
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Probe => probe::serve(),
        Command::Run(options) => {
            let namespace = Namespace::create(options.keep)?;
            renders::check(&namespace)?;
            scenario::run(&namespace, &options).inspect_err(|_| namespace.describe())
        }
    }
}
