//! Snowballs. One in flight is never stored and a crash may lose it, but a hit is a durable message.

use std::time::Duration;

use leasehold::{DVec3, EntityContext, EntityId, Hit, Ray, Seen, Spawn, UtcMillis, limits::REWIND};
use serde::{Deserialize, Serialize};

use crate::{Demo, Event, Message, Pack, life::towards, mining::EARSHOT};

pub const SNOWBALL: &str = "snowball";

const SPEED: f64 = 24.0;
const RADIUS: f64 = 0.3;
const FLIGHT: Duration = Duration::from_millis(900);
/// A little under what the page waits, so that an honest client is never too early.
const WIND_UP: Duration = Duration::from_millis(350);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Flight {
    thrower: EntityId,
    /// How far in the past the thrower sees others. The ball hits them where they were then.
    lag: Duration,
    lands_at: UtcMillis,
}

pub fn throw(cx: &mut EntityContext<'_, Demo>, target: DVec3, seen_at: UtcMillis) {
    let (here, now) = (cx.position(), cx.now());
    if cx.is_asleep() || now.since(cx.private().threw_at) < WIND_UP {
        return;
    }
    cx.edit_private(|pack| pack.threw_at = now);
    let direction = (target - here).normalize_or(towards(cx.heading()));
    let heading = direction.z.atan2(direction.x);
    cx.set_heading(heading);
    let flight = Flight { thrower: cx.id(), lag: now.since(seen_at).min(REWIND), lands_at: now + FLIGHT };
    let (velocity, private) = (direction * SPEED, Pack { flight: Some(flight), ..Pack::default() });
    cx.spawn(Spawn { velocity, heading, private, is_transient: true, ..Spawn::new(SNOWBALL, here) });
}

/// It looks along the stretch that it is about to fly, so that it passes through nothing.
pub fn tick(cx: &mut EntityContext<'_, Demo>) {
    let Flight { thrower, lag, lands_at } = cx.private().flight.expect("a snowball has been thrown");
    let (here, now) = (cx.position(), cx.now());
    if now >= lands_at {
        return splat(cx, thrower, here, None);
    }
    let next = here + cx.velocity() * cx.tick_length().as_secs_f64();
    let as_of = UtcMillis(now.0.saturating_sub(lag.as_millis() as u64));
    let hits = cx.cast(Ray { radius: RADIUS, as_of: Some(as_of), ..Ray::new(here, next) });
    let is_in_the_way = |hit: &Hit<Demo>| hit.entity.as_ref().map(Seen::id) != Some(thrower);
    if let Some(Hit { point, entity, .. }) = hits.into_iter().find(is_in_the_way) {
        splat(cx, thrower, point, entity.filter(|struck| struck.player().is_some()).as_ref().map(Seen::id));
    }
}

fn splat(cx: &mut EntityContext<'_, Demo>, by: EntityId, point: DVec3, victim: Option<EntityId>) {
    if let Some(victim) = victim {
        cx.send(victim, &Message::Hit);
    }
    let ball = cx.id();
    cx.emit_near(point, EARSHOT, &Event::Splat { ball, by, victim, x: point.x, z: point.z });
    cx.despawn();
}
