//! Turns a sealed incarnation's journal into checkpoints. It runs no game code, and serves every back end.

use bytes::Bytes;
use leasehold_world::{Epoch, Incarnation, Map, UnitId};

use crate::{
    StoreError,
    format::{Damaged, ImageWriter, Line, read_image, read_record},
};

/// What a journal did to one unit after its last checkpoint.
#[derive(Debug)]
struct Folded<'a> {
    epoch: Epoch,
    checkpointed_through: u64,
    cells: Map<&'a [u8], Option<&'a [u8]>>,
}

#[derive(Debug, Default)]
pub struct Fold<'a> {
    units: Map<UnitId, Folded<'a>>,
}

impl<'a> Fold<'a> {
    /// Changes count only for units that the incarnation still claims, and only from that epoch.
    pub fn include(&mut self, unit: UnitId, epoch: Epoch, checkpointed_through: u64) {
        self.units.insert(unit, Folded { epoch, checkpointed_through, cells: Map::default() });
    }

    /// Each worker's records must come in order.
    pub fn replay(&mut self, worker: Incarnation, number: u64, record: &'a [u8]) -> Result<(), StoreError> {
        (self.replay_lines(number, record))
            .map_err(|Damaged| StoreError::Damaged(format!("journal record {number} of worker {worker}")))
    }

    fn replay_lines(&mut self, number: u64, record: &'a [u8]) -> Result<(), Damaged> {
        let mut current = None;
        for line in read_record(record)? {
            let (key, value) = match line? {
                Line::Unit(unit, epoch) => {
                    current = (self.units.get_mut(&unit))
                        .filter(|folded| folded.epoch == epoch && folded.checkpointed_through < number);
                    continue;
                }
                Line::Put(key, value) => (key, Some(value)),
                Line::Delete(key) => (key, None),
            };
            if let Some(folded) = &mut current {
                folded.cells.insert(key, value);
            }
        }
        Ok(())
    }

    /// Those that are not finished yet.
    pub fn changed_units(&self) -> impl Iterator<Item = UnitId> {
        self.units.iter().filter(|(_, folded)| !folded.cells.is_empty()).map(|(unit, _)| *unit)
    }

    /// A unit's image as it is now. A damaged checkpoint is left as it is, so that its next holder names it.
    pub fn finish(&mut self, unit: UnitId, checkpoint: Option<&[u8]>) -> Option<Bytes> {
        let changes = self.units.swap_remove(&unit).filter(|folded| !folded.cells.is_empty());
        (changes.and_then(|folded| folded.onto(checkpoint).ok()))
            .unwrap_or_else(|| checkpoint.map(Bytes::copy_from_slice))
    }
}

impl Folded<'_> {
    fn onto(&self, checkpoint: Option<&[u8]>) -> Result<Option<Bytes>, Damaged> {
        let kept = read_image(checkpoint)?.into_iter().filter(|(key, _)| !self.cells.contains_key(key));
        let written = self.cells.iter().filter_map(|(key, value)| Some((*key, (*value)?)));
        let mut image = ImageWriter::default();
        kept.chain(written).for_each(|(key, value)| image.put_bytes(key, value));
        Ok(image.finish())
    }
}
