//! Journal records and unit images. Both are runs of postcard values, closed by a CRC-32.

use bytes::Bytes;
use leasehold_proto::{Packer, Unpacker, pack, unpack};
use leasehold_world::{Epoch, UnitId};
use serde::{Deserialize, Serialize};

use crate::StoreError;

/// The newest format that this build supports. It rises with any change to what is stored that an older build
/// could not read. Until it has taken force, a build must go on writing the one that its receipts name.
pub const FORMAT_VERSION: u32 = 3;
const OLDEST_FORMAT: u32 = 3;

pub fn require_readable(format: u32) -> Result<(), StoreError> {
    match format {
        ..OLDEST_FORMAT => Err(StoreError::Refused(format!(
            "the world is stored in format version {format}, which this build no longer reads; \
             use the build that made it, or start a new world"
        ))),
        OLDEST_FORMAT..=FORMAT_VERSION => Ok(()),
        _ => Err(StoreError::NewerFormat(format)),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its checksum or layout is wrong")]
pub struct Damaged;

impl From<leasehold_proto::Malformed> for Damaged {
    fn from(_: leasehold_proto::Malformed) -> Self {
        Self
    }
}

pub(crate) fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

pub(crate) fn close(packer: Packer) -> Option<Bytes> {
    let mut bytes = packer.into_vec();
    (!bytes.is_empty()).then(|| {
        bytes.extend(checksum(&bytes));
        bytes.into()
    })
}

pub(crate) fn verify(bytes: &[u8]) -> Result<Unpacker<'_>, Damaged> {
    match bytes.split_last_chunk() {
        Some((body, last)) if !body.is_empty() && checksum(body) == *last => Ok(Unpacker::new(body)),
        _ => Err(Damaged),
    }
}

fn open<'a, T: Deserialize<'a>>(
    bytes: &'a [u8],
) -> Result<impl Iterator<Item = Result<T, Damaged>>, Damaged> {
    Ok(verify(bytes)?.values().map(|value| Ok(value?)))
}

#[derive(Debug, Deserialize)]
pub(crate) enum Line<'a> {
    /// The lines that follow are about this unit.
    Unit(UnitId, Epoch),
    Put(&'a [u8], &'a [u8]),
    Delete(&'a [u8]),
}

/// The variants of [`Line`], for writing one piece by piece.
#[derive(Serialize)]
enum Tag {
    Unit,
    Put,
    Delete,
}

/// Puts and deletes, over any of a worker's units.
#[derive(Debug, Default)]
pub struct RecordWriter {
    lines: Packer,
    unit: Option<(UnitId, Epoch)>,
}

impl RecordWriter {
    /// `None` deletes the key.
    pub fn write(
        &mut self,
        unit: UnitId,
        epoch: Epoch,
        key: &impl Serialize,
        value: Option<&impl Serialize>,
    ) {
        if self.unit.replace((unit, epoch)) != Some((unit, epoch)) {
            self.lines.value(&(Tag::Unit, unit, epoch));
        }
        self.lines.value(&if value.is_some() { Tag::Put } else { Tag::Delete });
        self.lines.nested(key);
        if let Some(value) = value {
            self.lines.nested(value);
        }
    }

    pub fn bytes(&self) -> usize {
        self.lines.len()
    }

    /// `None` if nothing was written.
    pub fn finish(self) -> Option<Bytes> {
        close(self.lines)
    }
}

pub(crate) fn read_record(bytes: &[u8]) -> Result<impl Iterator<Item = Result<Line<'_>, Damaged>>, Damaged> {
    open(bytes)
}

/// One whole unit.
#[derive(Debug, Default)]
pub struct ImageWriter(Packer);

impl ImageWriter {
    pub fn put(&mut self, key: &impl Serialize, value: &impl Serialize) {
        self.0.nested(key);
        self.0.nested(value);
    }

    pub(crate) fn put_bytes(&mut self, key: &[u8], value: &[u8]) {
        self.0.bytes(key);
        self.0.bytes(value);
    }

    /// `None` if the unit is empty.
    pub fn finish(self) -> Option<Bytes> {
        close(self.0)
    }
}

/// A key and its value.
pub type Cell<'a> = (&'a [u8], &'a [u8]);

pub fn read_image(image: Option<&[u8]>) -> Result<Vec<Cell<'_>>, Damaged> {
    image.map_or(Ok(Vec::new()), |bytes| open(bytes)?.collect())
}

/// Takes the place of an image that a fold could not make whole. It keeps all that there was, and never reads as an image.
#[derive(Debug, Serialize, Deserialize)]
pub struct Remains<'a> {
    /// What is damaged.
    pub cause: &'a str,
    /// An image of what could be read.
    pub readable: Option<&'a [u8]>,
    /// The checkpoint, if that is what could not.
    pub unreadable: Option<&'a [u8]>,
}

impl<'a> Remains<'a> {
    /// They end in the inverse of an image's checksum.
    pub(crate) fn to_bytes(&self) -> Bytes {
        let body = pack(self);
        [&*body, &checksum(&body).map(|byte| !byte)].concat().into()
    }

    pub fn in_image(image: &'a [u8]) -> Option<Self> {
        let (body, last) = image.split_last_chunk()?;
        (checksum(body).map(|byte| !byte) == *last).then(|| unpack(body).ok())?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_or_altered_image_is_never_read() {
        let mut writer = ImageWriter::default();
        writer.put(&1u8, &"one");
        let image = writer.finish().unwrap();
        assert_eq!(read_image(Some(&image)).unwrap().len(), 1);
        for index in 0..image.len() {
            let mut altered = image.to_vec();
            altered[index] ^= 1;
            assert_eq!(read_image(Some(&altered)), Err(Damaged));
            assert_eq!(read_image(Some(&image[..index])), Err(Damaged));
        }
        assert_eq!(read_image(Some(&[0; 4])), Err(Damaged));
    }
}
