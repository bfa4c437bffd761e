//! Programs that the tests need. What is missing is unpacked under `target/`, which needs no root.

use std::{env, path::PathBuf};

use anyhow::{bail, ensure};
use xshell::{Shell, cmd};

pub fn target(shell: &Shell) -> PathBuf {
    shell.current_dir().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn runs(shell: &Shell, program: &str) -> bool {
    cmd!(shell, "{program} --version").quiet().read().is_ok()
}

/// Puts `etcd` on the shell's path.
pub fn provide_etcd(shell: &Shell) -> anyhow::Result<()> {
    let folder = target(shell).join("tools/etcd");
    let path = shell.var_os("PATH").unwrap_or_default();
    shell.set_var(
        "PATH",
        env::join_paths(env::split_paths(&path).chain([folder.join("bin"), folder.join("usr/bin")]))?,
    );
    if runs(shell, "etcd") {
        return Ok(());
    }
    if runs(shell, "apt-get") {
        let lists = shell.create_dir(folder.join("lists"))?;
        let _inside = shell.push_dir(&folder);
        let own_state = format!("-oDir::State::Lists={}", lists.display());
        cmd!(shell, "apt-get -qq {own_state} -oDir::Cache={folder} update").run()?;
        cmd!(shell, "apt-get -qq {own_state} -oDir::Cache={folder} download etcd-server").run()?;
        for package in
            shell.read_dir(".")?.iter().filter(|file| file.extension().is_some_and(|kind| kind == "deb"))
        {
            cmd!(shell, "dpkg --extract {package} .").run()?;
        }
    } else if runs(shell, "micromamba") {
        cmd!(shell, "micromamba create --quiet --yes --prefix {folder} --channel conda-forge etcd").run()?;
    } else {
        bail!("the tests need etcd 3.4 or newer on the path, or apt-get or micromamba to fetch it");
    }
    ensure!(runs(shell, "etcd"), "etcd was fetched to {}, but does not run", folder.display());
    Ok(())
}
