use std::collections::BTreeSet;

use leasehold_world::{Entry, Map, ObjectId, UtcMillis};

/// One unit's entries, with their weight and their order of expiry.
#[derive(Debug, Default)]
pub struct Entries {
    by_object: Map<ObjectId, Entry>,
    by_expiry: BTreeSet<(UtcMillis, ObjectId)>,
    weight: usize,
}

impl Entries {
    pub fn get(&self, object: ObjectId) -> Option<&Entry> {
        self.by_object.get(&object)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ObjectId, &Entry)> {
        self.by_object.iter().map(|(object, entry)| (*object, entry))
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    /// Gives the entry that was there.
    pub fn replace(&mut self, object: ObjectId, entry: Option<Entry>) -> Option<Entry> {
        let expires_at = entry.as_ref().and_then(|entry| entry.expires_at);
        let previous = match entry {
            Some(entry) => {
                self.weight += entry.weight();
                self.by_object.insert(object, entry)
            }
            None => self.by_object.swap_remove(&object),
        };
        if let Some(previous) = &previous {
            self.weight -= previous.weight();
            previous.expires_at.map(|time| self.by_expiry.remove(&(time, object)));
        }
        self.by_expiry.extend(expires_at.map(|time| (time, object)));
        previous
    }

    pub(crate) fn will_expire(&self) -> bool {
        !self.by_expiry.is_empty()
    }

    pub(crate) fn next_expired(&self, now: UtcMillis) -> Option<ObjectId> {
        self.by_expiry.first().filter(|(time, _)| *time <= now).map(|(_, object)| *object)
    }
}
