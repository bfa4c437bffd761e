//! The village as it is authored: its map, houses, building plots and people.

use leasehold::{
    Context, DVec3, Doorway, Instance, Interior, Name, Plan, Space, Spot, UnitId,
    living::{self, Authored, Plot},
};

use crate::{
    Blueprint, Demo, Looks, building,
    rooms::{BEDS, HOUSE},
    routine::{Haunts, Home, Resident},
    ship,
    terrain::{VILLAGE, ground},
    villager::Villager,
};

pub const MAP: Name = Name::new("oakmere");
pub const TITLE: &str = "Oakmere";

/// What the village wants, the most urgent first, and where each goes.
pub const WANTED: [(Blueprint, DVec3); 4] = [
    (Blueprint::Well, ground(25.5, 46.5)),
    (Blueprint::Granary, ground(50.0, 42.0)),
    (Blueprint::Smithy, ground(13.0, 42.0)),
    (Blueprint::Windmill, ground(57.5, 46.5)),
];

const HOUSES: [DVec3; 3] = [ground(48.5, 23.5), ground(57.0, 23.5), ground(14.5, 23.5)];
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
const YARD: f64 = 6.0;

#[derive(Clone, Copy)]
pub struct House {
    number: u64,
    pub centre: DVec3,
}

impl House {
    pub fn doorstep(self) -> DVec3 {
        self.centre + building::DOORSTEP
    }

    pub fn interior(self) -> Interior {
        Interior {
            instance: Instance::new(HOUSE, self.number),
            way_out: Doorway::At(outdoors(self.doorstep())),
        }
    }
}

pub fn houses() -> impl Iterator<Item = House> {
    HOUSES.into_iter().zip(1..).map(|(centre, number)| House { number, centre })
}

pub fn outdoors(position: DVec3) -> Spot {
    Spot { space: Space::Overworld, position }
}

pub fn region(plan: &Plan) -> UnitId {
    UnitId::Region(plan.region_of(plan.grid.chunk_of(Space::Overworld, VILLAGE)))
}

pub fn map() -> Authored {
    let plot = Plot { min: [6, 14], max: [63, 54] };
    Authored { name: MAP, title: TITLE.into(), space: Space::Overworld, plot, definition: None }
}

/// Nothing grows there.
pub fn is_in_a_yard(position: DVec3, radius: f64) -> bool {
    let mut centres = HOUSES.into_iter().chain(WANTED.map(|(_, centre)| centre));
    centres.any(|centre| centre.distance(position) < YARD + radius)
}

/// Runs once, in the region. Entering the houses in a record is what makes the leader's community.
pub fn found(cx: &mut Context<'_, Demo>) {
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
