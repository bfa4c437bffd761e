use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    UtcMillis,
    limits::{PLAYER_NAME_BYTES, REASON_BYTES},
};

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

impl Sanction {
    pub fn new(player: &str, reason: &str, kind: SanctionKind) -> Result<Self, String> {
        if !(1..=PLAYER_NAME_BYTES).contains(&player.len()) {
            Err(format!("a player's name has 1 to {PLAYER_NAME_BYTES} bytes"))
        } else if reason.len() > REASON_BYTES {
            Err(format!("a reason may have {REASON_BYTES} bytes at most"))
        } else {
            Ok(Self { player: player.into(), reason: reason.into(), kind })
        }
    }
}

impl Ban {
    pub fn holds_at(&self, now: UtcMillis) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}
