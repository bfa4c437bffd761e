//! Does what `docs/install.md` and `docs/tutorial.md` say, outside the checkout.
//!
//! It builds Leasehold's crates twice: from git, and from their packages. The second build also serves the new game.

mod packages;
mod reuse;
mod serving;
mod tutorial;

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use anyhow::ensure;
use reuse::Reuse;
use serving::Dev;
use xshell::{Shell, cmd};

use crate::{archive, tools, web};

const GAME: &str = "orchard";

pub fn check(shell: &Shell) -> anyhow::Result<()> {
    tools::provide_chromium(shell)?;
    web::install(shell)?;
    // Always the same, so that the next run replaces this one's builds of the packages in `target`.
    let scratch = env::temp_dir().join("leasehold-check-install");
    shell.remove_path(&scratch)?;
    fs::create_dir(&scratch)?;
    let reuse = Reuse::prepare(shell, &scratch)?;

    let url = format!("file://{}", commit_a_copy(shell, &scratch, &reuse)?.display());
    let from_git =
        install(shell, &scratch.join("from-git"), &reuse, &["--git", &url, "--locked", "leasehold-demo"])?;
    serving::check_demo(shell, &from_git)?;

    let archive = archive::pack(shell, &from_git, &scratch)?;
    let from_archive = shell.create_dir(scratch.join("from-archive"))?;
    cmd!(shell, "tar -x -f {archive} -C {from_archive} --strip-components=1").run()?;
    serving::check_demo(shell, &from_archive.join("leasehold"))?;

    let (demo, patches) = packages::unpack(shell, &scratch, &url)?;
    reuse.apply(shell, &demo)?;
    let (demo, patches) = (demo.display().to_string(), patches.display().to_string());
    cmd!(
        shell,
        "cargo update --workspace --offline --quiet --manifest-path {demo}/Cargo.toml --config {patches}"
    )
    .run()?;
    let from_packages = ["--path", &demo, "--config", &patches, "--locked", "--offline"];
    serving::check_demo(shell, &install(shell, &scratch.join("from-packages"), &reuse, &from_packages)?)?;

    let inside = shell.push_dir(&scratch);
    cmd!(shell, "{from_git} new {GAME}").run()?;
    drop(inside);
    check_game(shell, &scratch.join(GAME), &reuse, &patches)?;
    Ok(shell.remove_path(&scratch)?)
}

/// A repository that also has what is not committed here.
fn commit_a_copy(shell: &Shell, scratch: &Path, reuse: &Reuse) -> anyhow::Result<PathBuf> {
    let copy = scratch.join("repository");
    let files = cmd!(shell, "git ls-files -z --cached --others --exclude-standard").read()?;
    for file in files.split_terminator('\0').filter(|file| shell.path_exists(file)) {
        shell.create_dir(copy.join(file).parent().expect("it is in the copy"))?;
        shell.copy_file(file, copy.join(file))?;
    }
    reuse.add_features(shell, &copy.join("demo"))?;
    let _inside = shell.push_dir(&copy);
    // Cargo takes its git checkouts for unchanging, so under one version it would reuse the last run's crates.
    let version = concat!("\nversion = \"", env!("CARGO_PKG_VERSION"));
    let of_this_run = format!("{version}+{}", UNIX_EPOCH.elapsed()?.as_secs());
    shell.write_file("Cargo.toml", shell.read_file("Cargo.toml")?.replacen(version, &of_this_run, 1))?;
    cmd!(shell, "cargo update --workspace --offline --quiet").run()?;
    cmd!(shell, "git init --quiet").run()?;
    cmd!(shell, "git add --all").run()?;
    cmd!(
        shell,
        "git -c user.name=xtask -c user.email=xtask@localhost commit --quiet --no-gpg-sign --message copy"
    )
    .run()?;
    Ok(copy)
}

fn install(shell: &Shell, root: &Path, reuse: &Reuse, source: &[&str]) -> anyhow::Result<PathBuf> {
    let options = reuse.options();
    let _inside = shell.push_dir(shell.create_dir(root)?);
    cmd!(shell, "cargo install --debug --root {root} {options...} {source...}").run()?;
    Ok(root.join("bin/leasehold"))
}

fn check_game(shell: &Shell, game: &Path, reuse: &Reuse, patches: &str) -> anyhow::Result<()> {
    let in_game = |arguments: &str| -> anyhow::Result<String> {
        let (_inside, arguments) = (shell.push_dir(game), arguments.split(' '));
        Ok(cmd!(shell, "cargo {arguments...}").read()?)
    };
    // As it was made, it must find its crates in the repository.
    shell.copy_file("Cargo.lock", game)?;
    let crates = in_game("tree --prefix none")?;
    ensure!(crates.contains("leasehold-testkit") && !crates.contains("etcd-client"), "the game needs protoc");
    reuse.apply(shell, game)?;

    let test = || -> anyhow::Result<()> {
        in_game("fmt --check")?;
        let (_inside, options) = (shell.push_dir(game), reuse.options());
        Ok(cmd!(shell, "cargo test --offline --features etcd --config {patches} {options...}").run()?)
    };
    test()?;
    tutorial::follow(shell, game)?;
    test()?;

    let dev = Dev::start(shell, &tools::target(shell).join("debug").join(GAME))?;
    let page = format!("http://{}", dev.players);
    Ok(cmd!(shell, "node --conditions=leasehold-source demo/web/test/new-game.ts {page}").run()?)
}
