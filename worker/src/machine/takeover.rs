//! Continues a failover's trace, as far as the first write to a unit that was taken over.

use std::time::Duration;

use leasehold_cluster::telemetry;
use leasehold_world::UnitId;
use tokio::time::Instant;
use tracing::Span;

use super::Machine;

/// The trace ends without a write if none has come by then.
const FIRST_WRITE_LIMIT: Duration = Duration::from_secs(5);

pub struct Takeover {
    span: Span,
    /// The first that were claimed.
    units: Vec<UnitId>,
    until: Instant,
}

impl Machine {
    pub(super) fn follow_takeover(&mut self) {
        if let Some(traceparent) = self.table.takeovers.get(&self.incarnation) {
            let span = tracing::info_span!(parent: None, "take over");
            telemetry::follow(&span, traceparent);
            self.takeover = Some(Takeover { span, units: Vec::new(), until: self.now + FIRST_WRITE_LIMIT });
        }
    }

    /// The span of the commit that is about to be closed, if that is a step of the takeover.
    pub(super) fn takeover_step(&mut self) -> Option<Span> {
        self.takeover.take_if(|takeover| takeover.until <= self.now);
        let Takeover { span, units, .. } = self.takeover.as_mut()?;
        if units.is_empty() && !self.journal.next.claims.is_empty() {
            units.clone_from(&self.journal.next.claims);
            return Some(tracing::info_span!(parent: &*span, "claim", units = units.len()));
        }
        let has_written = units.iter().any(|unit| self.journal.is_dirty(*unit));
        self.takeover
            .take_if(|_| has_written)
            .map(|over| tracing::info_span!(parent: &over.span, "first write"))
    }
}
