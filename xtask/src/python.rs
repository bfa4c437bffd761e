//! What the Python example needs.

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::tools;

/// Makes a virtual environment with the example's packages, where its test looks for one.
pub fn install(shell: &Shell) -> anyhow::Result<()> {
    let folder = tools::target(shell).join("tools/python");
    if !shell.path_exists(folder.join("bin/pip")) {
        cmd!(shell, "python3 -m venv {folder}")
            .run()
            .context("install Python 3.10 or newer with venv (`sudo apt-get install python3-venv`)")?;
    }
    Ok(cmd!(
        shell,
        "{folder}/bin/python -m pip install --quiet --requirement examples/python/requirements.txt"
    )
    .run()?)
}
