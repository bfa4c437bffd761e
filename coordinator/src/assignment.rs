//! Which worker gets which unit: neighbours together, load even, and as few moves as will do.

use leasehold_world::{ChunkId, Incarnation, Map, Set, UnitId};

/// A worker may hold this much more than its share, to keep neighbours together.
const SLACK_DIVISOR: usize = 8;
/// Chunks move only when loads differ by more than this much of a share, so that they do not swing.
const IMBALANCE_DIVISOR: usize = 3;
const MOVES_PER_ROUND: usize = 512;

/// The wanted leases.
#[derive(Debug, Default)]
pub struct Assignment {
    holders: Map<UnitId, Incarnation>,
    held: Map<Incarnation, Set<UnitId>>,
}

impl Assignment {
    pub fn holder(&self, unit: UnitId) -> Option<Incarnation> {
        self.holders.get(&unit).copied()
    }

    pub fn workers(&self) -> impl Iterator<Item = Incarnation> {
        self.held.keys().copied()
    }

    pub fn held_by(&self, worker: Incarnation) -> impl Iterator<Item = UnitId> {
        self.held.get(&worker).into_iter().flatten().copied()
    }

    /// Gives the holder before.
    pub fn set(&mut self, unit: UnitId, holder: Option<Incarnation>) -> Option<Incarnation> {
        let before = self.holders.swap_remove(&unit);
        if let Some(before) = before {
            self.held[&before].swap_remove(&unit);
            if self.held[&before].is_empty() {
                self.held.swap_remove(&before);
            }
        }
        if let Some(holder) = holder {
            self.holders.insert(unit, holder);
            self.held.entry(holder).or_default().insert(unit);
        }
        before
    }

    fn load(&self, worker: Incarnation) -> usize {
        self.held.get(&worker).map_or(0, Set::len)
    }

    /// The load that no worker should pass once `new` more units are placed. `workers` must not be empty.
    pub fn ceiling(&self, workers: &[Incarnation], new: usize) -> usize {
        let share =
            (new + workers.iter().map(|worker| self.load(*worker)).sum::<usize>()).div_ceil(workers.len());
        share + share / SLACK_DIVISOR
    }

    pub fn choose(&self, unit: UnitId, workers: &[Incarnation], ceiling: usize) -> Option<Incarnation> {
        let around: Vec<_> = unit
            .chunk()
            .into_iter()
            .flat_map(ChunkId::neighbours)
            .filter_map(|chunk| self.holder(chunk.into()))
            .collect();
        workers.iter().copied().min_by_key(|&worker| {
            let load = self.load(worker);
            let neighbours = around.iter().filter(|holder| **holder == worker).count();
            (load >= ceiling, std::cmp::Reverse(neighbours), load)
        })
    }

    /// Some moves from the busiest worker to the idlest, if they are far enough apart.
    pub fn rebalance(
        &self,
        workers: &[Incarnation],
        may_move: impl Fn(UnitId) -> bool,
    ) -> Option<(Vec<UnitId>, Incarnation)> {
        let busiest = *workers.iter().max_by_key(|worker| self.load(**worker))?;
        let idlest = *workers.iter().min_by_key(|worker| self.load(**worker))?;
        let share = workers.iter().map(|worker| self.load(*worker)).sum::<usize>().div_ceil(workers.len());
        let gap = self.load(busiest) - self.load(idlest);
        if gap <= (share / IMBALANCE_DIVISOR).max(2) {
            return None;
        }
        let surplus = (self.load(busiest) - share).max(1);
        let count = surplus.min(share - self.load(idlest)).min(MOVES_PER_ROUND);
        // In order of position, so that what moves is one strip.
        let mut units: Vec<_> = self.held_by(busiest).filter(|unit| may_move(*unit)).collect();
        units.sort_unstable();
        units.truncate(count);
        Some((units, idlest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square(side: i32) -> Vec<UnitId> {
        (0..side).flat_map(|x| (0..side).map(move |z| ChunkId::overworld(x, z).into())).collect()
    }

    fn placed(workers: &[Incarnation]) -> Assignment {
        let mut assignment = Assignment::default();
        let ceiling = assignment.ceiling(workers, 900);
        for unit in square(30) {
            assignment.set(unit, assignment.choose(unit, workers, ceiling));
        }
        assignment
    }

    #[test]
    fn neighbours_stay_together_and_load_is_even() {
        let workers = [1, 2, 3].map(Incarnation);
        let assignment = placed(&workers);
        assert!(workers.iter().all(|worker| (220..=340).contains(&assignment.load(*worker))));
        let on_border = |unit: &&UnitId| {
            let mut holders =
                unit.chunk().unwrap().neighbours().filter_map(|chunk| assignment.holder(chunk.into()));
            holders.any(|holder| Some(holder) != assignment.holder(**unit))
        };
        assert!(square(30).iter().filter(on_border).count() <= 130);
    }

    #[test]
    fn a_new_worker_gets_its_share_and_nothing_else_moves() {
        let workers = [1, 2, 3].map(Incarnation);
        let mut assignment = placed(&workers[..2]);
        let mut moved = 0;
        while let Some((units, to)) = assignment.rebalance(&workers, |_| true) {
            moved += units.len();
            for unit in units {
                assignment.set(unit, Some(to));
            }
        }
        assert!((250..=300).contains(&moved), "{moved}");
        assert_eq!(assignment.load(workers[2]), moved);
    }
}
