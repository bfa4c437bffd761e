//! What a gateway and an avatar's worker say to each other about one player.

use std::{sync::Arc, time::Duration};

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::{
    Digest, Doc, EntityId, Name, Seat, Session, Space, UtcMillis,
    call::{CallReply, ServiceCall},
    door::InstanceSlot,
    entity::Refusal,
};

/// How long a player whose connection dropped can resume.
pub const RESUME_WINDOW: Duration = Duration::from_secs(30);
/// How often a gateway says that a player is still connected.
pub const TOUCH_INTERVAL: Duration = Duration::from_secs(2);

/// A login or a resume. The gateway repeats it until it is answered, and the player's record takes it once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attach {
    pub player: Arc<str>,
    pub session: Session,
    pub intent: Intent,
    /// When the gateway last sent it, which it does only while the connection is open.
    pub asked_at: UtcMillis,
    pub deadline: UtcMillis,
    /// For a benchmark's player, the space that it walks in.
    pub scratch: Option<Space>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Intent {
    Login,
    Resume,
    /// The gateway has lost touch with the avatar, and asks whether this connection still has it.
    Probe,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PlayerCall {
    Attach(Attach),
    Avatar {
        entity: EntityId,
        seat: Seat,
        act: Act,
        traceparent: Option<String>,
    },
    /// Not a player's, but it goes the same way.
    Service(Digest, ServiceCall),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Act {
    /// With no inputs, it only says that the player is still connected.
    Inputs {
        first: u64,
        inputs: Vec<Doc>,
    },
    Dropped,
    Leave,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OwnNews {
    State(OwnState),
    Event(Doc),
    /// To the input of this number.
    InputReply(u64, Doc),
    /// The answer to a touch.
    Here,
    Closed(Dismissal),
    Reply(CallReply),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnState {
    pub entity: EntityId,
    pub hop: u64,
    pub space: Space,
    pub position: DVec3,
    pub region: Name,
    pub situation: Situation,
    pub applied: u64,
    pub committed: u64,
    /// The worker has only now got the avatar or reached the gateway, so inputs may have gone astray.
    pub is_fresh: bool,
    /// When it is fresh or has changed.
    pub private: Option<Doc>,
    /// When it is fresh or they may have changed.
    pub channels: Option<Arc<[Arc<str>]>>,
}

/// Where and how an avatar is, as far as the server says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Situation {
    pub map: Option<Name>,
    pub slot: Option<InstanceSlot>,
    pub sleep: Option<Sleep>,
    pub doors: u64,
    pub is_in_doorway: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sleep {
    /// The skip that the player asks for.
    pub hours: Option<u32>,
    /// How many skips had begun. The next one uses it up.
    pub after: u64,
}

/// Some connected players' say on a skip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Vote {
    SomebodyAwake,
    /// With the smallest request, and the count of skips of whoever has slept longest.
    AllAsleep(Sleep),
}

impl Vote {
    pub fn and(self, other: Self) -> Self {
        let (Self::AllAsleep(a), Self::AllAsleep(b)) = (self, other) else { return Self::SomebodyAwake };
        Self::AllAsleep(Sleep {
            hours: a.hours.into_iter().chain(b.hours).min(),
            after: a.after.min(b.after),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Dismissal {
    #[error("the player has logged in elsewhere")]
    Replaced,
    #[error("the session has ended")]
    Ended,
    #[error("the avatar cannot be placed: {0}")]
    Unplaced(Refusal),
    #[error("the game failed to admit the player")]
    GameFailed,
    #[error("{0}")]
    Refused(String),
    #[error("kicked: {0}")]
    Kicked(String),
    #[error("banned: {0}")]
    Banned(String),
}
