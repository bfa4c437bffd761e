//! Turns a sealed incarnation's journal into checkpoints. It runs no game code, and serves every back end.

use bytes::Bytes;
use leasehold_world::{Epoch, Map, UnitId};

use crate::format::{Damaged, ImageWriter, Line, read_image, read_record};

/// What a journal did to one unit after its last checkpoint.
#[derive(Debug)]
pub struct Folded<'a> {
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

    /// Records must come in order.
    pub fn replay(&mut self, number: u64, record: &'a [u8]) -> Result<(), Damaged> {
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

    pub fn changed_units(&self) -> impl Iterator<Item = (UnitId, &Folded<'a>)> {
        self.units.iter().filter(|(_, folded)| !folded.cells.is_empty()).map(|(unit, folded)| (*unit, folded))
    }
}

impl Folded<'_> {
    pub fn onto(&self, checkpoint: Option<&[u8]>) -> Result<Option<Bytes>, Damaged> {
        let kept = read_image(checkpoint)?.into_iter().filter(|(key, _)| !self.cells.contains_key(key));
        let written = self.cells.iter().filter_map(|(key, value)| Some((*key, (*value)?)));
        let mut image = ImageWriter::default();
        kept.chain(written).for_each(|(key, value)| image.put_bytes(key, value));
        Ok(image.finish())
    }
}
