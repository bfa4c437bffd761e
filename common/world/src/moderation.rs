use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::UtcMillis;

/// To the player's record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sanction {
    pub player: Arc<str>,
    pub reason: String,
    pub kind: SanctionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SanctionKind {
    Kick,
    /// For this long, or for good.
    Ban(Option<Duration>),
    Unban,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ban {
    pub player: Arc<str>,
    pub reason: String,
    pub until: Option<UtcMillis>,
}

impl Ban {
    pub fn holds_at(&self, now: UtcMillis) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}
