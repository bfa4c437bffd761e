//! Game time, and the stretches of it that units and entities catch up on.

use std::{
    fmt,
    ops::{Add, Range},
    time::Duration,
};

use serde::{Deserialize, Serialize};

const HOUR_MS: u64 = 3_600_000;
const HOURS_PER_DAY: u64 = 24;

/// Game milliseconds since the midnight that starts day 0. A `Duration` beside it is game time too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorldTime(pub u64);

impl WorldTime {
    pub const HOUR: Duration = Duration::from_millis(HOUR_MS);
    pub const DAY: Duration = Duration::from_millis(HOURS_PER_DAY * HOUR_MS);

    pub const fn from_hours(hours: u64) -> Self {
        Self(hours.saturating_mul(HOUR_MS))
    }

    pub const fn from_days(days: u64) -> Self {
        Self::from_hours(days.saturating_mul(HOURS_PER_DAY))
    }

    /// Whole hours since the start of day 0.
    pub const fn hours(self) -> u64 {
        self.0 / HOUR_MS
    }

    pub const fn day(self) -> u64 {
        self.hours() / HOURS_PER_DAY
    }

    /// From 0 to 23.
    pub const fn hour_of_day(self) -> u8 {
        (self.hours() % HOURS_PER_DAY) as u8
    }

    pub const fn next_hour(self) -> Self {
        Self::from_hours(self.hours() + 1)
    }

    /// The first later time at which this hour of the day starts.
    pub fn next_at(self, hour_of_day: u8) -> Self {
        let today = Self::from_days(self.day()) + Self::HOUR * hour_of_day.into();
        if today > self { today } else { today + Self::DAY }
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for WorldTime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)))
    }
}

impl fmt::Display for WorldTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "day {}, {:02}:{:02}", self.day(), self.hour_of_day(), self.0 % HOUR_MS / 60_000)
    }
}

/// Game time that has gone by for one unit or entity: after `from`, up to and with `to`.
///
/// Its steps are the clock's own hours and midnights, so they are the same however time is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub from: WorldTime,
    pub to: WorldTime,
    /// It ticked all along, and hears of this moment only because an hour has struck.
    pub was_simulated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeStep {
    /// An hour has struck, at this time.
    Hour(WorldTime),
    /// This day has begun. It comes right after the `Hour` of its midnight.
    Day(u64),
}

impl Passage {
    pub fn duration(&self) -> Duration {
        self.to.since(self.from)
    }

    /// The hours that have struck, counted from the start of day 0.
    pub fn hours(&self) -> Range<u64> {
        self.from.hours() + 1..self.to.hours() + 1
    }

    /// The days that have begun.
    pub fn days(&self) -> Range<u64> {
        self.from.day() + 1..self.to.day() + 1
    }

    pub fn steps(&self) -> impl Iterator<Item = TimeStep> + use<> {
        self.hours().map(WorldTime::from_hours).flat_map(|hour| {
            let day = (hour.hour_of_day() == 0).then(|| TimeStep::Day(hour.day()));
            std::iter::once(TimeStep::Hour(hour)).chain(day)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_the_same_wherever_a_passage_is_cut() {
        let steps =
            |from, to| Passage { from: WorldTime(from), to: WorldTime(to), was_simulated: false }.steps();
        let (from, to) = (22 * HOUR_MS + 1, 49 * HOUR_MS);
        let whole = Vec::from_iter(steps(from, to));
        let hour = |hours| TimeStep::Hour(WorldTime::from_hours(hours));
        assert_eq!(whole[..4], [hour(23), hour(24), TimeStep::Day(1), hour(25)]);
        assert_eq!(whole[whole.len() - 3..], [hour(48), TimeStep::Day(2), hour(49)]);
        for cut in (23..49).flat_map(|hours| [hours * HOUR_MS - 1, hours * HOUR_MS, hours * HOUR_MS + 1]) {
            assert_eq!(Vec::from_iter(steps(from, cut).chain(steps(cut, to))), whole);
        }
    }

    #[test]
    fn the_next_morning_is_never_now() {
        let six = WorldTime::from_hours(30);
        assert_eq!([WorldTime(six.0 - 1).next_at(6), six.next_at(6)], [six, six + WorldTime::DAY]);
        assert_eq!((six + Duration::from_secs(90)).to_string(), "day 1, 06:01");
    }
}
