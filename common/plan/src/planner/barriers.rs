//! Barriers, which keep a region as it is, and retries.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use leasehold_world::{
    Name, UnitId,
    demand::{Answer, Readiness},
    fidelity::Trouble,
};

use super::{AskKey, Planner, Term};

/// How long a barrier waits for the transitions that are running.
const BARRIER_WAIT: Duration = Duration::from_secs(10);

pub struct Barrier {
    /// `None` once it is refused.
    pub region: Option<usize>,
    pub owner: Arc<str>,
    pub answer: Answer,
    deadline: Instant,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Retried {
    pub units: u64,
    /// Those that only a shutdown will mend.
    pub beyond_retry: u64,
}

impl Planner {
    pub(super) fn add_barrier(
        &mut self,
        key: AskKey,
        region: Name,
        owner: Arc<str>,
        revision: u64,
        now: Instant,
    ) {
        let found = self.plan.find_region(region).map_err(|unknown| unknown.to_string());
        // One that is refused at once never stops anything.
        let region = found.and_then(|region| self.blocker(region).map_or(Ok(region), Err));
        let readiness = region.clone().map_or_else(Readiness::Failed, |_| Readiness::Pending);
        let (region, deadline) = (region.ok(), now + BARRIER_WAIT);
        self.barriers
            .insert(key, Barrier { region, owner, answer: Answer { revision, readiness }, deadline });
        self.to_answer.insert(key);
        region.into_iter().for_each(|region| self.review_bar(region));
    }

    pub(super) fn remove_barrier(&mut self, key: AskKey) {
        if let Some(region) = self.barriers.swap_remove(&key).and_then(|barrier| barrier.region) {
            self.review_bar(region);
        }
    }

    /// One that the last leader wrote holds until its owner has had the time to report.
    pub fn inherit_barrier(&mut self, region: Name) {
        if let Ok(region) = self.plan.find_region(region) {
            self.regions[region].is_barrier_inherited = true;
            self.review_bar(region);
        }
    }

    pub fn on_barrier_record(&mut self, region: Name, is_in_directory: bool) {
        if let Ok(region) = self.plan.find_region(region) {
            self.regions[region].is_barrier_recorded = is_in_directory;
        }
    }

    pub fn is_barred(&self, region: Name) -> bool {
        self.plan.find_region(region).is_ok_and(|region| self.regions[region].is_barred)
    }

    /// The regions that have been barred or let go since the last call.
    pub fn take_rebarred(&mut self) -> impl Iterator<Item = Name> {
        self.rebarred.drain(..).map(|region| self.plan.regions[region].name)
    }

    pub(super) fn review_bar(&mut self, index: usize) {
        let region = &mut self.regions[index];
        let is_barred = (region.is_barrier_inherited && self.term == Term::Hearing)
            || self.barriers.values().any(|barrier| barrier.region == Some(index));
        if std::mem::replace(&mut region.is_barred, is_barred) != is_barred {
            self.rebarred.insert(index);
            self.to_review.extend(&region.units);
            for id in &region.units {
                let unit = &mut self.units[id];
                (unit.goal, unit.linger_until) =
                    (unit.granted().min(self.plan.profile_in(Some(index)).top()), None);
            }
        }
    }

    pub(super) fn review_barriers(&mut self, now: Instant) {
        for place in 0..self.barriers.len() {
            let Some(region) = self.barriers[place].region else { continue };
            let (state, blocker, barrier) =
                (&self.regions[region], self.blocker(region), &mut self.barriers[place]);
            let readiness = match blocker {
                Some(blocker) => Readiness::Failed(blocker),
                None if state.unsettled == 0 && state.is_barrier_recorded => Readiness::Ready,
                None if now >= barrier.deadline && barrier.answer.readiness == Readiness::Pending => {
                    Readiness::Failed(format!("transitions were still running after {BARRIER_WAIT:?}"))
                }
                None => Readiness::Pending,
            };
            if barrier.answer.readiness == Readiness::Ready {
                barrier.deadline = now + BARRIER_WAIT;
            }
            self.answer_barrier(place, readiness);
        }
    }

    /// A unit that moves is loaded anew, which is what a barrier promises will not happen.
    pub(super) fn break_barriers(&mut self, region: usize, moved: UnitId) {
        for place in 0..self.barriers.len() {
            if self.barriers[place].region == Some(region) {
                self.answer_barrier(place, Readiness::Failed(format!("{moved} has lost its worker")));
            }
        }
    }

    fn answer_barrier(&mut self, place: usize, readiness: Readiness) {
        let (&key, barrier) = self.barriers.get_index_mut(place).expect("it is in range");
        if barrier.answer.readiness != readiness {
            let freed = barrier.region.take_if(|_| readiness.reason().is_some());
            barrier.answer.readiness = readiness;
            self.to_answer.insert(key);
            freed.into_iter().for_each(|region| self.review_bar(region));
        }
    }

    fn blocker(&self, region: usize) -> Option<String> {
        self.troubles(region)
            .find(|(_, trouble)| trouble.kind.blocks())
            .map(|(id, trouble)| format!("in {id}, {trouble}"))
    }

    pub(super) fn troubles(&self, region: usize) -> impl Iterator<Item = (UnitId, &Trouble)> {
        self.regions[region].troubled.iter().flat_map(|id| {
            self.units[id].reports.iter().filter_map(|(_, progress)| Some((*id, progress.trouble.as_ref()?)))
        })
    }

    /// Grants each failed or degraded unit of the region its tier again. A refusal changes nothing.
    pub fn retry(&mut self, name: Name) -> Result<Retried, String> {
        let region = self.plan.find_region(name).map_err(|unknown| unknown.to_string())?;
        if self.regions[region].is_barred {
            return Err(format!("\"{name}\" is under a barrier"));
        }
        let (mut retried, mut refusal) = (Retried::default(), None);
        for id in &self.regions[region].troubled {
            let unit = &mut self.units[id];
            let Some(progress) = unit.current_report() else { continue };
            if let Some(trouble) = progress.trouble.as_ref().filter(|trouble| trouble.kind.is_terminal()) {
                refusal = Some(format!("in {id}, {trouble}. That lasts until the unit is released"));
                retried.beyond_retry += 1;
            } else if let Some(target) = &mut unit.target {
                self.serial = self.serial.wrapping_add(1);
                target.serial = self.serial;
                self.regranted.insert(*id);
                self.to_review.insert(*id);
                retried.units += 1;
            }
        }
        refusal.filter(|_| retried.units == 0).map_or(Ok(retried), Err)
    }
}
