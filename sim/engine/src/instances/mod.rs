//! Spaces that are made from a template.
//!
//! An instance's record knows its way out, its slot and who is inside. Its chunks ask the record before they
//! place or simulate anything, so one that was freed is found out wherever a stale reference leads.

mod chunks;
mod record;
mod slots;

use leasehold_world::{UnitId, parcel::InstanceMail};

use crate::Engine;

impl Engine {
    pub(crate) fn on_instance_mail(&mut self, unit: UnitId, mail: InstanceMail) {
        match unit {
            UnitId::Instance(instance) => self.state.on_record_mail(instance, mail),
            UnitId::Slots => self.state.on_slots_mail(mail),
            _ => self.state.on_chunk_mail(unit, mail),
        }
        self.review_instance(unit);
    }

    /// Does whatever is due in an instance's record or chunk.
    pub(crate) fn review_instance(&mut self, unit: UnitId) {
        match unit {
            UnitId::Instance(instance) => self.review_record(instance),
            UnitId::Chunk(chunk) if chunk.space.instance().is_some() => self.review_chunk(chunk),
            _ => {}
        }
    }
}
