//! Zones. Raw presence is geometry, and is never stored. Effective membership is what the game has been
//! told; it is stored with the entity, in the same commit as the step that was told.

use std::sync::Arc;

use leasehold_game::{
    ZoneEvent,
    erased::{Census, EntityStep},
};
use leasehold_world::{ChunkId, DVec3, EntityId, Name, Set, Space, UnitId, Zone, parcel::Parcel};

use crate::{Engine, state::State, steps::Undone};

impl State {
    /// In a zone's record this also sends the change on, to each chunk that the zone reaches or reached.
    pub fn set_zone(&mut self, unit: UnitId, name: Name, zone: Option<Arc<Zone>>) {
        let slot = self.units.get_index_of(&unit).expect("the receiver is held");
        let copies = &mut self.units[slot].zone_copies;
        if copies.get(&name) == zone.as_ref() {
            return;
        }
        let before = match zone.clone() {
            Some(zone) => copies.insert(name, zone),
            None => copies.swap_remove(&name),
        };
        self.unsaved.zones.insert((unit, name));
        self.gather_zones(slot);
        self.save_time(slot);
        for id in Vec::from_iter(self.units[slot].members.iter().copied()) {
            self.flush_map(id);
        }
        if unit == UnitId::Zone(name) {
            let reached = |zone: &Option<Arc<Zone>>| -> Set<ChunkId> {
                let chunks = |zone: &Arc<Zone>| {
                    self.plan.grid.chunks_in(zone.space, zone.shape.bounds().grown(self.plan.ghost_range))
                };
                zone.iter().flat_map(chunks).filter(|chunk| !self.plan.is_past_edge(*chunk)).collect()
            };
            let (old, new) = (reached(&before), reached(&zone));
            for chunk in new.union(&old) {
                self.send(*chunk, Parcel::SetZone(name, zone.clone().filter(|_| new.contains(chunk))));
            }
        }
    }

    pub fn gather_zones(&mut self, slot: usize) {
        let revision = self.new_revision();
        let Some((UnitId::Chunk(chunk), unit)) = self.units.get_index_mut(slot) else { return };
        let reach = self.plan.grid.bounds(*chunk).grown(self.plan.ghost_range);
        let fixed = self
            .plan
            .zones
            .iter()
            .filter(|(_, zone)| zone.space == chunk.space && zone.shape.bounds().overlaps(&reach));
        unit.zones = fixed.cloned().chain(unit.zone_copies.clone()).collect();
        unit.zones.sort_by(|a, b| a.1.shape.volume().total_cmp(&b.1.shape.volume()).then(a.0.cmp(&b.0)));
        unit.revisions.rules = revision;
        let own = self.plan.grid.bounds(*chunk);
        let maps =
            unit.zones.iter().filter(|(_, zone)| zone.map.is_some() && zone.shape.bounds().overlaps(&own));
        let maps = Vec::from_iter(maps.cloned());
        unit.untold_fixtures |= maps != unit.fixtures.maps;
        unit.fixtures.maps = maps;
    }

    /// It follows from the position alone, so leaving one map cannot undo entering the next.
    #[inline]
    pub fn flush_map(&mut self, id: EntityId) {
        let entity = &self.entities[&id];
        let is_inside = |zone: &Zone| zone.map.is_some() && zone.shape.contains(entity.body.motion.position);
        let found = self.units[&entity.unit].zones.iter().find(|(_, zone)| is_inside(zone));
        let map = found.filter(|_| entity.soul.is_live()).map(|(name, _)| *name);
        if map != entity.soul.map {
            self.change_soul(id).map = map;
        }
    }

    pub fn take_census(&self, name: Name) -> Census {
        let fixed = self.plan.zones.iter().find(|(fixed, _)| *fixed == name).map(|(_, zone)| zone);
        let zone = fixed.or_else(|| self.units.values().find_map(|unit| unit.zone_copies.get(&name)));
        let mut census = Census::default();
        let mut count = |id: EntityId, space: Space, position: DVec3, member_of: Option<Name>| {
            census
                .present
                .extend(zone.filter(|zone| zone.space == space && zone.shape.contains(position)).map(|_| id));
            census.members.extend((member_of == Some(name)).then_some(id));
        };
        for (id, entity) in self.entities.iter().filter(|(_, entity)| entity.soul.is_live()) {
            count(*id, entity.soul.space, entity.body.motion.position, entity.soul.zone);
        }
        for ghost in self.ghosts.mirror.all().filter(|ghost| !self.entities.contains_key(&ghost.sighting.id))
        {
            if self.ghost_in_range(ghost).is_some() {
                count(
                    ghost.sighting.id,
                    ghost.chunk.space,
                    ghost.sighting.motion.position,
                    ghost.sighting.zone,
                );
            }
        }
        census
    }
}

impl Engine {
    /// Raises the difference between presence and membership. While the entity teleports, nothing is raised.
    pub(crate) fn flush_zone(&mut self, id: EntityId) -> Result<(), Undone> {
        let entity = &self.state.entities[&id];
        let mut zones = self.state.units[&entity.unit].zones.iter();
        let innermost =
            zones.find(|(_, zone)| zone.shape.contains(entity.body.motion.position)).map(|(name, _)| *name);
        match (entity.soul.zone, innermost) {
            _ if entity.soul.teleport.is_some() => Ok(()),
            (None, None) => Ok(()),
            (Some(member), Some(present)) if member == present => {
                self.entity_step(id, EntityStep::Zone(member, ZoneEvent::Stay))
            }
            (Some(_), _) => {
                self.exit_zone(id)?;
                if self.state.entities.contains_key(&id) { self.flush_zone(id) } else { Ok(()) }
            }
            (None, Some(present)) => {
                self.change_membership(id, Some(present), EntityStep::Zone(present, ZoneEvent::Enter))
            }
        }
    }

    pub(crate) fn exit_zone(&mut self, id: EntityId) -> Result<(), Undone> {
        match self.state.entities[&id].soul.zone {
            Some(member) => self.change_membership(id, None, EntityStep::Zone(member, ZoneEvent::Exit)),
            None => Ok(()),
        }
    }

    /// If the step panics, the game has not been told.
    fn change_membership(
        &mut self,
        id: EntityId,
        zone: Option<Name>,
        step: EntityStep,
    ) -> Result<(), Undone> {
        let before = std::mem::replace(&mut self.state.change_soul(id).zone, zone);
        self.entity_step(id, step).inspect_err(|_| self.state.change_soul(id).zone = before)
    }
}
