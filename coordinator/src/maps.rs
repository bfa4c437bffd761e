//! Each map's state, from one scan of the store.

use std::{pin::pin, sync::Arc};

use futures::TryStreamExt;
use leasehold_plan::Plan;
use leasehold_proto::v1;
use leasehold_store::{Scanned, Store, StoreError, contents::Part};
use leasehold_world::{
    ChunkId, DVec3, Map, Name, Set, UnitId, WorldTime, Zone, door::Spot, entity::Presence,
};

use crate::entities::{self, Found};

const MAPS_PER_PAGE: usize = 100;

#[derive(Default)]
struct Survey {
    claimed: Set<UnitId>,
    zones: Vec<(Name, Zone)>,
    /// Of the chunks that a zone reaches.
    times: Map<ChunkId, WorldTime>,
    census: Map<Name, v1::MapState>,
    /// Where the stowed are to appear, or where the door is that they are behind.
    stowed: Map<ChunkId, Vec<DVec3>>,
}

pub async fn list(store: Arc<dyn Store>, plan: &Plan) -> Result<Vec<v1::MapPage>, StoreError> {
    let now = store.roster().await?.time.world();
    let (mut survey, mut pages) = (Survey::default(), pin!(entities::scan(store)));
    while let Some(page) = pages.try_next().await? {
        page.iter().try_for_each(|item| survey.note(item, plan))?;
    }
    survey.zones.sort_unstable_by_key(|(name, _)| *name);
    let page = |zones: &[(Name, Zone)]| v1::MapPage {
        maps: zones.iter().map(|(name, zone)| survey.describe(*name, zone, plan, now)).collect(),
    };
    Ok(survey.zones.chunks(MAPS_PER_PAGE).map(page).collect())
}

impl Survey {
    fn note(&mut self, item: &Scanned, plan: &Plan) -> Result<(), StoreError> {
        let mut door = None;
        match item {
            Scanned::Claimed(unit) => drop(self.claimed.insert(*unit)),
            Scanned::Image(unit, image) => door = self.note_unit(*unit, image)?,
            _ => {}
        }
        for found in entities::find(item)? {
            let (presence, Found { id, soul, body, .. }) = (found.presence(&self.claimed), found);
            match (presence, soul.map.map(|map| self.census.entry(map).or_default())) {
                (Presence::Stowed, _) => {
                    let spot = door.unwrap_or(Spot { space: soul.space, position: body.motion.position });
                    self.stowed.entry(plan.chunk_at(spot)).or_default().push(spot.position);
                }
                (Presence::Hibernated, Some(census)) => census.sleeping += 1,
                (_, Some(census)) => {
                    census.present.push(id.0);
                    census.players.extend(soul.player().map(ToString::to_string));
                }
                (_, None) => {}
            }
        }
        Ok(())
    }

    /// Gives the way out, if it is an instance's record.
    fn note_unit(&mut self, unit: UnitId, image: &[u8]) -> Result<Option<Spot>, StoreError> {
        let (mut time, mut has_zones) = (WorldTime::default(), false);
        for part in entities::parts(unit, image)? {
            match (unit, part) {
                (UnitId::Zone(_), Part::Zone(name, zone)) => {
                    self.zones.extend(zone.map.is_some().then_some((name, *zone)));
                }
                (UnitId::Instance(_), Part::Desk(desk)) => {
                    return Ok(desk.premises.map(|premises| premises.exit));
                }
                (_, Part::Zone(..)) => has_zones = true,
                (_, Part::Time(stored)) => time = stored.time,
                _ => {}
            }
        }
        self.times.extend(unit.chunk().filter(|_| has_zones).map(|chunk| (chunk, time)));
        Ok(None)
    }

    fn describe(&self, name: Name, zone: &Zone, plan: &Plan, now: WorldTime) -> v1::MapState {
        let bounds = zone.shape.bounds();
        let chunks = plan.grid.chunks_in(zone.space, bounds);
        let awake = chunks.clone().any(|chunk| self.claimed.contains(&UnitId::Chunk(chunk)));
        let stowed = chunks.clone().filter_map(|chunk| self.stowed.get(&chunk)).flatten();
        let last_simulated =
            chunks.filter_map(|chunk| self.times.get(&chunk).copied()).max().unwrap_or_default();
        let census = self.census.get(&name).cloned().unwrap_or_default();
        v1::MapState {
            map: v1::Map::of(name, zone),
            region: plan
                .region_of(plan.grid.chunk_of(zone.space, bounds.min.midpoint(bounds.max)))
                .to_string(),
            awake,
            sleeping: census.sleeping + stowed.filter(|position| bounds.contains(**position)).count() as u64,
            last_simulated_ms: if awake { now.0 } else { last_simulated.0 },
            ..census
        }
    }
}
