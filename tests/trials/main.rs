//! The long runs that hold Leasehold to its promises. The tests run a short one of each.

mod seeds;

use clap::Parser;

#[derive(Parser)]
enum Trial {
    /// Runs the whole cluster under seeded faults, on a simulated clock.
    Seeds(seeds::Options),
}

fn main() -> anyhow::Result<()> {
    match Trial::parse() {
        Trial::Seeds(options) => seeds::run(&options),
    }
}
