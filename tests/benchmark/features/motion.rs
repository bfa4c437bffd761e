//! The game's moving things: bodies under physics, projectiles with their targets, walkers and runners.

use std::{
    f64::consts::TAU,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use leasehold::{Context, DVec3, EntityContext, Physics, Ray, RngExt, SpaceContext, Spawn, UtcMillis};
use serde::{Deserialize, Serialize};

use super::game::{Message, Private, Sampler, VARIABLE};

/// The value of [`VARIABLE`] that gives the world physics, which the other rows must not pay for.
pub const WITH_PHYSICS: &str = "with-physics";
/// How far a body moves in a tick.
pub const STRIDE: f64 = 0.1;
pub const FLIGHT: Duration = Duration::from_secs(1);
const SHOTS_PER_TICK: usize = 2;
/// Over a chunk that fires, at 20 Hz.
pub const IN_FLIGHT_PER_CHUNK: usize = SHOTS_PER_TICK * 20 * FLIGHT.as_secs() as usize;
const SHOT_SPEED: f64 = 20.0;
const REWIND_MS: u64 = 150;
const RADIUS: f64 = 0.5;
/// Runners go well past where they are handed over, and stay within the range of ghosts.
const RING_RADIUS: f64 = 14.0;

// Counting in the world would add commits to what is measured.
static STEPS: AtomicU64 = AtomicU64::new(0);
static HITS: AtomicU64 = AtomicU64::new(0);

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    /// Each is one moving thing for one tick.
    pub steps: u64,
    pub hits: u64,
}

impl Tally {
    pub fn of_this_worker() -> Self {
        Self { steps: STEPS.load(Relaxed), hits: HITS.load(Relaxed) }
    }
}

/// Entities on an even grid over one chunk.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Population {
    Bodies,
    Targets,
    /// They turn and move on every tick, and pass through each other.
    Walkers,
    SolidWalkers,
}

impl Population {
    pub fn per_chunk(self) -> usize {
        self.kind_and_side().1.pow(2)
    }

    fn kind_and_side(self) -> (&'static str, usize) {
        match self {
            Self::Bodies => ("body", 10),
            Self::Targets => ("target", 5),
            Self::Walkers | Self::SolidWalkers => ("walker", 10),
        }
    }

    pub fn spawn(self, cx: &mut Context<'_, Sampler>) {
        let (kind, side) = self.kind_and_side();
        for index in 0..self.per_chunk() {
            let [x, z] = [index % side, index / side].map(|cell| (cell as f64 + 0.5) / side as f64);
            let position = within_chunk(cx, x, z);
            let private = Private { home: position, ..Private::default() };
            let radius = if matches!(self, Self::Walkers) { 0.0 } else { RADIUS };
            cx.spawn(Spawn { radius, private, ..Spawn::new(kind, position) });
        }
    }
}

/// `x` and `z` are fractions of the side of this step's chunk.
fn within_chunk(cx: &Context<'_, Sampler>, x: f64, z: f64) -> DVec3 {
    let chunk = cx.unit().chunk().expect("the step is a chunk's");
    DVec3::new(f64::from(chunk.x) + x, 0.0, f64::from(chunk.z) + z) * cx.plan().grid.chunk_size
}

fn towards(angle: f64) -> DVec3 {
    DVec3::new(angle.cos(), 0.0, angle.sin())
}

pub fn has_physics() -> bool {
    std::env::var_os(VARIABLE).is_some_and(|value| value == WITH_PHYSICS)
}

pub struct Drift;

impl Physics<Sampler> for Drift {
    fn step(&mut self, cx: &mut SpaceContext<'_, Sampler>) {
        let bodies = cx.bodies();
        let moved = bodies.iter().filter(|body| cx.move_to(body.id(), body.position + DVec3::X * STRIDE));
        STEPS.fetch_add(moved.count() as u64, Relaxed);
    }
}

pub fn spawn_ring(cx: &mut Context<'_, Sampler>, count: usize) {
    let home = within_chunk(cx, 0.0, 0.0);
    for _ in 0..count {
        cx.spawn(Spawn {
            private: Private { home, ..Private::default() },
            ..Spawn::new("runner", home + DVec3::ONE)
        });
    }
}

/// It rises by one each second, and differs between entities.
fn phase(cx: &EntityContext<'_, Sampler>) -> f64 {
    (cx.now().0 % 1_000_000) as f64 / 1e3 + (cx.id().0 % 1000) as f64
}

pub fn fire(cx: &mut Context<'_, Sampler>) {
    for _ in 0..SHOTS_PER_TICK {
        let [x, z, turn]: [f64; 3] = cx.random().random();
        let shot = Spawn {
            velocity: towards(turn * TAU) * SHOT_SPEED,
            private: Private { vanishes_at: cx.now() + FLIGHT, ..Private::default() },
            is_transient: true,
            ..Spawn::new("shot", within_chunk(cx, x, z))
        };
        cx.spawn(shot);
    }
}

pub fn tick_entity(cx: &mut EntityContext<'_, Sampler>) {
    match cx.kind() {
        // Targets circle, so that a rewind has something to undo.
        "target" => {
            let seconds = cx.now().0 as f64 / 1e3;
            cx.set_velocity(towards(seconds) * 2.0);
        }
        "walker" => {
            let heading = phase(cx);
            cx.set_heading(heading);
            cx.set_velocity(towards(heading));
            STEPS.fetch_add(1, Relaxed);
        }
        "runner" => {
            let way = cx.private().home + towards(phase(cx)) * RING_RADIUS - cx.position();
            cx.set_velocity((way / cx.tick_length().as_secs_f64()).clamp_length_max(2.0 * RING_RADIUS));
            STEPS.fetch_add(1, Relaxed);
        }
        "shot" if cx.now() > cx.private().vanishes_at => cx.despawn(),
        "shot" => fly(cx),
        _ => {}
    }
}

/// A shot goes through what it hits, so that the number in flight is steady.
fn fly(cx: &mut EntityContext<'_, Sampler>) {
    let path = Ray::new(cx.position(), cx.position() + cx.velocity() * cx.tick_length().as_secs_f64());
    let hits = cx.cast(Ray { radius: 0.1, as_of: Some(UtcMillis(cx.now().0 - REWIND_MS)), ..path });
    for target in hits.into_iter().filter_map(|hit| hit.entity) {
        cx.send(target.id(), &Message::Wound);
        HITS.fetch_add(1, Relaxed);
    }
    STEPS.fetch_add(1, Relaxed);
}
