//! A service's request to game code. A record for each key makes it apply once.

use serde::{Deserialize, Serialize};

use crate::{Address, Doc, Seat, UtcMillis, moderation::Sanction};

/// The game's reply, or why nothing was done.
pub type CallReply = Result<Doc, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CallRequest {
    Game(Doc),
    Moderate(Sanction),
}

/// The gateway repeats it until it is answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServiceCall {
    pub to: Address,
    pub request: CallRequest,
    pub seat: Seat,
    /// A copy that comes after this is dropped.
    pub deadline: UtcMillis,
    pub remember_until: UtcMillis,
}

/// What a call's record keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Called {
    pub call: ServiceCall,
    pub reply: Option<CallReply>,
    /// The game gave it. Otherwise it never ran, and a later call under the same key is tried afresh.
    pub is_final: bool,
}

impl Called {
    /// `None` while the reply is awaited.
    pub fn forgotten_at(&self) -> Option<UtcMillis> {
        self.reply.as_ref().map(|_| self.call.remember_until)
    }
}
