//! Programs that the tests need. What is missing is unpacked under `target/` where that works, which needs
//! no root. Otherwise root gets Debian's package, and others are told what to install.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{bail, ensure};
use xshell::{Shell, cmd};

const OLDEST_NODE: u32 = 26;
/// What the C# test targets.
const DOTNET: u32 = 10;

pub fn target(shell: &Shell) -> PathBuf {
    shell.current_dir().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn runs(shell: &Shell, program: &str) -> bool {
    cmd!(shell, "{program} --version").quiet().ignore_stderr().read().is_ok()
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
        install_from_conda(shell, &folder, "etcd")?;
    } else {
        bail!("the tests need etcd 3.4 or newer on the path, or apt-get or micromamba to fetch it");
    }
    ensure!(runs(shell, "etcd"), "etcd was fetched to {}, but does not run", folder.display());
    Ok(())
}

/// Makes `pg_config` on the shell's path name a folder that has PostgreSQL's server.
pub fn provide_postgres(shell: &Shell) -> anyhow::Result<()> {
    let folder = target(shell).join("tools/postgres");
    // In front, since the system's may come with no server.
    put_first_on_path(shell, folder.join("bin"))?;
    if has_postgres(shell) {
        return Ok(());
    }
    // Root's tests run the server as another user, who may not be able to reach `target/`.
    if can_install_from_debian(shell) {
        install_from_debian(shell, &["postgresql"])?;
    } else if runs(shell, "micromamba") {
        install_from_conda(shell, &folder, "postgresql")?;
    }
    ensure!(
        has_postgres(shell),
        "install PostgreSQL 14 or newer (`sudo apt-get install postgresql`), or micromamba to fetch it"
    );
    Ok(())
}

fn has_postgres(shell: &Shell) -> bool {
    let folder = cmd!(shell, "pg_config --bindir").quiet().ignore_stderr().read();
    folder.is_ok_and(|folder| runs(shell, &format!("{folder}/postgres")))
}

fn put_first_on_path(shell: &Shell, folder: PathBuf) -> anyhow::Result<()> {
    let path = shell.var_os("PATH").unwrap_or_default();
    shell.set_var("PATH", env::join_paths([folder].into_iter().chain(env::split_paths(&path)))?);
    Ok(())
}

/// Puts `node` and `npm` on the shell's path.
pub fn provide_node(shell: &Shell) -> anyhow::Result<()> {
    let folder = target(shell).join("tools/node");
    // In front, since the system's may be too old.
    put_first_on_path(shell, folder.join("bin"))?;
    if has_node(shell) {
        return Ok(());
    }
    if runs(shell, "micromamba") {
        let package = format!("nodejs>={OLDEST_NODE}");
        install_from_conda(shell, &folder, &package)?;
    }
    ensure!(has_node(shell), "install Node {OLDEST_NODE} or newer with npm, or micromamba to fetch it");
    Ok(())
}

fn has_node(shell: &Shell) -> bool {
    let version = cmd!(shell, "node --version").quiet().read().unwrap_or_default();
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
    major >= Some(OLDEST_NODE) && runs(shell, "npm")
}

/// Makes sure of the browser that `CHROMIUM` names, or else of `chromium` on the path.
pub fn provide_chromium(shell: &Shell) -> anyhow::Result<()> {
    if let Ok(named) = shell.var("CHROMIUM") {
        ensure!(runs(shell, &named), "CHROMIUM names {named}, which does not run");
        return Ok(());
    }
    if !runs(shell, "chromium") && can_install_from_debian(shell) {
        install_from_debian(shell, &["chromium"])?;
    }
    ensure!(
        runs(shell, "chromium"),
        "install Chromium (`sudo apt-get install chromium`), or set CHROMIUM to the path of it or of Chrome"
    );
    Ok(())
}

/// Puts `dotnet`, with an SDK, on the shell's path. Debian has none.
pub fn provide_dotnet(shell: &Shell) -> anyhow::Result<()> {
    let folder = target(shell).join("tools/dotnet");
    // In front, since the system's may be too old.
    put_first_on_path(shell, folder.join("lib/dotnet"))?;
    if !has_dotnet(shell) && runs(shell, "micromamba") {
        let package = format!("dotnet-sdk={DOTNET}");
        install_from_conda(shell, &folder, &package)?;
    }
    ensure!(has_dotnet(shell), "install the .NET SDK {DOTNET}, or micromamba to fetch it");
    Ok(())
}

fn has_dotnet(shell: &Shell) -> bool {
    let listed = cmd!(shell, "dotnet --list-sdks").quiet().ignore_stderr().read().unwrap_or_default();
    listed.lines().any(|sdk| sdk.starts_with(&format!("{DOTNET}.")))
}

fn can_install_from_debian(shell: &Shell) -> bool {
    runs(shell, "apt-get") && cmd!(shell, "id -u").quiet().read().is_ok_and(|user| user == "0")
}

fn install_from_debian(shell: &Shell, packages: &[&str]) -> xshell::Result<()> {
    cmd!(shell, "apt-get -qq update").run()?;
    cmd!(shell, "apt-get -qq install --no-install-recommends {packages...}")
        .env("DEBIAN_FRONTEND", "noninteractive")
        .run()
}

fn install_from_conda(shell: &Shell, folder: &Path, package: &str) -> xshell::Result<()> {
    cmd!(shell, "micromamba create --quiet --yes --prefix {folder} --channel conda-forge {package}").run()
}
