//! The latest joins, moves, drains and failovers, each followed until its units run again.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use leasehold_cluster::{metrics, table::Key, telemetry};
use leasehold_proto::v1::{ClusterEvent, cluster_event::Kind};
use leasehold_world::{Incarnation, Map, UnitId, UtcMillis};
use tracing::Span;

const KEPT_EVENTS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventId(usize);

struct Event {
    shown: ClusterEvent,
    worker: Incarnation,
    began: Instant,
    /// How many of its units do not run yet.
    waiting: usize,
    /// Of a failover, until it is over.
    span: Span,
}

#[derive(Default)]
pub struct History {
    /// The store's time at the last roster.
    pub time: UtcMillis,
    events: VecDeque<Event>,
    forgotten: usize,
    awaited: Map<UnitId, EventId>,
    /// Workers that are being evicted, each with its last sign of life.
    suspects: Map<Incarnation, (Instant, Span)>,
    /// The workers that continue a failover's trace.
    takeovers: Map<Incarnation, (EventId, String)>,
    changed_keys: Vec<Key>,
}

impl History {
    /// The newest first.
    pub fn events(&self) -> Vec<ClusterEvent> {
        let events = self.events.iter().rev().map(|event| &event.shown);
        events.filter(|event| event.units > 0 || event.kind() != Kind::Moved).cloned().collect()
    }

    pub fn open(&mut self, kind: Kind, (worker, name): (Incarnation, &str), began: Instant) -> EventId {
        if self.events.len() == KEPT_EVENTS {
            self.end_trace(EventId(self.forgotten));
            self.events.pop_front();
            self.forgotten += 1;
        }
        let (at_ms, took_ms) = (self.time.0, (kind == Kind::Drained).then_some(0));
        let shown =
            ClusterEvent { kind: kind.into(), at_ms, worker: name.into(), took_ms, ..Default::default() };
        self.events.push_back(Event { shown, worker, began, waiting: 0, span: Span::none() });
        EventId(self.forgotten + self.events.len() - 1)
    }

    pub fn latest_drain(&self, worker: Incarnation) -> Option<EventId> {
        let is_it = |event: &Event| event.worker == worker && event.shown.kind() == Kind::Drained;
        self.events.iter().rposition(is_it).map(|index| EventId(self.forgotten + index))
    }

    /// The span of the failover that may come of it.
    pub fn suspect(&mut self, worker: Incarnation, name: &str, silence: Duration, now: Instant) -> Span {
        let begin = || {
            let span = tracing::info_span!(parent: None, "failover", worker = name, silent_ms = silence.as_millis() as u64);
            (now.checked_sub(silence).unwrap_or(now), span)
        };
        self.suspects.entry(worker).or_insert_with(begin).1.clone()
    }

    pub fn keep_suspects(&mut self, is_suspect: impl Fn(Incarnation) -> bool) {
        self.suspects.retain(|worker, _| is_suspect(*worker));
    }

    /// The worker is sealed, whether by this leader or at the end of its drain, and these units were its.
    pub fn on_left(&mut self, (worker, name): (Incarnation, &str), units: &[UnitId], now: Instant) {
        let Some((last_heard, span)) = self.suspects.swap_remove(&worker) else {
            return self.latest_drain(worker).into_iter().for_each(|drain| self.expect(drain, units, now));
        };
        metrics::FAILOVERS.add(u64::from(!units.is_empty()), &[]);
        let id = self.open(Kind::FailedOver, (worker, name), last_heard);
        self.events[id.0 - self.forgotten].span = span;
        self.expect(id, units, now);
    }

    pub fn expect(&mut self, id: EventId, units: &[UnitId], now: Instant) {
        for unit in units {
            self.settle(*unit, None, now);
            self.awaited.insert(*unit, id);
        }
        let Some(event) = self.event(id) else { return };
        event.waiting += units.len();
        event.shown.units += units.len() as u32;
        event.shown.took_ms.take_if(|_| !units.is_empty());
        self.end_if_over(id, now);
    }

    pub fn awaits(&self, unit: UnitId) -> bool {
        !self.awaited.is_empty() && self.awaited.contains_key(&unit)
    }

    /// The unit runs on the worker of that name, or is not going to.
    pub fn settle(&mut self, unit: UnitId, receiver: Option<&str>, now: Instant) {
        let Some(id) = self.awaited.swap_remove(&unit) else { return };
        let Some(Event { shown, waiting, .. }) = self.event(id) else { return };
        *waiting -= 1;
        match receiver {
            Some(name) if shown.receivers.iter().any(|known| known == name) => {}
            Some(name) => shown.receivers.push(name.into()),
            None => shown.units -= 1,
        }
        let reason = match shown.kind() {
            Kind::Drained => "drain",
            Kind::FailedOver => "failover",
            _ => "balance",
        };
        if receiver.is_some() {
            metrics::count(&metrics::MOVES, reason);
        }
        self.end_if_over(id, now);
    }

    /// The span of the failover that the unit is part of.
    pub fn span_of(&self, unit: UnitId) -> Option<&Span> {
        let event = self.events.get(self.awaited.get(&unit)?.0.checked_sub(self.forgotten)?)?;
        Some(&event.span).filter(|span| !span.is_disabled())
    }

    /// Lets the new holder continue the trace of the unit's failover, if there is one.
    pub fn on_leased(&mut self, unit: UnitId, holder: Incarnation) {
        if self.awaits(unit)
            && !self.takeovers.contains_key(&holder)
            && let Some(traceparent) = self.span_of(unit).and_then(telemetry::traceparent)
        {
            self.takeovers.insert(holder, (self.awaited[&unit], traceparent));
            self.changed_keys.push(Key::Takeover(holder));
        }
    }

    pub fn takeover(&self, worker: Incarnation) -> Option<String> {
        self.takeovers.get(&worker).map(|(_, traceparent)| traceparent.clone())
    }

    pub fn take_changed_keys(&mut self) -> Vec<Key> {
        std::mem::take(&mut self.changed_keys)
    }

    fn event(&mut self, id: EventId) -> Option<&mut Event> {
        self.events.get_mut(id.0.checked_sub(self.forgotten)?)
    }

    fn end_if_over(&mut self, id: EventId, now: Instant) {
        let Some(event) = self.event(id).filter(|event| event.waiting == 0 && event.shown.took_ms.is_none())
        else {
            return;
        };
        let took = now - event.began;
        event.shown.took_ms = Some(took.as_millis() as u32);
        if event.shown.kind() == Kind::FailedOver && event.shown.units > 0 {
            metrics::FAILOVER_TIME.record(took.as_secs_f64(), &[]);
        }
        event.span = Span::none();
        self.end_trace(id);
    }

    fn end_trace(&mut self, id: EventId) {
        let ended = self.takeovers.extract_if(.., |_, (event, _)| *event == id);
        self.changed_keys.extend(ended.map(|(worker, _)| Key::Takeover(worker)));
    }
}
