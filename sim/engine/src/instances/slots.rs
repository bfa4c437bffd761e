//! The record that gives out slots. Those that came back wait in a queue, which is kept in its entries.

use std::time::Duration;

use leasehold_game::erased::Host;
use leasehold_world::{
    Content, ObjectId, Op, UnitId, WorldTime,
    door::{InstanceSlot, Tenancy},
    parcel::{InstanceMail, Parcel},
};

use crate::state::State;

const REST: Duration = WorldTime::DAY.saturating_mul(30);
/// The entries that count the slots that were made, and those that were put into and taken from the queue.
const MADE: ObjectId = ObjectId(u64::MAX);
const RETURNED: ObjectId = ObjectId(u64::MAX - 1);
const REUSED: ObjectId = ObjectId(u64::MAX - 2);

impl State {
    pub(super) fn on_slots_mail(&mut self, mail: InstanceMail) {
        match mail {
            InstanceMail::WantSlot(instance) => {
                let slot = InstanceSlot(self.reuse_slot().unwrap_or_else(|| self.count_up(MADE)));
                self.send(
                    UnitId::Instance(instance),
                    Parcel::Instance(InstanceMail::Tenancy(Tenancy::Open(slot))),
                );
            }
            InstanceMail::ReturnSlot(InstanceSlot(slot)) => {
                let resting = Content::new(slot).with_payload((self.world_time + REST).0.to_le_bytes());
                // While the queue is full, a slot that comes back is never used again.
                if self.change_slots(Op::set(ObjectId(self.count(RETURNED).into()), resting)) {
                    self.count_up(RETURNED);
                }
            }
            _ => {}
        }
    }

    fn reuse_slot(&mut self) -> Option<u32> {
        let first = ObjectId(self.count(REUSED).into());
        let entry = self.entry(UnitId::Slots, first)?;
        let (slot, free_from) = (entry.value, WorldTime(u64::from_le_bytes(*entry.payload.first_chunk()?)));
        (free_from <= self.world_time).then(|| {
            self.change_slots(Op::clear(first));
            self.count_up(REUSED);
            slot
        })
    }

    fn count(&self, counter: ObjectId) -> u32 {
        self.entry(UnitId::Slots, counter).map_or(0, |entry| entry.value)
    }

    /// Gives the count before.
    fn count_up(&mut self, counter: ObjectId) -> u32 {
        let count = self.count(counter);
        self.change_slots(Op::set(counter, count.wrapping_add(1)));
        count
    }

    fn change_slots(&mut self, op: Op) -> bool {
        self.apply(UnitId::Slots, op).is_some_and(|outcome| outcome.is_applied())
    }
}
