//! The long runs that hold Leasehold to its promises. The tests run a short one of each.

mod chaos;
mod overload;
mod seeds;

use std::{env, io, path::PathBuf};

use clap::Parser;

#[derive(Parser)]
enum Trial {
    /// Runs real processes under random kills, drains, freezes and partitions.
    Chaos(chaos::Options),
    /// Offers a worker ten times what it can do.
    Overload(overload::Options),
    /// Runs the whole cluster under seeded faults, on a simulated clock.
    Seeds(seeds::Options),
}

fn main() -> anyhow::Result<()> {
    match Trial::parse() {
        Trial::Chaos(options) => chaos::run(&options),
        Trial::Overload(options) => overload::run(&options),
        Trial::Seeds(options) => seeds::run(&options),
    }
}

/// The binary that plays the roles, which is built beside this one.
fn server() -> io::Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name("leasehold-under-test"))
}
