//! `cargo xtask TASK`.

mod archive;
mod install;
mod mutants;
mod python;
mod tools;
mod web;

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::bail;
use xshell::{Shell, cmd};

const USAGE: &str = "usage: cargo xtask TASK
  test [ARGS]      run all tests but the chart's; with ARGS, only `cargo test ARGS`
  test-chart ARGS  test the Helm chart on the cluster that kubectl points at; see `cargo xtask test-chart --help`
  chaos ARGS       run random faults against real processes; see `cargo xtask chaos --help`
  overload [ARGS]  offer ten times the capacity; see `cargo xtask overload --help`
  seeds [ARGS]     run seeded simulations of the whole cluster; see `cargo xtask seeds --help`
  mutants          check that the seeded simulation fails without each of five safeguards
  check-web        lint the TypeScript, and check that its generated code and bundles are fresh
  check-install    install from git, the packaged crates and an archive, and follow the tutorial; run it after `test`
  archive          build the release archive for this machine, into target/dist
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
            tools::provide_dotnet(&shell)?;
            web::install(&shell)?;
            python::install(&shell)?;
            if rest.is_empty() {
                cmd!(shell, "npm test").run()?;
            }
            cmd!(shell, "cargo test --workspace --locked {rest...}").run()?;
        }
        Some(("test-chart", rest)) => {
            let program = build_test_program(&shell, "leasehold-chart-test")?;
            cmd!(shell, "{program} run {rest...}").run()?;
        }
        Some((trial @ ("chaos" | "overload"), rest)) => {
            tools::provide_etcd(&shell)?;
            tools::provide_postgres(&shell)?;
            let program = build_test_program(&shell, "leasehold-trials")?;
            cmd!(shell, "{program} {trial} {rest...}").run()?;
        }
        Some(("seeds", rest)) => {
            let trials =
                "--locked --profile trials --package leasehold-tests --bin leasehold-trials".split(' ');
            cmd!(shell, "cargo run {trials...} -- seeds {rest...}").run()?;
        }
        Some(("mutants", [])) => mutants::check(&shell)?,
        Some(("check-install", [])) => install::check(&shell)?,
        Some(("archive", [])) => archive::release(&shell)?,
        Some(("check-web", [])) => {
            web::install(&shell)?;
            web::check(&shell)?;
        }
        Some(("bench", rest)) => {
            tools::provide_etcd(&shell)?;
            tools::provide_postgres(&shell)?;
            // In one build, so that the dependencies are not built twice with other features.
            let programs =
                "-p leasehold-demo -p leasehold-tests --bin leasehold --bin leasehold-benchmark".split(' ');
            cmd!(shell, "cargo build --release --locked {programs...}").run()?;
            let built = tools::target(&shell).join("release");
            cmd!(shell, "{built}/leasehold-benchmark --binary {built}/leasehold {rest...}").run()?;
        }
        _ => bail!(USAGE),
    }
    Ok(())
}

/// Builds as for the tests, so that the dependencies are not built again with other features.
fn build_test_program(shell: &Shell, name: &str) -> anyhow::Result<PathBuf> {
    cmd!(shell, "cargo test --workspace --locked --no-run --test cluster").run()?;
    Ok(tools::target(shell).join("debug").join(name))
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
