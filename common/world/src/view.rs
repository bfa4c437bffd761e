use std::collections::BTreeMap;

use crate::{Entry, EntryEvent, ObjectId, UtcMillis};

/// A watcher's copy of one chunk's entries. It may lag behind the holder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChunkView {
    entries: BTreeMap<ObjectId, Entry>,
}

impl ChunkView {
    pub fn get(&self, object: ObjectId) -> Option<&Entry> {
        self.entries.get(&object)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ObjectId, &Entry)> {
        self.entries.iter().map(|(object, entry)| (*object, entry))
    }

    pub fn apply(&mut self, object: ObjectId, event: &EntryEvent) {
        match event.entry() {
            Some(entry) => self.entries.insert(object, entry.clone()),
            None => self.entries.remove(&object),
        };
    }

    /// Becomes `newer`, and gives the changes that lead there.
    pub fn replace(&mut self, newer: Self, now: UtcMillis) -> Vec<(ObjectId, EntryEvent)> {
        let gone = self.iter().filter(|(object, _)| newer.get(*object).is_none()).map(|(object, entry)| {
            (object, if entry.is_expired(now) { EntryEvent::Expired } else { EntryEvent::Cleared })
        });
        let set = (newer.iter().filter(|(object, entry)| self.get(*object) != Some(entry)))
            .map(|(object, entry)| (object, EntryEvent::Set(entry.clone())));
        let changes = gone.chain(set).collect();
        *self = newer;
        changes
    }
}

impl FromIterator<(ObjectId, Entry)> for ChunkView {
    fn from_iter<I: IntoIterator<Item = (ObjectId, Entry)>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Content, Version};

    #[test]
    fn replacing_gives_only_the_difference() {
        let entry = |version, content| Entry { version: Version(version), content };
        let kept = (ObjectId(1), entry(1, Content::new(1)));
        let mut view = ChunkView::from_iter([
            kept.clone(),
            (ObjectId(2), entry(2, Content::new(1).expiring_at(UtcMillis(10)))),
            (ObjectId(3), entry(3, Content::new(1).expiring_at(UtcMillis(11)))),
            (ObjectId(4), entry(4, Content::new(1))),
        ]);
        let newer = ChunkView::from_iter([kept, (ObjectId(4), entry(5, Content::new(1)))]);
        assert_eq!(
            view.replace(newer.clone(), UtcMillis(10)),
            [
                (ObjectId(2), EntryEvent::Expired),
                (ObjectId(3), EntryEvent::Cleared),
                (ObjectId(4), EntryEvent::Set(entry(5, Content::new(1))))
            ]
        );
        assert_eq!(view, newer);
    }
}
