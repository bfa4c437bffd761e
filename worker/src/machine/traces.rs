//! Carries the trace of a player's input into the commits and parcels that it causes.

use std::time::Duration;

use leasehold_cluster::telemetry;
use leasehold_world::{Address, EntityId, Map, parcel::Parcel};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tracing::Span;

use super::Machine;

/// Messages that answer each other for ever do not make a trace without end.
const DEPTH: u8 = 8;
/// An avatar reaches a border some ticks after the input that sent it there.
const WALK: Duration = Duration::from_secs(2);
const SPANS_PER_COMMIT: usize = 256;

/// What a traced parcel has behind it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cause {
    traceparent: String,
    depth: u8,
}

impl Cause {
    pub fn input(traceparent: String) -> Self {
        Self { traceparent, depth: 0 }
    }
}

#[derive(Default)]
pub struct Traces {
    /// Of the step that is running.
    current: Option<Cause>,
    last_inputs: Map<EntityId, (Cause, Instant)>,
    uncommitted: Vec<Span>,
}

impl Traces {
    pub fn cause_of(&self, parcel: &Parcel) -> Option<&Cause> {
        let walker =
            if let Parcel::Arrive(traveller) = parcel { self.last_inputs.get(&traveller.id) } else { None };
        self.current.as_ref().or(walker.map(|(cause, _)| cause))
    }

    /// The steps that the next commit makes durable.
    pub fn take_uncommitted(&mut self) -> Vec<Span> {
        std::mem::take(&mut self.uncommitted)
    }

    pub fn sweep(&mut self, now: Instant) {
        self.last_inputs.retain(|_, (_, at)| now - *at < WALK);
    }
}

pub fn name_of(parcel: &Parcel) -> &'static str {
    match parcel {
        Parcel::Arrive(_) => "handover",
        Parcel::Request { .. } => "remote change",
        Parcel::Answer { .. } => "answer",
        Parcel::Message { .. } => "message",
        _ => "parcel",
    }
}

impl Machine {
    /// `work` must record its steps.
    pub(super) fn traced<T>(
        &mut self,
        cause: Option<Cause>,
        (name, receiver): (&'static str, Address),
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let Some(Cause { traceparent, depth }) =
            cause.filter(|_| self.traces.uncommitted.len() < SPANS_PER_COMMIT)
        else {
            return work(self);
        };
        let span = tracing::info_span!(parent: None, "step", otel.name = name, %receiver);
        telemetry::follow(&span, &traceparent);
        let onward = telemetry::traceparent(&span).filter(|_| depth < DEPTH);
        self.traces.current = onward.map(|traceparent| Cause { traceparent, depth: depth + 1 });
        let result = span.in_scope(|| work(self));
        if let (Some(cause), Address::Entity(avatar), 0) = (self.traces.current.take(), receiver, depth) {
            self.traces.last_inputs.insert(avatar, (cause, self.now));
        }
        self.traces.uncommitted.push(span);
        result
    }
}
