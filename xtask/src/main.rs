//! `cargo xtask TASK`.

mod packages;
mod tools;
mod web;

use std::{env, path::Path};

use anyhow::bail;
use xshell::{Shell, cmd};

const USAGE: &str = "usage: cargo xtask TASK
  test [ARGS]      run all tests but the chart's; with ARGS, only `cargo test ARGS`
  test-chart ARGS  test the Helm chart on the cluster that kubectl points at; see `cargo xtask test-chart --help`
  check-web        lint the TypeScript, and check that its generated code and bundles are fresh
  check-packages   check that the crates build from what would be published
  bench [ARGS]     run the benchmarks; see `cargo xtask bench --help`";

fn main() -> anyhow::Result<()> {
    forget_own_package();
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace"));
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", rest)) => {
            tools::provide_etcd(&shell)?;
            tools::provide_postgres(&shell)?;
            tools::provide_chromium(&shell)?;
            web::install(&shell)?;
            if rest.is_empty() {
                cmd!(shell, "npm test").run()?;
            }
            cmd!(shell, "cargo test --workspace --locked {rest...}").run()?;
        }
        Some(("test-chart", rest)) => {
            // Built as for the other tests, so that the dependencies are not built again with other features.
            cmd!(shell, "cargo test --workspace --locked --no-run --test cluster").run()?;
            let program = tools::target(&shell).join("debug/leasehold-chart-test");
            cmd!(shell, "{program} run {rest...}").run()?;
        }
        Some(("check-packages", [])) => packages::check(&shell)?,
        Some(("check-web", [])) => {
            web::install(&shell)?;
            web::check(&shell)?;
        }
        Some(("bench", rest)) => {
            tools::provide_etcd(&shell)?;
            tools::provide_postgres(&shell)?;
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

/// `cargo run` describes this package in variables that ring's build script watches. If they were passed on,
/// each change between a task and a plain `cargo` command would rebuild ring and all that uses it.
#[allow(unsafe_code)]
fn forget_own_package() {
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            // SAFETY: no other thread has been started.
            unsafe { env::remove_var(name) };
        }
    }
}
