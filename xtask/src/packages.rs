//! Checks that the crates build from what would be published.
//!
//! `cargo package` can, but builds the dependencies anew for each crate. This puts the unpacked crates in a copy
//! of the workspace instead, where the dependencies have the features with which clippy has checked them.

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::tools;

const UNPUBLISHED: [&str; 3] = ["examples", "tests", "xtask"];

pub fn check(shell: &Shell) -> anyhow::Result<()> {
    let target = tools::target(shell);
    let (archives, copy) = (target.join("package"), target.join("unpacked"));
    shell.remove_path(&archives)?;
    shell.remove_path(&copy)?;
    let excluded = UNPUBLISHED.map(|folder| format!("--exclude=leasehold-{folder}"));
    cmd!(shell, "cargo package --workspace {excluded...} --locked --allow-dirty --no-verify").run()?;

    let manifest = shell.read_file("Cargo.toml")?;
    let published = Vec::from_iter(manifest.lines().filter(|line| line.contains(" path = ")));
    for line in &published {
        let [name, version, path] = dependency(line).with_context(|| format!("cannot read `{line}`"))?;
        let (archive, folder) =
            (archives.join(format!("{name}-{version}.crate")), shell.create_dir(copy.join(path))?);
        // With the present time on its files, so that Cargo takes none of them as already checked.
        cmd!(shell, "tar -x -m -f {archive} -C {folder} --strip-components=1").quiet().run()?;
    }
    shell.write_file(
        copy.join("Cargo.toml"),
        format!("{manifest}\n[patch.crates-io]\n{}\n", published.join("\n")),
    )?;
    cmd!(shell, "cp -R Cargo.lock {UNPUBLISHED...} {copy}").quiet().run()?;
    // Asking for examples turns on the features of dev-dependencies, without checking the tests again.
    let targets = ["--lib", "--bins", "--examples"];
    cmd!(shell, "cargo check --manifest-path {copy}/Cargo.toml --target-dir {target} --offline --workspace {targets...}").run()?;
    Ok(shell.remove_path(&copy)?)
}

/// Reads `NAME = { version = "VERSION", path = "PATH" }`.
fn dependency(line: &str) -> Option<[&str; 3]> {
    let value = |key| line.split_once(key)?.1.split('"').nth(1);
    Some([line.split(' ').next()?, value(" version = ")?, value(" path = ")?])
}
