//! Regions, and needs checked against them.

use leasehold_world::{
    Capabilities, ChunkId, Name, Set, UnitId,
    demand::{BadNeed, Coverage, Need},
    fidelity::Tier,
    limits::DEMAND_CHUNKS,
};
use serde::{Deserialize, Serialize};

use crate::{NodeSpecs, Plan, Profile};

/// The place in `Plan::regions` of the one that takes all other chunks.
pub(crate) const DEFAULT_REGION: usize = 0;
/// The place in `Plan::profiles` of the built-in one.
pub(crate) const STANDARD_PROFILE: usize = 0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Region {
    pub name: Name,
    pub(crate) profile: usize,
    pub(crate) areas: Vec<Area>,
    /// Above that of each region that needs this one.
    pub(crate) depth: u32,
}

/// A rectangle of chunks, both corners included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Area {
    pub low: ChunkId,
    pub high: ChunkId,
}

/// From a tier upwards, one region needs another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub source: usize,
    pub from: Tier,
    pub need: Need,
}

/// A need that the plan can meet.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub(crate) region: usize,
    pub tier: Tier,
    /// Each once.
    pub chunks: Vec<ChunkId>,
}

impl Area {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.low.space == other.low.space
            && self.low.x <= other.high.x
            && other.low.x <= self.high.x
            && self.low.z <= other.high.z
            && other.low.z <= self.high.z
    }

    fn chunks(self) -> impl Iterator<Item = ChunkId> {
        let Self { low, high } = self;
        (low.x..=high.x).flat_map(move |x| (low.z..=high.z).map(move |z| ChunkId { x, z, ..low }))
    }
}

impl Plan {
    /// The one that has all chunks which no other names.
    pub fn default_region(&self) -> Name {
        self.regions[DEFAULT_REGION].name
    }

    pub fn region_names(&self) -> impl Iterator<Item = Name> {
        self.regions.iter().map(|region| region.name)
    }

    /// Each as its lowest and highest chunk. The default region has none.
    pub fn areas_of(&self, region: Name) -> impl Iterator<Item = (ChunkId, ChunkId)> {
        let found = self.regions.iter().filter(move |found| found.name == region);
        found.flat_map(|found| &found.areas).map(|area| (area.low, area.high))
    }

    pub fn has_region(&self, name: Name) -> bool {
        self.find_region(name).is_ok()
    }

    pub fn region_of(&self, chunk: ChunkId) -> Name {
        self.regions[self.owner_of(chunk)].name
    }

    pub(crate) fn find_region(&self, name: Name) -> Result<usize, BadNeed> {
        self.regions.iter().position(|region| region.name == name).ok_or(BadNeed::UnknownRegion(name))
    }

    fn owner_of(&self, chunk: ChunkId) -> usize {
        if let Some(template) = chunk.space.instance().and_then(|instance| self.template(instance)) {
            return template.region;
        }
        let cell = Area { low: chunk, high: chunk };
        let owner =
            self.regions.iter().position(|region| region.areas.iter().any(|area| area.overlaps(&cell)));
        owner.unwrap_or(DEFAULT_REGION)
    }

    /// Records and the chunks of scratch spaces are in no region.
    pub(crate) fn home_of(&self, unit: UnitId) -> Option<usize> {
        match unit {
            UnitId::Chunk(chunk) if !chunk.space.is_scratch() => Some(self.owner_of(chunk)),
            UnitId::Region(name) => self.find_region(name).ok(),
            _ => None,
        }
    }

    pub(crate) fn profile_in(&self, home: Option<usize>) -> &Profile {
        &self.profiles[home.map_or(STANDARD_PROFILE, |region| self.regions[region].profile)]
    }

    pub fn profile_of(&self, unit: UnitId) -> &Profile {
        self.profile_in(self.home_of(unit))
    }

    /// The unit's region, and the capabilities and nodes that the unit has in a tier.
    pub fn nodes_of(&self, unit: UnitId, tier: Tier) -> (Option<Name>, Capabilities, NodeSpecs) {
        let home = self.home_of(unit);
        let rung = self.profile_in(home).rung(tier);
        let nodes = match unit {
            UnitId::Chunk(_) => rung.chunk_nodes.clone(),
            UnitId::Region(_) if home.is_some() => rung.region_nodes.clone(),
            _ => NodeSpecs::default(),
        };
        (home.map(|region| self.regions[region].name), rung.capabilities.clone(), nodes)
    }

    /// Units that shut down together are cleaned up in this order: a region's chunks, the region, and then
    /// the regions that it needs.
    pub fn shutdown_rank(&self, unit: UnitId) -> u32 {
        let depth = self.home_of(unit).map_or(0, |region| self.regions[region].depth);
        2 * depth + u32::from(matches!(unit, UnitId::Region(_)))
    }

    pub fn capabilities_of(&self, region: Name, tier: Name) -> Result<Capabilities, BadNeed> {
        let ladder = &self.profile_in(Some(self.find_region(region)?)).ladder;
        ladder.iter().find(|rung| rung.name == tier).map(|rung| rung.capabilities.clone()).ok_or_else(|| {
            let known = Vec::from_iter(ladder.iter().map(|rung| rung.name.as_str())).join(", ");
            BadNeed::UnknownTier { region, tier, known }
        })
    }

    pub fn resolve(&self, need: &Need) -> Result<Resolved, BadNeed> {
        let region = self.find_region(need.region)?;
        let tier = self.profile_in(Some(region)).lowest_with(&need.capabilities)?;
        let chunks = match &need.coverage {
            Coverage::All if region == DEFAULT_REGION => return Err(BadNeed::Endless(need.region)),
            Coverage::All => each_once(self.regions[region].areas.iter().flat_map(|area| area.chunks()))?,
            Coverage::Chunks(named) if named.is_empty() => return Err(BadNeed::NoChunks),
            Coverage::Chunks(named) => {
                let chunks = each_once(named.iter().copied())?;
                chunks.iter().try_for_each(|chunk| self.require_member(*chunk, region))?;
                chunks
            }
        };
        Ok(Resolved { region, tier, chunks })
    }

    fn require_member(&self, chunk: ChunkId, region: usize) -> Result<(), BadNeed> {
        match self.home_of(chunk.into()).filter(|_| self.require_chunk(chunk).is_ok()) {
            Some(owner) if owner == region => Ok(()),
            Some(owner) => Err(BadNeed::ForeignChunk {
                chunk,
                owner: self.regions[owner].name,
                region: self.regions[region].name,
            }),
            None => Err(BadNeed::UnknownChunk(chunk)),
        }
    }
}

fn each_once(chunks: impl Iterator<Item = ChunkId>) -> Result<Vec<ChunkId>, BadNeed> {
    let mut seen = Set::default();
    for chunk in chunks {
        if seen.insert(chunk) && seen.len() > DEMAND_CHUNKS {
            return Err(BadNeed::TooManyChunks);
        }
    }
    Ok(Vec::from_iter(seen))
}
