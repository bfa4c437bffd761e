//! A thrown stone is a transient entity. A shot hits at once, where the player saw the target.

use std::time::Duration;

use leasehold::{Address, Context, DVec3, EntityContext, EntityId, Game, Ray, Site, Spawn, UtcMillis};
use serde::{Deserialize, Serialize};

use crate::walking::walk;

pub const FULL_HEALTH: u32 = 100;
pub const STONE_DAMAGE: u32 = 10;
pub const SHOT_DAMAGE: u32 = 25;
const STONE_SPEED: f64 = 20.0;
const STONE_FLIGHT: Duration = Duration::from_secs(2);
/// Within `ghost_range`, so that a shot is the same across a worker border.
const SHOT_RANGE: f64 = 15.0;
const RELOAD: Duration = Duration::from_millis(500);

pub struct Shooter;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Private {
    /// When an avatar has reloaded, or a stone falls.
    until: UtcMillis,
    thrower: Option<EntityId>,
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    Walk(DVec3),
    Throw(DVec3),
    /// `seen_at` is the server time that the client was drawing.
    Shoot {
        aim: DVec3,
        seen_at: UtcMillis,
    },
}

fn throw(cx: &mut EntityContext<'_, Shooter>, aim: DVec3) {
    let stone = Spawn {
        is_transient: true,
        velocity: aim.normalize_or_zero() * STONE_SPEED,
        private: Private { until: cx.now() + STONE_FLIGHT, thrower: Some(cx.id()) },
        ..Spawn::new("stone", cx.position())
    };
    cx.spawn(stone);
}

/// Sweeps the way that it is about to go, so that it jumps over nothing.
fn fly(cx: &mut EntityContext<'_, Shooter>, thrower: EntityId) {
    let ahead = cx.position() + cx.velocity() * cx.tick_length().as_secs_f64();
    let hits = cx.cast(Ray { radius: 0.1, ..Ray::new(cx.position(), ahead) });
    let first = hits.iter().map(|hit| Some(hit.entity.as_ref()?.id())).find(|id| *id != Some(thrower));
    if let Some(Some(target)) = first {
        cx.send(target, &STONE_DAMAGE);
    }
    if first.is_some() || cx.now() >= cx.private().until {
        cx.despawn();
    }
}

fn shoot(cx: &mut EntityContext<'_, Shooter>, aim: DVec3, seen_at: UtcMillis) {
    let end = cx.position() + aim.normalize_or_zero() * SHOT_RANGE;
    let hits = cx.cast(Ray { as_of: Some(seen_at), ..Ray::new(cx.position(), end) });
    if let Some(target) = hits.first().and_then(|hit| hit.entity.as_ref()) {
        cx.send(target.id(), &SHOT_DAMAGE);
    }
}

impl Game for Shooter {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    /// Its health.
    type Public = u32;
    type Private = Private;
    type Input = Input;
    /// Damage.
    type Message = u32;
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn new_player(&self, _: &str) -> Spawn<Self> {
        Spawn { radius: 0.5, public: FULL_HEALTH, ..Spawn::new("player", DVec3::ZERO) }
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        let now = cx.now();
        match input {
            Input::Walk(stick) => return walk(cx, stick),
            _ if now < cx.private().until => return,
            Input::Throw(aim) => throw(cx, aim),
            Input::Shoot { aim, seen_at } => shoot(cx, aim, seen_at),
        }
        cx.edit_private(|private| private.until = now + RELOAD);
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        if let Some(thrower) = cx.private().thrower {
            fly(cx, thrower);
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, _: Address, damage: u32) {
        if let Some(mut target) = cx.as_entity() {
            target.edit_public(|health| *health = health.saturating_sub(damage));
        }
    }
}
