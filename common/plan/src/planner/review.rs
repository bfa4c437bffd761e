//! Works out one unit's target, and passes on what has changed about it.

use std::time::Instant;

use leasehold_world::{
    Set, UnitId,
    fidelity::{Target, Tier},
};

use super::{
    AskKey, Gate, LINGER, Planner, Term,
    unit::{Counted, Outlook, Prospect},
};

fn include(set: &mut Set<UnitId>, id: UnitId, is_in: bool) {
    if is_in {
        set.insert(id);
    } else if !set.is_empty() {
        set.swap_remove(&id);
    }
}

impl Planner {
    pub(super) fn review(&mut self, id: UnitId, now: Instant) {
        let Some(index) = self.units.get_index_of(&id) else { return };
        let home = self.units[index].home;
        let as_region = home.filter(|_| matches!(id, UnitId::Region(_)));
        // A region stays as high as its chunks, so it goes down after them.
        let occupancy = as_region.map_or(Tier::OFF, |region| self.regions[region].occupancy.highest());
        let desired = self.units[index].wanted.highest().max(occupancy.min(self.plan.profile_in(home).top()));
        self.choose_goal(index, desired, now);
        if let Some(region) = as_region {
            self.set_gate(
                region,
                Gate { by_rules: self.rules_outlook(region).ready, ..self.regions[region].gate },
            );
        }
        self.grant(index, desired);

        let unit = &mut self.units[index];
        let is_heard =
            unit.holder.and_then(|holder| self.reporters.get(&holder)).is_some_and(|holder| holder.is_heard);
        let mut counted = unit.assess(self.plan.edition, is_heard);
        if let Some(region) = as_region {
            self.set_gate(region, Gate { region_ready: counted.outlook.ready, ..self.regions[region].gate });
            counted.outlook = counted.outlook.and(self.rules_outlook(region));
            self.follow_rules(region, self.units[index].goal.max(counted.occupied).max(occupancy));
        }
        self.pass_on(index, counted);

        let unit = &self.units[index];
        if desired.max(unit.goal) == Tier::OFF
            && unit.holder.is_none()
            && unit.reports.is_empty()
            && !self.to_review.contains(&id)
        {
            home.map(|region| self.regions[region].units.swap_remove(&id));
            self.units.swap_remove_index(index);
        }
    }

    fn choose_goal(&mut self, index: usize, desired: Tier, now: Instant) {
        let (&id, unit) = self.units.get_index_mut(index).expect("it is under review");
        if unit.home.is_some_and(|region| self.regions[region].is_barred) {
            return;
        }
        let mut is_lingering = false;
        if desired == Tier::OFF && unit.goal > Tier::OFF && unit.holder.is_some() {
            let until = unit.linger_until.get_or_insert_with(|| {
                self.linger_queue.push_back((now + LINGER, id));
                now + LINGER
            });
            is_lingering = now < *until;
        } else {
            unit.linger_until = None;
        }
        let is_held = match self.term {
            Term::Hearing => unit.holder.is_some(),
            Term::Changeover => {
                !unit.is_watched() && unit.target.is_some_and(|target| target.edition != self.plan.edition)
            }
            Term::Settled => false,
        };
        unit.goal = if is_lingering || is_held { unit.goal.max(desired) } else { desired };
    }

