//! Puts what a unit's nodes give it into force, between two steps.

use std::sync::Arc;

use leasehold_game::erased::Loadout;
use leasehold_world::{Address, Capabilities, Sender, Set, UnitId, WorldTime};

use crate::{Engine, steps::guarded};

impl Engine {
    /// Says whether watchers can now see the unit, and could not before.
    pub fn equip(&mut self, id: UnitId, loadout: Loadout) -> bool {
        let slot = self.state.units.get_index_of(&id).expect("the unit is loaded");
        let unit = &mut self.state.units[slot];
        let before = std::mem::replace(&mut unit.loadout, loadout);
        let shape = |loadout: &Loadout| {
            (
                loadout.terrain.as_ref().map(Arc::as_ptr),
                loadout.has_collision,
                loadout.capabilities == Capabilities::NONE,
            )
        };
        let appears = unit.loadout.is_replicated && !before.is_replicated;
        unit.visit_at = 0;
        if unit.loadout.pace.is_some() != before.pace.is_some() {
            (unit.is_simulated, unit.catch_up_at) = (false, WorldTime::default());
        }
        if shape(&before) != shape(&unit.loadout) {
            self.open(slot);
        }
        self.begin(slot);
        appears
    }

    /// Stops and starts game code, as the store says. Gives the units for which that has changed.
    pub fn set_aside(&mut self, culprits: Set<Address>) -> Vec<UnitId> {
        let before = std::mem::replace(&mut self.state.set_aside, culprits.clone());
        let mut changed = Vec::new();
        for culprit in before.symmetric_difference(&culprits) {
            match *culprit {
                Address::Unit(unit) => {
                    self.state.units.get_index_of(&unit).into_iter().for_each(|slot| self.open(slot));
                    changed.push(unit);
                }
                Address::Entity(id) if self.state.entities.contains_key(&id) => {
                    self.upgrade(id);
                    self.catch_up_newcomer(id);
                }
                Address::Entity(_) => {}
            }
        }
        changed
    }

    /// State that cannot be migrated is kept as it is, and a step that reads it fails.
    fn upgrade_unit(&mut self, id: UnitId) {
        let unit = &self.state.units[&id];
        if let Some(old) = &unit.desk.state
            && old.version < self.rules.state_version()
            && !unit.fixtures.is_closed
            && let Ok(new) =
                guarded(&self.running, Sender { unit: id, entity: None }, || self.rules.upgrade_unit(id, old))
        {
            let desk = self.state.change_desk(id);
            desk.state = Some(new);
            if let Some(viewers) = desk.viewers.clone() {
                self.state.publish(id.into(), *viewers);
            }
        }
    }

    pub fn is_set_aside(&self, unit: UnitId) -> bool {
        self.state.set_aside.contains(&Address::Unit(unit))
    }

    /// Makes the fixtures and runs migrations. A unit that is set aside, or has reached no tier, is closed.
    pub(crate) fn open(&mut self, slot: usize) {
        let (&id, unit) = self.state.units.get_index_mut(slot).expect("the slot is in use");
        unit.fixtures.is_closed = unit.loadout.capabilities == Capabilities::NONE
            || self.state.set_aside.contains(&Address::Unit(id));
        unit.fixtures.is_enterable = unit.loadout.has_collision;
        unit.catch_up_at = WorldTime::default();
        unit.fixtures.scenery = unit.loadout.terrain.as_ref().and_then(|terrain| terrain.scenery.clone());
        self.state.gather_obstacles(id);
        self.upgrade_unit(id);
        for member in Vec::from_iter(self.state.units[slot].members.iter().copied()) {
            self.upgrade(member);
        }
    }
}
