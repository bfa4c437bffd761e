use std::{hash::Hash, sync::Arc};

use futures::{StreamExt, stream::BoxStream};
use leasehold_world::{Map, Set};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

const DELTA_ITEMS: usize = 4096;

/// Keys with their new values. `None` has left the map.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delta<K, V = ()>(pub Vec<(K, Option<V>)>);

struct State<K, V> {
    items: Map<K, V>,
    /// The keys that the follower has been told of.
    told: Set<K>,
    unsent: Set<K>,
    follower: u64,
}

/// A map of which another process keeps a copy. However slow that process is, what waits to be sent is
/// bounded by the two maps.
#[derive(Clone)]
pub struct SharedMap<K, V = ()> {
    state: Arc<Mutex<State<K, V>>>,
    changed: watch::Sender<()>,
}

impl<K, V> Default for SharedMap<K, V> {
    fn default() -> Self {
        let state =
            State { items: Map::default(), told: Set::default(), unsent: Set::default(), follower: 0 };
        Self { state: Arc::new(Mutex::new(state)), changed: watch::Sender::new(()) }
    }
}

impl<K: Copy + Eq + Hash + Send + 'static, V: Clone + PartialEq + Send + 'static> SharedMap<K, V> {
    /// An item that leaves and comes back is sent again.
    pub fn set(&self, key: K, value: Option<V>) {
        let mut state = self.state.lock();
        if state.items.get(&key) == value.as_ref() {
            return;
        }
        let is_news = value.is_some() || state.told.contains(&key);
        match value {
            Some(value) => state.items.insert(key, value),
            None => state.items.swap_remove(&key),
        };
        if !is_news {
            state.unsent.swap_remove(&key);
        } else if state.unsent.insert(key) && state.unsent.len() == 1 {
            self.changed.send_replace(());
        }
    }

    /// The whole map, and then its changes. It ends any stream that was taken before.
    pub fn follow(&self) -> BoxStream<'static, Delta<K, V>> {
        let follower = {
            let mut state = self.state.lock();
            state.unsent = state.items.keys().copied().collect();
            state.told.clear();
            state.follower += 1;
            state.follower
        };
        self.changed.send_replace(());
        let (state, mut changed) = (self.state.clone(), self.changed.subscribe());
        async_stream::stream! {
            loop {
                let Some(delta) = state.lock().take_delta(follower) else { break };
                if !delta.0.is_empty() {
                    yield delta;
                } else if changed.changed().await.is_err() {
                    break;
                }
            }
        }
        .boxed()
    }
}

impl<K: Copy + Eq + Hash, V: Clone> State<K, V> {
    fn take_delta(&mut self, follower: u64) -> Option<Delta<K, V>> {
        if follower != self.follower {
            return None;
        }
        let keys = self.unsent.drain(..self.unsent.len().min(DELTA_ITEMS));
        let delta: Vec<_> = keys.map(|key| (key, self.items.get(&key).cloned())).collect();
        for (key, value) in &delta {
            if value.is_some() {
                self.told.insert(*key)
            } else {
                self.told.swap_remove(key)
            };
        }
        Some(Delta(delta))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_follower_gets_the_whole_map_and_then_merged_changes() {
        let map = SharedMap::default();
        map.set(1, Some('a'));
        let mut old = map.follow();
        let mut new = map.follow();
        assert!(old.next().await.is_none());
        assert_eq!(new.next().await.unwrap().0, [(1, Some('a'))]);
        for (key, value) in [(2, Some('a')), (2, None), (1, None), (3, Some('a')), (3, Some('b'))] {
            map.set(key, value);
        }
        assert_eq!(new.next().await.unwrap().0, [(1, None), (3, Some('b'))]);
    }
}
