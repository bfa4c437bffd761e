//! The bots and creatures that keep a visitor company.

use std::{f64::consts::TAU, time::Duration};

use leasehold::{Context, DVec3, EntityContext, Expect, ObjectId, Op, RngExt, Spawn, Wake};

use crate::{
    Demo, Looks, Message,
    geography::{VILLAGE, VILLAGE_NODE},
    mining,
    terrain::Terrain,
    walk,
};

pub const BOT: &str = "bot";
pub const CREATURE: &str = "creature";

const BOT_NAMES: [&str; 10] =
    ["Flint", "Slate", "Amber", "Cobble", "Opal", "Shale", "Jasper", "Mica", "Pebble", "Quartz"];
const BOT_SPEED: f64 = 4.0;
/// Bots turn back at this distance from the village.
const BOT_RANGE: f64 = 40.0;
const BOT_SIGHT: f64 = 18.0;
const CREATURE_SPEED: f64 = 2.2;
const CREATURE_SHYNESS: f64 = 4.0;
const CREATURES_NEAR_A_PLAYER: usize = 14;
const NEAR: f64 = 50.0;
/// An entry of the region that says that the bots have been made.
const BOTS_MADE: ObjectId = ObjectId(0);

pub fn towards(heading: f64) -> DVec3 {
    DVec3::new(heading.cos(), 0.0, heading.sin())
}

pub fn scattered(
    cx: &mut Context<'_, Demo>,
    kind: &str,
    name: &str,
    centre: DVec3,
    distance: std::ops::Range<f64>,
) {
    let random = cx.random();
    let position = centre + towards(random.random_range(0.0..TAU)) * random.random_range(distance);
    let public = Looks { name: name.into(), hue: random.random_range(0..360), ..Looks::default() };
    let radius = if kind == CREATURE { 0.3 } else { 0.5 };
    cx.spawn(Spawn { public, radius, ..Spawn::new(kind, position) });
}

/// Runs in the region, so it happens once however many players join at once.
pub fn make_bots(cx: &mut Context<'_, Demo>) {
    if cx.apply(Op::cas(BOTS_MADE, Expect::Untouched, Some(1.into()))).is_applied() {
        BOT_NAMES.iter().for_each(|name| scattered(cx, BOT, name, VILLAGE, 8.0..24.0));
    }
}

/// Runs for each avatar now and then.
pub fn keep_company(cx: &mut EntityContext<'_, Demo>) {
    let here = cx.position();
    if cx.space().instance().is_none() {
        let around = cx.within(here, NEAR).iter().filter(|other| other.kind() == CREATURE).count();
        (around..CREATURES_NEAR_A_PLAYER).take(4).for_each(|_| scattered(cx, CREATURE, "", here, 15.0..40.0));
    }
    cx.set_timer("company", Duration::from_secs(2), Wake::No, &Message::KeepCompany);
}

/// True about once in this many seconds.
pub fn now_and_then(cx: &mut EntityContext<'_, Demo>, seconds: f64) -> bool {
    let chance = cx.tick_length().as_secs_f64() / seconds;
    cx.random().random_bool(chance.min(1.0))
}

fn stroll(cx: &mut EntityContext<'_, Demo>, speed: f64) {
    let heading = cx.heading() + cx.random().random_range(-1.5..1.5);
    let speed = if cx.random().random_bool(0.3) { 0.0 } else { speed };
    walk(cx, towards(heading) * speed);
}

pub fn tick_creature(cx: &mut EntityContext<'_, Demo>) {
    if !now_and_then(cx, 0.3) {
        return;
    }
    let here = cx.position();
    match cx.within(here, 2.0 * NEAR).into_iter().find(|other| other.player().is_some()) {
        Some(player) if player.distance(here) < CREATURE_SHYNESS => {
            walk(cx, (here - player.position).normalize_or_zero() * 2.5 * CREATURE_SPEED);
        }
        None if cx.random().random_bool(0.002) => cx.despawn(),
        _ if cx.random().random_bool(0.25) => stroll(cx, CREATURE_SPEED),
        _ => {}
    }
}

pub fn tick_bot(cx: &mut EntityContext<'_, Demo>) {
    if !now_and_then(cx, 0.7) {
        return;
    }
    let here = cx.position();
    let Some(chunk) = cx.unit().chunk() else { return };
    // They leave the last units to players.
    let is_rich = |object| cx.entry(object).is_none_or(|entry| entry.value > 2);
    let nodes = Terrain::of(&cx.site(chunk))
        .ore
        .into_iter()
        .filter(|node| node.position() != VILLAGE_NODE && is_rich(node.object));
    let nearest = nodes.map(|node| (node.position().distance(here), node)).min_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        Some((distance, node)) if distance < mining::MINING_REACH * 0.7 => {
            walk(cx, node.position() - here);
            cx.set_velocity(DVec3::ZERO);
            if cx.random().random_bool(0.4) {
                mining::swing(cx, chunk, node.object);
            }
        }
        Some((distance, node)) if distance < BOT_SIGHT => {
            walk(cx, (node.position() - here) / distance * BOT_SPEED)
        }
        _ if here.distance(VILLAGE) > BOT_RANGE => walk(cx, (VILLAGE - here).normalize() * BOT_SPEED),
        _ => stroll(cx, BOT_SPEED),
    }
}
