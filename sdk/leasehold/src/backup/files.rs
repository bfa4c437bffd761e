//! Getting, reading and keeping backup files, with progress.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::Path,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use leasehold_cli::Connection;
use leasehold_store::{
    DiskStore, StoreError, WallClock,
    backup::{self, BackupError, Reader},
};
use tempfile::NamedTempFile;

const LINE_INTERVAL: Duration = Duration::from_secs(2);

/// A bar on a terminal, and now and then a line anywhere else.
struct Progress {
    bar: ProgressBar,
    said_at: Instant,
}

impl Progress {
    fn new(doing: &'static str, bytes: Option<u64>) -> Self {
        let (bar, layout) = match bytes {
            Some(bytes) => (ProgressBar::new(bytes), "{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left"),
            None => (ProgressBar::no_length(), "{msg} {bytes}"),
        };
        let style = ProgressStyle::with_template(layout).expect("the layout is well formed");
        let bar = bar.with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear);
        Self { bar, said_at: Instant::now() }
    }

    fn add(&mut self, bytes: usize) {
        self.bar.inc(bytes as u64);
        if self.bar.is_hidden() && self.said_at.elapsed() >= LINE_INTERVAL {
            let of = self.bar.length().map(|all| format!(" of {}", HumanBytes(all))).unwrap_or_default();
            eprintln!("{}: {}{of}", self.bar.message(), HumanBytes(self.bar.position()));
            self.said_at = Instant::now();
        }
    }
}

struct Watched<'a>(&'a File, Progress);

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|bytes| self.1.add(*bytes))
    }
}

/// From the start of the file.
pub fn read<'a>(mut file: &'a File, doing: &'static str) -> Result<Reader<impl Read + 'a>, BackupError> {
    file.rewind()?;
    Reader::new(Watched(file, Progress::new(doing, Some(file.metadata()?.len()))))
}

pub async fn download(connection: &Connection, file: &File) -> anyhow::Result<()> {
    let failed = "the world at --server gave no whole backup";
    let parts = match connection.servers()?.backup().await.context(failed) {
        Ok(parts) => parts,
        Err(error) => return Err(connection.with_advice(error).await),
    };
    copy(parts.map(|part| Ok(part.context(failed)?.body)), file).await
}

pub async fn rescue(folder: &Path, file: &File) -> anyhow::Result<()> {
    let failed = || format!("cannot rescue the world in {}", folder.display());
    let store = Arc::new(DiskStore::open_unchecked(folder, WallClock::system()).with_context(failed)?);
    let parts = backup::take(store.clone()).map(|part| match part {
        Err(error @ StoreError::Unavailable(_)) => {
            let cause = store.failure().now_or_never().unwrap_or_else(|| error.to_string());
            Err(anyhow!(cause).context(failed()))
        }
        part => part.with_context(failed),
    });
    copy(parts, file).await
}

async fn copy(
    parts: impl Stream<Item = anyhow::Result<impl AsRef<[u8]>>>,
    mut file: &File,
) -> anyhow::Result<()> {
    let (mut parts, mut progress) = (pin!(parts), Progress::new("copying", None));
    while let Some(part) = parts.try_next().await? {
        file.write_all(part.as_ref()).context("cannot write the backup")?;
        progress.add(part.as_ref().len());
    }
    Ok(())
}

/// A file that only its owner can read, and that is removed unless it is kept.
pub struct Draft(NamedTempFile);

impl Draft {
    pub fn beside(path: &Path) -> anyhow::Result<Self> {
        let is_replaceable = fs::symlink_metadata(path).map_or(true, |found| found.is_file());
        ensure!(is_replaceable, "{} is a folder, a link or a device; name a plain file", path.display());
        let draft = tempfile::Builder::new().prefix(".leasehold-").suffix(".part").tempfile_in(folder(path));
        Ok(Self(draft.with_context(|| format!("cannot write {}", path.display()))?))
    }

    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    /// After a crash, `path` is either as it was or all of this.
    pub fn keep_as(self, path: &Path) -> anyhow::Result<()> {
        let keep = || -> io::Result<()> {
            self.file().sync_all()?;
            self.0.persist(path)?;
            #[cfg(unix)]
            File::open(folder(path))?.sync_all()?;
            Ok(())
        };
        keep().with_context(|| format!("cannot write {}", path.display()))
    }
}

fn folder(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}
