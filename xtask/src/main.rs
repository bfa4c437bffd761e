//! `cargo xtask TASK`.

mod tools;

use std::{env, path::Path};

use anyhow::bail;
use xshell::{Shell, cmd};

const USAGE: &str = "usage: cargo xtask TASK
  test [ARGS]    run all tests; ARGS go to `cargo test`
  bench [ARGS]   run the benchmarks; see `cargo xtask bench --help`";

fn main() -> anyhow::Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace"));
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", rest)) => {
            tools::provide_etcd(&shell)?;
            cmd!(shell, "cargo test --workspace --locked {rest...}").run()?;
        }
        Some(("bench", rest)) => {
            tools::provide_etcd(&shell)?;
            cmd!(shell, "cargo build --release --locked").run()?;
            let binary = tools::target(&shell).join("release/leasehold");
            let benchmark =
                "--release --locked --package leasehold-tests --bin leasehold-benchmark".split(' ');
            cmd!(shell, "cargo run {benchmark...} -- --binary {binary} {rest...}").run()?;
        }
        _ => bail!(USAGE),
    }
    Ok(())
}
