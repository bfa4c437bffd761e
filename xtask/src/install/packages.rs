//! The crates as they would be published.

use std::path::{Path, PathBuf};

use xshell::{Shell, cmd};

const UNPUBLISHED: [&str; 3] = ["examples", "tests", "xtask"];

/// Gives the demo's folder, and a Cargo configuration that puts the packages in place of crates.io's and `url`'s.
pub fn unpack(shell: &Shell, scratch: &Path, url: &str) -> anyhow::Result<(PathBuf, PathBuf)> {
    let excluded = UNPUBLISHED.map(|folder| format!("--exclude=leasehold-{folder}"));
    let options = "--workspace --locked --allow-dirty --no-verify --exclude-lockfile --quiet".split(' ');
    cmd!(shell, "cargo package {options...} {excluded...} --target-dir {scratch}").run()?;

    let (crates, suffix) = (scratch.join("crates"), concat!("-", env!("CARGO_PKG_VERSION"), ".crate"));
    let mut config = String::new();
    for archive in shell.read_dir(scratch.join("package"))? {
        let Some(name) = archive.file_name().and_then(|name| name.to_str()?.strip_suffix(suffix)) else {
            continue;
        };
        let folder = shell.create_dir(crates.join(name))?;
        // With the present time on its files, so that Cargo takes none of them as already built.
        cmd!(shell, "tar -x -m -f {archive} -C {folder} --strip-components=1").quiet().run()?;
        config += &format!("patch.crates-io.{name}.path = {folder:?}\n");
        if ["leasehold", "leasehold-testkit"].contains(&name) {
            config += &format!("patch.{url:?}.{name}.path = {folder:?}\n");
        }
        // They are dependencies now, which are optimized, and that takes several times as long.
        config += &format!("profile.dev.package.{name}.opt-level = 0\n");
    }
    let path = scratch.join("packages.toml");
    shell.write_file(&path, config)?;
    Ok((crates.join("leasehold-demo"), path))
}
