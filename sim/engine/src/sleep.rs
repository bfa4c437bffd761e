//! Players' sleep, and a unit's part in a time skip.

use leasehold_world::{EntityId, parcel::Happening, player::Sleep};

use crate::{Engine, Slot, state::State};

impl State {
    /// `None` wakes it.
    pub fn change_sleep(&mut self, id: EntityId, hours: Option<Option<u32>>) -> Option<Sleep> {
        // So that a skip that is under way wakes it too.
        let after = self.calendar.skips() - u64::from(self.is_skipping);
        let entity = &mut self.entities[&id];
        entity.untold_soul = true;
        std::mem::replace(&mut entity.sleep, hours.map(|hours| Sleep { hours, after }))
    }
}

impl Engine {
    /// Takes the unit to the hour that a skip has reached, and leaves nothing of it for later saves. Call it
    /// again until it says that it is done.
    pub fn follow_skip(&mut self, Slot(slot): Slot) -> bool {
        self.begin(slot);
        for id in Vec::from_iter(self.state.units[slot].members.iter().copied()) {
            let Some(entity) = self.state.entities.get(&id) else { continue };
            let has_session = entity.soul.session().is_some();
            if entity.is_body_unsaved {
                self.state.unsaved.body(id);
            }
            if has_session {
                self.review_sleep(id);
            }
        }
        self.state.units[slot].behind.is_empty()
    }

    /// Players sleep through a skip, and wake at its end.
    pub(crate) fn review_sleep(&mut self, id: EntityId) {
        match self.state.entities[&id].sleep {
            None if self.state.is_skipping => drop(self.state.change_sleep(id, Some(None))),
            Some(sleep) if !self.state.is_skipping && sleep.after < self.state.calendar.skips() => {
                self.state.change_sleep(id, None);
                // Its gateway then sends again the inputs that came during the skip.
                self.state.entities[&id].told = None;
                self.notify(id, Happening::Woke);
            }
            _ => {}
        }
    }
}
