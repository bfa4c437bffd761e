//! Tests the Helm chart on the cluster that `kubectl` points at, in a namespace of its own.

mod backup;
mod brought;
mod namespace;
mod probe;
mod release;
mod renders;
mod scenario;

use std::{fmt, str::FromStr};

use clap::{Args, Parser, ValueEnum};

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
    /// It has initdb and postgres on its path, and a user with the id 999
    #[arg(long, value_name = "IMAGE", default_value = "docker.io/library/postgres:17")]
    postgres_image: String,
    /// Run just this part
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    /// Leave the namespace in place
    #[arg(long)]
    keep: bool,
}

#[derive(Clone, ValueEnum)]
enum Part {
    /// What needs no pod
    Renders,
    /// A release on the operator's own etcd, PostgreSQL and secrets
    Brought,
    /// A default release's life, under load
    Scenario,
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

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.repository, self.tag)
    }
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Probe => probe::serve(),
        Command::Run(options) => {
            let namespace = Namespace::create(options.keep)?;
            let run = |part: &Part| match part {
                Part::Renders => renders::check(&namespace),
                Part::Brought => brought::run(&namespace, &options),
                Part::Scenario => scenario::run(&namespace, &options),
            };
            let parts = options.only.as_ref().map_or(Part::value_variants(), std::slice::from_ref);
            parts.iter().try_for_each(run).inspect_err(|_| namespace.describe())
        }
    }
}
