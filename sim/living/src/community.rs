use std::{collections::BTreeMap, fmt};

use leasehold_game::Json;
use leasehold_world::{EntityId, Name, door::Spot};
use serde::{Deserialize, Serialize};

/// Never given to another community. In JSON it is a string, as in `vale.2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CommunityId {
    /// Where it was founded, and where its record stays.
    pub region: Name,
    pub number: u32,
}

impl fmt::Display for CommunityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.region, self.number)
    }
}

impl From<CommunityId> for String {
    fn from(id: CommunityId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for CommunityId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.split_once('.')
            .and_then(|(region, number)| {
                Some(Self { region: region.parse().ok()?, number: number.parse().ok()? })
            })
            .ok_or("a community is written region.number, such as vale.2")
    }
}

/// A community's one record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Community {
    pub id: CommunityId,
    pub title: String,
    /// The map of its first building.
    pub home: Name,
    pub leaders: Vec<EntityId>,
    /// All that it owns, on any map of any region, by number.
    pub buildings: Vec<Building>,
    pub tier: u32,
    /// By resource.
    pub pools: BTreeMap<Name, u64>,
    pub permits: Vec<Permit>,
    /// Those that wait for a midnight.
    pub claims: Vec<Claim>,
    /// The game's own, such as the blueprints that its leader knows.
    pub notes: Json,
    /// The number of its latest building.
    pub(crate) last_building: u32,
    /// Buildings that it has agreed to, and that another region has yet to decide on.
    pub(crate) awaited: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Building {
    pub owner: CommunityId,
    /// Counts its owner's buildings, from 1.
    pub number: u32,
    pub kind: Name,
    pub spot: Spot,
    /// The map that it has joined. It lies outside that if a neighbour kept the map from growing.
    pub map: Name,
    /// Whose claim on it was granted.
    pub holder: Option<EntityId>,
}

/// Lets one who is not a leader build for a community, and on its maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permit {
    pub holder: EntityId,
    /// The last day on which it holds. With none, it holds until it is revoked.
    pub last_day: Option<u64>,
}

/// Older claims are settled first, and those of one day by lot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub by: EntityId,
    pub on: Claimed,
    /// When it was made.
    pub day: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claimed {
    /// By its number. It is granted if the building has no holder.
    Building(u32),
    /// It is granted, and taken from the pool, once that has enough.
    Share { resource: Name, amount: u64 },
}

impl Community {
    /// It has no leader. It keeps its maps and its record, and no days pass for it.
    pub fn is_abandoned(&self) -> bool {
        self.leaders.is_empty()
    }

    pub fn may_build(&self, builder: EntityId, day: u64) -> bool {
        let is_valid = |permit: &Permit| permit.holder == builder && permit.holds_on(day);
        self.leaders.contains(&builder) || (!self.is_abandoned() && self.permits.iter().any(is_valid))
    }

    /// Adds to a pool, up to `u64::MAX`.
    pub(crate) fn deposit(&mut self, resource: Name, amount: u64) {
        let pool = self.pools.entry(resource).or_default();
        *pool = pool.saturating_add(amount);
    }

    /// All of the amount, or nothing.
    pub(crate) fn withdraw(&mut self, resource: Name, amount: u64) -> bool {
        let Some(left) = self.pools.get(&resource).unwrap_or(&0).checked_sub(amount) else { return false };
        match left {
            0 => self.pools.remove(&resource),
            _ => self.pools.insert(resource, left),
        };
        true
    }

    pub(crate) fn building_mut(&mut self, number: u32) -> Option<&mut Building> {
        self.buildings.iter_mut().find(|building| building.number == number)
    }
}

impl Permit {
    pub(crate) fn holds_on(&self, day: u64) -> bool {
        self.last_day.is_none_or(|last| day <= last)
    }
}
