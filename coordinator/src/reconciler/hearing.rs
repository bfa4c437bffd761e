//! What gateways and workers report: their demand, and how their units stand.

use std::time::Instant;

use leasehold_cluster::{
    SharedMap,
    links::{Owner, Report},
    table::Drain,
};
use leasehold_world::{
    Incarnation, UnitId,
    demand::{Answer, AskId},
    player::Vote,
};

use super::Reconciler;
use crate::owners::StreamId;

impl Reconciler {
    pub fn on_stream_opened(&mut self, stream: StreamId, answers: SharedMap<AskId, Answer>) {
        self.owners.open(stream, answers);
    }

    pub fn on_report(&mut self, stream: StreamId, report: Report, now: Instant) {
        match (report, self.owners.worker_on(stream)) {
            (Report::Hello(Owner::Worker(worker), attempt), _) => {
                self.owners.name_worker(stream, worker);
                self.watchdog.on_stream_opened(worker);
                if self.latest_streams.get(&worker).is_none_or(|(latest, _)| *latest < attempt) {
                    self.latest_streams.insert(worker, (attempt, stream));
                    self.planner.forget_reports(worker);
                }
                self.review_hearing(worker);
            }
            (Report::Units(delta), worker) => {
                self.owners.on_units(stream, &delta, &mut self.planner);
                let hurried = delta.0.iter().filter(|(unit, need)| {
                    worker.is_some() && need.is_some() && self.unhurried.swap_remove(unit)
                });
                self.unassigned.extend(hurried.map(|(unit, _)| *unit));
            }
            (Report::Vote(vote), _) => self.owners.on_vote(stream, vote),
            (Report::Asks(delta), _) => self.owners.on_asks(stream, delta, &mut self.planner, now),
            (Report::Progress(delta), Some(worker))
                if self.latest_streams.get(&worker).is_some_and(|(_, latest)| *latest == stream)
                    && self.watchdog.contact(worker).is_some() =>
            {
                for (unit, progress) in delta.0 {
                    self.planner.on_progress(worker, unit, progress);
                    if self.history.awaits(unit)
                        && !self.moves.is_planned(unit)
                        && self.planner.is_running(unit)
                    {
                        let receiver =
                            self.planner.holder(unit).and_then(|holder| self.watchdog.contact(holder));
                        self.history.settle(unit, receiver.map(|contact| &*contact.name), now);
                    }
                }
            }
            (Report::Costs(delta), Some(worker)) => {
                for (unit, cost) in delta.0 {
                    if let Some(cost) = cost.filter(|_| self.planner.holder(unit) == Some(worker)) {
                        self.assignment.set_cost(unit, cost);
                    }
                }
            }
            (Report::Outdone(units), Some(worker)) => self.plan_upgrades(worker, units, now),
            (Report::Draining, Some(worker)) => self.set_drain(worker, Some(Drain::Stopping), now),
            (
                Report::Hello(Owner::Gateway, _)
                | Report::Progress(_)
                | Report::Costs(_)
                | Report::Outdone(_)
                | Report::Draining,
                _,
            ) => {}
        }
    }

    pub fn on_stream_closed(&mut self, stream: StreamId, now: Instant) {
        if let Some(worker) = self.owners.worker_on(stream) {
            self.watchdog.on_stream_closed(worker);
            self.latest_streams.retain(|_, (_, latest)| *latest != stream);
            self.review_hearing(worker);
        }
        self.owners.close(stream, now);
    }

    pub fn on_awaited(&mut self, units: Vec<UnitId>) {
        self.unassigned.extend(units.iter().filter(|unit| self.unhurried.swap_remove(*unit)));
        self.owners.on_awaited(units, &mut self.planner);
    }

    pub(super) fn review_hearing(&mut self, worker: Incarnation) {
        match self.watchdog.contact(worker) {
            Some(_) => self.planner.set_heard(
                worker,
                self.watchdog.is_well(worker) && self.latest_streams.contains_key(&worker),
            ),
            None => self.planner.forget_reports(worker),
        }
    }

    /// Until all gateways have had time to report, somebody may be awake.
    pub fn vote(&self) -> Option<Vote> {
        if self.planner.has_heard_owners() { self.owners.vote() } else { Some(Vote::SomebodyAwake) }
    }
}
