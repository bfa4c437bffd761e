//! Events in C's layout, with the bytes that they point to.

use leasehold_client::{ChunkId, SeenEntity};

use crate::{Chunk, Entity, Event, Pose, Text, Update};

#[derive(Default)]
pub(crate) struct Batch {
    pub events: Vec<Event>,
    /// It points to no events.
    pub numbers: Update,
    texts: Vec<Vec<u8>>,
}

// SAFETY: its pointers lead only into `texts`, whose bytes never move or change.
unsafe impl Send for Batch {}

impl Batch {
    /// The copy lasts as long as the batch.
    pub fn text(&mut self, bytes: impl AsRef<[u8]>) -> Text {
        let copy = [bytes.as_ref(), &[0]].concat();
        let text = Text { data: copy.as_ptr().cast(), length: copy.len() - 1 };
        self.texts.push(copy);
        text
    }

    pub fn chunk(&mut self, id: ChunkId) -> Chunk {
        Chunk { name: self.text(id.to_string()), x: id.x, z: id.z }
    }

    pub fn entity(&mut self, seen: &SeenEntity) -> Entity {
        Entity {
            id: seen.id.0,
            pose: pose(seen),
            kind: self.text(&seen.kind),
            player: self.text(seen.player.as_deref().unwrap_or_default()),
            public_json: self.text(&seen.public_json),
        }
    }

    pub fn push(&mut self, event: impl FnOnce(&mut Self) -> Event) {
        let event = event(self);
        self.events.push(event);
    }

    pub fn append(&mut self, mut later: Self) {
        self.events.append(&mut later.events);
        self.texts.append(&mut later.texts);
        self.numbers = later.numbers;
    }

    /// Keeps the numbers.
    pub fn clear(&mut self) {
        self.events.clear();
        self.texts.clear();
    }

    pub fn update(&self) -> Update {
        Update { events: self.events.as_ptr(), event_count: self.events.len(), ..self.numbers }
    }
}

pub(crate) fn pose(seen: &SeenEntity) -> Pose {
    let [x, y, z] = seen.pose.position().into();
    Pose { x, y, z, heading: seen.pose.heading_radians() }
}
