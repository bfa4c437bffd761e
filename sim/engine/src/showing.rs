//! Private state that is shown to named players. Each change goes to all gateways, and a player's record lists
//! what is to be sent again to a new connection.

use std::sync::Arc;

use leasehold_world::{
    Address, Digest, Doc, UnitId,
    broadcast::{Broadcast, Shown, Viewers},
    limits::SHOWN_PER_PLAYER,
    parcel::{Parcel, Post},
};

use crate::state::State;

/// Revisions follow the clock, so that they go on rising when all viewers have been taken off for a while.
const REVISIONS_PER_MS: u64 = 1000;

impl State {
    fn shown(&self, address: Address) -> Option<Shown> {
        let (viewers, state) = match address {
            Address::Entity(id) => {
                let soul = &self.entities.get(&id)?.soul;
                (soul.viewers.as_deref()?, Some(&soul.private))
            }
            Address::Unit(unit) => {
                let desk = &self.units[&unit].desk;
                (desk.viewers.as_deref()?, desk.state.as_ref())
            }
        };
        Some(Shown { address, viewers: viewers.clone(), state: state.cloned().unwrap_or_else(Doc::null) })
    }

    /// Call it when the viewers or the state have changed, or the entity is gone.
    pub fn publish(&mut self, address: Address, before: Viewers) {
        self.last_shown = (self.now.0 * REVISIONS_PER_MS).max(self.last_shown.max(before.revision) + 1);
        let mut shown =
            self.shown(address).unwrap_or(Shown { address, viewers: Viewers::default(), state: Doc::null() });
        shown.viewers.revision = self.last_shown;
        if !shown.viewers.names.is_empty() {
            let viewers = Some(shown.viewers.clone().into());
            match address {
                Address::Entity(id) => self.change_soul(id).viewers = viewers,
                Address::Unit(unit) => self.change_desk(unit).viewers = viewers,
            }
        }
        let (old, new) = (&before.names, &shown.viewers.names);
        for (names, others, is_viewing) in
            [(new, old, true), (old, new, false)].into_iter().filter(|_| !Arc::ptr_eq(old, new))
        {
            for name in names.iter().filter(|name| others.binary_search(name).is_err()) {
                self.send(UnitId::Player(Digest::of(name)), Parcel::Viewing(address, is_viewing));
            }
        }
        self.broadcasts.push(Broadcast::Shown(shown));
    }

    pub fn show_again(&mut self, address: Address) {
        self.broadcasts.extend(self.shown(address).map(Broadcast::Shown));
    }

    /// For gateways that may have missed a change.
    pub fn show_unit_again(&mut self, id: UnitId) {
        let members = self.units[&id].members.iter().map(|member| Address::Entity(*member));
        let shown = Vec::from_iter(members.chain([id.into()]).filter_map(|address| self.shown(address)));
        self.broadcasts.extend(shown.into_iter().map(Broadcast::Shown));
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
