//! Players going in and out, and going to bed.

use leasehold::{
    Capabilities, ChunkId, DVec3, Door, Doorway, EntityContext, Instance, Interior, Name, Plan, Space,
};

use crate::{Demo, lake, notice, rooms, terrain::Terrain, village, villager::WAKING_HOUR};

const DOOR_REACH: f64 = 4.0;
const BED_REACH: f64 = 3.5;
/// How far a door may be from the entity that carries it.
const LONGEST_OFFSET: f64 = 8.0;

/// The entity's looks name the interior, so that those who see it can go in.
pub fn carry(cx: &mut EntityContext<'_, Demo>, template: Name, door: DVec3) {
    let interior = cx.carry(template.as_str(), door);
    cx.edit_public(|looks| looks.interior = Some(interior));
}

/// For a player inside, the ship sails on, and those who live in the house still come home.
pub fn needs_outside(plan: &Plan, inside: Instance) -> Vec<(ChunkId, Capabilities)> {
    if inside.template == rooms::HOLD {
        return lake::chunks(plan.grid).map(|chunk| (chunk, Capabilities::ENTERABLE)).collect();
    }
    let houses = village::houses().filter(|house| house.interior().instance == inside);
    houses
        .map(|house| (plan.grid.chunk_of(Space::Overworld, house.centre), Capabilities::BACKGROUND))
        .collect()
}

pub fn enter(cx: &mut EntityContext<'_, Demo>) {
    let here = cx.position();
    let carried = cx.within(here, DOOR_REACH + LONGEST_OFFSET).into_iter().filter_map(|carrier| {
        let interior = carrier.public().interior?;
        let Doorway::Beside(_, offset) = interior.way_out else { return None };
        Some((carrier.position + offset.rotate_y(-carrier.heading), interior))
    });
    let houses = village::houses().map(|house| (house.doorstep(), house.interior()));
    let doors = houses.filter(|_| cx.space().instance().is_none()).chain(carried);
    let distance = |(door, _): &(DVec3, Interior)| door.distance(here);
    match doors.filter(|door| distance(door) <= DOOR_REACH).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    {
        Some((_, interior)) => pass(cx, Door::Into(interior)),
        None => notice(cx, "There is no door within reach."),
    }
}

pub fn exit(cx: &mut EntityContext<'_, Demo>) {
    match cx.space().instance().filter(|_| cx.position().distance(rooms::EXIT) <= DOOR_REACH) {
        Some(instance) => pass(cx, Door::OutOf(instance)),
        None => notice(cx, "There is no way out within reach."),
    }
}

fn pass(cx: &mut EntityContext<'_, Demo>, door: Door) {
    cx.wake_up();
    cx.set_velocity(DVec3::ZERO);
    cx.use_door(door);
}

pub fn sleep(cx: &mut EntityContext<'_, Demo>) {
    let room = cx.unit().chunk().and_then(|chunk| Terrain::of(&cx.site(chunk)).room);
    if room.is_some_and(|room| room.has_bed_within(BED_REACH, cx.position())) {
        let now = cx.world_time();
        cx.set_velocity(DVec3::ZERO);
        cx.sleep(Some((now.next_at(WAKING_HOUR).hours() - now.hours()) as u32));
    } else {
        notice(cx, "There is no bed within reach.");
    }
}
