//! Builds commits, and checkpoints dirty units so that the journal stays short.

use std::time::Duration;

use bytes::Bytes;
use leasehold_store::{Checkpoint, Commit, Envelope, format::RecordWriter};
use leasehold_world::{Epoch, Set, UnitId, entity::WakeTime, stored::Key};
use serde::Serialize;
use tokio::time::Instant;

/// A round of checkpoints starts when the journal is this large, and larger than the last round was.
/// That bounds both the time to fold it and the extra writing.
const ROUND_AFTER_BYTES: usize = 16 << 20;
const ROUND_AFTER: Duration = Duration::from_secs(10);
/// A round is spread over commits, so that no request waits for all of it.
const IMAGE_BYTES_PER_COMMIT: usize = 256 << 10;

struct Round {
    /// When `remaining` is empty, checkpoints cover the records up to this one.
    through: u64,
    remaining: Set<UnitId>,
}

#[derive(Default)]
pub struct Journal {
    pub next: Commit,
    record: RecordWriter,
    /// The size of `next`'s parcels and checkpoints.
    other_bytes: usize,
    last_number: u64,
    /// Units that differ from their checkpoint.
    dirty: Set<UnitId>,
    /// The unit of the last write, which is dirty. Writes come in runs, so this saves two lookups.
    last_written: Option<(UnitId, Epoch)>,
    round: Option<Round>,
    round_bytes: usize,
    /// The age and size of the records that no round covers.
    uncovered: Option<(Instant, usize)>,
}

impl Journal {
    pub fn bytes(&self) -> usize {
        self.record.bytes() + self.other_bytes
    }

    pub fn write(
        &mut self,
        unit: UnitId,
        epoch: impl FnOnce() -> Epoch,
        key: &Key,
        value: Option<&impl Serialize>,
    ) {
        let epoch = match self.last_written {
            Some((last, epoch)) if last == unit => epoch,
            _ => {
                self.dirty.insert(unit);
                self.last_written.insert((unit, epoch())).1
            }
        };
        self.record.write(unit, epoch, key, value);
    }

    pub fn is_dirty(&self, unit: UnitId) -> bool {
        self.dirty.contains(&unit)
    }

    pub fn mark_dirty(&mut self, unit: UnitId) {
        self.dirty.insert(unit);
    }

    pub fn send(&mut self, envelope: Envelope) {
        self.other_bytes += size_of::<Envelope>() + envelope.body.len();
        self.next.sent.push(envelope);
    }

    pub fn park(&mut self, envelope: Envelope, reason: String) {
        self.other_bytes += size_of::<Envelope>() + envelope.body.len() + reason.len();
        self.next.parked.push((envelope, reason));
    }

    /// Call it only just before [`close`](Self::close), so that the image is the unit's last state.
    pub fn release(&mut self, unit: UnitId, wake_time: WakeTime, image: impl FnOnce() -> Option<Bytes>) {
        let in_round = self.round.as_mut().is_some_and(|round| round.remaining.swap_remove(&unit));
        if self.dirty.swap_remove(&unit) || in_round {
            self.checkpoint(unit, image());
        }
        self.next.releases.push((unit, wake_time));
    }

    pub fn close(&mut self, now: Instant, image: impl Fn(UnitId) -> Option<Bytes>) -> Commit {
        let number = self.last_number + 1;
        let record_bytes = self.record.bytes();
        self.next.record = std::mem::take(&mut self.record).finish();
        if record_bytes > 0 {
            self.uncovered.get_or_insert((now, 0)).1 += record_bytes;
        }
        if self.round.is_none() && self.is_round_due(now) {
            self.round = Some(Round { through: number, remaining: std::mem::take(&mut self.dirty) });
            (self.uncovered, self.round_bytes) = (None, 0);
        }
        self.continue_round(IMAGE_BYTES_PER_COMMIT.max(record_bytes), image);
        (self.other_bytes, self.last_written) = (0, None);
        self.last_number += u64::from(self.next.writes());
        Commit { number, ..std::mem::take(&mut self.next) }
    }

    fn is_round_due(&self, now: Instant) -> bool {
        self.uncovered.is_some_and(|(since, bytes)| {
            let is_old = now - since >= ROUND_AFTER && bytes >= self.round_bytes / 16;
            self.dirty.is_empty() || is_old || bytes >= ROUND_AFTER_BYTES.max(self.round_bytes)
        })
    }

    fn continue_round(&mut self, budget: usize, image: impl Fn(UnitId) -> Option<Bytes>) {
        let Some(mut round) = self.round.take() else { return };
        let start = self.other_bytes;
        while self.other_bytes - start < budget
            && let Some(unit) = round.remaining.pop()
        {
            self.dirty.swap_remove(&unit);
            self.checkpoint(unit, image(unit));
        }
        self.round_bytes += self.other_bytes - start;
        if round.remaining.is_empty() {
            self.next.trim_through = Some(round.through);
        } else {
            self.round = Some(round);
        }
    }

    fn checkpoint(&mut self, unit: UnitId, image: Option<Bytes>) {
        self.other_bytes += size_of::<Checkpoint>() + image.as_ref().map_or(0, Bytes::len);
        self.next.checkpoints.push(Checkpoint { unit, image });
    }
}
