//! Keeps inboxes bounded. A parcel may carry goods, so none is dropped: a step that would add to a full inbox
//! is undone, and its cause waits as for another build.
//!
//! A step that takes a parcel waits only for an inbox that is fuller than its own. So the fullest always moves,
//! and those that write to each other never deadlock. An entry's hook belongs to its change and cannot wait, so
//! once it has sent to a full inbox, the later changes of that chunk wait in its place.

use leasehold_game::erased::{EntityStep, Step};
use leasehold_world::{Address, Map, Sender, UnitId, limits::COUNTED_PARCELS, parcel::Post};

use crate::{Engine, Write};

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
            Step::CatchUp(_) | Step::Entity(_, EntityStep::Despawned) => Self::None,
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
                is_behind
                    || runs_away
                    || full.iter().any(|to| self.depth(Some(to)) > own)
                    || writes.iter().any(|write| self.holds_changes_of(write.unit))
            }
        }
    }
}

impl Engine {
    /// The inboxes that are full, with how many parcels each has.
    pub fn set_backlogs(&mut self, backlogs: Vec<(Address, usize)>) {
        let Backlogs { full, feeders, .. } = &mut self.state.backlogs;
        for (inbox, parcels) in backlogs.iter().filter(|(inbox, _)| !full.contains_key(inbox)) {
            tracing::warn!(%inbox, parcels, "an inbox is full, so steps that send to it wait");
        }
        self.state.wants_mail |= !full.is_empty();
        *full = Map::from_iter(backlogs);
        feeders.retain(|_, inbox| full.contains_key(inbox));
    }

    /// Changes of its entries are then to be refused.
    pub fn feeds_full_inbox(&self, unit: UnitId) -> bool {
        self.state.backlogs.holds_changes_of(unit)
    }
}
