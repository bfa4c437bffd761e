use serde::{Deserialize, Serialize};

use crate::{Doc, Sender, UtcMillis};

/// What a job's record keeps until it has a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuedJob {
    pub request: Doc,
    pub by: Sender,
    pub deadline: UtcMillis,
    /// How many have been started.
    pub attempts: u32,
    /// How many of the last ended with their worker.
    pub unfinished: u8,
    pub start_at: UtcMillis,
}
