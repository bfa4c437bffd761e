//! Finds the moves that even out load: neighbours together, as few as will do, and none for mere noise.

use std::{
    cmp::Reverse,
    collections::VecDeque,
    time::{Duration, Instant},
};

use leasehold_world::{Incarnation, Map, UnitId};

use crate::assignment::{Assignment, HEAVIEST_BASE, Scale, neighbours};

/// A worker gives up units only if it has this part of its load more than the idlest, and at least this much.
const IMBALANCE_DIVISOR: u64 = 4;
const LEAST_IMBALANCE: u64 = 3 * HEAVIEST_BASE;
/// Less load than this is not worth moving.
const LEAST_TRANSFER: u64 = HEAVIEST_BASE;
/// How long an imbalance must last, unless the idlest worker has under this part of its share.
const PATIENCE: Duration = Duration::from_secs(2);
const VACANCY_DIVISOR: u64 = 4;
/// How long a unit keeps away from a worker that it has left, or that failed to prepare it.
const SHUNNING: Duration = Duration::from_secs(30);
const MOVES_PER_ROUND: usize = 4096;

pub struct Transfer {
    pub from: Incarnation,
    pub to: Incarnation,
    pub units: Vec<UnitId>,
}

#[derive(Default)]
pub struct Balancer {
    uneven_since: Option<Instant>,
    shunned: Map<(UnitId, Incarnation), Instant>,
}

impl Balancer {
    pub fn shun(&mut self, unit: UnitId, worker: Incarnation, now: Instant) {
        self.shunned.insert((unit, worker), now + SHUNNING);
    }

    pub fn shuns(&self, unit: UnitId, worker: Incarnation, now: Instant) -> bool {
        self.shunned.get(&(unit, worker)).is_some_and(|until| *until > now)
    }

    /// Makes the transfers in the assignment, and gives them. `workers` must not be empty.
    pub fn round(
        &mut self,
        assignment: &mut Assignment,
        workers: &[Incarnation],
        may_move: impl Fn(UnitId, Incarnation, Incarnation) -> bool,
        now: Instant,
    ) -> Vec<Transfer> {
        self.shunned.retain(|_, until| *until > now);
        let (scale, mut transfers, mut room) = (assignment.scale(workers, &[]), Vec::new(), MOVES_PER_ROUND);
        let may_go = |unit, from, to| may_move(unit, from, to) && !self.shunned.contains_key(&(unit, to));
        while room > 0 {
            let Some(mut transfer) = next_transfer(assignment, workers, scale, may_go) else {
                self.uneven_since = None;
                break;
            };
            let has_lasted = now - *self.uneven_since.get_or_insert(now) >= PATIENCE;
            let is_vacant = assignment.load(transfer.to, scale) < scale.share / VACANCY_DIVISOR;
            if !has_lasted && !is_vacant && transfers.is_empty() {
                break;
            }
            transfer.units.truncate(room);
            room -= transfer.units.len();
            transfer.units.iter().for_each(|unit| _ = assignment.set(*unit, Some(transfer.to)));
            transfers.push(transfer);
        }
        transfers
    }
}

/// To the idlest worker, from the busiest that has anything to spare.
fn next_transfer(
    assignment: &Assignment,
    workers: &[Incarnation],
    scale: Scale,
    may_go: impl Fn(UnitId, Incarnation, Incarnation) -> bool,
) -> Option<Transfer> {
    let mut loads = Vec::from_iter(workers.iter().map(|worker| (assignment.load(*worker, scale), *worker)));
    loads.sort_by_key(|(load, _)| Reverse(*load));
    let (least, to) = loads.pop()?;
    let is_uneven = |(load, _): &(u64, _)| load - least >= LEAST_IMBALANCE.max(load / IMBALANCE_DIVISOR);
    loads.into_iter().take_while(is_uneven).find_map(|(load, from)| {
        let gap = load - least;
        // One unit that is heavier than a share leaves all other workers below theirs.
        let surplus = load.checked_sub(scale.share).filter(|surplus| *surplus >= LEAST_TRANSFER);
        let wanted = surplus.map_or(gap / 2, |surplus| surplus.min(scale.share - least));
        let movable = assignment.costs_on(from).filter(|(unit, _)| may_go(*unit, from, to));
        let movable = Map::from_iter(movable.map(|(unit, cost)| (unit, scale.weight(cost))));
        // Whatever moves at least halves the gap, so it has no reason to come back.
        let heaviest =
            movable.iter().filter(|(_, weight)| **weight <= gap * 3 / 4).max_by_key(|(_, weight)| **weight);
        let alone = heaviest.map(|(unit, weight)| (vec![*unit], *weight))?;
        let patch =
            carve(movable, wanted, |unit| neighbours(unit).any(|next| assignment.holder(next) == Some(to)));
        let (units, weight) = if patch.1 < wanted / 2 && alone.1 > patch.1 { alone } else { patch };
        (weight >= LEAST_TRANSFER).then_some(Transfer { from, to, units })
    })
}

/// A patch of about the wanted weight, and that weight. It grows from the border with its receiver, or from
/// a corner if there is none.
fn carve(
    mut movable: Map<UnitId, u64>,
    wanted: u64,
    is_on_border: impl Fn(UnitId) -> bool,
) -> (Vec<UnitId>, u64) {
    let mut by_position = Vec::from_iter(movable.keys().copied());
    by_position.sort_unstable();
    let mut frontier = VecDeque::from_iter(by_position.iter().copied().filter(|unit| is_on_border(*unit)));
    let (mut corners, mut units, mut taken) = (by_position.into_iter(), Vec::new(), 0);
    while taken < wanted
        && let Some(unit) = frontier.pop_front().or_else(|| corners.next())
    {
        let Some(weight) = movable.swap_remove(&unit) else { continue };
        if taken + weight / 2 <= wanted && taken + weight <= wanted * 3 / 2 {
            units.push(unit);
            taken += weight;
        } else if taken >= wanted * 3 / 4 {
            break;
        }
        frontier.extend(neighbours(unit).filter(|next| movable.contains_key(next)));
    }
    (units, taken)
}

#[cfg(test)]
mod tests;
