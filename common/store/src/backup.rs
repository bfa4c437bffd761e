//! Backup files, and the ways into and out of them.
//!
//! A file is [`MAGIC`], its format version, and blocks: a [`Summit`], pages of [`Item`]s, and an empty one.
//! A block is a length, that many bytes of postcard, and the CRC-32 of all in the file so far but the
//! checksums. Numbers have four bytes, the lowest first.

use std::{
    io::{self, Read},
    sync::Arc,
    time::Duration,
};

use async_stream::try_stream;
use bytes::Bytes;
use crc32fast::Hasher;
use futures::Stream;
use leasehold_proto::{pack, unpack};
use leasehold_world::entity::WakeTime;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Extent, Item, Marks, RestoreId, RestoreStep, Store, StoreError, Summit, format::require_readable,
};

const MAGIC: &[u8; 17] = b"Leasehold backup\n";
const BLOCK_BYTES: u32 = 256 << 20;

/// The world went on after its backup, and others may remember the versions, the epochs and the ids of entities
/// and jobs that it issued. So a restored one leaves out this many versions and epochs, and this many workers' ids.
const SKIPPED_NUMBERS: u64 = 1 << 36;
const SKIPPED_SERIALS: u64 = 1000;

/// A wrong address or password should be told at once, and a restart of the store should be waited out.
const PATIENCE_AT_FIRST: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("it is not a Leasehold backup")]
    Foreign,
    #[error("it is cut off")]
    CutOff,
    #[error("it is damaged")]
    Damaged,
    #[error(transparent)]
    Io(io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<io::Error> for BackupError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::CutOff } else { Self::Io(error) }
    }
}

/// The bytes of a backup of the world as it is now.
pub fn take(store: Arc<dyn Store>) -> impl Stream<Item = Result<Bytes, StoreError>> {
    try_stream! {
        // At once, since a large world can take longer to scan than a call may take to begin.
        yield Bytes::from_static(MAGIC);
        let (scan, summit) = store.start_scan(Extent::Everything).await?;
        let summit = summit.ok_or_else(|| StoreError::Unavailable("it holds no world yet".into()))?;
        require_readable(summit.format)?;
        let mut checksum = first_checksum(summit.format);
        yield Bytes::copy_from_slice(&summit.format.to_le_bytes());
        yield block(&mut checksum, &pack(&summit));
        loop {
            let items = store.next_items(scan).await?;
            if items.is_empty() {
                break;
            }
            yield block(&mut checksum, &pack(&items));
        }
        yield block(&mut checksum, &[]);
    }
}

fn first_checksum(format: u32) -> Hasher {
    Hasher::new_with_initial(crc32fast::hash(&[&MAGIC[..], &format.to_le_bytes()].concat()))
}

fn block(checksum: &mut Hasher, body: &[u8]) -> Bytes {
    let length = (body.len() as u32).to_le_bytes();
    checksum.update(&length);
    checksum.update(body);
    [&length, body, &checksum.clone().finalize().to_le_bytes()].concat().into()
}

/// A file is known to be whole only once [`Self::next_page`] has given `None`.
pub struct Reader<R> {
    pub summit: Summit,
    blocks: Blocks<R>,
}

impl<R: Read> Reader<R> {
    pub fn new(mut source: R) -> Result<Self, BackupError> {
        let mut magic = Vec::new();
        source.by_ref().take(MAGIC.len() as u64).read_to_end(&mut magic)?;
        if !MAGIC.starts_with(&magic) {
            return Err(BackupError::Foreign);
        }
        let format = number(&mut source)?;
        let mut blocks = Blocks { source, checksum: first_checksum(format) };
        // The first checksum tells a newer format from a damaged number.
        let first = blocks.next()?;
        require_readable(format)?;
        Ok(Self { summit: decode(&first)?, blocks })
    }

    pub fn next_page(&mut self) -> Result<Option<Vec<Item>>, BackupError> {
        match &*self.blocks.next()? {
            [] if self.blocks.source.read(&mut [0])? == 0 => Ok(None),
            body => decode(body).map(Some),
        }
    }

    /// Loads the rest into an empty store, which holds no world until the last step.
    pub async fn restore(mut self, store: &Arc<dyn Store>, restore: RestoreId) -> Result<(), BackupError> {
        let mut summit = self.summit;
        let Marks { version, epoch, serial, .. } = &mut summit.marks;
        for (mark, skipped) in
            [(&mut version.0, SKIPPED_NUMBERS), (&mut epoch.0, SKIPPED_NUMBERS), (serial, SKIPPED_SERIALS)]
        {
            *mark = mark.checked_add(skipped).ok_or(BackupError::Damaged)?;
        }
        insist(store, restore, RestoreStep::Begin, PATIENCE_AT_FIRST).await?;
        while let Some(items) = self.next_page()? {
            let unclaimed = items.into_iter().map(|item| match item {
                // As after an eviction: it is loaded once, and released properly.
                Item::Claimed(unit) => {
                    Item::Wake(unit, WakeTime { utc: Some(summit.marks.time), world: None })
                }
                other => other,
            });
            insist(store, restore, RestoreStep::Put(unclaimed.collect()), PATIENCE).await?;
        }
        Ok(insist(store, restore, RestoreStep::Finish(summit), PATIENCE).await?)
    }
}

async fn insist(
    store: &Arc<dyn Store>,
    restore: RestoreId,
    step: RestoreStep,
    patience: Duration,
) -> Result<(), StoreError> {
    let deadline = Instant::now() + patience;
    loop {
        let answer = timeout(PATIENCE, store.restore(restore, step.clone())).await;
        match answer.unwrap_or_else(|_| Err(StoreError::Unavailable("it did not answer".into()))) {
            Err(StoreError::Unavailable(_)) if Instant::now() < deadline => sleep(RETRY_DELAY).await,
            answer => return answer,
        }
    }
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, BackupError> {
    unpack(body).map_err(|_| BackupError::Damaged)
}

fn number(source: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    source.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes))
}

struct Blocks<R> {
    source: R,
    checksum: Hasher,
}

impl<R: Read> Blocks<R> {
    fn next(&mut self) -> Result<Vec<u8>, BackupError> {
        let (length, mut body) = (number(&mut self.source)?, Vec::new());
        if length > BLOCK_BYTES {
            return Err(BackupError::Damaged);
        }
        self.source.by_ref().take(length.into()).read_to_end(&mut body)?;
        self.checksum.update(&length.to_le_bytes());
        self.checksum.update(&body);
        if number(&mut self.source)? == self.checksum.clone().finalize() {
            Ok(body)
        } else {
            Err(BackupError::Damaged)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::FORMAT_VERSION;

    #[test]
    fn another_format_is_named_and_not_taken_for_damage() {
        for (format, advice) in
            [(1, "use the build that made it"), (FORMAT_VERSION + 1, "use a newer Leasehold")]
        {
            let file =
                [&MAGIC[..], &format.to_le_bytes(), &block(&mut first_checksum(format), b"?")].concat();
            assert!(Reader::new(&*file).err().unwrap().to_string().contains(advice));
        }
    }
}
