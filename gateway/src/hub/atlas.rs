//! Finds the entities near a point, in a few runs of memory.

use leasehold_proto::scene::Pose;
use leasehold_world::{Map, Space};

/// An entity's place, in the hundredths that poses are in.
#[derive(Clone, Copy)]
struct Spot {
    /// A strip of the space along the x axis.
    row: i64,
    x: i64,
    slot: usize,
}

/// The spots of each space, by row and then by x.
#[derive(Default)]
pub struct Atlas {
    spaces: Map<Space, Vec<Spot>>,
    /// How far a search goes, and the width of a row.
    reach: i64,
}

impl Atlas {
    pub fn clear(&mut self, reach: i64) {
        self.reach = reach.max(1);
        self.spaces.retain(|_, spots| !spots.is_empty());
        self.spaces.values_mut().for_each(Vec::clear);
    }

    pub fn add(&mut self, slot: usize, space: Space, Pose { at: [x, _, z], .. }: Pose) {
        self.spaces.entry(space).or_default().push(Spot { row: z.div_euclid(self.reach), x, slot });
    }

    /// Call it after the last [`add`](Self::add).
    pub fn sort(&mut self) {
        self.spaces.values_mut().for_each(|spots| spots.sort_unstable_by_key(Spot::key));
    }

    /// The slots of all that is within reach on both axes, and of some that is up to twice as far.
    pub fn around(&self, space: Space, Pose { at: [x, _, z], .. }: Pose) -> impl Iterator<Item = usize> {
        let spots = self.spaces.get(&space).map_or(&[][..], Vec::as_slice);
        let (middle, reach) = (z.div_euclid(self.reach), self.reach);
        let before = move |row, x| spots.partition_point(|spot| spot.key() < Spot { row, x, slot: 0 }.key());
        (middle - 1..=middle + 1)
            .flat_map(move |row| &spots[before(row, x - reach)..before(row, x + reach + 1)])
            .map(|spot| spot.slot)
    }
}

impl Spot {
    /// One number, since comparing a pair takes a branch that cannot be predicted.
    fn key(&self) -> i128 {
        (i128::from(self.row) << 64) + i128::from(self.x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_all_within_reach_and_nothing_far_or_in_another_space() {
        let pose = |x, z| Pose { at: [x, 0, z], heading: 0 };
        let mut places = Vec::from_iter((-25..25).flat_map(|x| (-25..25).map(move |z| (x, z))));
        places.push((1 << 32, 0));
        let mut atlas = Atlas::default();
        atlas.clear(10);
        for (slot, (x, z)) in places.iter().enumerate().rev() {
            atlas.add(slot, Space::Overworld, pose(*x, *z));
            atlas.add(usize::MAX, Space::Scratch(1), pose(*x, *z));
        }
        atlas.sort();
        for (x, z) in [(0, 0), (-1, -1), (9, 10), (-10, -11)] {
            let distance = |place: &(i64, i64)| (place.0 - x).abs().max((place.1 - z).abs());
            let found = Vec::from_iter(
                atlas.around(Space::Overworld, pose(x, z)).map(|slot| distance(&places[slot])),
            );
            assert_eq!(found.iter().filter(|distance| **distance <= 10).count(), 21 * 21);
            assert!(found.iter().all(|distance| *distance < 20));
        }
    }
}
