use leasehold_world::{ChunkId, EntityId, Map};

/// A square of a finer grid than the chunks', named like a chunk.
pub type CellKey = ChunkId;

/// The live entities in each square that has any.
#[derive(Default)]
pub struct Cells(pub Map<CellKey, Vec<EntityId>>);

impl Cells {
    pub fn remove(&mut self, id: EntityId, cell: Option<CellKey>) {
        let Some(cell) = cell else { return };
        self.0[&cell].retain(|listed| *listed != id);
        if self.0[&cell].is_empty() {
            self.0.swap_remove(&cell);
        }
    }
}
