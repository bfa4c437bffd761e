use leasehold_world::UtcMillis;
use tokio::time::Instant;

/// The store's UTC clock, as last heard and carried forward. No other wall clock is used anywhere.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerClock {
    heard: Option<(UtcMillis, Instant)>,
}

impl ServerClock {
    pub fn hear(&mut self, time: UtcMillis, now: Instant) {
        self.heard = Some((time, now));
    }

    /// The server's time at `instant`, or `None` before it was first heard.
    pub fn at(&self, instant: Instant) -> Option<UtcMillis> {
        self.heard.map(|(time, heard_at)| time + instant.saturating_duration_since(heard_at))
    }
}
