//! A ledger as entries. Each record has pages of its own, so a change writes only what it touched.

use leasehold_world::{Content, Entry, ObjectId, limits::PAYLOAD_BYTES};
use serde::{Serialize, de::DeserializeOwned};

use crate::ledger::Ledger;

/// A region's objects from this one up are taken.
pub const FIRST_OBJECT: ObjectId = ObjectId(0xffff << 48);
/// Its value stands for the settings that the region was last opened under.
pub(crate) const OPENED: ObjectId = FIRST_OBJECT;

/// Kept free for each building or map that another region is deciding on, so that the outcome always fits.
const RESERVED_BYTES: usize = 512;

#[derive(Clone, Copy)]
enum Shelf {
    Cover = 1,
    Maps,
    Communities,
}

pub(crate) type Changes = Vec<(ObjectId, Option<Content>)>;

pub(crate) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records have only text for keys")
}

fn object(shelf: Shelf, record: usize, page: usize) -> ObjectId {
    ObjectId(FIRST_OBJECT.0 | (shelf as u64) << 40 | (record as u64) << 16 | page as u64)
}

/// A region's entries, given as the way to look one up.
pub(crate) struct Storage<F>(pub F);

impl<'a, F: Fn(ObjectId) -> Option<&'a Entry>> Storage<F> {
    pub fn load(&self) -> Option<Ledger> {
        Some(Ledger {
            cover: self.read(Shelf::Cover, 0)?,
            maps: (0..).map_while(|index| self.read(Shelf::Maps, index)).collect(),
            communities: (0..).map_while(|index| self.read(Shelf::Communities, index)).collect(),
        })
    }

    /// What makes the entries, which hold `before`, hold `after`.
    pub fn changes(&self, before: &Ledger, after: &Ledger) -> Changes {
        let mut changes = Changes::new();
        if before == after {
            return changes;
        }
        self.write(Shelf::Cover, 0, &after.cover, after.cover.grants.len(), &mut changes);
        for (index, map) in after.maps.iter().enumerate() {
            if before.maps.get(index) != Some(map) {
                self.write(Shelf::Maps, index, map, 0, &mut changes);
            }
        }
        for (index, community) in after.communities.iter().enumerate() {
            if before.communities.get(index) != Some(community) {
                self.write(Shelf::Communities, index, community, community.awaited as usize, &mut changes);
            }
        }
        changes
    }

    fn pages(&self, shelf: Shelf, record: usize) -> impl Iterator<Item = &'a [u8]> {
        (0..).map_while(move |page| Some(&*(self.0)(object(shelf, record, page))?.payload))
    }

    fn read<T: DeserializeOwned>(&self, shelf: Shelf, record: usize) -> Option<T> {
        let bytes = Vec::from_iter(self.pages(shelf, record)).concat();
        (!bytes.is_empty()).then(|| {
            serde_json::from_slice(&bytes).unwrap_or_else(|error| {
                panic!("the record at object {} cannot be read: {error}", object(shelf, record, 0))
            })
        })
    }

    fn write(
        &self,
        shelf: Shelf,
        record: usize,
        value: &impl Serialize,
        reserved: usize,
        changes: &mut Changes,
    ) {
        let mut bytes = json(value);
        bytes.resize(bytes.len() + reserved * RESERVED_BYTES, b' ');
        let (old, new) =
            (Vec::from_iter(self.pages(shelf, record)), Vec::from_iter(bytes.chunks(PAYLOAD_BYTES)));
        for page in (0..old.len().max(new.len())).filter(|page| old.get(*page) != new.get(*page)) {
            let content = new.get(page).map(|payload| Content::default().with_payload(payload));
            changes.push((object(shelf, record, page), content));
        }
    }
}
