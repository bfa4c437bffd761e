//! The clock, maps and presence, as callers and players are told of them.

use leasehold_world::{Bounds, Name, UtcMillis, Zone, calendar::Calendar, entity::Presence};

use crate::v1;

impl v1::Clock {
    pub fn of(calendar: &Calendar, now: UtcMillis) -> Self {
        let skip = calendar.skip.map(|skip| v1::Skip {
            number: skip.number,
            from_hour: skip.from,
            reached_hour: skip.reached,
            to_hour: skip.to,
            forced: skip.is_forced,
            under_way: calendar.skip_under_way(now).is_some(),
        });
        Self {
            world_ms: calendar.at(now).0,
            now_ms: now.0,
            speed: calendar.speed_at(now),
            began_ms: calendar.began.0,
            skip,
        }
    }

    pub fn is_skipping(&self) -> bool {
        self.skip.is_some_and(|skip| skip.under_way)
    }

    /// Game milliseconds at a later reading of the server's clock.
    pub fn world_ms_at(&self, now_ms: u64) -> u64 {
        let speed = if self.is_skipping() { 0.0 } else { self.speed };
        self.world_ms.saturating_add((now_ms.saturating_sub(self.now_ms) as f64 * speed) as u64)
    }
}

impl v1::Map {
    /// `None` for a zone that is no map.
    pub fn of(name: Name, zone: &Zone) -> Option<Self> {
        let (json, Bounds { min, max }) = (zone.map.as_ref()?.json().into(), zone.shape.bounds());
        let (name, space) = (name.to_string(), zone.space.to_string());
        Some(Self { name, space, min_x: min.x, min_z: min.z, max_x: max.x, max_z: max.z, json })
    }
}

impl From<Presence> for v1::Presence {
    fn from(presence: Presence) -> Self {
        match presence {
            Presence::Live => Self::Live,
            Presence::Hibernated => Self::Hibernated,
            Presence::Stowed => Self::Stowed,
            Presence::Away => Self::Away,
            Presence::InTransit => Self::InTransit,
        }
    }
}
