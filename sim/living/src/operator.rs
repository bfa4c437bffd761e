//! What operators send to a region.

use leasehold_game::Json;
use leasehold_world::{DVec2, Name, Space, WorldTime};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Act, CommunityId, Living, Refused, fronts_near,
    limits::{FRONTS_SHOWN, PAGE},
    mail::Asker,
    steward::Steward,
};

/// The JSON of `leasehold send region/NAME`, such as `{"add": {"definition": "grove", "at": [200, 40]}}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    /// The region's biome, how many maps and communities it has, and a page of its maps.
    Describe {
        #[serde(default)]
        skip: usize,
    },
    /// A community's record, with a page of the buildings numbered above `after`.
    Community {
        id: CommunityId,
        #[serde(default)]
        after: u32,
    },
    Act {
        id: CommunityId,
        act: Act,
    },
    /// Starts to top the region's wilderness up to the limits.
    Populate {},
    /// Makes a wilderness map around (x, z) whatever the limits say, if there is room.
    Add {
        definition: Name,
        at: DVec2,
        #[serde(default)]
        space: Space,
    },
    /// The fronts over (x, z).
    Weather {
        at: DVec2,
    },
}

impl<G: Living> Steward<'_, G> {
    pub fn obey(&mut self, order: Order, time: WorldTime) -> Result<Json, Refused> {
        Ok(match order {
            Order::Describe { skip } => json!({
                "biome": self.settings.land(self.region).biome,
                "communities": self.ledger.communities.len(),
                "maps": self.ledger.maps.len(),
                "page": Vec::from_iter(self.ledger.maps.iter().skip(skip).take(PAGE)),
            }),
            Order::Community { id, after } => json!(self.read(id, after)?),
            Order::Act { id, act } => self.act(None, id, act).map(|()| json!("done"))?,
            Order::Populate {} => {
                self.populate(Asker::default());
                json!("started")
            }
            Order::Add { definition, at, space } => json!(self.add_wilderness(definition, space, at)?),
            Order::Weather { at } => {
                let fronts = fronts_near(self.settings, self.plan, Space::Overworld, at, 0.0, time);
                json!(fronts[..fronts.len().min(FRONTS_SHOWN)])
            }
        })
    }
}
