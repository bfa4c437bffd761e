//! The holder's side of "once".

use leasehold_proto::exchange::{SenderId, Sequence};
use leasehold_world::{Map, Payload, UtcMillis};
use serde::{Deserialize, Serialize};

/// Above this, a unit decides one operation per request, which keeps new outcomes small.
const FULL_BYTES: usize = 4 << 20;
/// Above this, it takes no writes until some deadlines have passed.
const OVERFULL_BYTES: usize = 64 << 20;

/// A sender's latest request that wrote. It is committed with the writes, and moves with the unit.
#[derive(Debug, Serialize, Deserialize)]
pub struct Remembered {
    pub sequence: Sequence,
    /// The latest of this sender's deadlines.
    pub deadline: UtcMillis,
    pub verdicts: Payload,
}

impl Remembered {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.verdicts.len()
    }
}

#[derive(Debug, Default)]
pub struct Outcomes {
    by_sender: Map<SenderId, Remembered>,
    bytes: usize,
}

impl Outcomes {
    pub fn of(&self, sender: SenderId) -> Option<&Remembered> {
        self.by_sender.get(&sender)
    }

    pub fn iter(&self) -> impl Iterator<Item = (SenderId, &Remembered)> {
        self.by_sender.iter().map(|(sender, remembered)| (*sender, remembered))
    }

    pub fn is_full(&self) -> bool {
        self.bytes > FULL_BYTES
    }

    pub fn is_overfull(&self) -> bool {
        self.bytes > OVERFULL_BYTES
    }

    pub fn last_deadline(&self) -> Option<UtcMillis> {
        self.by_sender.values().map(|remembered| remembered.deadline).max()
    }

    pub fn remember(&mut self, sender: SenderId, remembered: Remembered) -> Option<Remembered> {
        self.bytes += remembered.bytes();
        self.by_sender.insert(sender, remembered).inspect(|earlier| self.bytes -= earlier.bytes())
    }

    /// Says whether any were forgotten. The unit's clock never falls, so their copies stay refused.
    pub fn forget_overdue(&mut self, now: UtcMillis) -> bool {
        let before = self.bytes;
        for (_, overdue) in self.by_sender.extract_if(.., |_, remembered| remembered.deadline <= now) {
            self.bytes -= overdue.bytes();
        }
        self.bytes < before
    }
}
