use std::{
    cell::Cell,
    hash::Hash,
    ops::{Deref, DerefMut, Index, IndexMut},
};

use leasehold_world::Map;

/// A map that finds the key it was last asked for, and the one after that, without hashing. A step asks for
/// its own entity and unit many times, and a tick goes through the units in order.
pub struct Recent<K, V> {
    map: Map<K, V>,
    last: Cell<usize>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { map: Map::default(), last: Cell::new(0) }
    }
}

impl<K: Hash + Eq, V> Recent<K, V> {
    #[inline]
    pub fn get_index_of(&self, key: &K) -> Option<usize> {
        let is_at = |index| self.map.get_index(index).is_some_and(|(found, _)| found == key);
        if !is_at(self.last.get()) {
            let next = self.last.get() + 1;
            self.last.set(if is_at(next) { next } else { self.map.get_index_of(key)? });
        }
        Some(self.last.get())
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.get_index_of(key).map(|index| &self.map[index])
    }

    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.get_index_of(key).map(|index| &mut self.map[index])
    }

    #[inline]
    pub fn contains_key(&self, key: &K) -> bool {
        self.get_index_of(key).is_some()
    }
}

impl<K: Hash + Eq, V> Index<&K> for Recent<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: &K) -> &V {
        self.get(key).expect("it is held")
    }
}

impl<K: Hash + Eq, V> IndexMut<&K> for Recent<K, V> {
    #[inline]
    fn index_mut(&mut self, key: &K) -> &mut V {
        self.get_mut(key).expect("it is held")
    }
}

impl<K, V> Index<usize> for Recent<K, V> {
    type Output = V;

    fn index(&self, index: usize) -> &V {
        &self.map[index]
    }
}

impl<K, V> IndexMut<usize> for Recent<K, V> {
    fn index_mut(&mut self, index: usize) -> &mut V {
        &mut self.map[index]
    }
}

impl<K, V> Deref for Recent<K, V> {
    type Target = Map<K, V>;

    fn deref(&self) -> &Map<K, V> {
        &self.map
    }
}

impl<K, V> DerefMut for Recent<K, V> {
    fn deref_mut(&mut self) -> &mut Map<K, V> {
        &mut self.map
    }
}
