//! The TypeScript client, the demo's page and the dashboard.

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
        .context("the generated TypeScript is stale: run `npm run generate`, then `npm run build`")?;
    cmd!(shell, "npm run build --workspace clients/typescript").run()?;
    for workspace in ["demo/web", "gateway/dashboard", "sdk/leasehold/web"] {
        let fresh = scratch.path().join(workspace);
        cmd!(shell, "npm run build --workspace {workspace} -- --outdir={fresh}/dist").run()?;
        cmd!(shell, "diff --recursive --brief {fresh}/dist {workspace}/dist")
            .run()
            .with_context(|| format!("{workspace}/dist is stale: run `npm run build`"))?;
    }
    Ok(())
}
