//! The view as the game was last told it, and the events that bring it up to the scene.

use leasehold_client::{ChunkId, EntityId, Scene, SeenChunk, SeenEntity, UtcMillis};
use leasehold_world::{DVec2, Map, Set};

use crate::{
    Event,
    batch::{Batch, pose},
};

#[derive(Default)]
pub(super) struct ToldView {
    entities: Map<EntityId, SeenEntity>,
    chunks: Map<ChunkId, SeenChunk>,
    /// Those in the scene that may differ. Comparing all entries on each frame would cost too much.
    suspects: Set<ChunkId>,
    shown: Map<String, String>,
    private_json: Option<String>,
    place: Option<(String, String, Option<String>, DVec2, bool)>,
}

impl ToldView {
    pub fn suspect(&mut self, chunks: Vec<ChunkId>, scene: &Scene) {
        self.suspects.extend(chunks);
        self.suspects.retain(|id| scene.chunks.contains_key(id));
    }

    pub fn tell_losses(&mut self, scene: &Scene, batch: &mut Batch) {
        for (id, _) in self.entities.extract_if(.., |id, _| !scene.entities.contains_key(id)) {
            batch.events.push(Event::Left { id: id.0 });
        }
        for (id, _) in self.chunks.extract_if(.., |id, _| !scene.chunks.contains_key(id)) {
            batch.push(|batch| Event::ChunkForgotten { chunk: batch.chunk(id) });
        }
        for (address, _) in self.shown.extract_if(.., |address, _| !scene.shown.contains_key(address)) {
            batch.push(|batch| Event::Shown { address: batch.text(address), json: batch.text("") });
        }
    }

    pub fn tell_gains(&mut self, scene: &Scene, batch: &mut Batch) {
        self.tell_own(scene, batch);
        for id in std::mem::take(&mut self.suspects) {
            if let Some(seen) = scene.chunks.get(&id) {
                self.tell_chunk(id, seen, UtcMillis(scene.now_ms), batch);
            }
        }
        scene.entities.values().for_each(|seen| self.tell_entity(seen, batch));
        for (address, json) in &scene.shown {
            if self.shown.get(address) != Some(json) {
                self.shown.insert(address.clone(), json.clone());
                batch.push(|batch| Event::Shown { address: batch.text(address), json: batch.text(json) });
            }
        }
    }

    fn tell_own(&mut self, scene: &Scene, batch: &mut Batch) {
        let Scene { space, region, map, origin, is_asleep, private_json, .. } = scene;
        let place = Some((space.clone(), region.clone(), map.clone(), *origin, *is_asleep));
        if !space.is_empty() && self.place != place {
            self.place = place;
            batch.push(|batch| Event::Place {
                origin_x: origin.x,
                origin_z: origin.y,
                space: batch.text(space),
                region: batch.text(region),
                map: batch.text(map.as_deref().unwrap_or_default()),
                is_asleep: *is_asleep,
            });
        }
        if let Some(json) = private_json.as_ref().filter(|_| self.private_json != *private_json) {
            self.private_json = Some(json.clone());
            batch.push(|batch| Event::PrivateState { json: batch.text(json) });
        }
    }

    fn tell_chunk(&mut self, id: ChunkId, seen: &SeenChunk, now: UtcMillis, batch: &mut Batch) {
        let (chunk, is_new) = (batch.chunk(id), !self.chunks.contains_key(&id));
        let told = self.chunks.entry(id).or_default();
        if is_new || told.scenery_json != seen.scenery_json {
            told.scenery_json.clone_from(&seen.scenery_json);
            batch.push(|batch| Event::ChunkSeen { chunk, scenery_json: batch.text(&seen.scenery_json) });
        }
        for (object, change) in told.entries.replace(seen.entries.clone(), now) {
            batch.push(|batch| match change.entry() {
                Some(entry) => Event::EntrySet {
                    chunk,
                    object: object.0,
                    version: entry.version.0,
                    expires_at_ms: entry.expires_at.map_or(0, |time| time.0),
                    payload: batch.text(&*entry.payload),
                    value: entry.value,
                },
                None => Event::EntryCleared { chunk, object: object.0 },
            });
        }
    }

    fn tell_entity(&mut self, seen: &SeenEntity, batch: &mut Batch) {
        let Some(told) = self.entities.get_mut(&seen.id) else {
            self.entities.insert(seen.id, seen.clone());
            return batch.push(|batch| Event::Entered { entity: batch.entity(seen) });
        };
        if told.public_json != seen.public_json {
            told.public_json.clone_from(&seen.public_json);
            batch.push(|batch| Event::Changed { id: seen.id.0, public_json: batch.text(&seen.public_json) });
        }
        if told.pose != seen.pose {
            told.pose = seen.pose;
            batch.events.push(Event::Moved { id: seen.id.0, pose: pose(seen) });
        }
    }
}
