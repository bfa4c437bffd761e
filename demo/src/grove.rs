//! Trees that can be felled and planted. Each is an entity, so two axes never get the same wood.

use std::time::Duration;

use leasehold::{
    Context, DVec3, EntityContext, EntityId, Name, Space, Spawn, Spot,
    living::{Authored, Definition, Drift},
};

use crate::{
    Demo, Event, Looks, Message,
    geography::GROVE_PLOT,
    mining::{EARSHOT, MINING_REACH},
    notice, terrain, wood,
};

pub const TREE: &str = "tree";

const GROVE: Name = Name::new("grove");
const TREES: u32 = 36;
const TRUNK_RADIUS: f64 = 0.8;
const WOOD_IN_A_TREE: u64 = 3;
pub const WOOD_IN_A_SAPLING: u64 = 1;
/// Of game time.
const GROWTH: Duration = Duration::from_secs(12 * 3600);

pub fn definition() -> Definition {
    let contents = vec![(Name::new(TREE), TREES)];
    Definition { name: GROVE, radius: 24, contents, limit: 8, biomes: Vec::new(), drift: Drift::Still }
}

pub fn map() -> Authored {
    let (name, title) = (Name::new("birch-grove"), "Birch Grove".into());
    Authored { name, title, space: Space::Overworld, plot: GROVE_PLOT, definition: Some(GROVE) }
}

fn tree(position: DVec3, public: Looks) -> Spawn<Demo> {
    Spawn { radius: TRUNK_RADIUS, public, ..Spawn::new(TREE, position) }
}

/// A grove that an operator adds may lie across a road.
pub fn scatter(cx: &mut Context<'_, Demo>, Spot { space, position }: Spot) {
    if !terrain::is_kept_clear(position, TRUNK_RADIUS) {
        cx.spawn(Spawn { space: Some(space), ..tree(position, Looks::default()) });
    }
}

pub fn plant(cx: &mut EntityContext<'_, Demo>, position: DVec3) {
    if wood::pay_for_ground(cx, position, TRUNK_RADIUS, WOOD_IN_A_SAPLING) {
        let grown_at = Some(cx.world_time() + GROWTH);
        cx.spawn(tree(position, Looks { grown_at, ..Looks::default() }));
    }
}

pub fn chop(cx: &mut EntityContext<'_, Demo>, tree: EntityId) {
    let here = cx.position();
    if cx.find(tree).is_some_and(|tree| tree.kind() == TREE && tree.distance(here) <= MINING_REACH) {
        cx.send(tree, &Message::Fell);
    } else {
        notice(cx, "There is no tree within reach.");
    }
}

pub fn fall(cx: &mut EntityContext<'_, Demo>, by: EntityId) {
    let is_sapling = cx.public().grown_at.is_some_and(|grown_at| cx.world_time() < grown_at);
    let (wood, here) = (if is_sapling { WOOD_IN_A_SAPLING } else { WOOD_IN_A_TREE }, cx.position());
    cx.send(by, &Message::Wood(wood));
    cx.emit_near(here, EARSHOT, &Event::Felled { by, x: here.x, z: here.z, wood });
    cx.despawn();
}
