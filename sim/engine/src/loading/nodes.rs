//! One unit's nodes, and its way from tier to tier: prepare all, commit all, then clean up.

use std::time::Instant;

use leasehold_game::erased::{Loadout, Part};
use leasehold_plan::{Kind, NodeSpec};
use leasehold_world::{
    Name, UnitId,
    fidelity::{Edition, Progress, Role, Tier, Trouble, TroubleKind},
    participant_call::Deferred,
};

use super::{
    attempt::{Attempt, Order, Seat},
    cleanup::Cleanup,
    workshop::{Built, Done, Workshop},
};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stage {
    #[default]
    Open,
    /// It is shutting down, and waits for its turn to clean up.
    Frozen,
    Closing,
}

#[derive(Default)]
pub struct Nodes {
    pub stage: Stage,
    /// The latest. In a shutdown it is one for the unit's next claim.
    order: Option<Order>,
    is_order_new: bool,
    attempt: Option<Attempt>,
    committed: Vec<Built>,
    reached: Option<(Tier, Edition)>,
    absent: Vec<(Name, String)>,
    /// Of a prepare or a commit.
    failure: Option<Trouble>,
    /// The candidates of a commit that failed.
    retained: Vec<Built>,
    cleanup: Cleanup,
    deferred: Vec<Deferred>,
    peak: u32,
    /// What the engine has yet to take. A first transition that fails gives an empty one.
    pub new_loadout: Option<Loadout>,
}

impl Nodes {
    pub fn aim(&mut self, order: Order, now: Instant) {
        if let Some(last) = self.order.as_ref().filter(|last| last.asks_the_same(&order)) {
            if (last.target, last.is_rehearsal) == (order.target, order.is_rehearsal) {
                return;
            }
            self.cleanup.watch_again(now);
        }
        let serving = self
            .attempt
            .as_ref()
            .filter(|attempt| !attempt.is_abandoned && attempt.order.asks_the_same(&order));
        self.is_order_new = serving.is_none();
        if self.is_order_new {
            self.call_off();
            self.failure.take_if(|failure| failure.kind == TroubleKind::PrepareFailed);
        }
        self.order = Some(order);
    }

    pub fn freeze(&mut self) {
        self.call_off();
        (self.order, self.is_order_new, self.reached, self.new_loadout) = (None, false, None, None);
        if self.stage == Stage::Open {
            self.stage = Stage::Frozen;
        }
    }

    fn call_off(&mut self) {
        if let Some(attempt) = &mut self.attempt {
            attempt.abandon();
            attempt.failure = None;
        }
    }

    pub fn on_done(&mut self, Done { unit, slot, part, result, deferred }: Done) {
        self.deferred.extend(deferred);
        match &mut self.attempt {
            Some(attempt) => attempt.on_done(slot, part, result),
            None => self.cleanup.on_done(unit, result, self.stage != Stage::Open),
        }
    }

    /// Does all that can be done now. Says whether the unit is shut down, and nothing of it is left.
    pub fn advance(&mut self, unit: UnitId, workshop: &mut Workshop, now: Instant) -> bool {
        loop {
            if let Some(attempt) = &mut self.attempt {
                let is_over = attempt.advance(unit, workshop, now);
                let waits_for_claim =
                    !attempt.is_abandoned && self.order.as_ref().is_some_and(|order| order.is_rehearsal);
                self.peak = self.peak.max(self.nodes().count() as u32);
                let Some(attempt) = self.attempt.take_if(|_| is_over && !waits_for_claim) else {
                    return false;
                };
                self.conclude(unit, attempt, workshop);
            }
            match self.stage {
                Stage::Frozen => return false,
                Stage::Closing => {
                    self.cleanup.add(self.committed.drain(..).chain(self.retained.drain(..)));
                    self.cleanup.hurry(now);
                }
                Stage::Open => {}
            }
            let is_clean = self.cleanup.advance(unit, workshop, self.stage == Stage::Closing, now);
            if is_clean || self.cleanup.trouble().is_some() {
                self.deferred.clear();
            }
            if !is_clean {
                return false;
            }
            if self.stage == Stage::Closing {
                *self = Self { is_order_new: true, order: self.order.take(), ..Self::default() };
            }
            match &self.order {
                Some(order) if self.is_order_new && self.failure.is_none() => {
                    self.attempt = Some(Attempt::new(order.clone(), &self.committed, now));
                    self.is_order_new = false;
                }
                order => return order.is_none(),
            }
        }
    }

