//! Keeps inboxes bounded. A parcel may carry goods, so none is dropped: a step that would add to a full inbox
//! is undone, and its cause waits as for another build.
//!
//! A step that takes a parcel waits only for an inbox that is fuller than its own, so those that write to each other
//! go on. It does not wait for long, since what would empty that inbox may be behind it, such as its entity.
//! An entry's hook belongs to its change and cannot wait, so once it has sent to a full inbox, the later changes
//! of that chunk wait in its place.

use leasehold_game::{
    ZoneEvent,
    erased::{EntityStep, Step},
};
use leasehold_world::{Address, Map, Sender, UnitId, limits::COUNTED_PARCELS, parcel::Post};

use crate::{Engine, Write};

/// A parcel is taken all the same once it has waited through this many reports, which come each second.
const MOST_REPORTS_WAITED: u8 = 5;

/// What becomes of a step that adds to a full inbox.
#[derive(Clone, Copy)]
pub enum Restraint {
    Waits,
    HoldsItsChunk,
    /// It comes too seldom to matter, or could not be put off.
    None,
}

impl Restraint {
    pub fn of(step: &Step) -> Self {
        match step {
            Step::EntryChanged { .. } => Self::HoldsItsChunk,
            Step::CatchUp(_)
            | Step::Entity(
                _,
                EntityStep::Despawned | EntityStep::Happened(_) | EntityStep::Zone(_, ZoneEvent::Exit),
            ) => Self::None,
            _ => Self::Waits,
        }
    }
}

#[derive(Default)]
pub struct Backlogs {
    /// How many parcels each full inbox has, as last heard.
    full: Map<Address, usize>,
    /// The chunks whose hooks have sent to one of those.
    feeders: Map<UnitId, Address>,
    /// The inboxes whose first parcel waits, with the reports that have come since.
    held: Map<Address, u8>,
    /// The inbox whose parcel is being taken.
    pub taking: Option<Address>,
}

impl Backlogs {
    pub fn is_empty(&self) -> bool {
        self.full.is_empty()
    }

    pub fn is_full(&self, inbox: Address) -> bool {
        self.full.contains_key(&inbox)
    }

    fn depth(&self, inbox: Option<&Address>) -> usize {
        inbox.and_then(|inbox| self.full.get(inbox)).copied().unwrap_or(0)
    }

    pub fn holds_changes_of(&self, unit: UnitId) -> bool {
        !self.feeders.is_empty() && self.depth(self.feeders.get(&unit)) > self.depth(self.taking.as_ref())
    }

    /// Says whether the step that sent and wrote these must be undone.
    pub fn objects(&mut self, restraint: Restraint, me: Sender, posts: &[Post], writes: &[Write]) -> bool {
        let receivers = posts.iter().filter_map(|post| post.route.first());
        let full = Vec::from_iter(receivers.filter(|to| self.is_full(**to)));
        let own = self.depth(self.taking.as_ref());
        match restraint {
            Restraint::None => false,
            Restraint::HoldsItsChunk => {
                let fullest = full.into_iter().max_by_key(|to| self.depth(Some(to)));
                self.feeders.extend(fullest.map(|to| (me.unit, *to)));
                false
            }
            Restraint::Waits => {
                // What it sends may be answered.
                let is_behind = self.taking.is_none() && !posts.is_empty() && self.is_full(me.address());
                let runs_away = own >= COUNTED_PARCELS && full.len() > 1;
                let should_wait = is_behind
                    || runs_away
                    || full.iter().any(|to| self.depth(Some(to)) > own)
                    || writes.iter().any(|write| self.holds_changes_of(write.unit));
                should_wait && self.may_wait_longer()
            }
        }
    }

    pub fn may_wait_longer(&mut self) -> bool {
        let Some(inbox) = self.taking else { return true };
        *self.held.entry(inbox).or_default() < MOST_REPORTS_WAITED || self.held.swap_remove(&inbox).is_none()
    }

    fn on_report(&mut self, full: Map<Address, usize>) {
        self.feeders.retain(|_, inbox| full.contains_key(inbox));
        self.held.values_mut().for_each(|reports| *reports = reports.saturating_add(1));
        self.held.retain(|_, reports| *reports < u8::MAX && !full.is_empty());
        self.full = full;
    }
}

impl Engine {
    /// The inboxes that are full, with how many parcels each has.
    pub fn set_backlogs(&mut self, backlogs: Vec<(Address, usize)>) {
        let full = &self.state.backlogs.full;
        for (inbox, parcels) in backlogs.iter().filter(|(inbox, _)| !full.contains_key(inbox)) {
            tracing::warn!(%inbox, parcels, "an inbox is full, so steps that send to it wait");
        }
        self.state.wants_mail |= !full.is_empty();
        self.state.backlogs.on_report(Map::from_iter(backlogs));
    }

    /// Changes of its entries are then to be refused.
    pub fn feeds_full_inbox(&self, unit: UnitId) -> bool {
        self.state.backlogs.holds_changes_of(unit)
    }
}

#[cfg(test)]
mod tests {
    use leasehold_world::{ChunkId, EntityId, parcel::Parcel};

    use super::*;

    #[test]
    fn a_parcel_does_not_wait_for_good_for_an_entity_that_arrives_behind_it() {
        let (me, traveller) =
            (Sender { unit: ChunkId::overworld(0, 0).into(), entity: None }, EntityId(1).into());
        let mut backlogs = Backlogs { taking: Some(me.address()), ..Backlogs::default() };
        let posts = [Post { route: vec![traveller], parcel: Parcel::ForgetPlayer }];
        let waits = [(); 7].map(|()| {
            backlogs.on_report(Map::from_iter([(traveller, 10_000)]));
            backlogs.objects(Restraint::Waits, me, &posts, &[])
        });
        assert_eq!(waits, [true, true, true, true, true, false, true]);
    }
}
