//! Where maps may be. Each keeps half the gap from its region's border, so no region needs to ask another.

use leasehold_plan::Plan;
use leasehold_world::{
    Bounds, ChunkId, DVec2, DVec3, Digest, Name, Space,
    door::Spot,
    limits::{COORDINATE, ZONE_CHUNKS},
};

use crate::{
    Authored, Happening, Living, Map, MapKind, Plot, Refused,
    limits::{MAPS_PER_REGION, TITLE_BYTES},
    steward::Steward,
};

/// Leaves room for a number in a map's name.
const REGION_PREFIX_BYTES: usize = 24;

pub(crate) fn region_at(plan: &Plan, Spot { space, position }: Spot) -> Result<Name, Refused> {
    let is_open_land =
        matches!(space, Space::Overworld | Space::Named(_)) && plan.require_space(space).is_ok();
    if is_open_land && Bounds::around(position, 0.0).is_within_limit() {
        Ok(plan.region_of(plan.grid.chunk_of(space, position)))
    } else {
        Err(Refused::NoSuchPlace)
    }
}

pub(crate) fn on_ground(space: Space, point: DVec2) -> Spot {
    Spot { space, position: DVec3::new(point.x, 0.0, point.y) }
}

pub(crate) fn plot_of(plan: &Plan, low: ChunkId, high: ChunkId) -> Plot {
    Plot::covering(plan.grid.origin(low), plan.grid.origin(high) + plan.grid.chunk_size)
}

/// Of a map that, wherever it lies, reaches no more chunks than a zone may, with half a chunk of ghost range
/// on each side.
pub(crate) fn longest_side(plan: &Plan) -> i64 {
    ((ZONE_CHUNKS.isqrt() - 2) as f64 * plan.grid.chunk_size) as i64
}

impl<G: Living> Steward<'_, G> {
    pub fn require_here(&self, spot: Spot) -> Result<(), Refused> {
        let region = region_at(self.plan, spot)?;
        if region == self.region { Ok(()) } else { Err(Refused::OtherRegion(region)) }
    }

    /// What a map within `reach` must stay out of. `own` is its place in the ledger.
    pub fn barriers(&self, space: Space, reach: Plot, own: Option<usize>) -> Vec<Plot> {
        let gap = self.settings.gap.max(1);
        let (half, world) = (i64::from(gap.div_ceil(2)), Plot::around(DVec2::ZERO, COORDINATE as u32));
        let others = self
            .ledger
            .maps
            .iter()
            .enumerate()
            .filter(|(index, map)| Some(*index) != own && map.space == space);
        let foreign = self.plan.grid.chunks_in(space, reach.grown(half + 1).bounds()).filter_map(|chunk| {
            let plot = plot_of(self.plan, chunk, chunk);
            (self.plan.region_of(chunk) != self.region || world.union(plot) != world)
                .then(|| plot.grown(half))
        });
        let barriers = others.map(|(_, map)| map.plot.grown(gap.into())).chain(foreign);
        barriers.filter(|barrier| barrier.overlaps(reach)).collect()
    }

    /// As much of `wanted` as is free, for a new map that must hold `core`.
    pub fn fit(&self, space: Space, core: Plot, wanted: Plot) -> Result<Plot, Refused> {
        let longest = longest_side(self.plan);
        if self.ledger.maps.len() >= MAPS_PER_REGION {
            return Err(Refused::TooManyMaps);
        }
        if core.sides().iter().any(|side| *side > longest) {
            return Err(Refused::NoRoom);
        }
        let wanted = core.extended(wanted, longest);
        wanted.cut(core, core.centre(), self.barriers(space, wanted, None)).ok_or(Refused::NoRoom)
    }

    /// As [`fit`](Self::fit), for a map that must hold only its own centre.
    pub fn fit_around_centre(&self, space: Space, wanted: Plot) -> Result<Plot, Refused> {
        self.require_here(on_ground(space, wanted.centre()))?;
        self.fit(space, Plot::around(wanted.centre(), 1), wanted)
    }

    /// Grows a map as far towards holding `ground` as it can.
    pub fn grow(&mut self, index: usize, ground: Plot) {
        let Map { space, plot, .. } = self.ledger.maps[index];
        if plot.union(ground) != plot {
            let wanted =
                plot.extended(ground.grown(self.settings.growth_margin.into()), longest_side(self.plan));
            let grown = wanted.cut(plot, ground.centre(), self.barriers(space, wanted, Some(index)));
            self.ledger.maps[index].plot = grown.unwrap_or(plot);
        }
    }

    /// The one way in which a map comes to be. Its plot is one that [`fit`](Self::fit) gave.
    pub fn add_map(&mut self, map: Map) {
        self.happenings.push(Happening::MapMade(map.clone()));
        self.scatter(&map);
        self.ledger.maps.push(map);
    }

    pub fn new_name(&self) -> Name {
        let mut prefix = self.region.to_string();
        if prefix.len() > REGION_PREFIX_BYTES {
            prefix = format!("{prefix:.12}{:.12}", Digest::of(&prefix).to_string());
        }
        let is_authored = |name| self.settings.authored.iter().any(|authored| authored.name == name);
        (self.ledger.maps.len() + 1..)
            .map(|number| Name::new(&format!("{prefix}-{number}")))
            .find(|name| !self.is_taken(*name) && !is_authored(*name))
            .expect("there are more numbers than maps")
    }

    /// Makes the authored maps that the region lacks, and gives those that it cannot have.
    pub fn open(&mut self) -> Vec<(Name, Refused)> {
        let (known, mut refusals) = (self.ledger.maps.len(), Vec::new());
        for (index, authored) in self.settings.authored.iter().enumerate() {
            // One that is nowhere is the default region's to refuse.
            let region = region_at(self.plan, on_ground(authored.space, authored.plot.centre()));
            let is_due = region.unwrap_or(self.plan.default_region()) == self.region
                && self.ledger.maps[..known].iter().all(|map| map.name != authored.name);
            if is_due && let Err(refused) = self.author(authored, &self.settings.authored[..index]) {
                refusals.push((authored.name, refused));
            }
        }
        if self.settings.populates_itself {
            self.populate(Default::default());
        } else if self.ledger.maps[known..].iter().any(|map| map.definition().is_some()) {
            self.report(None, None);
        }
        refusals
    }

    fn author(&mut self, authored: &Authored, earlier: &[Authored]) -> Result<(), Refused> {
        let Authored { name, space, plot, definition, .. } = *authored;
        if self.is_taken(name) || earlier.iter().any(|other| other.name == name) {
            return Err(Refused::NameTaken(name));
        }
        if authored.title.len() > TITLE_BYTES {
            return Err(Refused::TooLarge);
        }
        definition.map(|definition| self.definition(definition)).transpose()?;
        let (plot, kind) =
            (self.fit_around_centre(space, plot)?, definition.map_or(MapKind::Authored, MapKind::Wilderness));
        self.add_map(Map { name, title: authored.title.clone(), space, plot, kind, owner: None });
        Ok(())
    }

    fn is_taken(&self, name: Name) -> bool {
        self.plan.zones.iter().any(|(zone, _)| *zone == name)
            || self.ledger.maps.iter().any(|map| map.name == name)
    }
}
