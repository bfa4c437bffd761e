//! Takes each of a worker's units to the tier that its lease names. This is the one way that anything loads.

mod attempt;
mod cleanup;
mod nodes;
mod workshop;

use std::{sync::Arc, time::Instant};

use attempt::Order;
use leasehold_game::{
    Registry,
    erased::{Loadout, Rules},
};
use leasehold_plan::Plan;
use leasehold_world::{
    Map, Set, UnitId,
    fidelity::{Progress, Target},
};
use nodes::{Nodes, Stage};
use workshop::Workshop;
pub use workshop::{Done, Errand};

use crate::Running;

pub struct Loader {
    workshop: Workshop,
    units: Map<UnitId, Nodes>,
    /// Those that have an errand out, and so a deadline.
    busy: Set<UnitId>,
    changed: Set<UnitId>,
    /// Units that shut down wait for [`wind_down`](Self::wind_down), so that all go in order.
    is_draining: bool,
}

impl Loader {
    /// Commits run under `on_tick`, and errands under `off_tick`.
    pub fn new(
        rules: Arc<dyn Rules>,
        registry: Arc<Registry>,
        plan: Arc<Plan>,
        [on_tick, off_tick]: [Arc<Running>; 2],
    ) -> Self {
        Self {
            workshop: Workshop { plan, rules, registry, on_tick, off_tick, errands: Vec::new() },
            units: Map::default(),
            busy: Set::default(),
            changed: Set::default(),
            is_draining: false,
        }
    }

    /// Each unit keeps its nodes until it is aimed at a target of the new plan.
    pub fn set_plan(&mut self, plan: Arc<Plan>) {
        self.workshop.plan = plan;
    }

    /// A target of another plan is ignored. With a `veto`, each candidate fails for that reason, unmade.
    pub fn aim(&mut self, unit: UnitId, target: Target, veto: Option<String>, now: Instant) {
        self.order(unit, (target, veto), false, now);
    }

    /// Prepares a unit that is about to move here. Nothing is committed until it is [aimed](Self::aim).
    pub fn rehearse(&mut self, unit: UnitId, target: Target, veto: Option<String>, now: Instant) {
        self.order(unit, (target, veto), true, now);
    }

    fn order(
        &mut self,
        unit: UnitId,
        (target, veto): (Target, Option<String>),
        is_rehearsal: bool,
        now: Instant,
    ) {
        let plan = &self.workshop.plan;
        if target.edition == plan.edition {
            let (region, capabilities, specs) = plan.nodes_of(unit, target.tier);
            let order = Order { target, region, capabilities, specs, veto, is_rehearsal };
            self.units.entry(unit).or_default().aim(order, now);
            self.advance_unit(unit, now);
        }
    }

    /// Calling it again is harmless. The unit's next claim starts clean, once this is over.
    pub fn shut_down(&mut self, unit: UnitId, now: Instant) {
        let Some(nodes) = self.units.get_mut(&unit) else { return };
        nodes.freeze();
        if !self.is_draining {
            nodes.stage = Stage::Closing;
        }
        self.advance_unit(unit, now);
    }

    pub fn drain(&mut self) {
        self.is_draining = true;
    }

    /// Shuts all units down, those that need others first. Call it until it says that all is over.
    pub fn wind_down(&mut self, now: Instant) -> bool {
        self.drain();
        self.units.values_mut().for_each(Nodes::freeze);
        loop {
            let ranks = Vec::from_iter(
                self.units.keys().map(|unit| (self.workshop.plan.shutdown_rank(*unit), *unit)),
            );
            let Some(&(first, _)) = ranks.iter().min() else { return true };
            let mut is_rank_over = true;
            for (_, unit) in ranks.into_iter().filter(|(rank, _)| *rank == first) {
                self.units[&unit].stage = Stage::Closing;
                self.advance_unit(unit, now);
                is_rank_over &= !self.units.contains_key(&unit);
            }
            if !is_rank_over {
                return false;
            }
        }
    }

    pub fn on_done(&mut self, done: Done, now: Instant) {
        let unit = done.unit;
        self.units[&unit].on_done(done);
        self.advance_unit(unit, now);
    }

    /// Call it now and then.
    pub fn check_deadlines(&mut self, now: Instant) {
        self.busy.clone().into_iter().for_each(|unit| self.advance_unit(unit, now));
    }

    /// Start them only after the new loadouts are in force: they may clean up what the old ones held.
    pub fn take_errands(&mut self) -> Vec<Errand> {
        std::mem::take(&mut self.workshop.errands)
    }

    /// The units whose loadout or progress may have changed.
    pub fn take_changed(&mut self) -> Set<UnitId> {
        std::mem::take(&mut self.changed)
    }

    pub fn take_loadout(&mut self, unit: UnitId) -> Option<Loadout> {
        self.units.get_mut(&unit)?.new_loadout.take()
    }

    /// `None` if nothing of the unit is left.
    pub fn progress(&self, unit: UnitId) -> Option<Progress> {
        self.units.get(&unit).map(Nodes::progress)
    }

    fn advance_unit(&mut self, unit: UnitId, now: Instant) {
        let nodes = &mut self.units[&unit];
        let is_gone = nodes.advance(unit, &mut self.workshop, now);
        if nodes.is_busy() {
            self.busy.insert(unit)
        } else {
            self.busy.swap_remove(&unit)
        };
        if is_gone {
            self.units.swap_remove(&unit);
        }
        self.changed.insert(unit);
    }
}
