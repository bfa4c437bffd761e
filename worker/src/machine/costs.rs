//! Measures what each unit costs, from samples, and tells the leader when that has changed.

use std::time::Duration;

use leasehold_cluster::links::Cost;
use leasehold_world::{Address, UnitId};
use tokio::time::Instant;

use super::{Effect, Machine};
use crate::meter::Stopwatch;

const TIMED_TICKS_PER_SECOND: u32 = 3;
/// One in this many requests, inputs and parcels is timed.
const ERRANDS_PER_SAMPLE: u32 = 16;
const WINDOW: Duration = Duration::from_secs(1);
/// The weight of the latest window in an average.
const SMOOTHING: f32 = 0.3;
/// A cost is reported again once it has changed by this part of itself, and by this much.
const REPORTED_CHANGE: (u32, u32) = (8, 20);

/// One live unit's.
#[derive(Default)]
pub struct Account {
    ticks: Duration,
    errands: Duration,
    /// It has been here since the window began.
    is_whole: bool,
    /// In seconds: of one tick, and of all its work in a second.
    averages: Option<(f32, f32)>,
    reported: Option<u32>,
}

impl Account {
    pub fn tick_ns(&self) -> u32 {
        self.averages.map_or(0, |(tick, _)| (tick * 1e9) as u32)
    }

    /// Gives the microseconds for each second, if they are worth a report.
    fn settle(&mut self, window: Duration, timed_ticks: u32, tick_hz: u32) -> Option<u32> {
        let tick = std::mem::take(&mut self.ticks).as_secs_f32() / timed_ticks as f32;
        let errands = std::mem::take(&mut self.errands).div_duration_f32(window);
        if !std::mem::replace(&mut self.is_whole, true) {
            return None;
        }
        // By the ticks that are due, so that an overloaded worker, which drops some, reports no less.
        let all = tick * tick_hz as f32 + errands;
        let averages = self.averages.get_or_insert((tick, all));
        *averages =
            (averages.0 + (tick - averages.0) * SMOOTHING, averages.1 + (all - averages.1) * SMOOTHING);
        let (micros, (part, least)) = ((averages.1 * 1e6) as u32, REPORTED_CHANGE);
        let is_news =
            self.reported.is_none_or(|reported| reported.abs_diff(micros) > least.max(reported / part));
        is_news.then(|| *self.reported.insert(micros))
    }
}

pub struct Costs {
    stopwatch: Stopwatch,
    last_timed_tick: u64,
    timed_ticks: u32,
    errands: u32,
    window_began: Instant,
}

impl Costs {
    pub fn new(stopwatch: Stopwatch, now: Instant) -> Self {
        Self { stopwatch, last_timed_tick: 0, timed_ticks: 0, errands: 0, window_began: now }
    }
}

impl Machine {
    pub(super) fn choose_whether_to_time_tick(&mut self) {
        // Odd, so that it does not keep step with the saving of motion, or with the usual slow paces.
        let stride = (self.engine.plan().tick_hz / TIMED_TICKS_PER_SECOND) | 1;
        if self.tick.abs_diff(self.costs.last_timed_tick) >= stride.into() {
            self.costs.last_timed_tick = self.tick;
            self.costs.timed_ticks += 1;
        }
    }

    /// `None` for work that is nobody's. Otherwise the unit is charged with all since the last call.
    pub(super) fn charge_tick(&mut self, unit: Option<UnitId>) {
        if self.costs.last_timed_tick == self.tick {
            let work = self.costs.stopwatch.lap();
            unit.and_then(|unit| self.holdings.live_mut(unit))
                .into_iter()
                .for_each(|live| live.account.ticks += work);
        }
    }

    /// Does something that is not part of a tick.
    #[inline]
    pub(super) fn on_account_of<T>(
        &mut self,
        payer: impl Into<Address>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        // Steps of the golden ratio spread the samples evenly over callers that take turns.
        self.costs.errands = self.costs.errands.wrapping_add(0x9e37_79b9);
        if self.costs.errands > u32::MAX / ERRANDS_PER_SAMPLE {
            return work(self);
        }
        let unit = self.engine.unit_of(payer.into());
        self.costs.stopwatch.lap();
        let result = work(self);
        let spent = self.costs.stopwatch.lap() * ERRANDS_PER_SAMPLE;
        unit.and_then(|unit| self.holdings.live_mut(unit))
            .into_iter()
            .for_each(|live| live.account.errands += spent);
        result
    }

    /// Call it at the end of each tick.
    pub(super) fn settle_accounts(&mut self) {
        let window = self.now - self.costs.window_began;
        if window < WINDOW || self.costs.timed_ticks == 0 {
            return;
        }
        let (timed_ticks, tick_hz) =
            (std::mem::take(&mut self.costs.timed_ticks), self.engine.plan().tick_hz);
        self.costs.window_began = self.now;
        for (unit, live) in self.holdings.all_live_mut() {
            if let Some(micros_per_second) = live.account.settle(window, timed_ticks, tick_hz) {
                let bytes = self.engine.unit(unit).map_or(0, |unit| unit.rough_bytes() as u32);
                self.effects.push(Effect::Cost(unit, Some(Cost { micros_per_second, bytes })));
            }
        }
    }
}
