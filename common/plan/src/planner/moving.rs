//! What a planned move needs to know of its unit.

use leasehold_world::{Incarnation, UnitId};

use super::{Planner, Term, unit::Unit};

/// How far a unit's next holder has got with preparing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rehearsal {
    Running,
    Prepared,
    Failed,
}

impl Planner {
    pub fn holder(&self, id: UnitId) -> Option<Incarnation> {
        self.units.get(&id)?.holder
    }

    /// Whether moving the unit would undo a barrier or work that is under way, or would cost it its tier.
    pub fn is_pinned(&self, id: UnitId) -> bool {
        let Some(unit) = self.units.get(&id) else { return false };
        self.term != Term::Settled
            || unit.counted.is_unsettled
            || self.is_under_barrier(id)
            || self.has_failed(id)
            || self.is_held_back(id)
    }

    pub fn is_under_barrier(&self, id: UnitId) -> bool {
        self.units.get(&id).and_then(|unit| unit.home).is_some_and(|region| self.regions[region].is_barred)
    }

    /// Whether its holder has failed to reach its tier, as the next one probably would.
    pub fn has_failed(&self, id: UnitId) -> bool {
        self.units.get(&id).is_some_and(|unit| {
            unit.foothold.is_some()
                || unit.holders_report().is_some_and(|progress| progress.trouble.is_some())
        })
    }

    /// Whether a new holder would not be granted the tier that it has, because what that needs is not ready.
    pub fn is_held_back(&self, id: UnitId) -> bool {
        self.units.get(&id).is_some_and(|unit| {
            let (gate, profile) =
                (unit.home.map(|region| self.regions[region].gate), self.plan.profile_in(unit.home));
            gate.is_some_and(|gate| !gate.permits(id, profile, unit.granted()))
        })
    }

    pub fn rehearsal(&self, id: UnitId, successor: Incarnation) -> Rehearsal {
        let report = self.units.get(&id).and_then(|unit| {
            let (_, progress) = unit.reports.iter().find(|(worker, _)| *worker == successor)?;
            (progress.target == unit.target).then_some(progress)
        });
        match report {
            Some(progress) if progress.trouble.is_some() => Rehearsal::Failed,
            Some(progress) if !progress.is_busy => Rehearsal::Prepared,
            _ => Rehearsal::Running,
        }
    }

    /// Whether its holder has taken it up, and serves it.
    pub fn is_running(&self, id: UnitId) -> bool {
        let report = self.units.get(&id).and_then(Unit::current_report);
        report.is_some_and(|progress| progress.committed.is_some() || progress.trouble.is_some())
    }
}
