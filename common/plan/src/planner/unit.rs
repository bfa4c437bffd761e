//! What the planner keeps for one unit, and what follows from that alone.

use std::time::Instant;

use leasehold_world::{
    Incarnation, Set,
    fidelity::{Edition, Progress, Target, Tier},
};

use super::{AskKey, tally::Tally};

#[derive(Default)]
pub struct Unit {
    pub home: Option<usize>,
    /// A region's counts the demands for its chunks too.
    pub wanted: Tally,
    pub urgent: u32,
    /// By tier, so that a change visits only the demands whose answer it changes.
    pub watchers: Vec<Set<AskKey>>,
    /// Where it is heading. That is its demand, unless a barrier, a linger or a new term holds it.
    pub goal: Tier,
    pub linger_until: Option<Instant>,
    pub target: Option<Target>,
    pub holder: Option<Incarnation>,
    /// The holder has not been granted anything yet.
    pub has_new_holder: bool,
    /// The lowest tier granted since the holder last caught up. It may still go down to that.
    pub floor: Tier,
    /// The tier that it stayed at when a transition failed. A new holder goes there first, in case that
    /// fails again.
    pub foothold: Option<Tier>,
    /// An earlier holder reports until it has cleaned up.
    pub reports: Vec<(Incarnation, Progress)>,
    pub counted: Counted,
}

/// What its region and its watchers have been told of a unit.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Counted {
    pub occupied: Tier,
    pub outlook: Outlook,
    pub is_unsettled: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Outlook {
    pub ready: Tier,
    pub failed_from: Option<Tier>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prospect {
    Ready,
    Pending,
    Failed,
}

impl Outlook {
    pub fn at(self, tier: Tier) -> Prospect {
        match self.failed_from {
            _ if tier <= self.ready => Prospect::Ready,
            Some(failed) if tier >= failed => Prospect::Failed,
            _ => Prospect::Pending,
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            ready: self.ready.min(other.ready),
            failed_from: self.failed_from.into_iter().chain(other.failed_from).min(),
        }
    }
}

impl Unit {
    pub fn granted(&self) -> Tier {
        self.target.map_or(Tier::OFF, |target| target.tier)
    }

    pub fn holders_report(&self) -> Option<&Progress> {
        self.reports.iter().find(|(worker, _)| Some(*worker) == self.holder).map(|(_, progress)| progress)
    }

    /// The holder's report, if that is on the present grant.
    pub fn current_report(&self) -> Option<&Progress> {
        self.holders_report().filter(|progress| progress.target.is_some() && progress.target == self.target)
    }

    pub fn is_watched(&self) -> bool {
        self.watchers.iter().any(|watchers| !watchers.is_empty())
    }

    pub fn is_troubled(&self) -> bool {
        self.reports.iter().any(|(_, progress)| progress.trouble.is_some() || !progress.absent.is_empty())
    }

    /// Gives the highest tier that may be granted for now.
    pub fn follow_foothold(&mut self, edition: Edition) -> Option<Tier> {
        let Some(Progress { committed: Some((tier, under)), trouble, .. }) = self.holders_report() else {
            return self.foothold;
        };
        let is_short = self.foothold.is_some() && *tier < self.goal;
        self.foothold = (*under == edition && (trouble.is_some() || is_short)).then_some(*tier);
        None
    }

    /// Nothing that a silent holder has reported counts as ready.
    pub fn assess(&mut self, edition: Edition, is_holder_heard: bool) -> Counted {
        if self.current_report().is_some() {
            self.floor = self.granted();
        }
        let committed =
            self.holders_report().filter(|_| is_holder_heard).and_then(|progress| progress.committed);
        let ready = committed
            .filter(|(_, under)| *under == edition)
            .map_or(Tier::OFF, |(tier, _)| tier.min(self.floor));
        let current = self.current_report().filter(|_| is_holder_heard);
        let has_failed = current.is_some_and(|progress| progress.trouble.is_some()) && ready < self.granted();
        let is_idle = current.is_some_and(|progress| !progress.is_busy) && self.reports.len() == 1;
        Counted {
            occupied: self
                .reports
                .iter()
                .map(|(_, progress)| progress.highest)
                .fold(self.granted(), Tier::max),
            outlook: Outlook { ready, failed_from: has_failed.then_some(Tier(ready.0 + 1)) },
            is_unsettled: !is_idle && (self.target.is_some() || !self.reports.is_empty()),
        }
    }
}
