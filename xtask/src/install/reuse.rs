//! Lets a build outside the workspace use the dependencies that the tests have compiled.
//!
//! Cargo reuses a crate only with the same version, profile and features, and a lone binary would get fewer features
//! than the whole workspace. So each build here also depends on an empty crate that asks for all of them.

use std::path::{Path, PathBuf};

use xshell::{Shell, cmd};

use crate::tools;

pub struct Reuse {
    all_features: PathBuf,
    target: PathBuf,
    profile: PathBuf,
}

impl Reuse {
    pub fn prepare(shell: &Shell, scratch: &Path) -> anyhow::Result<Self> {
        let (all_features, profile) = (scratch.join("all-features"), scratch.join("profile.toml"));
        let manifest = format!(
            "[package]\nname = 'all-features'\nedition = '2024'\n[lints.cargo]\nunused_dependencies = 'allow'\n\
             [dependencies]\n{}[build-dependencies]\n{}",
            dependencies(shell, "normal,dev")?,
            dependencies(shell, "build")?
        );
        shell.write_file(all_features.join("Cargo.toml"), manifest)?;
        shell.write_file(all_features.join("src/lib.rs"), "")?;
        // The overrides are the workspace's. With no debug information, our crates do not replace the workspace's
        // builds of them.
        shell.write_file(
            &profile,
            "[profile.dev]\ndebug = false\nincremental = false\npackage.'*' = { opt-level = 1, debug = false }",
        )?;
        Ok(Self { all_features, target: tools::target(shell), profile })
    }

    /// For a package that is a workspace of its own.
    pub fn apply(&self, shell: &Shell, package: &Path) -> anyhow::Result<()> {
        shell.copy_file("Cargo.lock", package)?;
        self.add_features(shell, package)
    }

    pub fn add_features(&self, shell: &Shell, package: &Path) -> anyhow::Result<()> {
        let path = package.join("Cargo.toml");
        let manifest = format!(
            "{}\n[dependencies.all-features]\npath = {:?}\n",
            shell.read_file(&path)?,
            self.all_features
        );
        Ok(shell.write_file(path, manifest)?)
    }

    pub fn options(&self) -> [&Path; 4] {
        ["--target-dir".as_ref(), &self.target, "--config".as_ref(), &self.profile]
    }
}

/// The workspace's own dependencies of these kinds, with the features that they end up with.
fn dependencies(shell: &Shell, kinds: &str) -> anyhow::Result<String> {
    let format = "{p}|{f}";
    let listed = "--workspace --locked --depth 1 --prefix none --no-dedupe".split(' ');
    let listed = cmd!(shell, "cargo tree {listed...} --edges {kinds} --format {format}").read()?;
    let entry = |line: &str| {
        let (package, features) = line.split_once('|').filter(|_| !line.starts_with("leasehold"))?;
        let (name, version) = package.split_once(" v")?;
        let (version, features) =
            (version.split([' ', '+']).next()?, Vec::from_iter(features.split_terminator(',')));
        Some(format!(
            "{name} = {{ version = '{version}', default-features = false, features = {features:?} }}\n"
        ))
    };
    Ok(String::from_iter(std::collections::BTreeSet::from_iter(listed.lines().filter_map(entry))))
}
