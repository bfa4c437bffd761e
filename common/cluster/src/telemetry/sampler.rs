use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use opentelemetry::{
    Context, KeyValue,
    trace::{Link, SpanKind, TraceId},
};
use opentelemetry_sdk::trace::{Sampler, SamplingResult, ShouldSample};
use parking_lot::Mutex;

const PAUSE: Duration = Duration::from_millis(100);

/// Starts a trace for ten callers' requests a second at most, so that load cannot raise its cost, and for all that
/// the cluster does by itself, which is rare.
#[derive(Clone, Debug, Default)]
pub struct Sparing(Arc<Mutex<Option<Instant>>>);

impl ShouldSample for Sparing {
    fn should_sample(
        &self,
        parent: Option<&Context>,
        trace: TraceId,
        name: &str,
        kind: &SpanKind,
        attributes: &[KeyValue],
        links: &[Link],
    ) -> SamplingResult {
        let has_turn = || {
            let mut last = self.0.lock();
            last.take_if(|last| last.elapsed() >= PAUSE);
            let is_free = last.is_none();
            last.get_or_insert_with(Instant::now);
            is_free
        };
        let choice =
            if *kind != SpanKind::Server || has_turn() { Sampler::AlwaysOn } else { Sampler::AlwaysOff };
        choice.should_sample(parent, trace, name, kind, attributes, links)
    }
}
