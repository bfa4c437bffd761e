//! Rectangles in whole units, so that a gap is exact.

use leasehold_world::{Bounds, DVec2, DVec3, limits::COORDINATE};
use serde::{Deserialize, Serialize};

const AXES: [usize; 2] = [0, 1];

/// A rectangle of the x,z plane, with its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plot {
    /// As (x, z).
    pub min: [i64; 2],
    pub max: [i64; 2],
}

impl Plot {
    /// The smallest that holds the square.
    pub fn around(centre: DVec2, radius: u32) -> Self {
        Self::covering(centre - f64::from(radius), centre + f64::from(radius))
    }

    pub(crate) fn covering(low: DVec2, high: DVec2) -> Self {
        Self { min: low.floor().as_i64vec2().into(), max: high.ceil().as_i64vec2().into() }
    }

    pub fn low(self) -> DVec2 {
        self.min.map(|edge| edge as f64).into()
    }

    pub fn high(self) -> DVec2 {
        self.max.map(|edge| edge as f64).into()
    }

    pub fn centre(self) -> DVec2 {
        self.low().midpoint(self.high())
    }

    /// Zero inside.
    pub fn distance(self, point: DVec2) -> f64 {
        point.max(self.low()).min(self.high()).distance(point)
    }

    pub fn contains(self, point: DVec2) -> bool {
        self.distance(point) == 0.0
    }

    /// The room between two, along the axis that has more of it. It is below zero if they overlap.
    pub fn gap_to(self, other: Self) -> i64 {
        self.gap_along(0, other).max(self.gap_along(1, other))
    }

    /// The column above and below it.
    pub fn bounds(self) -> Bounds {
        let (low, high) = (self.low(), self.high());
        Bounds { min: DVec3::new(low.x, -COORDINATE, low.y), max: DVec3::new(high.x, COORDINATE, high.y) }
    }

    pub(crate) fn sides(self) -> [i64; 2] {
        AXES.map(|axis| self.max[axis] - self.min[axis])
    }

    pub(crate) fn grown(self, by: i64) -> Self {
        Self { min: self.min.map(|edge| edge - by), max: self.max.map(|edge| edge + by) }
    }

    pub(crate) fn moved(self, by: [i64; 2]) -> Self {
        Self {
            min: AXES.map(|axis| self.min[axis] + by[axis]),
            max: AXES.map(|axis| self.max[axis] + by[axis]),
        }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            min: AXES.map(|axis| self.min[axis].min(other.min[axis])),
            max: AXES.map(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    pub(crate) fn intersection(self, other: Self) -> Option<Self> {
        self.overlaps(other).then(|| Self {
            min: AXES.map(|axis| self.min[axis].max(other.min[axis])),
            max: AXES.map(|axis| self.max[axis].min(other.max[axis])),
        })
    }

    /// Touching is not overlapping.
    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.gap_to(other) < 0
    }

    /// `share` is from 0 to 1 along each axis.
    pub(crate) fn point_at(self, share: [f64; 2]) -> DVec2 {
        self.low() + (self.high() - self.low()) * DVec2::from(share)
    }

    /// Itself with as much of `wanted` as sides of that length allow, shared fairly between two ends.
    pub(crate) fn extended(mut self, wanted: Self, longest_side: i64) -> Self {
        for axis in AXES {
            let spare = (longest_side - self.sides()[axis]).max(0);
            let below = (self.min[axis] - wanted.min[axis]).max(0);
            let above = (wanted.max[axis] - self.max[axis]).max(0);
            let below = below.min((spare / 2).max(spare - above));
            self.min[axis] -= below;
            self.max[axis] += above.min(spare - below);
        }
        self
    }

    /// Gives way to each barrier on one side, without giving up any of `core`, and keeps `anchor` if it can.
    /// `None` if a barrier overlaps the core.
    pub(crate) fn cut(mut self, core: Self, anchor: DVec2, mut barriers: Vec<Self>) -> Option<Self> {
        // A cut for a near barrier often clears those behind and beside it.
        barriers.sort_by_key(|barrier| {
            AXES.map(|axis| core.gap_along(axis, *barrier).max(0)).iter().sum::<i64>()
        });
        for barrier in barriers {
            if self.overlaps(barrier) {
                let cuts = AXES.into_iter().filter_map(|axis| self.cut_along(axis, core, barrier));
                self = cuts.max_by_key(|cut| (cut.contains(anchor), cut.sides().iter().product::<i64>()))?;
            }
        }
        Some(self)
    }

    /// Moves along x and then along z, each time up to the first barrier.
    pub(crate) fn slid(mut self, by: [i64; 2], barriers: &[Self]) -> Self {
        for axis in AXES {
            let is_ahead = |barrier: &&Self| {
                let is_on_that_side = if by[axis] > 0 {
                    barrier.max[axis] > self.max[axis]
                } else {
                    barrier.min[axis] < self.min[axis]
                };
                is_on_that_side && self.gap_along(1 - axis, **barrier) < 0
            };
            let rooms = barriers.iter().filter(is_ahead).map(|barrier| self.gap_along(axis, *barrier).max(0));
            let mut step = [0; 2];
            step[axis] = by[axis].signum() * rooms.fold(by[axis].abs(), i64::min);
            self = self.moved(step);
        }
        self
    }

    fn gap_along(self, axis: usize, other: Self) -> i64 {
        (other.min[axis] - self.max[axis]).max(self.min[axis] - other.max[axis])
    }

    fn cut_along(mut self, axis: usize, core: Self, barrier: Self) -> Option<Self> {
        if barrier.min[axis] >= core.max[axis] {
            self.max[axis] = barrier.min[axis];
        } else if barrier.max[axis] <= core.min[axis] {
            self.min[axis] = barrier.max[axis];
        } else {
            return None;
        }
        Some(self)
    }
}
