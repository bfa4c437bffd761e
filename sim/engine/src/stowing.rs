//! Entities that are kept as data: in an instance's record, or in the chunk where they are to appear.

use std::sync::Arc;

use leasehold_world::{
    EntityId, UnitId, WorldTime,
    door::{Spot, Tenancy},
    entity::{Refusal, Standing},
    parcel::{Applicant, Happening, Way},
};

use crate::{Engine, receipt::Finding, state::State};

impl State {
    /// A lodger goes to its instance's record, and any other to the chunk of its spot.
    pub fn stow(&mut self, id: EntityId, spot: Spot, lodges_until: Option<WorldTime>) {
        let record = lodges_until.and(spot.space.instance()).map(UnitId::Instance);
        self.stow_in(record.unwrap_or(self.plan.chunk_at(spot).into()), id, spot, lodges_until);
    }

    pub fn stow_in(&mut self, unit: UnitId, id: EntityId, spot: Spot, lodges_until: Option<WorldTime>) {
        self.abandon_teleport(id, Refusal::Superseded);
        self.depart(id, unit, Way::Carried, |entity| {
            let (soul, motion) = (Arc::make_mut(&mut entity.soul), &mut entity.body.motion);
            (soul.standing, soul.lodges_until, soul.map) = (Standing::Stowed, lodges_until, None);
            soul.is_evicted &= lodges_until.is_none();
            (soul.space, motion.position, motion.velocity) = (spot.space, spot.position, Default::default());
        });
    }

    /// Sends a lodger in one of its instance's chunks back to the record.
    pub fn gather(&mut self, id: EntityId) {
        let entity = &self.entities[&id];
        if let Some(until) = entity.soul.lodges_until {
            self.stow(id, entity.spot(), Some(until));
        }
    }

    pub fn has_outstayed(&self, id: EntityId) -> bool {
        self.entities[&id].soul.lodges_until.is_some_and(|until| until <= self.world_time)
    }
}

impl Engine {
    /// It asks for no chunk while its own is not simulated, so going to a sleeping place wakes nothing more.
    pub(crate) fn try_to_appear(&mut self, id: EntityId) {
        let unit = self.state.entities[&id].unit;
        let Some(chunk) = unit.chunk().filter(|_| self.state.units[&unit].loadout.pace.is_some()) else {
            return;
        };
        if chunk.space.instance().is_some() && !matches!(self.state.tenancy(chunk), Some(Tenancy::Open(_))) {
            return;
        }
        self.catch_up_newcomer(id);
        let Some(entity) = self.state.entities.get(&id) else { return };
        let receipt =
            self.state.evaluate(chunk, &Applicant::of(id, &entity.soul), entity.body.motion.position);
        match receipt.finding {
            Finding::Placed(spot) => {
                self.state.units[&unit].stowed -= 1;
                self.activate(id, spot, Happening::Appeared);
            }
            // Asking again and again for a spot that it cannot have would keep its chunk awake.
            Finding::Deferred if entity.was_refused => {}
            Finding::Deferred => self.state.want_sealed(&receipt),
            Finding::Rejected(_) => self.state.entities[&id].was_refused = true,
        }
    }
}
