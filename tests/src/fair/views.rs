use std::collections::BTreeMap;

use leasehold::{ChunkId, EntityId};
use leasehold_client::{ChunkView, Scene, SeenEntity};

/// What has come into view stays until it is this much further than the view radius.
const HYSTERESIS: f64 = 2.0;
/// For the rounding of positions.
const MARGIN: f64 = 0.1;

/// Whether one player's old connection and new one show the same, but for the rim of the view.
pub fn views_agree(old: &Scene, fresh: &Scene) -> bool {
    let (Some(avatar), Some(joined)) = (fresh.avatar(), &fresh.joined) else { return false };
    let (eye, radius) = (avatar.pose.position(), joined.view_radius);
    let entities = |scene: &Scene| -> BTreeMap<EntityId, SeenEntity> {
        let rim = radius - MARGIN..radius + HYSTERESIS + MARGIN;
        let is_clear = |entity: &SeenEntity| !rim.contains(&entity.pose.position().distance(eye));
        scene.entities.clone().into_iter().filter(|(_, entity)| is_clear(entity)).collect()
    };
    let entries = |scene: &Scene| -> BTreeMap<ChunkId, ChunkView> {
        let grid = super::plan().grid;
        let near = scene.chunks.iter().filter(|(chunk, _)| grid.distance(**chunk, eye) < radius);
        near.map(|(id, chunk)| (*id, chunk.entries.clone()))
            .filter(|(_, view)| view.iter().next().is_some())
            .collect()
    };
    old.space == fresh.space && entities(old) == entities(fresh) && entries(old) == entries(fresh)
}
