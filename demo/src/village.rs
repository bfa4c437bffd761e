//! The village as it is authored: its map, houses and building plots.

use leasehold::{
    DVec3, Doorway, Instance, Interior, Name, Plan, Space, UnitId,
    living::{Authored, Plot},
};

use crate::{
    Blueprint,
    geography::{VILLAGE, ground, outdoors},
    rooms::HOUSE,
};

pub const MAP: Name = Name::new("oakmere");
pub const TITLE: &str = "Oakmere";
/// From the centre of any cottage.
pub const DOORSTEP: DVec3 = ground(0.0, 4.0);

/// What the village wants, the most urgent first, and where each goes.
pub const WANTED: [(Blueprint, DVec3); 4] = [
    (Blueprint::Well, ground(25.5, 46.5)),
    (Blueprint::Granary, ground(50.0, 42.0)),
    (Blueprint::Smithy, ground(13.0, 42.0)),
    (Blueprint::Windmill, ground(57.5, 46.5)),
];

const HOUSES: [DVec3; 3] = [ground(48.5, 23.5), ground(57.0, 23.5), ground(14.5, 23.5)];
const YARD: f64 = 6.0;

#[derive(Clone, Copy)]
pub struct House {
    number: u64,
    pub centre: DVec3,
}

impl House {
    pub fn doorstep(self) -> DVec3 {
        self.centre + DOORSTEP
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
