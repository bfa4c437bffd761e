use std::time::Duration;

use clap::Args;
use leasehold_tests::chaos::overload::{self, Load};

#[derive(Args)]
pub struct Options {
    /// How long each overload lasts
    #[arg(long, value_name = "S", default_value_t = 60, value_parser = clap::value_parser!(u64).range(3..=3600))]
    seconds: u64,
    #[arg(default_values = ["api", "players"])]
    loads: Vec<Load>,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(options: &Options) -> anyhow::Result<()> {
    for &load in &options.loads {
        let report = overload::run(&crate::server()?, load, Duration::from_secs(options.seconds)).await;
        println!("## {load:?}\n\n{report}\n");
    }
    Ok(())
}
