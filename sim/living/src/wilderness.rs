//! Making wilderness. The default region counts the world's maps, and grants a populating region one at a time.

use std::iter::repeat_n;

use leasehold_world::{DVec2, Name, Space};
use rand::{RngExt, seq::IndexedRandom};

use crate::{
    Definition, Happening, Living, Map, MapKind, Plot, Refused, Reply, Request, Scattered,
    land::{longest_side, on_ground, plot_of},
    ledger::Count,
    limits::CONTENTS_PER_MAP,
    mail::{Asker, Round, Task},
    seed,
    steward::Steward,
};

/// Spots that are tried for one map.
const TRIES: usize = 64;

fn add_one(counts: &mut Vec<Count>, region: Name, definition: Name) {
    match counts.iter_mut().find(|count| (count.region, count.definition) == (region, definition)) {
        Some(count) => count.maps += 1,
        None => counts.push(Count { region, definition, maps: 1 }),
    }
}

impl<'a, G: Living> Steward<'a, G> {
    pub fn definition(&self, name: Name) -> Result<&'a Definition, Refused> {
        self.settings.definition(name).ok_or(Refused::UnknownDefinition(name))
    }

    pub fn populate(&mut self, asker: Asker) {
        self.report(None, Some(Round { asker, ..Round::default() }));
    }

    /// Whatever the limits say.
    pub fn add_wilderness(&mut self, definition: Name, space: Space, centre: DVec2) -> Result<Map, Refused> {
        self.require_here(on_ground(space, centre))?;
        let plot =
            self.fit_around_centre(space, Plot::around(centre, self.definition(definition)?.radius))?;
        let map = self.make_wilderness(definition, space, plot);
        self.report(None, None);
        Ok(map)
    }

    pub fn use_grant(&mut self, definition: Name, mut round: Round) {
        match self.definition(definition).ok().and_then(|definition| self.find_room(definition)) {
            Some((space, plot)) => {
                self.make_wilderness(definition, space, plot);
                round.added += 1;
            }
            None => round.crowded_out.push(definition),
        }
        self.report(Some(definition), Some(round));
    }

    pub fn report(&mut self, spent: Option<Name>, round: Option<Round>) {
        let (region, mut counts) = (self.region, Vec::new());
        self.ledger
            .maps
            .iter()
            .filter_map(Map::definition)
            .for_each(|name| add_one(&mut counts, region, name));
        self.send(self.plan.default_region(), Task::Report { region, counts, spent, round });
    }

    pub fn tally(&mut self, region: Name, counts: Vec<Count>, spent: Option<Name>, round: Option<Round>) {
        spent.into_iter().for_each(|definition| self.end_grant(region, definition));
        self.ledger.cover.counts.retain(|count| count.region != region);
        self.ledger.cover.counts.extend(counts);
        let Some(round) = round else { return };
        match self.next_definition(region, &round) {
            Some(definition) => {
                self.ledger.cover.grants.push(Count { region, definition, maps: 1 });
                self.send(region, Task::Grant(definition, round));
            }
            None => self.answer(round.asker, Request::Populate(region), Ok(Reply::Populated(round.added))),
        }
    }

    /// For a report that cannot be stored. Counting too many keeps the limits, and the next report mends it.
    pub fn keep_grant_as_map(&mut self, region: Name, definition: Name) {
        self.end_grant(region, definition);
        add_one(&mut self.ledger.cover.counts, region, definition);
    }

    pub fn scatter(&mut self, map: &Map) {
        let Some(definition) = map.definition().and_then(|name| self.settings.definition(name)) else {
            return;
        };
        let mut random = seed::random(self.plan, "scatter", map.name.as_str(), &[]);
        let [width, depth] = map.plot.sides();
        let inner = map.plot.grown(-(self.plan.reach().ceil() as i64).min(width.min(depth) / 2));
        let kinds = definition.contents.iter().flat_map(|(kind, count)| repeat_n(*kind, *count as usize));
        for kind in kinds.take(CONTENTS_PER_MAP) {
            let spot = on_ground(map.space, inner.point_at(random.random()));
            self.happenings.push(Happening::Scattered(Scattered { map: map.name, kind, spot }));
        }
    }

    fn end_grant(&mut self, region: Name, definition: Name) {
        let grants = &mut self.ledger.cover.grants;
        if let Some(index) = grants.iter().position(|grant| *grant == Count { region, definition, maps: 1 }) {
            grants.remove(index);
        }
    }

    /// Of those that the limits allow, the one that the region has fewest of.
    fn next_definition(&self, region: Name, round: &Round) -> Option<Name> {
        let (cover, land) = (&self.ledger.cover, self.settings.land(region));
        let sum = |region: Option<Name>, definition: Option<Name>| -> u32 {
            let is_meant = |count: &&Count| {
                region.is_none_or(|name| name == count.region)
                    && definition.is_none_or(|name| name == count.definition)
            };
            cover.counts.iter().chain(&cover.grants).filter(is_meant).map(|count| count.maps).sum()
        };
        if sum(None, None) >= self.settings.wilderness_limit
            || sum(Some(region), None) >= land.wilderness_limit
        {
            return None;
        }
        let allowed = self.settings.definitions.iter().filter(|definition| {
            (definition.biomes.is_empty() || definition.biomes.contains(&land.biome))
                && !round.crowded_out.contains(&definition.name)
                && sum(None, Some(definition.name)) < definition.limit
        });
        allowed.map(|definition| definition.name).min_by_key(|name| sum(Some(region), Some(*name)))
    }

    /// A plot of at least half the definition's width, clear of the land that owned maps may grow into.
    fn find_room(&self, definition: &Definition) -> Option<(Space, Plot)> {
        let mut areas = Vec::from_iter(
            self.plan.areas_of(self.region).map(|(low, high)| (low.space, plot_of(self.plan, low, high))),
        );
        areas.extend(
            (self.region == self.plan.default_region()).then_some((Space::Overworld, self.settings.frontier)),
        );
        let subject = format!("{} {}", self.region, definition.name);
        let mut random = seed::random(self.plan, "populate", &subject, &[self.ledger.maps.len() as u64]);
        let least = i64::from(definition.radius).min(longest_side(self.plan) / 2);
        (0..TRIES).find_map(|_| {
            let (space, area) = *areas
                .choose_weighted(&mut random, |(_, area)| (area.high() - area.low()).element_product())
                .ok()?;
            let centre = area.point_at(random.random()).round();
            let plot = self.fit_around_centre(space, Plot::around(centre, definition.radius)).ok()?;
            let is_claimed = |map: &Map| {
                map.owner.is_some()
                    && map.space == space
                    && map.plot.gap_to(plot) < self.settings.joining_distance.into()
            };
            (plot.sides().iter().all(|side| *side >= least) && !self.ledger.maps.iter().any(is_claimed))
                .then_some((space, plot))
        })
    }

    fn make_wilderness(&mut self, definition: Name, space: Space, plot: Plot) -> Map {
        let (title, kind) = (definition.to_string(), MapKind::Wilderness(definition));
        let map = Map { name: self.new_name(), title, space, plot, kind, owner: None };
        self.add_map(map.clone());
        map
    }
}
