//! The castle's guards, and the mine that works for it.

use leasehold::{ChunkId, Content, Context, EntityContext, Name, ObjectId, Op, RngExt};

use crate::{
    Demo, Message,
    grounds::{COURT, HALF_SIDE, Posts},
    life::{now_and_then, scattered, towards},
    mining::{FULL_NODE, REGROWTH},
    thing::FIRST_NODE,
    walk,
};

pub const CASTLE: Name = Name::new("castle");
pub const MINE: Name = Name::new("mine");
pub const GUARD: &str = "guard";
/// An entry of this chunk counts the ore that the mine has sent.
pub const TREASURY: (ChunkId, ObjectId) = (ChunkId::overworld(3, 0), ObjectId(6_000_000));
const GUARD_NAMES: [&str; 3] = ["Warden Basalt", "Warden Gneiss", "Warden Marl"];
const GUARD_SPEED: f64 = 2.5;
/// An entry of the castle's region that says that the guards have been made.
const GUARDS_MADE: ObjectId = ObjectId(0);
const SECONDS_PER_CARTLOAD: f64 = 20.0;

pub fn post_guards(cx: &mut Context<'_, Demo>) {
    if cx.entry(GUARDS_MADE).is_none() && cx.apply(Op::set(GUARDS_MADE, 1)).is_applied() {
        GUARD_NAMES.iter().for_each(|name| scattered(cx, GUARD, name, COURT, 3.0..10.0));
    }
}

pub fn tick_guard(cx: &mut EntityContext<'_, Demo>) {
    let (here, ahead) = (cx.position(), cx.position() + towards(cx.heading()) * HALF_SIDE);
    // A pooled copy, so that sorting it allocates nothing.
    let Some(mut posts) = now_and_then(cx, 0.5).then(|| cx.parts().take::<Posts>("rounds")).flatten() else {
        return;
    };
    posts.0.sort_unstable_by(|a, b| a.distance(ahead).total_cmp(&b.distance(ahead)));
    if let Some(next) = posts.0.iter().find(|post| post.distance(here) > 4.0) {
        walk(cx, (*next - here).normalize() * GUARD_SPEED);
    }
}

/// It yields the same at the slow tick as at the full one.
pub fn dig(cx: &mut Context<'_, Demo>) {
    let (chance, left) = (
        cx.tick_length().as_secs_f64() / SECONDS_PER_CARTLOAD,
        cx.entry(FIRST_NODE).map_or(FULL_NODE, |entry| entry.value),
    );
    if left > 2 && cx.random().random_bool(chance.min(1.0)) {
        let rest = Content::new(left - 1).expiring_at(cx.now() + REGROWTH);
        assert!(cx.apply(Op::set(FIRST_NODE, rest)).is_applied());
        cx.send(TREASURY.0, &Message::Ore(1));
    }
}

pub fn store_ore(cx: &mut Context<'_, Demo>, ore: u64) {
    let stored = cx.entry(TREASURY.1).map_or(0, |entry| entry.value);
    assert!(cx.apply(Op::set(TREASURY.1, stored.saturating_add(ore as u32))).is_applied());
}
