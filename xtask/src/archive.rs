//! The release archive: the binary, the manual and the chart.

use std::path::{Path, PathBuf};

use xshell::{Shell, cmd};

use crate::tools;

const CONTENTS: [&str; 5] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "charts"];

pub fn release(shell: &Shell) -> anyhow::Result<()> {
    cmd!(shell, "cargo build --release --locked").run()?;
    let target = tools::target(shell);
    println!("{}", pack(shell, &target.join("release/leasehold"), &target.join("dist"))?.display());
    Ok(())
}

/// Writes `leasehold-VERSION-HOST.tar.gz` into `folder`, and gives its path.
pub fn pack(shell: &Shell, binary: &Path, folder: &Path) -> anyhow::Result<PathBuf> {
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    let name = format!("leasehold-{}-{host}", env!("CARGO_PKG_VERSION"));
    let (scratch, archive) =
        (shell.create_temp_dir()?, shell.create_dir(folder)?.join(format!("{name}.tar.gz")));
    let (parent, contents) = (scratch.path(), shell.create_dir(scratch.path().join(&name))?);
    cmd!(shell, "strip -o {contents}/leasehold {binary}").run()?;
    cmd!(shell, "cp -R {CONTENTS...} {contents}").run()?;
    cmd!(shell, "tar -c -z -f {archive} -C {parent} {name}").run()?;
    Ok(archive)
}
