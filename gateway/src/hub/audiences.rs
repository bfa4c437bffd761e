//! Finds the players that a broadcast is for: by name, by channel, or by what they are shown.

use std::{hash::Hash, sync::Arc};

use leasehold_proto::v1;
use leasehold_world::{
    Address, Doc, Map, Set,
    broadcast::{Broadcast, Hidden, Shown},
    limits::SHOWN_PER_PLAYER,
};

use super::{Hub, WatcherId};

pub struct Index<K>(Map<K, Set<WatcherId>>);

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<K: Hash + Eq + Clone> Index<K> {
    pub fn add(&mut self, key: &K, id: WatcherId) {
        self.0.entry(key.clone()).or_default().insert(id);
    }

    pub fn remove(&mut self, key: &K, id: WatcherId) {
        if self.0.get_mut(key).is_some_and(|ids| ids.swap_remove(&id) && ids.is_empty()) {
            self.0.swap_remove(key);
        }
    }

    fn of(&self, key: &K) -> impl Iterator<Item = WatcherId> + use<'_, K> {
        self.0.get(key).into_iter().flatten().copied()
    }
}

#[derive(Default)]
pub struct Audiences {
    pub names: Index<Arc<str>>,
    channels: Index<Arc<str>>,
    viewers: Index<Address>,
}

/// One connection's place in them.
#[derive(Default)]
pub struct Memberships {
    channels: Arc<[Arc<str>]>,
    /// The last revision of each, and whether it is still shown.
    revisions: Map<Address, (u64, bool)>,
    untold: Map<Address, Option<Doc>>,
}

impl Memberships {
    pub fn take_untold(&mut self) -> Vec<v1::Shown> {
        let told = |(address, state): (Address, Option<Doc>)| v1::Shown {
            address: address.to_string(),
            json: state.map(|state| state.json().into()),
        };
        self.untold.drain(..).map(told).collect()
    }
}

impl Audiences {
    pub fn set_channels(&mut self, id: WatcherId, own: &mut Memberships, channels: Arc<[Arc<str>]>) {
        own.channels.iter().for_each(|channel| self.channels.remove(channel, id));
        channels.iter().for_each(|channel| self.channels.add(channel, id));
        own.channels = channels;
    }

    pub fn forget(&mut self, id: WatcherId, name: &Arc<str>, own: &mut Memberships) {
        self.names.remove(name, id);
        self.set_channels(id, own, Arc::default());
        own.revisions.keys().for_each(|address| self.viewers.remove(address, id));
    }

    /// `None` hides it.
    fn show(
        &mut self,
        id: WatcherId,
        own: &mut Memberships,
        (address, revision): (Address, u64),
        state: Option<Doc>,
    ) {
        if own.revisions.get(&address).is_some_and(|(known, _)| *known >= revision) {
            return;
        }
        if own.revisions.len().is_multiple_of(4 * SHOWN_PER_PLAYER) {
            own.revisions.retain(|_, (_, is_shown)| *is_shown);
        }
        own.revisions.insert(address, (revision, state.is_some()));
        if state.is_some() {
            self.viewers.add(&address, id)
        } else {
            self.viewers.remove(&address, id)
        }
        own.untold.insert(address, state);
    }
}

impl Hub {
    pub(super) fn on_broadcast(&mut self, broadcast: Broadcast) {
        let Self { audiences, players, .. } = self;
        match broadcast {
            Broadcast::Channel(channel, event) => {
                audiences.channels.of(&channel).for_each(|id| players[&id].overhear(&event))
            }
            Broadcast::Dismiss(name, why) => {
                Vec::from_iter(audiences.names.of(&name))
                    .into_iter()
                    .for_each(|id| self.dismiss(id, why.clone().into()));
            }
            Broadcast::Shown(Shown { address, viewers, state }) => {
                let named = Set::from_iter(viewers.names.iter().flat_map(|name| audiences.names.of(name)));
                let dropped = Vec::from_iter(audiences.viewers.of(&address).filter(|id| !named.contains(id)));
                for id in named.iter().chain(&dropped) {
                    audiences.show(
                        *id,
                        &mut players[id].memberships,
                        (address, viewers.revision),
                        named.contains(id).then(|| state.clone()),
                    );
                }
            }
            Broadcast::Hidden(Hidden { player, address, revision }) => {
                for id in Vec::from_iter(audiences.names.of(&player)) {
                    audiences.show(id, &mut players[&id].memberships, (address, revision), None);
                }
            }
        }
    }
}
