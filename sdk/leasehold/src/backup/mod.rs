//! `backup`, `restore` and `export`.

mod export;
mod files;
mod summary;

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, bail, ensure};
use clap::{ArgGroup, Args, Subcommand};
use files::Draft;
use leasehold_cli::{Connection, Output, Secret, interruption, is_closed_pipe};
use leasehold_store::{RestoreId, Store};
use summary::Summary;

use crate::{mutual_tls::TlsOptions, store};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Save a consistent copy of a running world
    Backup {
        /// A file that is there is replaced only by a backup that is whole
        file: PathBuf,
        /// In place of a running world, save what can be read of a copy of a --data folder that is refused as damaged
        #[arg(long, value_name = "DIR")]
        rescue: Option<PathBuf>,
        #[command(flatten)]
        connection: Connection,
    },
    /// Load a backup into an empty store. Needs no running world
    Restore(Restore),
    /// Write a world's entries, entities and records as JSON Lines
    Export {
        /// A file from `leasehold backup` [default: the running world]
        backup: Option<PathBuf>,
        /// Where the lines go [default: standard output, with the summary on standard error]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        connection: Connection,
    },
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("into").required(true).args(["data", "store"]))]
pub struct Restore {
    /// A file from `leasehold backup`
    file: PathBuf,
    /// The folder for `dev` or the store role, which is not running
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// A running store role as http(s)://host:port, or a postgres:// URL
    #[arg(long, value_name = "URL")]
    store: Option<Secret>,
    /// Restore even if units or parcels were damaged in the store that it was taken from. They stay unusable
    #[arg(long, value_parser = clap::builder::FalseyValueParser::new())]
    allow_damaged: bool,
    /// Print JSON
    #[arg(long, value_parser = clap::builder::FalseyValueParser::new())]
    json: bool,
    #[command(flatten)]
    tls: TlsOptions,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Backup { file, rescue, connection } => back_up(&file, rescue.as_deref(), &connection).await,
            Self::Restore(restore) => restore.run().await,
            Self::Export { backup, output, connection } => {
                match export(backup.as_deref(), output.as_deref(), &connection).await {
                    Err(error) if is_closed_pipe(&error) => Ok(ExitCode::FAILURE),
                    ended => ended,
                }
            }
        }
    }
}

async fn back_up(path: &Path, rescue: Option<&Path>, connection: &Connection) -> anyhow::Result<ExitCode> {
    let (interrupted, draft) = (interruption()?, Draft::beside(path)?);
    let copy = async {
        match rescue {
            Some(folder) => files::rescue(folder, draft.file()).await,
            None => files::download(connection, draft.file()).await,
        }
    };
    // Returning drops the draft, which a signal's own ending would leave behind.
    tokio::select! {
        copied = copy => copied?,
        () = interrupted => bail!("interrupted; {} is as it was", path.display()),
    }
    let summary = Summary::check(draft.file()).context("the backup that came cannot be used")?;
    // Damage to keys cannot be seen, so a rescue never passes for a whole backup, or replaces one.
    if summary.damaged > 0 || rescue.is_some() {
        let mut aside = path.to_owned();
        aside.add_extension("damaged");
        draft.keep_as(&aside)?;
        let finding = match summary.damaged {
            0 => "no record is damaged, but a rescue cannot tell if any is missing or misplaced".into(),
            count => format!(
                "{count} units or parcels are damaged in the store, and `leasehold export` names them"
            ),
        };
        bail!("{finding}; this backup is kept as {}", aside.display());
    }
    draft.keep_as(path)?;
    summary.print(connection.output(), "saved")
}

impl Restore {
    async fn run(self) -> anyhow::Result<ExitCode> {
        let (file, summary) = open_checked(&self.file)?;
        ensure!(
            summary.damaged == 0 || self.allow_damaged,
            "{} units or parcels in {} are damaged, so nothing was written; use an earlier backup, or --allow-damaged",
            summary.damaged,
            self.file.display()
        );
        let store: Arc<dyn Store> = match (&self.data, &self.store) {
            (Some(folder), _) => store::open(folder)?,
            (_, Some(url)) => store::connect(url.expose(), &self.tls.dialer()?)?,
            (None, None) => unreachable!("clap requires one of them"),
        };
        let restored = files::read(&file, "restoring")?.restore(&store, RestoreId(rand::random())).await;
        restored.with_context(|| format!("cannot restore {}", self.file.display()))?;
        summary.print(Output { json: self.json }, "restored")
    }
}

fn open_checked(path: &Path) -> anyhow::Result<(File, Summary)> {
    let unusable = || format!("cannot use {}, so nothing was written", path.display());
    let file = File::open(path).with_context(unusable)?;
    let summary = Summary::check(&file).with_context(unusable)?;
    Ok((file, summary))
}

async fn export(from: Option<&Path>, to: Option<&Path>, connection: &Connection) -> anyhow::Result<ExitCode> {
    if let (Some(from), Some(Ok(to))) = (from, to.map(Path::canonicalize)) {
        ensure!(from.canonicalize().ok() != Some(to), "--output would replace the backup");
    }
    let file = match from {
        Some(path) => open_checked(path)?.0,
        None => {
            // By way of a file, so that a slow reader keeps no scan of the store open.
            let file = tempfile::tempfile().context("cannot make a temporary file; set TMPDIR")?;
            files::download(connection, &file).await?;
            file
        }
    };
    let (backup, output) = (files::read(&file, "exporting")?, connection.output());
    let tally = match to {
        Some(path) => {
            let draft = Draft::beside(path)?;
            let tally = export::write(backup, BufWriter::new(draft.file()))?;
            draft.keep_as(path)?;
            output.say(&tally.json(), &tally.to_string())?;
            tally
        }
        None => {
            let tally = export::write(backup, BufWriter::new(io::stdout().lock()))?;
            writeln!(
                io::stderr(),
                "{}",
                if output.json { tally.json().to_string() } else { tally.to_string() }
            )?;
            tally
        }
    };
    Ok(if tally.is_whole() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
