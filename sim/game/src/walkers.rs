//! The rules that hold in scratch spaces, in place of the game's: the work of `bench fanout`.

use std::f64::consts::{PI, TAU};

use leasehold_world::{DVec3, Space};
use rand::{RngExt, SeedableRng};

use crate::{EntityContext, Game, Random, Site, Spawn};

const SPEED: f64 = 5.0;
const LARGEST_TURN: f64 = 0.3;

/// Each avatar walks at random inside a square, over rolling ground. The low 16 bits of the space's number
/// are the square's side. A player's name is `SPACE/NUMBER`, of which the second seeds where it starts.
pub struct Walkers;

fn side_of(space: u32) -> f64 {
    f64::from(space as u16).max(1.0)
}

fn on_ground(x: f64, z: f64) -> DVec3 {
    DVec3::new(x, 2.0 * (x / 20.0).sin() + 2.0 * (z / 20.0).sin(), z)
}

impl Game for Walkers {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = ();
    type Input = ();
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn new_player(&self, player: &str) -> Spawn<Self> {
        let mut numbers = player.rsplit('/').map(|number| number.trim().parse::<u32>().unwrap_or_default());
        let mut random = Random::seed_from_u64(numbers.next().unwrap_or_default().into());
        let side = side_of(numbers.next().unwrap_or_default());
        let start = on_ground(random.random_range(0.0..side), random.random_range(0.0..side));
        Spawn { heading: random.random_range(0.0..TAU), ..Spawn::new("walker", start) }
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        let Space::Scratch(space) = cx.space() else { return };
        let (from, side, seconds) = (cx.position(), side_of(space), cx.tick_length().as_secs_f64());
        let mut heading = cx.heading() + cx.random().random_range(-LARGEST_TURN..=LARGEST_TURN);
        let (sin, cos) = heading.sin_cos();
        let (mut dx, mut dz) = (SPEED * seconds * cos, SPEED * seconds * sin);
        if !(0.0..=side).contains(&(from.x + dx)) {
            (heading, dx) = (PI - heading, -dx);
        }
        if !(0.0..=side).contains(&(from.z + dz)) {
            (heading, dz) = (-heading, -dz);
        }
        cx.set_heading(heading);
        cx.set_velocity((on_ground(from.x + dx, from.z + dz) - from) / seconds);
    }
}
