//! Merges all owners' demand into a target for each unit, and holders' reports into an answer for each
//! demand. The cost of a change follows the units and answers that it changes, not those that there are.

mod asks;
mod barriers;
mod moving;
mod review;
mod tally;
mod unit;
mod views;

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use asks::Demand;
use barriers::Barrier;
pub use barriers::Retried;
use leasehold_world::{
    Capabilities, Incarnation, Map, Set, UnitId,
    demand::AskId,
    fidelity::{Progress, Target, Tier},
    limits::TIERS,
};
pub use moving::Rehearsal;
use tally::Tally;
use unit::Unit;
pub use views::{ChunkView, DemandView, RegionView, UnitView};

use crate::{Plan, Profile};

/// How long a lease outlasts its demand.
const LINGER: Duration = Duration::from_secs(2);
/// The time that owners get to report to a new leader.
const HEARING: Duration = Duration::from_secs(2);
const LONGEST_CHANGEOVER: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AskKey {
    Owned { scope: u64, id: AskId },
    Rule(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Term {
    /// Nothing is lowered, since its owner may be yet to report.
    Hearing,
    /// What the last plan's rules needed is kept until this plan's rules are met.
    Changeover,
    Settled,
}

#[derive(Default)]
struct RegionState {
    units: Set<UnitId>,
    /// The tiers that its chunks have or have been granted.
    occupancy: Tally,
    /// Its places in `Plan::rules`.
    rules: Vec<usize>,
    gate: Gate,
    /// Units that wait at the gate.
    gated: Set<UnitId>,
    troubled: Set<UnitId>,
    unsettled: usize,
    peak: u32,
    is_barred: bool,
    /// The directory has its barrier, so the next leader would keep that.
    is_barrier_recorded: bool,
    is_barrier_inherited: bool,
}

/// How high a region's units may go just now.
#[derive(Clone, Copy, Default, PartialEq)]
struct Gate {
    by_rules: Tier,
    region_ready: Tier,
}

impl Gate {
    fn permits(self, id: UnitId, profile: &Profile, tier: Tier) -> bool {
        let waits_for_region = id.chunk().is_some() && profile.rung(tier).leans_on_region;
        tier <= self.by_rules && (!waits_for_region || tier <= self.region_ready)
    }
}

#[derive(Default)]
struct Reporter {
    units: Set<UnitId>,
    is_heard: bool,
}

pub struct Planner {
    plan: Arc<Plan>,
    began: Instant,
    term: Term,
    has_other_editions: bool,
    serial: u64,
    units: Map<UnitId, Unit>,
    regions: Vec<RegionState>,
    reporters: Map<Incarnation, Reporter>,
    demands: Map<AskKey, Demand>,
    barriers: Map<AskKey, Barrier>,
    linger_queue: VecDeque<(Instant, UnitId)>,
    to_review: Set<UnitId>,
    to_answer: Set<AskKey>,
    regranted: Set<UnitId>,
    rebarred: Set<usize>,
}

impl Planner {
    /// No earlier leader may have used the serials from `first_serial` up.
    pub fn new(plan: Arc<Plan>, first_serial: u64, now: Instant) -> Self {
        let mut regions = Vec::from_iter(plan.regions.iter().map(|_| RegionState::default()));
        plan.rules.iter().enumerate().for_each(|(index, rule)| regions[rule.source].rules.push(index));
        let mut planner = Self {
            plan,
            began: now,
            term: Term::Hearing,
            has_other_editions: false,
            serial: first_serial,
            units: Map::default(),
            regions,
            reporters: Map::default(),
            demands: Map::default(),
            barriers: Map::default(),
            linger_queue: VecDeque::new(),
            to_review: Set::default(),
            to_answer: Set::default(),
            regranted: Set::default(),
            rebarred: Set::default(),
        };
        for region in 0..planner.regions.len() {
            planner.regions[region].gate.by_rules = planner.rules_outlook(region).ready;
        }
        planner
    }

    /// A lease of the last leader's.
    pub fn inherit(&mut self, id: UnitId, holder: Incarnation, target: Target) {
        self.has_other_editions |= target.edition != self.plan.edition;
        let top = self.plan.profile_of(id).top();
        let unit = self.touch(id);
        (unit.holder, unit.target, unit.goal) = (Some(holder), Some(target), target.tier.min(top));
    }

    /// Adds or takes back a need for one unit, for which nobody awaits an answer. It is at least loaded.
    pub fn count(&mut self, id: UnitId, capabilities: &Capabilities, is_urgent: bool, more: bool) {
        let home = self.touch(id).home;
        // An owner can ask for what is lacking only in the moment before it has the same plan.
        let profile = self.plan.profile_in(home);
        let tier = profile.lowest_with(capabilities).unwrap_or(profile.top()).max(Tier::LOWEST);
        let region = home.map(|region| self.region_unit(region)).filter(|region| *region != id);
        for id in region.into_iter().chain([id]) {
            let unit = self.touch(id);
            unit.wanted.count(tier, more);
            unit.urgent =
                if more { unit.urgent + u32::from(is_urgent) } else { unit.urgent - u32::from(is_urgent) };
        }
    }

    /// A unit that has a holder and no demand is kept for a while.
    pub fn set_holder(&mut self, id: UnitId, holder: Option<Incarnation>) {
        let unit = self.touch(id);
        let moves_in = unit.home.filter(|_| unit.holder.is_some() && unit.holder != holder);
        if unit.holder != holder {
            (unit.holder, unit.has_new_holder, unit.floor) = (holder, holder.is_some(), Tier::OFF);
            unit.goal = unit.goal.max(if holder.is_some() { Tier::LOWEST } else { Tier::OFF });
        }
        if let Some(region) = moves_in.filter(|region| holder.is_some() && self.regions[*region].is_barred) {
            self.break_barriers(region, id);
        }
    }

    /// `None` says that the worker has nothing of the unit left.
    pub fn on_progress(&mut self, worker: Incarnation, id: UnitId, progress: Option<Progress>) {
        let units = &mut self.reporters.entry(worker).or_default().units;
        if progress.is_some() {
            units.insert(id)
        } else {
            units.swap_remove(&id)
        };
        let reports = &mut self.touch(id).reports;
        reports.retain(|(reporter, _)| *reporter != worker);
        reports.reserve_exact(1);
        let highest = |progress: &Progress| progress.highest.min(Tier(TIERS as u8 - 1));
        reports
            .extend(progress.map(|progress| (worker, Progress { highest: highest(&progress), ..progress })));
    }

    /// Whether the worker's reports can be taken for the present.
    pub fn set_heard(&mut self, worker: Incarnation, is_heard: bool) {
        let reporter = self.reporters.entry(worker).or_default();
        if std::mem::replace(&mut reporter.is_heard, is_heard) != is_heard {
            self.to_review.extend(&reporter.units);
        }
    }

    /// The worker is sealed, or is about to report everything afresh.
    pub fn forget_reports(&mut self, worker: Incarnation) {
        for id in self.reporters.swap_remove(&worker).into_iter().flat_map(|reporter| reporter.units) {
            self.touch(id).reports.retain(|(reporter, _)| *reporter != worker);
        }
    }

    pub fn advance(&mut self, now: Instant) {
        while let Some((_, id)) = self.linger_queue.pop_front_if(|(end, _)| *end <= now) {
            self.to_review.extend(self.units.contains_key(&id).then_some(id));
        }
        loop {
            while let Some(id) = self.to_review.pop() {
                self.review(id, now);
            }
            self.review_barriers(now);
            self.review_term(now);
            if self.to_review.is_empty() {
                return;
            }
        }
    }

    /// The units whose target has changed since the last call.
    pub fn take_regranted(&mut self) -> Set<UnitId> {
        std::mem::take(&mut self.regranted)
    }

    /// `None` if the unit should have no lease.
    pub fn target(&self, id: UnitId) -> Option<Target> {
        self.units.get(&id)?.target
    }

    pub fn has_heard_owners(&self) -> bool {
        self.term != Term::Hearing
    }

    pub fn is_urgent(&self, id: UnitId) -> bool {
        self.units.get(&id).is_some_and(|unit| unit.urgent > 0)
    }

    fn review_term(&mut self, now: Instant) {
        let is_met = |region: &RegionState| {
            region.rules.is_empty() || (region.gated.is_empty() && region.unsettled == 0)
        };
        self.term = match (self.term, now - self.began) {
            (Term::Hearing, age) if age >= HEARING && self.has_other_editions => Term::Changeover,
            (Term::Hearing, age) if age >= HEARING => Term::Settled,
            (Term::Changeover, age) if age >= LONGEST_CHANGEOVER || self.regions.iter().all(is_met) => {
                Term::Settled
            }
            _ => return,
        };
        self.to_review.extend(self.units.keys());
        (0..self.regions.len()).for_each(|region| self.review_bar(region));
    }

    fn region_unit(&self, region: usize) -> UnitId {
        UnitId::Region(self.plan.regions[region].name)
    }

    /// The unit, which is then reviewed. One that turns out to be of no concern is forgotten again.
    fn touch(&mut self, id: UnitId) -> &mut Unit {
        self.to_review.insert(id);
        self.units.entry(id).or_insert_with(|| {
            let home = self.plan.home_of(id);
            home.map(|region| self.regions[region].units.insert(id));
            Unit { home, ..Unit::default() }
        })
    }
}
