use leasehold::{DVec3, EntityContext, Game};

const SPEED: f64 = 5.0;

/// `stick` is from a player, so it may have any length.
pub fn walk<G: Game>(cx: &mut EntityContext<'_, G>, stick: DVec3) {
    cx.set_velocity(stick.with_y(0.0).clamp_length_max(1.0) * SPEED);
}
