use std::{hash::Hash, sync::Arc};

use futures::{StreamExt, stream::BoxStream};
use leasehold_world::{Map, Set};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

const DELTA_ITEMS: usize = 4096;

/// Items that came into a set (`true`) or left it (`false`).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetDelta<T>(pub Vec<(T, bool)>);

struct State<T> {
    items: Set<T>,
    /// The items that the follower has been told of.
    told: Set<T>,
    unsent: Map<T, bool>,
    follower: u64,
}

/// A set of which another process keeps a copy. However slow that process is, what waits to be sent is
/// bounded by the two sets.
#[derive(Clone)]
pub struct SharedSet<T> {
    state: Arc<Mutex<State<T>>>,
    changed: watch::Sender<()>,
}

impl<T> Default for SharedSet<T> {
    fn default() -> Self {
        let state =
            State { items: Set::default(), told: Set::default(), unsent: Map::default(), follower: 0 };
        Self { state: Arc::new(Mutex::new(state)), changed: watch::Sender::new(()) }
    }
}

impl<T: Copy + Eq + Hash + Send + 'static> SharedSet<T> {
    /// An item that leaves and comes back is sent as added again.
    pub fn set(&self, item: T, present: bool) {
        let mut state = self.state.lock();
        let changed = if present { state.items.insert(item) } else { state.items.swap_remove(&item) };
        if changed && (present || state.told.contains(&item)) {
            state.unsent.insert(item, present);
            self.changed.send_replace(());
        } else if changed {
            state.unsent.swap_remove(&item);
        }
    }

    /// The whole set, and then its changes. It ends any stream that was taken before.
    pub fn follow(&self) -> BoxStream<'static, SetDelta<T>> {
        let follower = {
            let mut state = self.state.lock();
            state.unsent = state.items.iter().map(|item| (*item, true)).collect();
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

impl<T: Copy + Eq + Hash> State<T> {
    fn take_delta(&mut self, follower: u64) -> Option<SetDelta<T>> {
        if follower != self.follower {
            return None;
        }
        let delta: Vec<_> = self.unsent.drain(..self.unsent.len().min(DELTA_ITEMS)).collect();
        for &(item, present) in &delta {
            if present {
                self.told.insert(item);
            } else {
                self.told.swap_remove(&item);
            }
        }
        Some(SetDelta(delta))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_follower_gets_the_whole_set_and_then_merged_changes() {
        let set = SharedSet::default();
        set.set(1, true);
        let mut old = set.follow();
        let mut new = set.follow();
        assert!(old.next().await.is_none());
        assert_eq!(new.next().await.unwrap().0, [(1, true)]);
        for (item, present) in [(2, true), (2, false), (1, false), (3, true)] {
            set.set(item, present);
        }
        assert_eq!(new.next().await.unwrap().0, [(1, false), (3, true)]);
    }
}
