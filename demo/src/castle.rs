//! The castle, which is authored content, and the mine that works for it.

use leasehold::{
    ChunkId, Content, Context, DVec3, EntityContext, Name, ObjectId, Op, Registry, RngExt, Site,
};

use crate::{
    Demo, Message,
    life::{now_and_then, scattered},
    mining::{FULL_NODE, REGROWTH},
    terrain::FIRST_NODE,
    walk,
};

pub const CASTLE: Name = Name::new("castle");
pub const MINE: Name = Name::new("mine");
pub const GUARD: &str = "guard";
/// An entry of this chunk counts the ore that the mine has sent.
pub const TREASURY: (ChunkId, ObjectId) = (ChunkId::overworld(3, 0), ObjectId(6_000_000));
pub const COURT: DVec3 = DVec3::new(224.0, 0.0, 32.0);
const HALF_SIDE: f64 = 20.0;
const STONE_RADIUS: f64 = 1.3;
const TOWER_RADIUS: f64 = 3.0;
const GATE_HALF_WIDTH: f64 = 5.0;
const GUARD_NAMES: [&str; 3] = ["Warden Basalt", "Warden Gneiss", "Warden Marl"];
const GUARD_SPEED: f64 = 2.5;
/// An entry of the castle's region that says that the guards have been made.
const GUARDS_MADE: ObjectId = ObjectId(0);
const SECONDS_PER_CARTLOAD: f64 = 20.0;

/// Each stone's centre and radius.
#[derive(Clone)]
pub struct Walls(pub Vec<(DVec3, f64)>);

/// Where guards stand.
#[derive(Clone)]
struct Posts(Vec<DVec3>);

const CORNERS: [DVec3; 4] = [
    DVec3::new(1.0, 0.0, 1.0),
    DVec3::new(-1.0, 0.0, 1.0),
    DVec3::new(-1.0, 0.0, -1.0),
    DVec3::new(1.0, 0.0, -1.0),
];

/// A studio would read these from files.
pub fn register(registry: &mut Registry) {
    registry.content("walls", async || {
        let sides = CORNERS.iter().zip(CORNERS.iter().cycle().skip(1));
        let stones = sides
            .flat_map(|(from, to)| (2..19).map(|step| from.lerp(*to, f64::from(step) / 20.0) * HALF_SIDE));
        let beside_gates = stones.filter(|stone| stone.x.abs().min(stone.z.abs()) > GATE_HALF_WIDTH);
        let towers = CORNERS.map(|corner| (COURT + corner * HALF_SIDE, TOWER_RADIUS));
        Ok(Walls(beside_gates.map(|stone| (COURT + stone, STONE_RADIUS)).chain(towers).collect()))
    });
    registry
        .content("posts", async || Ok(Posts(CORNERS.map(|corner| COURT + corner * 0.7 * HALF_SIDE).into())));
}

/// Nothing grows there.
pub fn is_on_grounds(position: DVec3, radius: f64) -> bool {
    (position - COURT).abs().max_element() < HALF_SIDE + TOWER_RADIUS + 2.0 * radius
}

pub fn stones_of(site: &Site) -> impl Iterator<Item = (DVec3, f64)> {
    let stones = site.content::<Walls>("walls").into_iter().flat_map(|walls| walls.0.iter().copied());
    stones.filter(|(centre, _)| site.grid.chunk_of(site.chunk.space, *centre) == site.chunk)
}

pub fn post_guards(cx: &mut Context<'_, Demo>) {
    if cx.entry(GUARDS_MADE).is_none() && cx.apply(Op::set(GUARDS_MADE, 1)).is_applied() {
        GUARD_NAMES.iter().for_each(|name| scattered(cx, GUARD, name, COURT, 3.0..10.0));
    }
}

pub fn tick_guard(cx: &mut EntityContext<'_, Demo>) {
    let (here, ahead) =
        (cx.position(), cx.position() + DVec3::new(cx.heading().cos(), 0.0, cx.heading().sin()) * HALF_SIDE);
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
