//! Turns a sealed incarnation's journal into checkpoints. It runs no game code, and serves every back end.

use bytes::Bytes;
use leasehold_world::{Epoch, Incarnation, Map, UnitId};

use crate::{
    StoreError,
    format::{Damaged, ImageWriter, Line, Remains, read_image, read_record},
};

/// What a journal did to one unit after its last checkpoint.
#[derive(Debug)]
struct Folded<'a> {
    holder: Incarnation,
    epoch: Epoch,
    checkpointed_through: u64,
    cells: Map<&'a [u8], Option<&'a [u8]>>,
    /// The first damaged record that may have changed it.
    lacks: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Fold<'a> {
    units: Map<UnitId, Folded<'a>>,
}

impl<'a> Fold<'a> {
    /// Changes count only for units that the incarnation still claims, and only from that epoch.
    pub fn include(&mut self, unit: UnitId, holder: Incarnation, epoch: Epoch, checkpointed_through: u64) {
        let folded = Folded { holder, epoch, checkpointed_through, cells: Map::default(), lacks: None };
        self.units.insert(unit, folded);
    }

    /// Each worker's records must come in order. Nobody can say which units a damaged one changed, so it
    /// counts against all of that worker's that have no later checkpoint.
    pub fn replay(&mut self, worker: Incarnation, number: u64, record: &'a [u8]) {
        if self.replay_lines(number, record).is_err() {
            let is_exposed = |unit: &&mut Folded| unit.holder == worker && unit.checkpointed_through < number;
            self.units
                .values_mut()
                .filter(is_exposed)
                .for_each(|unit| unit.lacks = unit.lacks.or(Some(number)));
        }
    }

    /// A journal may be deleted only if this holds. Until then its damaged record can still be put right.
    pub fn require_whole(&self) -> Result<(), StoreError> {
        self.units
            .values()
            .find_map(Folded::lacking)
            .map_or(Ok(()), |record| Err(StoreError::Damaged(record)))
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
        self.units.iter().filter(|(_, folded)| folded.is_changed()).map(|(unit, _)| *unit)
    }

    /// A unit's image as it is now, or its [`Remains`] if anything that it needs is damaged.
    pub fn finish(&mut self, unit: UnitId, checkpoint: Option<&[u8]>) -> Option<Bytes> {
        match self.units.swap_remove(&unit).filter(Folded::is_changed) {
            Some(folded) => folded.onto(checkpoint),
            None => checkpoint.map(Bytes::copy_from_slice),
        }
    }
}

impl Folded<'_> {
    fn is_changed(&self) -> bool {
        !self.cells.is_empty() || self.lacks.is_some()
    }

    fn lacking(&self) -> Option<String> {
        Some(format!("journal record {} of worker {}", self.lacks?, self.holder))
    }

    fn onto(&self, checkpoint: Option<&[u8]>) -> Option<Bytes> {
        let stored = read_image(checkpoint);
        let kept = stored.iter().flatten().copied().filter(|(key, _)| !self.cells.contains_key(key));
        let written = self.cells.iter().filter_map(|(key, value)| Some((*key, (*value)?)));
        let mut image = ImageWriter::default();
        kept.chain(written).for_each(|(key, value)| image.put_bytes(key, value));
        let (image, unreadable) = (image.finish(), checkpoint.filter(|_| stored.is_err()));
        match self.lacking().or(unreadable.map(|_| "the checkpoint".into())) {
            Some(cause) => Some(Remains { cause: &cause, readable: image.as_deref(), unreadable }.to_bytes()),
            None => image,
        }
    }
}
