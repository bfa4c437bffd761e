//! The holder's side of "once".

use leasehold_proto::exchange::{SenderId, Sequence};
use leasehold_world::{Map, Payload, UtcMillis};
use serde::{Deserialize, Serialize};

/// Above this, a unit takes writes from no new sender until some deadlines have passed.
const UNIT_BYTES: usize = 16 << 20;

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
        self.bytes > UNIT_BYTES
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
