//! Players bowl balls, which [`Rapier`] moves, at three obstacles in each chunk.

use std::time::Duration;

use leasehold::{
    Context, DVec2, DVec3, EntityContext, Game, ObjectId, Physics, Shape, Site, Space, Spawn, UtcMillis, Wake,
};
use serde::{Deserialize, Serialize};

use crate::{
    rapier::{BALL, Rapier},
    walking::walk,
};

pub const BALL_SPEED: f64 = 8.0;
pub const RADIUS: f64 = 0.5;
/// From a chunk's west edge to the west face of its obstacles.
pub const OBSTACLE_X: f64 = 20.0;
/// The z within a chunk of its box, its boulder and its polygon.
pub const LANES: [f64; 3] = [16.0, 32.0, 48.0];
const PAUSE: Duration = Duration::from_secs(1);
const BALL_LIFE: Duration = Duration::from_secs(30);

pub struct Bowling;

#[derive(Serialize, Deserialize)]
pub enum Input {
    Walk(DVec3),
    Bowl(DVec3),
}

pub fn ball<G: Game>(position: DVec3, direction: DVec3) -> Spawn<G> {
    Spawn { radius: RADIUS, velocity: direction * BALL_SPEED, ..Spawn::new(BALL, position) }
}

impl Game for Bowling {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    /// When it may next bowl.
    type Private = UtcMillis;
    type Input = Input;
    type Message = ();
    type Event = ();

    fn generate(&self, site: &mut Site) {
        let corner = site.grid.origin(site.chunk);
        let [first, second, third] =
            LANES.map(|z| DVec3::new(corner.x + OBSTACLE_X + 2.0, 0.0, corner.y + z));
        let wedge =
            [(-2.0, -2.0), (2.0, 0.0), (-2.0, 2.0)].map(|(x, z)| DVec2::new(third.x + x, third.z + z));
        site.add_obstacle(ObjectId(1), Shape::Box { min: first - 2.0, max: first + 2.0 });
        site.add_obstacle(ObjectId(2), Shape::Sphere { centre: second, radius: 2.0 });
        site.add_obstacle(ObjectId(3), Shape::Polygon { points: wedge.into(), bottom: -2.0, top: 2.0 });
    }

    fn physics(&self, _: Space) -> Option<Box<dyn Physics<Self>>> {
        Some(Box::new(Rapier::default()))
    }

    fn new_player(&self, _: &str) -> Spawn<Self> {
        Spawn { radius: RADIUS, ..Spawn::new("player", DVec3::ZERO) }
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Walk(stick) => walk(cx, stick),
            Input::Bowl(aim) if cx.now() >= *cx.private() => {
                let direction = aim.with_y(0.0).normalize_or(DVec3::X);
                let (hand, next_ball_at) = (cx.position() + direction * 3.0 * RADIUS, cx.now() + PAUSE);
                cx.edit_private(|ready_at| *ready_at = next_ball_at);
                cx.spawn(ball(hand, direction));
            }
            Input::Bowl(_) => {}
        }
    }

    fn spawned(&self, cx: &mut EntityContext<'_, Self>) {
        cx.set_timer("vanish", BALL_LIFE, Wake::No, &());
    }

    fn timer(&self, cx: &mut Context<'_, Self>, (): ()) {
        cx.as_entity().expect("only balls have timers").despawn();
    }
}
