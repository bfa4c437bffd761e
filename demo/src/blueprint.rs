use leasehold::Name;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blueprint {
    Cottage,
    Well,
    Granary,
    Smithy,
    Windmill,
}

impl Blueprint {
    /// In the order in which villagers learn them.
    pub const LESSONS: [Self; 4] = [Self::Granary, Self::Windmill, Self::Smithy, Self::Well];

    /// What a community's record calls such a building.
    pub const fn kind(self) -> Name {
        Name::new(match self {
            Self::Cottage => "cottage",
            Self::Well => "well",
            Self::Granary => "granary",
            Self::Smithy => "smithy",
            Self::Windmill => "windmill",
        })
    }

    pub fn of_kind(kind: Name) -> Option<Self> {
        Self::LESSONS.into_iter().chain([Self::Cottage]).find(|blueprint| blueprint.kind() == kind)
    }

    pub const fn radius(self) -> f64 {
        match self {
            Self::Cottage => 3.0,
            Self::Well => 1.4,
            _ => 2.6,
        }
    }
}
