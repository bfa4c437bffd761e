//! Reading a world file, and `world check`.

use std::{
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use encoding_rs_io::DecodeReaderBytesBuilder;
use leasehold_game::erased::Rules;
use leasehold_plan::{Plan, WorldFileError};
use serde_json::json;

const WORLD_FILE_BYTES: u64 = 512 << 10;

#[derive(Debug, Args)]
pub struct WorldOption {
    /// A world file, in place of the game's built-in one
    #[arg(long, value_name = "FILE")]
    world: Option<PathBuf>,
}

impl WorldOption {
    pub fn plan(&self, rules: &dyn Rules) -> anyhow::Result<Plan> {
        compile(self.world.as_deref(), rules)?
            .map_err(|faults| anyhow::anyhow!("the world file has faults\n{faults}"))
    }
}

fn compile(path: Option<&Path>, rules: &dyn Rules) -> anyhow::Result<Result<Plan, WorldFileError>> {
    let (name, bytes) = match path {
        Some(path) => (path.display().to_string(), read(path).with_context(|| path.display().to_string())?),
        None => ("the built-in world".into(), rules.built_in_world().into()),
    };
    Ok(Plan::compile_bytes(&name, &bytes, rules.registry().catalog()))
}

/// A file that starts with a byte order mark comes as UTF-8, without it.
fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (mut saved, mut bytes) = (Vec::new(), Vec::new());
    fs::File::open(path)?.take(WORLD_FILE_BYTES + 1).read_to_end(&mut saved)?;
    ensure!(saved.len() as u64 <= WORLD_FILE_BYTES, "a world file may have {WORLD_FILE_BYTES} bytes at most");
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(&*saved)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Report every fault of a world file, against what this game has registered. Needs no server
    Check {
        /// The world file [default: --world, or the game's built-in one]
        file: Option<PathBuf>,
        #[command(flatten)]
        world: WorldOption,
        /// Print JSON
        #[arg(long, value_parser = clap::builder::FalseyValueParser::new())]
        json: bool,
    },
}

impl Command {
    pub fn run(self, rules: &dyn Rules) -> anyhow::Result<ExitCode> {
        let Self::Check { file, world, json } = self;
        let compiled = compile(file.or(world.world).as_deref(), rules)?;
        let report = match (&compiled, json) {
            (Ok(plan), false) => format!("no faults; the edition is {}", plan.edition),
            (Ok(plan), true) => {
                json!({ "ok": true, "edition": plan.edition.to_string(), "faults": [] }).to_string()
            }
            (Err(faults), false) => faults.to_string(),
            (Err(WorldFileError { file, faults }), true) => {
                let faults = Vec::from_iter(
                    faults.iter().map(|(line, cause)| json!({ "file": file, "line": line, "cause": cause })),
                );
                json!({ "ok": false, "edition": null, "faults": faults }).to_string()
            }
        };
        writeln!(io::stdout(), "{report}")?;
        Ok(if compiled.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
