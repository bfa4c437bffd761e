//! Private state that is shown to named players. Each change goes to all gateways, and a player's record lists
//! what is to be sent again to a new connection.

use std::sync::Arc;

use leasehold_world::{
    Address, Digest, Doc, UnitId,
    broadcast::{Broadcast, Hidden, Shown},
    entity::Viewers,
    limits::SHOWN_PER_PLAYER,
    parcel::{Parcel, Post},
};

use crate::{Engine, state::State};

/// Revisions follow the clock, so that they go on rising when all viewers have been taken off for a while.
const REVISIONS_PER_MS: u64 = 1000;
const REPEATED_BYTES_PER_COMMIT: usize = 2 << 20;

impl State {
    fn shown_of(&self, address: Address) -> Option<Shown> {
        let (viewers, state) = match address {
            Address::Entity(id) => {
                let soul = &self.entities.get(&id)?.soul;
                (soul.viewers.as_deref()?, Some(&soul.private))
            }
            Address::Unit(unit) => {
                let desk = &self.units[&unit].desk;
                (desk.viewers.as_deref()?, desk.state.as_ref().map(|state| &state.doc))
            }
        };
        Some(Shown { address, viewers: viewers.clone(), state: state.cloned().unwrap_or_else(Doc::null) })
    }

    /// Call it when the viewers or the state have changed, or the entity is gone.
    pub fn publish(&mut self, address: Address, before: Viewers) {
        self.last_shown = (self.now.0 * REVISIONS_PER_MS).max(self.last_shown.max(before.revision) + 1);
        let mut shown = self.shown_of(address).unwrap_or(Shown {
            address,
            viewers: Viewers::default(),
            state: Doc::null(),
        });
        shown.viewers.revision = self.last_shown;
        if !shown.viewers.names.is_empty() {
            let viewers = Some(shown.viewers.clone().into());
            match address {
                Address::Entity(id) => self.change_soul(id).viewers = viewers,
                Address::Unit(unit) => self.change_desk(unit).viewers = viewers,
            }
        }
        let (old, new) = (&before.names, &shown.viewers.names);
        if !Arc::ptr_eq(old, new) {
            let only_in = |names: &[Arc<str>], others: &[Arc<str>]| {
                Vec::from_iter(names.iter().filter(|name| others.binary_search(name).is_err()).cloned())
            };
            let added =
                only_in(new, old).into_iter().map(|player| (Digest::of(&player), Parcel::Viewing(address)));
            let revision = self.last_shown;
            let removed = only_in(old, new)
                .into_iter()
                .map(|player| (Digest::of(&player), Parcel::Hidden(Hidden { player, address, revision })));
            for (player, parcel) in added.chain(removed) {
                self.spent += size_of::<Post>();
                self.send(UnitId::Player(player), parcel);
            }
        }
        self.shown.insert(address, shown);
    }

    /// Gives its size.
    pub fn show_again(&mut self, address: Address) -> usize {
        let Some(shown) = self.shown_of(address) else { return 0 };
        let bytes = shown.bytes();
        self.shown.insert(address, shown);
        bytes
    }

    /// In a player's record. It says so again, in case a crash kept the news from the gateways.
    pub fn hide(&mut self, record: UnitId, hidden: Hidden) {
        self.set_viewing(record, hidden.address, false);
        self.broadcasts.push(Broadcast::Hidden(hidden));
    }

    /// In a player's record.
    pub fn set_viewing(&mut self, record: UnitId, address: Address, is_viewing: bool) {
        let now = self.now;
        let desk = self.change_desk(record);
        desk.shown.retain(|listed| *listed != address);
        desk.shown.extend(is_viewing.then_some(address));
        desk.shown.drain(..desk.shown.len().saturating_sub(SHOWN_PER_PLAYER));
        // A connection that is this new may have come after the news, and before this parcel.
        if is_viewing && desk.logins.iter().any(|(_, deadline)| *deadline > now) {
            self.ask_to_show(record, address);
        }
    }

    pub fn ask_to_show(&mut self, record: UnitId, address: Address) {
        self.posts.push(Post { route: vec![address, record.into()], parcel: Parcel::ShowAgain(address) });
    }
}

impl Engine {
    /// What gateways are to be shown once the next commit is made. Call it only when that is about to be built.
    pub fn take_shown(&mut self) -> impl Iterator<Item = Shown> + use<> {
        let (state, mut bytes) = (&mut self.state, 0);
        while bytes < REPEATED_BYTES_PER_COMMIT
            && let Some(id) = state.to_show_again.pop()
        {
            let Some(unit) = state.units.get(&id) else { continue };
            let addresses =
                Vec::from_iter(unit.members.iter().copied().map(Address::Entity).chain([id.into()]));
            bytes += addresses.into_iter().map(|address| state.show_again(address)).sum::<usize>();
        }
        std::mem::take(&mut state.shown).into_values()
    }
}
