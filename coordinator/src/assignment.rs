//! Which worker is meant to have which unit, and what that loads it with.
//!
//! Loads are in microseconds of work for each second.

use std::cmp::Reverse;

use leasehold_cluster::links::Cost;
use leasehold_world::{ChunkId, Incarnation, Map, UnitId};

/// A worker may be given this part more than its share, to keep neighbours together.
const SLACK_DIVISOR: u64 = 8;
/// Merely holding its share of the units counts as this load. So a quiet world is spread by count, whatever
/// the noise in its small costs, and a busy one by cost.
const LOAD_OF_HOLDING: u64 = 50_000;
/// But a single unit counts for no more than this.
pub const HEAVIEST_BASE: u64 = 5_000;

#[derive(Debug, Default)]
struct Held {
    units: Map<UnitId, Cost>,
    micros: u64,
}

/// How the units weigh just now.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// What each weighs beside its cost.
    base: u64,
    /// Each worker's, if all were even.
    pub share: u64,
}

impl Scale {
    pub fn weight(self, cost: Cost) -> u64 {
        self.base + u64::from(cost.micros_per_second)
    }
}

/// A unit that is being moved already counts for the worker that it is going to.
#[derive(Debug, Default)]
pub struct Assignment {
    holders: Map<UnitId, Incarnation>,
    held: Map<Incarnation, Held>,
}

impl Assignment {
    pub fn holder(&self, unit: UnitId) -> Option<Incarnation> {
        self.holders.get(&unit).copied()
    }

    pub fn workers(&self) -> impl Iterator<Item = Incarnation> {
        self.held.keys().copied()
    }

    pub fn held_by(&self, worker: Incarnation) -> impl Iterator<Item = UnitId> {
        self.costs_on(worker).map(|(unit, _)| unit)
    }

    pub fn costs_on(&self, worker: Incarnation) -> impl Iterator<Item = (UnitId, Cost)> {
        self.held.get(&worker).into_iter().flat_map(|held| &held.units).map(|(unit, cost)| (*unit, *cost))
    }

    pub fn cost(&self, unit: UnitId) -> Cost {
        self.holder(unit).map_or(Cost::default(), |holder| self.held[&holder].units[&unit])
    }

    pub fn set_cost(&mut self, unit: UnitId, cost: Cost) {
        let Some(holder) = self.holder(unit) else { return };
        let held = &mut self.held[&holder];
        let before = std::mem::replace(&mut held.units[&unit], cost);
        held.micros = held.micros + u64::from(cost.micros_per_second) - u64::from(before.micros_per_second);
    }

    /// Gives the holder before. The unit's cost goes with it.
    pub fn set(&mut self, unit: UnitId, holder: Option<Incarnation>) -> Option<Incarnation> {
        let (before, mut cost) = (self.holders.swap_remove(&unit), Cost::default());
        if let Some(before) = before {
            let held = &mut self.held[&before];
            cost = held.units.swap_remove(&unit).expect("both maps have each unit");
            held.micros -= u64::from(cost.micros_per_second);
            if held.units.is_empty() {
                self.held.swap_remove(&before);
            }
        }
        if let Some(holder) = holder {
            self.holders.insert(unit, holder);
            let held = self.held.entry(holder).or_default();
            held.units.insert(unit, cost);
            held.micros += u64::from(cost.micros_per_second);
        }
        before
    }

    pub fn load(&self, worker: Incarnation, scale: Scale) -> u64 {
        self.held.get(&worker).map_or(0, |held| held.micros + scale.base * held.units.len() as u64)
    }

    /// For when the workers have been given the `incoming` units too. `workers` must not be empty.
    pub fn scale(&self, workers: &[Incarnation], incoming: &[UnitId]) -> Scale {
        let held = || workers.iter().filter_map(|worker| self.held.get(worker));
        let count = (incoming.len() + held().map(|held| held.units.len()).sum::<usize>()) as u64;
        let costs = incoming.iter().map(|unit| u64::from(self.cost(*unit).micros_per_second));
        let (micros, workers) =
            (costs.chain(held().map(|held| held.micros)).sum::<u64>(), workers.len() as u64);
        let base = (LOAD_OF_HOLDING * workers / count.max(1)).clamp(1, HEAVIEST_BASE);
        Scale { base, share: (micros + base * count).div_ceil(workers) }
    }

    /// The worker with the most of its neighbours among those that have room, or else the idlest.
    pub fn choose(&self, unit: UnitId, workers: &[Incarnation], scale: Scale) -> Option<Incarnation> {
        let around = Vec::from_iter(neighbours(unit).filter_map(|chunk| self.holder(chunk)));
        let share = scale.share.next_multiple_of(scale.base);
        let (ceiling, weight) = (share + share / SLACK_DIVISOR, scale.weight(self.cost(unit)));
        workers.iter().copied().min_by_key(|&worker| {
            let (load, near) =
                (self.load(worker, scale), around.iter().filter(|holder| **holder == worker).count());
            (Reverse((load + weight <= ceiling).then_some(near)), load)
        })
    }
}

pub fn neighbours(unit: UnitId) -> impl Iterator<Item = UnitId> {
    unit.chunk().into_iter().flat_map(ChunkId::neighbours).map(UnitId::Chunk)
}
