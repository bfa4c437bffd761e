use std::sync::Arc;

use leasehold_world::{
    Capabilities, Name,
    demand::BadNeed,
    fidelity::{Phase, Tier},
};
use serde::{Deserialize, Serialize};

/// A ladder of tiers, with what runs in each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub id: Name,
    /// From off upwards.
    pub ladder: Vec<Rung>,
}

/// In the order of their commits.
pub type NodeSpecs = Arc<[Arc<NodeSpec>]>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rung {
    pub name: Name,
    pub capabilities: Capabilities,
    pub chunk_nodes: NodeSpecs,
    pub region_nodes: NodeSpecs,
    /// A chunk's node depends on a region-wide one, so the region must get here first.
    pub leans_on_region: bool,
}

/// One participant in one tier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeSpec {
    pub slot: Name,
    pub phase: Phase,
    pub order: i32,
    pub is_required: bool,
    /// Slots of the same unit. Each commits before this one.
    pub depends_on: Vec<Name>,
    pub kind: Kind,
    /// The tier's, if the participant cares.
    pub capabilities: Option<Capabilities>,
}

/// A type, with its mode and configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Content {
        has_terrain: bool,
        pieces: Vec<Name>,
    },
    Collision,
    /// It steps once in this many ticks.
    Simulation {
        every: u32,
    },
    Replication,
    Pool {
        piece: Name,
        size: u32,
    },
    /// `config` is JSON.
    Game {
        name: Name,
        mode: Option<String>,
        config: String,
    },
}

impl NodeSpec {
    pub fn commit_rank(&self) -> (Phase, i32, Name) {
        (self.phase, self.order, self.slot)
    }

    /// Whether a node that was built for `self` will do for `other`.
    pub fn serves_as(&self, other: &Self) -> bool {
        (self.slot, &self.kind, &self.capabilities) == (other.slot, &other.kind, &other.capabilities)
    }
}

impl Profile {
    pub fn top(&self) -> Tier {
        Tier(self.ladder.len() as u8 - 1)
    }

    /// A tier of another plan may be past the top, and then stands for that.
    pub fn rung(&self, tier: Tier) -> &Rung {
        &self.ladder[tier.min(self.top()).index()]
    }

    pub fn lowest_with(&self, capabilities: &Capabilities) -> Result<Tier, BadNeed> {
        let found = self.ladder.iter().position(|rung| rung.capabilities.contains(capabilities));
        found.map(|index| Tier(index as u8)).ok_or_else(|| BadNeed::Lacking {
            profile: self.id,
            lacking: capabilities.without(&self.rung(self.top()).capabilities),
        })
    }
}
