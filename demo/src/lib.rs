//! The demo game: ore nodes that hold five units and grow back.

use std::time::Duration;

use leasehold::{ChunkContext, Content, Entry, EntryEvent, Game, ObjectId, Op, RngExt, Site};

/// An ore node's entry is the number of units left in it. An untouched one is full.
pub const FULL_NODE: u32 = 5;
/// Every chunk has this node, and some have a few more after it. Other ids mean nothing to the demo.
pub const FIRST_NODE: ObjectId = ObjectId(7_000_000);
pub const REGROWTH: Duration = Duration::from_secs(60);

pub struct Demo;

pub struct Terrain {
    ore_nodes: u64,
}

impl Game for Demo {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = include_str!("../world.toml");
    type Terrain = Terrain;

    fn generate(&self, site: &Site) -> Terrain {
        Terrain { ore_nodes: site.random().random_range(1..=4) }
    }

    /// Whoever takes ore, the node's entry is given an expiry. So it grows back even in an unloaded chunk.
    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        _: &EntryEvent,
        _: Option<&Entry>,
    ) {
        let is_node = (FIRST_NODE.0..FIRST_NODE.0 + cx.terrain().ore_nodes).contains(&object.0);
        if let Some(entry) =
            cx.entry(object).filter(|entry| is_node && entry.value < FULL_NODE && entry.expires_at.is_none())
        {
            let regrowing = Content::clone(entry).expiring_at(cx.now() + REGROWTH);
            assert!(cx.apply(Op::set(object, regrowing)).is_applied());
        }
    }
}
