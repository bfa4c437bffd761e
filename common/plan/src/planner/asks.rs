//! Demands that await an answer: those of owners, and those that rules make.

use std::time::Instant;

use leasehold_world::{
    Set, UnitId,
    demand::{Answer, Ask, BadNeed, Readiness, Wish},
    fidelity::Tier,
};

use super::{AskKey, Planner, unit::Prospect};
use crate::Resolved;

pub struct Demand {
    pub ask: Ask,
    /// An owner checks a need first, but a new plan can make it a bad one.
    pub resolved: Result<Resolved, BadNeed>,
    /// Of its units.
    pending: usize,
    failed: usize,
    said: Readiness,
}

impl Demand {
    pub fn prospect(&self) -> Prospect {
        match (self.failed, self.pending) {
            (0, 0) if self.resolved.is_ok() => Prospect::Ready,
            (0, 1..) => Prospect::Pending,
            _ => Prospect::Failed,
        }
    }

    /// One of its units has changed. Says whether that changes the whole.
    pub fn follow(&mut self, was: Prospect, is: Prospect) -> bool {
        let before = self.prospect();
        for (count, counts) in [(&mut self.pending, Prospect::Pending), (&mut self.failed, Prospect::Failed)]
        {
            *count = *count + usize::from(is == counts) - usize::from(was == counts);
        }
        self.prospect() != before
    }
}

impl Planner {
    /// Makes, changes or ends a demand or barrier. Only the outcome of all changes before the next
    /// [`advance`](Self::advance) takes effect.
    pub fn set_ask(&mut self, key: AskKey, ask: Option<Ask>, now: Instant) {
        self.remove_demand(key);
        self.remove_barrier(key);
        match ask {
            Some(Ask { wish: Wish::Barrier(region), owner, revision, .. }) => {
                self.add_barrier(key, region, owner, revision, now)
            }
            Some(ask) => self.add_demand(key, ask),
            None => {}
        }
    }

    pub(super) fn set_ask_of_rule(&mut self, index: usize, applies: bool) {
        let rule = &self.plan.rules[index];
        let owner = format!("a rule of {}", self.plan.regions[rule.source].name).into();
        let ask = Ask { owner, revision: 1, label: 1, wish: Wish::Need(rule.need.clone()) };
        if applies {
            self.add_demand(AskKey::Rule(index), ask)
        } else {
            self.remove_demand(AskKey::Rule(index))
        }
    }

    /// What is new for owners. Each revision starts as pending.
    pub fn take_answers(&mut self) -> Vec<(AskKey, Answer)> {
        let mut answers = Vec::new();
        for key in std::mem::take(&mut self.to_answer) {
            if let Some(barrier) = self.barriers.get(&key) {
                answers.push((key, barrier.answer.clone()));
            } else if let Some(readiness) = self.demands.contains_key(&key).then(|| self.readiness(key)) {
                let demand = &mut self.demands[&key];
                if std::mem::replace(&mut demand.said, readiness.clone()) != readiness {
                    answers.push((key, Answer { revision: demand.ask.revision, readiness }));
                }
            }
        }
        answers
    }

    pub(super) fn readiness(&self, key: AskKey) -> Readiness {
        let demand = &self.demands[&key];
        match (demand.prospect(), &demand.resolved) {
            (Prospect::Ready, _) => Readiness::Ready,
            (Prospect::Pending, _) => Readiness::Pending,
            (Prospect::Failed, Err(bad)) => Readiness::Failed(bad.to_string()),
            (Prospect::Failed, Ok(resolved)) => {
                Readiness::Failed(self.blame(key, resolved).unwrap_or_default())
            }
        }
    }

    fn blame(&self, key: AskKey, Resolved { region, tier, .. }: &Resolved) -> Option<String> {
        let state = &self.regions[*region];
        let own = state.troubled.iter().find_map(|id| {
            let unit = &self.units[id];
            let is_cause = unit.watchers.get(tier.index())?.contains(&key)
                && unit.counted.outlook.at(*tier) == Prospect::Failed;
            Some(format!("in {id}, {}", unit.current_report().filter(|_| is_cause)?.trouble.as_ref()?))
        });
        own.or_else(|| {
            let mut rules = state
                .rules
                .iter()
                .filter(|rule| self.plan.rules[**rule].from <= *tier)
                .map(|rule| AskKey::Rule(*rule));
            rules.find_map(|rule| {
                self.demands.contains_key(&rule).then(|| self.readiness(rule))?.reason().map(Into::into)
            })
        })
    }

    fn units_of(&self, resolved: &Result<Resolved, BadNeed>) -> Vec<(UnitId, Tier)> {
        let Some(Resolved { region, tier, chunks }) =
            resolved.as_ref().ok().filter(|resolved| resolved.tier > Tier::OFF)
        else {
            return Vec::new();
        };
        chunks
            .iter()
            .copied()
            .map(UnitId::Chunk)
            .chain([self.region_unit(*region)])
            .map(|id| (id, *tier))
            .collect()
    }

    fn add_demand(&mut self, key: AskKey, ask: Ask) {
        let Wish::Need(need) = &ask.wish else { return };
        let resolved = self.plan.resolve(need);
        let mut demand = Demand { ask, resolved, pending: 0, failed: 0, said: Readiness::Pending };
        for (id, tier) in self.units_of(&demand.resolved) {
            let unit = self.touch(id);
            unit.wanted.count(tier, true);
            unit.watchers.resize_with(unit.watchers.len().max(tier.index() + 1), Set::default);
            unit.watchers[tier.index()].insert(key);
            demand.follow(Prospect::Ready, unit.counted.outlook.at(tier));
        }
        self.demands.insert(key, demand);
        self.to_answer.extend(matches!(key, AskKey::Owned { .. }).then_some(key));
    }

    fn remove_demand(&mut self, key: AskKey) {
        let Some(demand) = self.demands.swap_remove(&key) else { return };
        for (id, tier) in self.units_of(&demand.resolved) {
            let unit = self.touch(id);
            unit.wanted.count(tier, false);
            unit.watchers[tier.index()].swap_remove(&key);
        }
    }
}
