use std::{fmt::Display, time::Duration};

use tokio::time::Instant;

const REPEAT: Duration = Duration::from_secs(10);

/// Says what a role is waiting for, without filling the log.
#[derive(Debug, Default)]
pub struct Waiting {
    said_at: Option<Instant>,
}

impl Waiting {
    pub fn say(&mut self, what: &str, cause: impl Display) {
        if self.said_at.is_none_or(|said_at| said_at.elapsed() >= REPEAT) {
            tracing::warn!("waiting for {what}: {cause}");
            self.said_at = Some(Instant::now());
        }
    }
}
