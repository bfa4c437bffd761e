use leasehold_cluster::links::Cost;
use leasehold_world::ChunkId;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use super::*;

const SIDE: i32 = 30;

fn square() -> impl Iterator<Item = ChunkId> {
    (0..SIDE).flat_map(|x| (0..SIDE).map(move |z| ChunkId::overworld(x, z)))
}

fn workers(count: u64) -> Vec<Incarnation> {
    (0..count).map(Incarnation).collect()
}

struct World {
    assignment: Assignment,
    balancer: Balancer,
    now: Instant,
}

impl World {
    fn placed_on(count: u64) -> Self {
        let (mut assignment, units) = (Assignment::default(), Vec::from_iter(square().map(UnitId::Chunk)));
        let scale = assignment.scale(&workers(count), &units);
        for unit in units {
            assignment.set(unit, assignment.choose(unit, &workers(count), scale));
        }
        Self { assignment, balancer: Balancer::default(), now: Instant::now() }
    }

    /// Gives the number of moves. Nothing is shunned, so only the thresholds keep units still.
    fn run(&mut self, seconds: u32, count: u64, mut cost: impl FnMut(ChunkId) -> u32) -> usize {
        let mut moved = 0;
        for _ in 0..seconds {
            self.now += Duration::from_secs(1);
            for chunk in square() {
                self.assignment.set_cost(chunk.into(), Cost { micros_per_second: cost(chunk), bytes: 0 });
            }
            let transfers =
                self.balancer.round(&mut self.assignment, &workers(count), |_, _, _| true, self.now);
            moved += transfers.iter().map(|transfer| transfer.units.len()).sum::<usize>();
        }
        moved
    }

    fn loads(&self, count: u64) -> Vec<u64> {
        let scale = self.assignment.scale(&workers(count), &[]);
        let mut loads = Vec::from_iter(workers(count).into_iter().map(|id| self.assignment.load(id, scale)));
        loads.sort_unstable();
        loads
    }

    fn chunks_on_a_border(&self) -> usize {
        let is_on_border = |unit: &UnitId| {
            let mut holders = neighbours(*unit).filter_map(|next| self.assignment.holder(next));
            holders.any(|holder| Some(holder) != self.assignment.holder(*unit))
        };
        square().map(UnitId::Chunk).filter(is_on_border).count()
    }
}

fn is_even(loads: &[u64]) -> bool {
    loads[0] >= loads[loads.len() - 1] * 3 / 4
}

fn town(chunk: ChunkId) -> u32 {
    if (20..26).contains(&chunk.x) && (20..26).contains(&chunk.z) { 40_000 } else { 10 }
}

#[test]
fn new_chunks_are_placed_evenly_and_beside_their_neighbours() {
    let mut world = World::placed_on(3);
    assert!(world.loads(3)[2] <= world.loads(3)[0] * 3 / 2 && world.chunks_on_a_border() <= 130);
    assert!(world.run(10, 3, |_| 0) < 60);
}

#[test]
fn a_new_worker_gets_its_share_at_once_and_nothing_else_moves() {
    let mut world = World::placed_on(2);
    let moved = world.run(1, 3, |_| 0);
    assert!((250..=310).contains(&moved), "{moved}");
    assert_eq!(world.assignment.held_by(Incarnation(2)).count(), moved);
    assert_eq!(world.run(10, 3, |_| 0), 0);
    assert!(world.chunks_on_a_border() <= 160, "{}", world.chunks_on_a_border());
}

#[test]
fn a_hot_area_is_broken_up_and_noise_then_moves_nothing() {
    let (mut world, mut random) = (World::placed_on(4), Xoshiro256PlusPlus::seed_from_u64(1));
    world.run(10, 4, town);
    assert!(is_even(&world.loads(4)), "{:?}", world.loads(4));
    assert!(world.chunks_on_a_border() <= 300, "{}", world.chunks_on_a_border());
    let mut noisy = |chunk| town(chunk) * random.random_range(70..=130) / 100;
    world.run(100, 4, &mut noisy);
    assert_eq!(world.run(200, 4, &mut noisy), 0);
}

#[test]
fn a_short_burst_moves_nothing() {
    let mut world = World::placed_on(2);
    world.run(10, 2, |_| 500);
    assert_eq!(world.run(2, 2, |chunk| 500 + town(chunk) / 4) + world.run(10, 2, |_| 500), 0);
}

#[test]
fn chunks_that_are_hotter_than_a_share_get_a_worker_each_and_stay_there() {
    let (mut world, mut random) = (World::placed_on(1), Xoshiro256PlusPlus::seed_from_u64(1));
    let giants = [ChunkId::overworld(3, 3), ChunkId::overworld(3, 4)];
    let mut cost = |chunk| if giants.contains(&chunk) { random.random_range(600_000..900_000) } else { 200 };
    world.run(20, 4, &mut cost);
    let [first, second] = giants.map(|chunk| world.assignment.holder(chunk.into()).unwrap());
    assert_ne!(first, second);
    assert!([first, second].iter().all(|holder| world.assignment.held_by(*holder).count() < 20));
    assert!(is_even(&world.loads(4)[..2]), "{:?}", world.loads(4));
    assert_eq!(world.run(100, 4, &mut cost), 0);
}