    /// Grants the goal if the gate lets it. Otherwise the unit keeps what it has, and gets what else is
    /// asked for below the gate.
    fn grant(&mut self, index: usize, desired: Tier) {
        let (&id, unit) = self.units.get_index_mut(index).expect("it is under review");
        let (profile, region) =
            (self.plan.profile_in(unit.home), unit.home.map(|region| &self.regions[region]));
        let foothold = unit.follow_foothold(self.plan.edition);
        let permits = |tier: Tier| region.is_none_or(|region| region.gate.permits(id, profile, tier));
        let kept = unit.target.filter(|_| unit.holder.is_some() && !unit.has_new_holder);
        let is_gated = !permits(unit.goal);
        let tier = match is_gated {
            false => unit.goal,
            true => (unit.wanted.highest_where(|tier| tier <= unit.goal && permits(tier)))
                .max(kept.map_or(Tier::OFF, |kept| kept.tier.min(unit.goal))),
        };
        let tier = foothold.filter(|foothold| permits(*foothold)).map_or(tier, |foothold| tier.min(foothold));
        // A tier of the last plan is not translated: the holder keeps its nodes until the demand is known.
        let is_left_alone = kept.is_some_and(|kept| kept.edition != self.plan.edition)
            && unit.goal > Tier::OFF
            && (self.term == Term::Hearing
                || unit.goal > desired
                || is_gated
                || region.is_some_and(|region| region.is_barred));

        let wanted = (tier > Tier::OFF).then_some((tier, self.plan.edition));
        if !is_left_alone
            && (unit.has_new_holder || unit.target.map(|target| (target.tier, target.edition)) != wanted)
        {
            self.serial = self.serial.wrapping_add(1);
            unit.target = wanted.map(|(tier, edition)| Target { tier, edition, serial: self.serial });
            (unit.floor, unit.has_new_holder) = (unit.floor.min(tier), false);
            self.regranted.insert(id);
        }
        unit.home.into_iter().for_each(|region| include(&mut self.regions[region].gated, id, is_gated));
    }

    fn set_gate(&mut self, region: usize, gate: Gate) {
        if std::mem::replace(&mut self.regions[region].gate, gate) != gate {
            self.to_review.extend(&self.regions[region].gated);
        }
    }

    /// How high the region can go on the regions that it needs.
    pub(super) fn rules_outlook(&self, region: usize) -> Outlook {
        let outlooks = self.regions[region].rules.iter().filter_map(|rule| {
            let (from, prospect) = (
                self.plan.rules[*rule].from,
                self.demands.get(&AskKey::Rule(*rule)).map(|demand| demand.prospect()),
            );
            let failed_from = (prospect == Some(Prospect::Failed)).then_some(from);
            (prospect != Some(Prospect::Ready)).then_some(Outlook { ready: Tier(from.0 - 1), failed_from })
        });
        outlooks.fold(
            Outlook { ready: self.plan.profile_in(Some(region)).top(), failed_from: None },
            Outlook::and,
        )
    }

    /// A rule's demand lasts from when its region heads for the tier until nothing of that tier is left.
    fn follow_rules(&mut self, region: usize, level: Tier) {
        for index in self.regions[region].rules.clone() {
            let (key, applies) = (AskKey::Rule(index), level >= self.plan.rules[index].from);
            if applies != self.demands.contains_key(&key) {
                self.set_ask_of_rule(index, applies);
                self.to_review.insert(self.region_unit(region));
            }
        }
    }

    fn pass_on(&mut self, index: usize, counted: Counted) {
        let (&id, unit) = self.units.get_index_mut(index).expect("it is under review");
        let before = std::mem::replace(&mut unit.counted, counted);
        for (watchers, tier) in unit.watchers.iter().zip((0..).map(Tier)) {
            let (was, is) = (before.outlook.at(tier), counted.outlook.at(tier));
            for key in (was != is).then_some(watchers).into_iter().flatten() {
                if self.demands[key].follow(was, is) {
                    match *key {
                        AskKey::Rule(rule) => self
                            .to_review
                            .insert(UnitId::Region(self.plan.regions[self.plan.rules[rule].source].name)),
                        AskKey::Owned { .. } => self.to_answer.insert(*key),
                    };
                }
            }
        }
        let Some(home) = unit.home else { return };
        let region = &mut self.regions[home];
        include(&mut region.troubled, id, unit.is_troubled());
        region.peak = unit.reports.iter().map(|(_, progress)| progress.peak).fold(region.peak, u32::max);
        region.unsettled =
            region.unsettled + usize::from(counted.is_unsettled) - usize::from(before.is_unsettled);
        if id.chunk().is_some() && before.occupied != counted.occupied {
            let highest = region.occupancy.highest();
            region.occupancy.count(before.occupied, false);
            region.occupancy.count(counted.occupied, true);
            if region.occupancy.highest() != highest {
                self.touch(self.region_unit(home));
            }
        }
    }
}
