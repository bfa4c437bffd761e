//! The world clock, as a function of the server's. The store keeps it, and all others have a copy.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    UtcMillis, WorldTime,
    limits::{CLOCK_SPEED, SKIP_HOURS},
};

/// A skip that does not move for this long has ended. Nobody needs to be alive to say so.
const STALL_LIMIT: Duration = Duration::from_secs(10);
/// Another speed takes effect this much later, so that no worker has run ahead at the old one.
pub const SPEED_NOTICE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    /// Rises with each change.
    pub revision: u64,
    pub began: WorldTime,
    /// Game seconds in a real one.
    pub speed: f64,
    /// It reads `time` at `runs_from`. Until then it has the earlier speed, which in a skip is zero.
    time: WorldTime,
    runs_from: UtcMillis,
    earlier_speed: f64,
    /// The latest.
    pub skip: Option<Skip>,
}

/// Its hours count from the start of day 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skip {
    pub number: u64,
    pub from: u64,
    pub reached: u64,
    pub to: u64,
    pub is_forced: bool,
    ends_by: UtcMillis,
}

/// Each is safe to repeat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ClockChange {
    Speed(f64),
    /// Only if there have been just `after` skips.
    Skip {
        hours: u32,
        is_forced: bool,
        after: u64,
    },
    /// All workers have caught up to this revision.
    Advance(u64),
    Abort,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum ClockError {
    #[error("the speed is {0}, and must be from 0 to {CLOCK_SPEED} game seconds a second")]
    Speed(f64),
    #[error("a skip has 1 to {SKIP_HOURS} hours")]
    Hours,
    #[error("another skip is under way, or has just ended")]
    Skipping,
}

impl Calendar {
    pub fn new(began: WorldTime, speed: f64, now: UtcMillis) -> Self {
        Self { revision: 1, began, speed, time: began, runs_from: now, earlier_speed: 0.0, skip: None }
    }

    pub fn at(&self, now: UtcMillis) -> WorldTime {
        let (early, late) = (self.runs_from.0.saturating_sub(now.0), now.0.saturating_sub(self.runs_from.0));
        WorldTime(
            self.time
                .0
                .saturating_add((late as f64 * self.speed) as u64)
                .saturating_sub((early as f64 * self.earlier_speed) as u64),
        )
    }

    /// False in a skip, and while a change of speed is yet to take effect.
    pub fn is_at_speed(&self, now: UtcMillis) -> bool {
        now >= self.runs_from
    }

    /// Leaving any skip aside.
    pub fn speed_at(&self, now: UtcMillis) -> f64 {
        if self.is_at_speed(now) || self.skip_under_way(now).is_some() {
            self.speed
        } else {
            self.earlier_speed
        }
    }

    pub fn skip_under_way(&self, now: UtcMillis) -> Option<Skip> {
        self.skip.filter(|skip| now < skip.ends_by)
    }

    /// How many skips have begun.
    pub fn skips(&self) -> u64 {
        self.skip.map_or(0, |skip| skip.number)
    }

