//! The TypeScript client and the demo's page.

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::tools;

pub fn install(shell: &Shell) -> anyhow::Result<()> {
    tools::provide_node(shell)?;
    Ok(cmd!(shell, "npm ci --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error").run()?)
}

/// Lints the source, and compares what is committed with what the source gives.
pub fn check(shell: &Shell) -> anyhow::Result<()> {
    cmd!(shell, "npm run lint").run()?;
    let scratch = shell.create_temp_dir()?;
    let fresh = scratch.path();
    cmd!(shell, "npm run generate --workspace clients/typescript -- --output {fresh}").run()?;
    cmd!(shell, "diff --recursive --brief {fresh}/src/generated clients/typescript/src/generated")
        .run()
        .context("the generated TypeScript is stale: run `npm run generate`")?;
    cmd!(shell, "npm run build --workspace clients/typescript").run()?;
    cmd!(shell, "npm run build --workspace demo/web -- --outdir={fresh}/dist").run()?;
    cmd!(shell, "diff --recursive --brief {fresh}/dist demo/web/dist")
        .run()
        .context("the demo's page is stale: run `npm run build`")
}
