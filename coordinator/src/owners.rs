//! Who has asked for what, so that each demand ends with its owner.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use leasehold_cluster::{Delta, SharedMap};
use leasehold_plan::planner::{AskKey, Planner};
use leasehold_world::{
    Capabilities, Incarnation, Map, Set, UnitId,
    demand::{Answer, Ask, AskId},
    player::Vote,
};

/// How long demand outlasts its stream. In that time it comes again, from the same process or, for a dead
/// worker's players, from the next one.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId(pub u64);

struct Scope {
    worker: Option<Incarnation>,
    units: Map<UnitId, Vec<Capabilities>>,
    asks: Set<AskId>,
    vote: Option<Vote>,
    answers: SharedMap<AskId, Answer>,
}

#[derive(Default)]
pub struct Owners {
    scopes: Map<StreamId, Scope>,
    ending: VecDeque<(Instant, StreamId)>,
    /// Units for which parcels or a wake time wait in the store.
    awaited: Vec<UnitId>,
}

impl Owners {
    pub fn open(&mut self, stream: StreamId, answers: SharedMap<AskId, Answer>) {
        self.scopes.insert(
            stream,
            Scope { worker: None, units: Map::default(), asks: Set::default(), vote: None, answers },
        );
    }

    pub fn name_worker(&mut self, stream: StreamId, worker: Incarnation) {
        self.scopes[&stream].worker = Some(worker);
    }

    pub fn worker_on(&self, stream: StreamId) -> Option<Incarnation> {
        self.scopes[&stream].worker
    }

    pub fn on_vote(&mut self, stream: StreamId, vote: Option<Vote>) {
        self.scopes[&stream].vote = vote;
    }

    /// Of all connected players.
    pub fn vote(&self) -> Option<Vote> {
        self.scopes.values().filter_map(|scope| scope.vote).reduce(Vote::and)
    }

    pub fn close(&mut self, stream: StreamId, now: Instant) {
        self.ending.push_back((now + GRACE, stream));
    }

    /// A worker's own needs are urgent: a request or a player is waiting.
    pub fn on_units(
        &mut self,
        stream: StreamId,
        delta: &Delta<UnitId, Vec<Capabilities>>,
        planner: &mut Planner,
    ) {
        let Scope { worker, units, .. } = &mut self.scopes[&stream];
        for (unit, capabilities) in &delta.0 {
            let before = match capabilities {
                Some(capabilities) => units.insert(*unit, capabilities.clone()),
                None => units.swap_remove(unit),
            };
            for (capabilities, more) in [(capabilities, true), (&before, false)] {
                capabilities
                    .iter()
                    .flatten()
                    .for_each(|capabilities| planner.count(*unit, capabilities, worker.is_some(), more));
            }
        }
    }

    pub fn on_asks(
        &mut self,
        stream: StreamId,
        delta: Delta<AskId, Ask>,
        planner: &mut Planner,
        now: Instant,
    ) {
        let scope = &mut self.scopes[&stream];
        for (id, ask) in delta.0 {
            if ask.is_some() {
                scope.asks.insert(id)
            } else {
                scope.asks.swap_remove(&id)
            };
            scope.answers.set(id, None);
            planner.set_ask(AskKey::Owned { scope: stream.0, id }, ask, now);
        }
    }

    pub fn on_awaited(&mut self, units: Vec<UnitId>, planner: &mut Planner) {
        units.iter().for_each(|unit| planner.count(*unit, &Capabilities::NONE, true, true));
        for unit in std::mem::replace(&mut self.awaited, units) {
            planner.count(unit, &Capabilities::NONE, true, false);
        }
    }

    pub fn end_overdue(&mut self, planner: &mut Planner, now: Instant) {
        while let Some((_, stream)) = self.ending.pop_front_if(|(end, _)| *end <= now) {
            let Some(Scope { worker, units, asks, .. }) = self.scopes.swap_remove(&stream) else { continue };
            for (unit, needs) in units {
                needs
                    .iter()
                    .for_each(|capabilities| planner.count(unit, capabilities, worker.is_some(), false));
            }
            asks.into_iter().for_each(|id| planner.set_ask(AskKey::Owned { scope: stream.0, id }, None, now));
        }
    }

    pub fn send_answers(&self, planner: &mut Planner) {
        for (key, answer) in planner.take_answers() {
            if let AskKey::Owned { scope, id } = key {
                self.scopes[&StreamId(scope)].answers.set(id, Some(answer));
            }
        }
    }
}
