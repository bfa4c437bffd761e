use leasehold_world::{Name, Space, door::Spot};
use serde::{Deserialize, Serialize};

use crate::{CommunityId, Plot};

/// A map's durable record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// Of its zone. One that is not authored is named after its region, as in `vale-3`.
    pub name: Name,
    pub title: String,
    pub space: Space,
    pub plot: Plot,
    pub kind: MapKind,
    /// Who has founded or claimed it. Buildings on it have owners of their own.
    pub owner: Option<CommunityId>,
}

/// It never changes, whoever builds there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MapKind {
    Authored,
    Settlement,
    /// With its definition.
    Wilderness(Name),
}

/// One thing of a wilderness map's contents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scattered {
    pub map: Name,
    pub kind: Name,
    /// At height 0, and so far inside the map that a spawn which has to step aside is inside too.
    pub spot: Spot,
}

/// What clients get with a map's bounds.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Shown {
    title: String,
    kind: String,
    definition: Option<Name>,
    owner: Option<CommunityId>,
}

impl Map {
    pub fn definition(&self) -> Option<Name> {
        if let MapKind::Wilderness(definition) = self.kind { Some(definition) } else { None }
    }

    pub(crate) fn shown(&self) -> Shown {
        let kind = match self.kind {
            MapKind::Authored => "authored",
            MapKind::Settlement => "settlement",
            MapKind::Wilderness(_) => "wilderness",
        };
        Shown {
            title: self.title.clone(),
            kind: kind.into(),
            definition: self.definition(),
            owner: self.owner,
        }
    }
}