    fn conclude(&mut self, unit: UnitId, attempt: Attempt, workshop: &Workshop) {
        let Attempt { order, seats, failure, is_abandoned, .. } = attempt;
        let (mut next, mut rejects, mut absent) = (Vec::new(), Vec::new(), Vec::new());
        for (spec, seat) in order.specs.iter().zip(seats) {
            let node =
                |part| Built { spec: spec.clone(), region: order.region, tier: order.target.tier, part };
            match seat {
                Seat::Reused(part) => next.push((node(part), Role::Reused)),
                Seat::Prepared(part) => next.push((node(part), Role::Candidate)),
                Seat::Failed(reason, part) => {
                    absent.push((spec.slot, reason));
                    rejects.extend(part.map(node));
                }
                Seat::Waiting | Seat::Preparing(_) => {}
            }
        }
        let failure = if is_abandoned { failure } else { self.commit(unit, &next, workshop).err() };
        if !is_abandoned && failure.is_none() {
            let is_reused = |old: &Built| {
                next.iter().any(|(new, role)| new.spec.slot == old.spec.slot && *role == Role::Reused)
            };
            rejects.extend(self.committed.drain(..).filter(|old| !is_reused(old)));
            self.cleanup.add(rejects);
            self.committed = next.into_iter().map(|(node, _)| node).collect();
            (self.reached, self.absent) = (Some((order.target.tier, order.target.edition)), absent);
            self.new_loadout = Some(self.loadout(order));
            return;
        }
        rejects.extend(next.into_iter().filter(|(_, role)| *role == Role::Candidate).map(|(node, _)| node));
        if is_abandoned {
            self.cleanup.add(rejects)
        } else {
            self.retained = rejects
        }
        if let Some(failure) = failure {
            tracing::error!(%unit, "a transition failed: {}", failure.to_string().escape_debug());
            self.new_loadout = self.new_loadout.take().or(self.reached.is_none().then(Loadout::default));
            self.failure = Some(failure);
        }
    }

    fn commit(&mut self, unit: UnitId, next: &[(Built, Role)], workshop: &Workshop) -> Result<(), Trouble> {
        next.iter().filter(|(_, role)| *role == Role::Candidate).try_for_each(|(node, _)| {
            let trouble = |reason| Trouble { kind: TroubleKind::CommitFailed, slot: node.spec.slot, reason };
            workshop.commit(unit, &node.part, &mut self.deferred).map_err(trouble)
        })
    }

    fn loadout(&self, order: Order) -> Loadout {
        let mut loadout = Loadout { capabilities: order.capabilities, ..Loadout::default() };
        for Built { spec, part, .. } in &self.committed {
            match (&spec.kind, part) {
                (Kind::Collision, _) => loadout.has_collision = true,
                (Kind::Simulation { every }, _) => loadout.pace = Some(*every),
                (Kind::Replication, _) => loadout.is_replicated = true,
                (_, part) => {
                    if let Part::Content { terrain: Some(terrain), .. } = part {
                        loadout.terrain = Some(terrain.clone());
                    }
                    loadout.parts.0.push((spec.slot, part.clone()));
                }
            }
        }
        loadout
    }

    /// Whether an errand is out.
    pub fn is_busy(&self) -> bool {
        self.attempt.as_ref().is_some_and(Attempt::is_preparing) || self.cleanup.is_running()
    }

    fn nodes(&self) -> impl Iterator<Item = (&NodeSpec, Tier, Role)> {
        let seats = || {
            self.attempt.iter().flat_map(|attempt| {
                attempt
                    .order
                    .specs
                    .iter()
                    .zip(&attempt.seats)
                    .map(|(spec, seat)| (spec, seat, attempt.order.target.tier))
            })
        };
        let is_faulted =
            self.failure.as_ref().is_some_and(|failure| failure.kind == TroubleKind::CommitFailed);
        let old = self.committed.iter().chain(&self.retained).map(move |node| {
            let is_reused =
                seats().any(|(spec, seat, _)| spec.slot == node.spec.slot && matches!(seat, Seat::Reused(_)));
            let role = if is_faulted {
                Role::RetainedByFault
            } else if is_reused {
                Role::Reused
            } else {
                Role::Committed
            };
            (&*node.spec, node.tier, role)
        });
        let candidates = seats()
            .filter(|(_, seat, _)| !matches!(seat, Seat::Reused(_)))
            .map(|(spec, _, tier)| (&**spec, tier, Role::Candidate));
        old.chain(candidates).chain(self.cleanup.nodes())
    }

    pub fn progress(&self) -> Progress {
        let is_open = self.stage == Stage::Open;
        let trouble = self.cleanup.trouble().or(self.failure.as_ref()).filter(|_| is_open).cloned();
        let is_plain = is_open && !self.is_busy() && trouble.is_none() && self.absent.is_empty();
        let tiers = self.nodes().map(|(_, tier, _)| tier).chain(self.reached.map(|(tier, _)| tier));
        Progress {
            target: self.order.as_ref().filter(|_| is_open).map(|order| order.target),
            committed: self.reached,
            highest: tiers
                .chain(self.attempt.iter().map(|attempt| attempt.order.target.tier))
                .max()
                .unwrap_or_default(),
            is_busy: self.is_busy() || !is_open,
            trouble,
            absent: self.absent.clone(),
            nodes: self
                .nodes()
                .filter(|_| !is_plain)
                .map(|(spec, _, role)| (spec.slot, spec.phase, role))
                .collect(),
            peak: self.peak,
        }
    }
}
