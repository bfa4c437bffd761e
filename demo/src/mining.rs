//! Ore: out of a node by compare-and-set, and between players by message. Neither can lose or copy a unit.

use std::time::Duration;

use leasehold::{ChunkId, Content, EntityContext, EntityId, Entry, Expect, ObjectId, Op, Outcome};

use crate::{Demo, Event, Message, notice, terrain::Terrain};

/// An ore node's entry is the number of units left in it. An untouched one is full.
pub const FULL_NODE: u32 = 5;
pub const REGROWTH: Duration = Duration::from_secs(60);
pub const MINING_REACH: f64 = 5.0;
const GIVING_REACH: f64 = 8.0;
/// A little under what the page waits, so that an honest client is never too early.
const SWING: Duration = Duration::from_millis(200);
pub const EARSHOT: f64 = 60.0;

pub fn swing(cx: &mut EntityContext<'_, Demo>, chunk: ChunkId, object: ObjectId) {
    let now = cx.now();
    if now.since(cx.private().swung_at) < SWING {
        return;
    }
    cx.edit_private(|pack| pack.swung_at = now);
    let node = Terrain::of(&cx.site(chunk)).node(object).map(|node| node.position());
    if chunk.space == cx.space() && node.is_some_and(|node| node.distance(cx.position()) <= MINING_REACH) {
        take_one(cx, chunk, object, None);
    } else {
        notice(cx, "There is no ore within reach.");
    }
}

/// The node may be on another worker, so this guesses that it is as `known`, and hears if it was not.
fn take_one(cx: &mut EntityContext<'_, Demo>, chunk: ChunkId, object: ObjectId, known: Option<Entry>) {
    let (expect, left) =
        known.map_or((Expect::Untouched, FULL_NODE), |entry| (Expect::Version(entry.version), entry.value));
    if left == 0 {
        return notice(cx, "This node is mined out. It grows back in a minute.");
    }
    let rest = Content::new(left - 1).expiring_at(cx.now() + REGROWTH);
    cx.request(chunk, Op::cas(object, expect, Some(rest)), &Message::Swing { chunk, object });
}

pub fn on_answer(cx: &mut EntityContext<'_, Demo>, chunk: ChunkId, object: ObjectId, outcome: Outcome) {
    match outcome {
        Outcome::Applied(_) => {
            cx.edit_private(|pack| pack.ore += 1);
            if let Some(node) = Terrain::of(&cx.site(chunk)).node(object).map(|node| node.position()) {
                let by = cx.id();
                cx.emit_near(node, EARSHOT, &Event::Mined { by, x: node.x, z: node.z });
            }
        }
        Outcome::Conflict { found, .. } => take_one(cx, chunk, object, found),
        _ => {}
    }
}

pub fn is_player_in_reach(cx: &EntityContext<'_, Demo>, other: EntityId) -> bool {
    let found = cx.find(other).filter(|_| other != cx.id());
    found.is_some_and(|other| other.player().is_some() && other.distance(cx.position()) <= GIVING_REACH)
}

pub fn give(cx: &mut EntityContext<'_, Demo>, to: EntityId, ore: u64) {
    let (from, here) = (cx.id(), cx.position());
    if !is_player_in_reach(cx, to) {
        notice(cx, "That player is not within reach.");
    } else if !(1..=cx.private().ore).contains(&ore) {
        notice(cx, "You do not have that much ore.");
    } else {
        cx.edit_private(|pack| pack.ore -= ore);
        cx.send(to, &Message::Ore(ore));
        cx.emit_near(here, EARSHOT, &Event::Gave { from, to, ore });
    }
}
