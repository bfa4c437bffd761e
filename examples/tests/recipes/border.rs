//! Puts players on both sides of a border between two workers.

use std::time::Duration;

use leasehold::{DVec3, Game, Space};
use leasehold_testkit::{TestPlayer, TestWorld};

pub fn is_border<G: Game>(world: &TestWorld<G>, point: DVec3) -> bool {
    let worker_at = |position| world.worker_of(world.plan().grid.chunk_of(Space::Overworld, position));
    worker_at(point - DVec3::X).zip(worker_at(point + DVec3::X)).is_some_and(|(west, east)| west != east)
}

/// Walks each player to its offset from a point on the line `z` that has one worker to its west and another to its
/// east. Gives that point.
pub fn walk_to_border<G: Game>(
    world: &TestWorld<G>,
    z: f64,
    players: &[(&TestPlayer<G>, f64)],
    steer: fn(DVec3) -> G::Input,
) -> DVec3 {
    // Walking loads other chunks, which may move the border.
    let mut border = DVec3::new(0.0, 0.0, z);
    loop {
        let near = [0.0, 1.0, -1.0, 2.0, -2.0]
            .map(|chunks| border + DVec3::X * world.plan().grid.chunk_size * chunks);
        border = near.into_iter().find(|point| is_border(world, *point)).expect("two workers share the line");
        players.iter().for_each(|(player, offset)| player.walk_to(border + DVec3::X * *offset, steer));
        world.advance(Duration::from_secs(8));
        if is_border(world, border) {
            return border;
        }
    }
}
