//! Hands leases' targets to the loader, and what that commits to the engine.

use std::sync::Arc;

use leasehold_engine::Done;
use leasehold_plan::Plan;
use leasehold_world::UnitId;

use super::{Effect, Machine, holdings::Phase};

impl Machine {
    pub fn set_plan(&mut self, plan: Arc<Plan>) {
        if plan.edition != self.engine.plan().edition {
            tracing::info!(edition = %plan.edition, "another world file is in force");
            self.tick = plan.tick_at(self.engine.now());
            self.engine.set_plan(plan.clone());
            self.loader.set_plan(plan);
            Vec::from_iter(self.holdings.units()).into_iter().for_each(|unit| self.follow_target(unit));
            Vec::from_iter(self.rehearsals.iter().copied())
                .into_iter()
                .for_each(|unit| self.follow_lease(unit));
        }
    }

    pub fn on_done(&mut self, done: Done) {
        self.loader.on_done(done, self.now.into_std());
        self.follow_loader();
    }

    /// Does nothing until the unit's state has been read.
    pub(super) fn follow_target(&mut self, unit: UnitId) {
        let Some(lease) = self.table.leases.get(&unit).filter(|lease| lease.holder == self.incarnation)
        else {
            return;
        };
        let veto = match self.holdings.phase(unit) {
            Some(Phase::Damaged) => Some("its checkpoint is damaged".into()),
            Some(Phase::Preparing { .. } | Phase::Live(_)) => self.veto_of(unit),
            _ => return,
        };
        self.loader.aim(unit, lease.target, veto, self.now.into_std());
        self.follow_loader();
    }

    pub(super) fn veto_of(&self, unit: UnitId) -> Option<String> {
        let reason = "its game code is set aside; `leasehold unpark` tries it again";
        self.engine.is_set_aside(unit).then(|| reason.into())
    }

    /// Call it after each call of the loader, so that no step runs with nodes that are being cleaned up.
    pub(super) fn follow_loader(&mut self) {
        for unit in self.loader.take_changed() {
            match (self.loader.take_loadout(unit), self.holdings.phase(unit)) {
                (Some(loadout), Some(Phase::Preparing { .. })) => self.go_live(unit, loadout),
                (Some(loadout), Some(Phase::Live(_))) => {
                    let has_appeared = self.engine.equip(unit, loadout);
                    self.record_steps();
                    if has_appeared {
                        self.replication.owe_snapshots(unit);
                    }
                }
                _ => {}
            }
            self.effects.push(Effect::Progress(unit, self.loader.progress(unit)));
        }
        self.effects.extend(self.loader.take_errands().into_iter().map(Effect::Errand));
    }
}
