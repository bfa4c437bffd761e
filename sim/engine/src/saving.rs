//! Units into the engine from the store, and back.

use std::{sync::Arc, time::Duration};

use leasehold_game::erased::Loadout;
use leasehold_world::{
    EntityId, Entry, Map, Name, UnitId, Version, Zone,
    entity::{Body, Due, Soul, WakeTime},
    stored::{Desk, Key, ScriptDemand, UnitTime},
};
use serde::Serialize;

use crate::{
    Engine, Entries, Unit,
    state::Entity,
    unsaved::{Unsaved, soul_bytes},
};

const RELOAD_DELAY: Duration = Duration::from_secs(30);

/// The value under a [`Key`].
#[derive(Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    Entry(&'a Entry),
    Soul(&'a Soul),
    Body(&'a Body),
    Zone(&'a Zone),
    Desk(&'a Desk),
    Demand(&'a ScriptDemand),
    Time(&'a UnitTime),
}

/// A unit as it was read from the store.
#[derive(Default)]
pub struct UnitImage {
    pub entries: Entries,
    pub desk: Desk,
    pub time: Option<UnitTime>,
    pub script: Option<Box<ScriptDemand>>,
    pub zones: Map<Name, Arc<Zone>>,
    pub entities: Vec<(EntityId, Soul, Body)>,
}

/// What a commit must say beside its cells.
#[derive(Default)]
pub struct Saved {
    /// `None` for an entity that is no more.
    pub locations: Vec<(EntityId, Option<UnitId>)>,
    /// The units whose list of what is parked has changed.
    pub faults: Vec<(UnitId, Vec<String>)>,
}

/// So that a worker's memory follows what it holds, and not the most that it has held.
fn shrink_if_sparse<K, V>(map: &mut Map<K, V>) {
    if map.capacity() > 8 * map.len().max(64) {
        map.shrink_to(2 * map.len());
    }
}

impl Unit {
    fn time_cell(&self) -> Option<Cell<'_>> {
        self.saved_time.map(|_| Cell::Time(&self.time))
    }

    fn desk_cell(&self) -> Option<Cell<'_>> {
        (*self.desk != Desk::default()).then_some(Cell::Desk(&self.desk))
    }
}

impl Engine {
    /// `highest_version` is the highest that the unit can ever have had.
    pub fn load(&mut self, id: UnitId, image: UnitImage, highest_version: Version, loadout: Loadout) {
        let state = &mut self.state;
        state.last_version = state.last_version.max(highest_version);
        if let (UnitId::Demand(name), Some(_)) = (id, &image.script) {
            state.changed_scripts.insert(name);
        }
        let UnitImage { entries, desk, time, script, zones: zone_copies, entities } = image;
        let unit = Unit {
            entries,
            revision: highest_version,
            desk: desk.into(),
            zone_copies,
            script,
            loadout,
            time: time.unwrap_or(UnitTime { time: state.world_time, is_kept: false }),
            saved_time: time.map(|saved| saved.time),
            ..Unit::default()
        };
        let (slot, _) = state.units.insert_full(id, unit);
        state.gather_zones(slot);
        for (entity, soul, body) in entities {
            state.insert(
                entity,
                Entity { saved_in: Some(id), ..Entity::new(id, soul.into(), body, state.now) },
            );
        }
        self.state.units[slot].saved_faults = self.faults(id);
        id.chunk().into_iter().for_each(|chunk| self.forget_ghosts(chunk));
        self.open(slot);
        self.state.to_show_again.insert(id);
        self.begin(slot);
    }

    /// Makes sure that the next [`save`](Self::save) leaves nothing of the unit unsaved. Gives its rough size.
    pub fn prepare_unload(&mut self, id: UnitId) -> usize {
        if let UnitId::Job(job) = id {
            self.abandon_job(job);
        }
        let Some(unit) = self.state.units.get(&id) else { return 0 };
        let is_transient = |member: &EntityId| self.state.entities[member].soul.is_transient;
        Vec::from_iter(unit.members.iter().copied().filter(is_transient))
            .into_iter()
            .for_each(|member| self.state.destroy(member));
        let unit = &self.state.units[&id];
        let souls = unit.members.iter().map(|member| &self.state.entities[member].soul);
        let bytes = unit.entries.weight() + souls.map(|soul| soul_bytes(soul)).sum::<usize>();
        unit.members
            .iter()
            .filter(|member| self.state.entities[*member].is_body_unsaved)
            .for_each(|member| self.state.unsaved.body(*member));
        let is_simulated = id.chunk().is_some() && !unit.members.is_empty() || !unit.desk.timers.is_empty();
        let simulated_at = is_simulated.then_some(self.state.now);
        if simulated_at != unit.desk.simulated_at {
            self.state.change_desk(id).simulated_at = simulated_at;
        }
        self.state.settle_time(self.state.units.get_index_of(&id).expect("it was there above"));
        bytes
    }

    /// When the unit should be loaded again even if nobody asks for it.
    pub fn wake_time(&self, id: UnitId) -> WakeTime {
        let (Some(unit), state) = (self.unit(id), &self.state) else { return WakeTime::default() };
        let souls = || unit.members.iter().map(|member| &state.entities[member].soul);
        // One that failed to load is tried again for its timers. One that is set aside waits for a pardon.
        let has_failed = unit.fixtures.is_closed && !self.is_set_aside(id);
        let running =
            unit.members.iter().filter(|member| has_failed || self.bar(self.sender_of(**member)).is_none());
        let timers = running
            .flat_map(|member| state.entities[member].soul.timers.values())
            .chain(unit.desk.timers.values())
            .filter(|timer| timer.wakes && (has_failed || !unit.fixtures.is_closed))
            .map(|timer| {
                if has_failed && state.is_due(timer.at) {
                    Due::Utc(state.now + RELOAD_DELAY)
                } else {
                    timer.at
                }
            });
        let is_unfinished = unit.script.is_some() || souls().any(|soul| soul.is_restless());
        timers
            .chain(souls().filter_map(|soul| soul.lodges_until).map(Due::World))
            // Its reservation may have been lost in a crash, and then only its end gives it a result.
            .chain(souls().filter_map(|soul| soul.teleport).map(|teleport| Due::Utc(teleport.until)))
            .chain(unit.desk.due_at().map(Due::Utc))
            .chain(is_unfinished.then_some(Due::Utc(state.now)))
            .fold(WakeTime::default(), WakeTime::or)
    }

    pub fn unload(&mut self, id: UnitId) {
        let last_news = id.chunk().and_then(|chunk| Some((chunk, self.complete_news(chunk)?)));
        let Some(unit) = self.state.units.get_mut(&id) else { return };
        for member in std::mem::take(&mut unit.members) {
            let entity = self.state.entities.swap_remove(&member).expect("members are here");
            self.state.unindex(member, &entity);
        }
        self.state.units.swap_remove(&id);
        self.state.changed_chunks.extend(id.chunk());
        shrink_if_sparse(&mut self.state.units);
        shrink_if_sparse(&mut self.state.entities);
        shrink_if_sparse(&mut self.state.cells.0);

        self.state.reservations.retain(|_, reservation| UnitId::Chunk(reservation.chunk) != id);
        // Its entities stay as ghosts until its next holder is heard.
        if let Some((chunk, news)) = last_news {
            self.on_ghost_news(chunk, news, None);
            self.mark_ghosts_stale(chunk);
        }
    }

    pub fn unsaved_bytes(&self) -> usize {
        self.state.unsaved.soul_bytes
    }

    /// Hands over each cell that has changed. `None` deletes it.
    pub fn save(&mut self, mut write: impl FnMut(UnitId, Key, Option<Cell<'_>>)) -> Saved {
        let Unsaved { mut entities, mut departed, destroyed, desks, scripts, times, zones, .. } =
            std::mem::take(&mut self.state.unsaved);
        entities.retain(|id, _| !self.state.entities[id].soul.is_transient);
        let mut saved =
            Saved { locations: destroyed.into_iter().map(|id| (id, None)).collect(), faults: Vec::new() };
        let mut reviewed = desks.clone();
        for id in entities.keys() {
            let entity = &self.state.entities[id];
            departed.extend(entity.saved_in.filter(|unit| *unit != entity.unit).map(|unit| (*id, unit)));
        }
        for (id, unit) in departed {
            write(unit, Key::Soul(id), None);
            write(unit, Key::Body(id), None);
            reviewed.extend((!self.state.units[&unit].saved_faults.is_empty()).then_some(unit));
        }
        for (id, has_new_soul) in entities {
            let entity = &mut self.state.entities[&id];
            let has_moved = entity.saved_in.replace(entity.unit) != Some(entity.unit);
            if has_moved {
                saved.locations.push((id, Some(entity.unit)));
            }
            if has_moved || has_new_soul {
                write(entity.unit, Key::Soul(id), Some(Cell::Soul(&entity.soul)));
                let has_faults =
                    entity.soul.parked.is_some() || !self.state.units[&entity.unit].saved_faults.is_empty();
                reviewed.extend(has_faults.then_some(entity.unit));
            }
            write(entity.unit, Key::Body(id), Some(Cell::Body(&entity.body)));
            (entity.saved_input, entity.is_body_unsaved) = (entity.body.input, false);
        }
        desks.into_iter().for_each(|unit| write(unit, Key::Desk, self.state.units[&unit].desk_cell()));
        times.into_iter().for_each(|unit| write(unit, Key::Time, self.state.units[&unit].time_cell()));
        scripts.into_iter().for_each(|unit| {
            write(unit, Key::Demand, self.state.units[&unit].script.as_deref().map(Cell::Demand))
        });
        for (unit, name) in zones {
            write(
                unit,
                Key::Zone(name),
                self.state.units[&unit].zone_copies.get(&name).map(|zone| Cell::Zone(zone)),
            );
        }
        for unit in reviewed {
            let faults = self.faults(unit);
            if std::mem::replace(&mut self.state.units[&unit].saved_faults, faults.clone()) != faults {
                saved.faults.push((unit, faults));
            }
        }
        saved
    }

    /// The whole unit. Call it only right after [`save`](Self::save).
    pub fn image(&self, id: UnitId, mut put: impl FnMut(Key, Cell<'_>)) {
        let unit = &self.state.units[&id];
        unit.entries.iter().for_each(|(object, entry)| put(Key::Entry(object), Cell::Entry(entry)));
        for member in &unit.members {
            let entity = &self.state.entities[member];
            if entity.soul.is_transient {
                continue;
            }
            put(Key::Soul(*member), Cell::Soul(&entity.soul));
            put(Key::Body(*member), Cell::Body(&entity.body));
        }
        unit.zone_copies.iter().for_each(|(name, zone)| put(Key::Zone(*name), Cell::Zone(zone)));
        unit.desk_cell().into_iter().for_each(|desk| put(Key::Desk, desk));
        unit.time_cell().into_iter().for_each(|time| put(Key::Time, time));
        unit.script.iter().for_each(|script| put(Key::Demand, Cell::Demand(script)));
    }

    fn faults(&self, id: UnitId) -> Vec<String> {
        let unit = &self.state.units[&id];
        let own = unit.desk.parked.iter().map(|reason| format!("its own code: {reason}"));
        let entities = unit
            .members
            .iter()
            .filter_map(|id| Some(format!("entity {id}: {}", self.state.entities[id].soul.parked.as_ref()?)));
        own.chain(entities).collect()
    }
}
