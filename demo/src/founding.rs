//! The village's people, and their moving in.

use leasehold::{Context, DVec3, living};

use crate::{
    Blueprint, Demo, Looks, building,
    geography::{ground, outdoors},
    rooms::BEDS,
    routine::{Haunts, Home, Resident},
    ship,
    village::{TITLE, houses},
    villager::Villager,
};

/// Each with a workplace and a seat in the square. They live two to a house, and the first leads.
const PEOPLE: [(&str, DVec3, DVec3); 6] = [
    ("Reeve Hazel", ground(37.0, 19.5), ground(36.4, 26.6)),
    ("Rowan", ground(40.4, 26.4), ground(36.6, 37.2)),
    ("Linden", ground(41.4, 38.4), ground(27.6, 37.4)),
    ("Sorrel", ground(44.8, 40.8), ground(25.4, 35.8)),
    ("Alder", ground(23.6, 26.4), ground(27.8, 26.8)),
    ("Willow", ground(22.6, 38.4), ground(25.6, 28.4)),
];
const LEADER_KNOWS: [Blueprint; 2] = [Blueprint::Granary, Blueprint::Well];
const BODY_RADIUS: f64 = 0.4;

/// Runs once, in the region. Entering the houses in a record is what makes the leader's community.
pub fn found_village(cx: &mut Context<'_, Demo>) {
    let homes = houses().flat_map(|house| {
        BEDS[..2].iter().map(move |bed| Home {
            house: house.interior(),
            doorstep: house.doorstep(),
            bed: *bed,
        })
    });
    let people = PEOPLE.into_iter().zip(homes).zip(0_u32..).map(|(((name, work, hearth), home), index)| {
        let (mut villager, is_leader) = (Villager::default(), index == 0);
        (villager.food, villager.goods) = (villager.food - 9 * index as u8, index * 5 % 12);
        villager.blueprints.extend(LEADER_KNOWS.into_iter().filter(|_| is_leader));
        let haunts = Haunts { work: outdoors(work), hearth: outdoors(hearth), home: Some(home) };
        let looks = Looks { name: name.into(), hue: (280 + index * 67) % 360, ..Looks::default() };
        cx.spawn(Resident { villager, haunts, is_leader }.into_spawn(looks, BODY_RADIUS, cx.world_time()))
    });
    let people = Vec::from_iter(people);
    for house in houses() {
        let request = building::request(Blueprint::Cottage, house.centre, TITLE.into());
        living::ask_as(cx, Some(people[0]), request).expect("the houses are in the overworld");
    }
    ship::launch(cx);
}
