//! Steering an avatar by the game's own inputs.

use std::time::Duration;

use leasehold_game::Game;
use leasehold_world::DVec3;

use super::TestPlayer;

/// Players are sent positions in hundredths.
const ARRIVED: f64 = 0.015;
/// A game that ignores how far the stick is pushed would overshoot for ever.
const MOST_OVERSHOOTS: i32 = 6;
const STUCK_AFTER: Duration = Duration::from_secs(10);

impl<G: Game> TestPlayer<G> {
    /// Walks straight to `goal` on the x,z plane, and stops. `steer` makes the game's input from a stick, which has a
    /// length of 1 at most, and of 0 to stop. It panics if something is in the way.
    #[track_caller]
    pub fn walk_to(&self, goal: DVec3, steer: impl Fn(DVec3) -> G::Input) {
        let way_left = || (goal - self.position()).with_y(0.0);
        let (mut way, mut overshoots) = (way_left(), 0);
        let (mut nearest, mut nearest_at) = (way.length(), self.stage.now());
        while way.length() > ARRIVED && overshoots < MOST_OVERSHOOTS {
            self.apply(steer((way * 0.5_f64.powi(overshoots)).clamp_length_max(1.0)));
            let before = std::mem::replace(&mut way, way_left());
            overshoots += i32::from(before.dot(way) < 0.0);
            if way.length() < nearest {
                (nearest, nearest_at) = (way.length(), self.stage.now());
            }
            let is_stuck = self.stage.now() - nearest_at > STUCK_AFTER;
            assert!(!is_stuck, "the avatar is stuck at {}, on its way to {goal}", self.position());
        }
        self.send(steer(DVec3::ZERO));
    }
}
