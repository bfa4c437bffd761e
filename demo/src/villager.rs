//! What time does to a villager. It is plain arithmetic, so that a year takes microseconds.

use std::collections::BTreeSet;

use leasehold::{Passage, TimeStep, WorldTime};
use serde::{Deserialize, Serialize};

use crate::blueprint::Blueprint;

pub const WAKING_HOUR: u8 = 6;
pub const BEDTIME: u8 = 21;

const SATED: u8 = 100;
/// With either need under this, no work gets done.
const WEAK: u8 = 20;
const HUNGER_AN_HOUR: u8 = 4;
const FATIGUE_AN_HOUR: u8 = 4;
const REST_AN_HOUR: u8 = 8;
const FOOD_IN_A_LOAF: u8 = 36;
const PANTRY: u32 = 4;
const GOODS_FOR_A_LOAF: u32 = 2;
const HOURS_FOR_A_BLUEPRINT: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Sleeping,
    /// Out of the door, with nowhere to be yet.
    Rising,
    Eating,
    Working,
    Studying,
}

impl Activity {
    /// The schedule.
    pub fn at(time: WorldTime) -> Self {
        match time.hour_of_day() {
            ..WAKING_HOUR | BEDTIME.. => Self::Sleeping,
            WAKING_HOUR => Self::Rising,
            7 | 12 | 18 => Self::Eating,
            19 | 20 => Self::Studying,
            _ => Self::Working,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Villager {
    /// From 0 to 100, as is `rest`.
    pub food: u8,
    pub rest: u8,
    pub bread: u32,
    pub goods: u32,
    hours_studied: u32,
    pub blueprints: BTreeSet<Blueprint>,
}

impl Default for Villager {
    fn default() -> Self {
        Self { food: 80, rest: 90, bread: PANTRY, goods: 0, hours_studied: 0, blueprints: BTreeSet::new() }
    }
}

impl Villager {
    /// `at_midnight` is told what the villager knows as each day begins.
    pub fn live(&mut self, passage: Passage, mut at_midnight: impl FnMut(&BTreeSet<Blueprint>)) {
        passage.steps().for_each(|step| match step {
            TimeStep::Hour(struck) => {
                self.spend_hour(Activity::at(WorldTime::from_hours(struck.hours() - 1)))
            }
            TimeStep::Day(_) => {
                self.end_day();
                at_midnight(&self.blueprints);
            }
        });
    }

    fn spend_hour(&mut self, activity: Activity) {
        self.food = self.food.saturating_sub(HUNGER_AN_HOUR);
        self.rest = match activity {
            Activity::Sleeping => (self.rest + REST_AN_HOUR).min(SATED),
            _ => self.rest.saturating_sub(FATIGUE_AN_HOUR),
        };
        match activity {
            Activity::Eating if self.bread > 0 => {
                self.bread -= 1;
                self.food = (self.food + FOOD_IN_A_LOAF).min(SATED);
            }
            Activity::Working if self.food.min(self.rest) >= WEAK => {
                self.goods = self.goods.saturating_add(1)
            }
            Activity::Studying => self.hours_studied = self.hours_studied.saturating_add(1),
            _ => {}
        }
    }

    /// One loaf a day is free, so that nobody stays too weak to earn the others.
    fn end_day(&mut self) {
        self.bread = (self.bread + 1).min(PANTRY);
        let bought = (PANTRY - self.bread).min(self.goods / GOODS_FOR_A_LOAF);
        self.bread += bought;
        self.goods -= bought * GOODS_FOR_A_LOAF;
        if self.hours_studied >= HOURS_FOR_A_BLUEPRINT && self.blueprints.len() < Blueprint::LESSONS.len() {
            self.hours_studied -= HOURS_FOR_A_BLUEPRINT;
            let lesson = Blueprint::LESSONS.into_iter().find(|lesson| !self.blueprints.contains(lesson));
            self.blueprints.extend(lesson);
        }
    }
}

#[cfg(test)]
mod tests {
    use leasehold::{ChunkId, Plan, RngExt, Site};

    use super::*;

    /// The villager after passages between these times, and what it knew at each midnight.
    fn after(mut villager: Villager, times: &[WorldTime]) -> (Villager, Vec<BTreeSet<Blueprint>>) {
        let mut midnights = Vec::new();
        for pair in times.windows(2) {
            let passage = Passage { from: pair[0], to: pair[1], was_simulated: false };
            villager.live(passage, |known| midnights.push(known.clone()));
        }
        (villager, midnights)
    }

    #[test]
    fn forty_eight_passages_of_an_hour_equal_one_of_forty_eight() {
        let plan: Plan = "".parse().unwrap();
        for seed in 0..500 {
            let mut random = Site::new(&plan, ChunkId::overworld(seed, 0)).random();
            let villager = Villager {
                food: random.random_range(0..=SATED),
                rest: random.random_range(0..=SATED),
                bread: random.random_range(0..=PANTRY),
                goods: random.random_range(0..20),
                hours_studied: random.random_range(0..HOURS_FOR_A_BLUEPRINT),
                blueprints: Blueprint::LESSONS.into_iter().filter(|_| random.random_bool(0.3)).collect(),
            };
            let start = WorldTime(random.random_range(0..WorldTime::from_days(400).0));
            let hourly = Vec::from_iter((0..=48).map(|hours| start + WorldTime::HOUR * hours));
            let mut ragged =
                Vec::from_iter((0..9).map(|_| WorldTime(random.random_range(start.0..hourly[48].0))));
            ragged.extend([start, hourly[48]]);
            ragged.sort();

            let at_once = after(villager.clone(), &[start, hourly[48]]);
            assert_eq!(at_once.1.len(), 2, "seed {seed}");
            assert_eq!(after(villager.clone(), &hourly), at_once, "seed {seed}");
            assert_eq!(after(villager, &ragged), at_once, "seed {seed}");
        }
    }

    #[test]
    fn needs_decay_until_a_meal_and_a_night_restore_them() {
        let until = |hour| after(Villager::default(), &[8, hour].map(WorldTime::from_hours)).0;
        assert_eq!((until(12).food, until(12).rest, until(12).goods), (64, 74, 4));
        assert_eq!((until(13).food, until(13).bread), (96, PANTRY - 1));
        assert_eq!((until(21).rest, until(30).rest), (38, SATED));
    }

    #[test]
    fn one_who_starts_with_nothing_is_fed_and_learned_a_year_on() {
        let wretch = Villager { food: 0, rest: 0, bread: 0, ..Villager::default() };
        let (villager, _) = after(wretch, &[8, 365 * 24 + 13].map(WorldTime::from_hours));
        assert!(villager.food >= WEAK && villager.goods > 365, "{villager:?}");
        assert_eq!(villager.blueprints, Blueprint::LESSONS.into());
    }
}
