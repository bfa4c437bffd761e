//! The first half of a transition: preparing all candidates, where nothing sees them.

use std::time::{Duration, Instant};

use futures::future::AbortHandle;
use leasehold_game::{Parts, erased::Part};
use leasehold_plan::{NodeSpec, NodeSpecs};
use leasehold_world::{
    Capabilities, Name, UnitId,
    fidelity::{Target, Trouble, TroubleKind},
};

use super::workshop::{Built, Started, Workshop};
use crate::errand::CUT_SHORT;

const PREPARE_LIMIT: Duration = Duration::from_secs(60);

/// A target, as the plan spells it out for one unit.
#[derive(Clone)]
pub struct Order {
    pub target: Target,
    pub region: Option<Name>,
    pub capabilities: Capabilities,
    pub specs: NodeSpecs,
    /// Why nothing may be prepared for this unit.
    pub veto: Option<String>,
    /// Another worker still holds the unit, so the candidates are prepared and then wait.
    pub is_rehearsal: bool,
}

impl Order {
    pub fn asks_the_same(&self, other: &Self) -> bool {
        (self.target.tier, self.target.edition, &self.veto)
            == (other.target.tier, other.target.edition, &other.veto)
    }
}

pub enum Seat {
    Reused(Part),
    Waiting,
    Preparing(AbortHandle),
    Prepared(Part),
    /// With what it had made, which still has to be cleaned up.
    Failed(String, Option<Part>),
}

pub struct Attempt {
    pub order: Order,
    /// One for each of the order's specs.
    pub seats: Vec<Seat>,
    pub failure: Option<Trouble>,
    /// Nothing more is started, and nothing will be committed.
    pub is_abandoned: bool,
    deadline: Instant,
}

impl Attempt {
    pub fn new(order: Order, committed: &[Built], now: Instant) -> Self {
        let seats = order.specs.iter().map(|spec| {
            let old = committed.iter().find(|old| old.region == order.region && old.spec.serves_as(spec));
            old.map_or(Seat::Waiting, |old| Seat::Reused(old.part.clone()))
        });
        Self {
            seats: seats.collect(),
            order,
            failure: None,
            is_abandoned: false,
            deadline: now + PREPARE_LIMIT,
        }
    }

    pub fn abandon(&mut self) {
        self.is_abandoned = true;
        self.abort();
    }

    fn abort(&self) {
        self.seats.iter().for_each(|seat| {
            if let Seat::Preparing(errand) = seat {
                errand.abort()
            }
        });
    }

    pub fn on_done(&mut self, slot: Name, part: Option<Part>, result: Result<(), String>) {
        let index = self.place_of(slot);
        let is_late = matches!(&self.seats[index], Seat::Preparing(errand) if errand.is_aborted());
        match (result, part) {
            (Ok(()), Some(part)) if !is_late => self.seats[index] = Seat::Prepared(part),
            (result, part) => self.fail(index, result.err().unwrap_or(CUT_SHORT.into()), part),
        }
    }

    /// Starts what can be started, and says whether all is over.
    pub fn advance(&mut self, unit: UnitId, workshop: &mut Workshop, now: Instant) -> bool {
        if now >= self.deadline {
            self.abort();
        }
        for (index, spec) in self.order.specs.clone().iter().enumerate() {
            if self.is_abandoned || !matches!(self.seats[index], Seat::Waiting) {
                continue;
            }
            match self.order.veto.clone().map_or_else(|| self.dependencies_of(spec), Err) {
                Ok(None) => {}
                Ok(Some(dependencies)) => {
                    self.seats[index] = match workshop.prepare(unit, self.order.region, spec, dependencies) {
                        Started::Finished(part) => Seat::Prepared(part),
                        Started::Running(errand) => Seat::Preparing(errand),
                    }
                }
                Err(reason) => self.fail(index, reason, None),
            }
        }
        let is_over = !self.is_preparing();
        if is_over && !self.is_abandoned {
            self.drop_orphans();
        }
        is_over
    }

    pub fn is_preparing(&self) -> bool {
        self.seats.iter().any(|seat| matches!(seat, Seat::Preparing(_)))
    }

    /// A node that could be reused goes too if what it depends on is now absent, and so do its dependents.
    fn drop_orphans(&mut self) {
        for (index, spec) in self.order.specs.clone().iter().enumerate() {
            match (&self.seats[index], self.dependencies_of(spec)) {
                (Seat::Reused(_), Err(reason)) => self.fail(index, reason, None),
                (Seat::Prepared(part), Err(reason)) => self.fail(index, reason, Some(part.clone())),
                _ => {}
            }
        }
    }

    /// `None` while some are still being prepared.
    fn dependencies_of(&self, spec: &NodeSpec) -> Result<Option<Parts>, String> {
        let mut parts = Parts::default();
        for slot in &spec.depends_on {
            match &self.seats[self.place_of(*slot)] {
                Seat::Reused(part) | Seat::Prepared(part) => parts.0.push((*slot, part.clone())),
                Seat::Failed(..) => return Err(format!("it depends on \"{slot}\", which is absent")),
                Seat::Waiting | Seat::Preparing(_) => return Ok(None),
            }
        }
        Ok(Some(parts))
    }

    fn fail(&mut self, index: usize, reason: String, part: Option<Part>) {
        self.seats[index] = Seat::Failed(reason.clone(), part);
        let spec = &self.order.specs[index];
        if spec.is_required && !self.is_abandoned {
            self.failure = Some(Trouble { kind: TroubleKind::PrepareFailed, slot: spec.slot, reason });
            self.abandon();
        }
    }

    fn place_of(&self, slot: Name) -> usize {
        self.order.specs.iter().position(|spec| spec.slot == slot).expect("the plan was checked")
    }
}
