//! What a game chooses. Distances are in whole units of the x,z plane.

use std::collections::BTreeMap;

use leasehold_world::{DVec2, Name, Space};

use crate::Plot;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Between any two maps, and at least 1. A map keeps half of it from its region's border.
    pub gap: u32,
    /// A building this near to a map of its region joins that map.
    pub joining_distance: u32,
    /// How far a new settlement reaches from its first building, if it has the room.
    pub founding_radius: u32,
    /// What a map that grows adds beyond the building.
    pub growth_margin: u32,
    /// How many midnights a claim on a pool waits for that to fill.
    pub claim_days: u64,
    pub authored: Vec<Authored>,
    pub definitions: Vec<Definition>,
    /// Of wilderness maps in the whole world.
    pub wilderness_limit: u32,
    /// Whether a region is populated when it is first loaded.
    pub populates_itself: bool,
    /// The part of the default region, which has no edge, that populating uses.
    pub frontier: Plot,
    /// By region.
    pub lands: BTreeMap<Name, Land>,
    /// For regions that `lands` does not name.
    pub default_land: Land,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gap: 24,
            joining_distance: 32,
            founding_radius: 48,
            growth_margin: 8,
            claim_days: 7,
            authored: Vec::new(),
            definitions: Vec::new(),
            wilderness_limit: 256,
            populates_itself: false,
            frontier: Plot::around(DVec2::ZERO, 2048),
            lands: BTreeMap::new(),
            default_land: Land::default(),
        }
    }
}

impl Settings {
    pub fn land(&self, region: Name) -> &Land {
        self.lands.get(&region).unwrap_or(&self.default_land)
    }

    pub fn definition(&self, name: Name) -> Option<&Definition> {
        self.definitions.iter().find(|definition| definition.name == name)
    }
}

/// A map that is made when the region of its centre is first loaded. Like any new map it is cut to fit, and
/// it has no owner until somebody builds there.
#[derive(Clone, Debug)]
pub struct Authored {
    /// No zone of the world file may have it.
    pub name: Name,
    pub title: String,
    pub space: Space,
    pub plot: Plot,
    /// With one it is wilderness, and gets that definition's contents and drift.
    pub definition: Option<Name>,
}

/// What wilderness maps of one sort are made from.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Name,
    pub radius: u32,
    /// Kinds of things, with how many of each are scattered.
    pub contents: Vec<(Name, u32)>,
    /// Of its maps in the whole world.
    pub limit: u32,
    /// Where populating puts it. With none, anywhere.
    pub biomes: Vec<Name>,
    pub drift: Drift,
}

/// How a wilderness map that nobody has claimed moves at each midnight: by `step` at most along each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Drift {
    #[default]
    Still,
    Random {
        step: u32,
    },
    /// From the nearest front that is within `range` of its centre.
    AwayFromWeather {
        step: u32,
        range: u32,
    },
    /// To where [`Living::resources`](crate::Living::resources) is highest.
    TowardResources {
        step: u32,
    },
}

/// What a region is like.
#[derive(Clone, Debug)]
pub struct Land {
    pub biome: Name,
    pub climate: Climate,
    /// Of wilderness maps in the region.
    pub wilderness_limit: u32,
}

impl Default for Land {
    fn default() -> Self {
        Self { biome: Name::new("plains"), climate: Climate::default(), wilderness_limit: 16 }
    }
}

/// Every `period_hours`, a region may start one front in each square of side `cell` that it has ground in.
#[derive(Clone, Debug)]
pub struct Climate {
    /// Kinds of front, each with its chance from 0 to 1. What is left of 1 is the chance of none.
    pub fronts: Vec<(Name, f64)>,
    pub period_hours: u32,
    pub cell: u32,
    /// How long a front lasts.
    pub life_hours: u32,
    pub radius: u32,
    /// As (x, z), in units a game hour.
    pub wind: DVec2,
    /// How far a front's own velocity may differ from the wind, along each axis.
    pub gust: f64,
}

impl Default for Climate {
    /// It has no fronts.
    fn default() -> Self {
        Self {
            fronts: Vec::new(),
            period_hours: 6,
            cell: 512,
            life_hours: 8,
            radius: 160,
            wind: DVec2::new(30.0, 0.0),
            gust: 10.0,
        }
    }
}