    pub fn changed(self, change: ClockChange, now: UtcMillis) -> Result<Self, ClockError> {
        let next = Self { revision: self.revision + 1, ..self };
        Ok(match (change, self.skip_under_way(now)) {
            (ClockChange::Speed(speed), _) if !(0.0..=CLOCK_SPEED).contains(&speed) => {
                return Err(ClockError::Speed(speed));
            }
            (ClockChange::Speed(speed), _) if !self.is_at_speed(now) => Self { speed, ..next },
            (ClockChange::Speed(speed), _) => {
                let runs_from = now + SPEED_NOTICE;
                // By the same rounding as `at`, so that the present reads the same.
                let time = WorldTime(self.at(now).0 + (SPEED_NOTICE.as_millis() as f64 * self.speed) as u64);
                Self { speed, time, runs_from, earlier_speed: self.speed, ..next }
            }
            (ClockChange::Skip { hours, .. }, _) if !(1..=SKIP_HOURS).contains(&hours) => {
                return Err(ClockError::Hours);
            }
            (ClockChange::Skip { hours, is_forced, after }, None) if after == self.skips() => {
                // Workers that have not heard of it yet may get that far.
                let from = self.at(now + SPEED_NOTICE).hours();
                let to = from + u64::from(hours);
                next.an_hour_on(
                    Skip { number: after + 1, from, reached: from, to, is_forced, ends_by: now },
                    now,
                )
            }
            (ClockChange::Skip { .. }, _) => return Err(ClockError::Skipping),
            (ClockChange::Advance(revision), _) if revision != self.revision => self,
            (ClockChange::Advance(_), Some(skip)) if skip.reached < skip.to => next.an_hour_on(skip, now),
            (ClockChange::Advance(_) | ClockChange::Abort, Some(skip)) => {
                Self { runs_from: now, skip: Some(Skip { ends_by: UtcMillis(0), ..skip }), ..next }
            }
            (ClockChange::Advance(_) | ClockChange::Abort, None) => self,
        })
    }

    fn an_hour_on(self, skip: Skip, now: UtcMillis) -> Self {
        let skip = Skip { reached: skip.reached + 1, ends_by: now + STALL_LIMIT, ..skip };
        Self {
            time: WorldTime::from_hours(skip.reached),
            runs_from: skip.ends_by,
            earlier_speed: 0.0,
            skip: Some(skip),
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn skip(hours: u32, after: u64) -> ClockChange {
        ClockChange::Skip { hours, is_forced: true, after }
    }

    #[test]
    fn no_order_of_changes_runs_it_backwards() {
        for order in 0..6_u64.pow(5) {
            let (mut calendar, mut now) = (Calendar::new(WorldTime(5), 60.0, UtcMillis(0)), UtcMillis(0));
            for choice in (0..5).map(|place| order / 6_u64.pow(place) % 6) {
                now.0 += [100, 700, 9700][((choice + order) % 3) as usize];
                let changes = [
                    ClockChange::Speed(0.0),
                    ClockChange::Speed(7200.37),
                    skip(2, calendar.skips()),
                    ClockChange::Advance(calendar.revision),
                    ClockChange::Advance(calendar.revision - 1),
                    ClockChange::Abort,
                ];
                let next = calendar.changed(changes[choice as usize], now).unwrap_or(calendar);
                assert!(next.at(now) >= calendar.at(now), "{calendar:?} to {next:?}");
                let heard = now + SPEED_NOTICE;
                // Rounding may differ by a millisecond.
                assert!(
                    next.at(heard).0 + 1 >= calendar.at(heard).0 || !calendar.is_at_speed(now),
                    "{calendar:?} to {next:?}"
                );
                calendar = next;
            }
        }
    }

    #[test]
    fn a_skip_that_nobody_moves_stands_at_its_hour_and_then_runs_on() {
        let calendar =
            Calendar::new(WorldTime(5), 2.0, UtcMillis(0)).changed(skip(8, 0), UtcMillis(0)).unwrap();
        assert_eq!(calendar.changed(skip(8, 1), UtcMillis(1)), Err(ClockError::Skipping));
        assert!(calendar.skip_under_way(UtcMillis(9999)).is_some());
        assert!(calendar.skip_under_way(UtcMillis(10_000)).is_none());
        let hour = WorldTime::from_hours(1);
        assert_eq!([10_000, 10_001].map(|ms| calendar.at(UtcMillis(ms))), [hour, WorldTime(hour.0 + 2)]);
        assert_eq!(calendar.changed(skip(8, 0), UtcMillis(20_000)), Err(ClockError::Skipping));
        assert_eq!(calendar.changed(skip(0, 1), UtcMillis(20_000)), Err(ClockError::Hours));
        assert!(calendar.changed(ClockChange::Speed(f64::NAN), UtcMillis(0)).is_err());
    }
}
