//! Weather follows from the seed and the world clock, so nothing is stored, and nothing runs while all sleep.

use leasehold_game::EntityContext;
use leasehold_plan::Plan;
use leasehold_world::{DVec2, Name, Space, Vec3Swizzles, WorldTime};
use rand::{RngExt, seq::IndexedRandom};
use serde::{Deserialize, Serialize};

use crate::{
    Climate, Living, Plot, Settings,
    land::{on_ground, plot_of, region_at},
    limits::FRONTS_SHOWN,
    seed,
};

/// How often a second, on average, the weather over an avatar is looked at.
const LOOKS: u32 = 2;

/// A disc of weather that moves in a straight line, so that a client can draw it from the world clock.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Front {
    pub kind: Name,
    /// Where it started. It may move on over others.
    pub region: Name,
    /// Its centre at `starts`, as (x, z).
    pub origin: DVec2,
    /// In units a game hour.
    pub velocity: DVec2,
    pub radius: f64,
    pub starts: WorldTime,
    pub ends: WorldTime,
}

impl Front {
    pub fn centre_at(&self, time: WorldTime) -> DVec2 {
        self.origin + self.velocity * time.since(self.starts).div_duration_f64(WorldTime::HOUR)
    }

    fn distance(&self, point: DVec2, time: WorldTime) -> f64 {
        self.centre_at(time).distance(point) - self.radius
    }
}

/// The fronts whose edge is within `range` of (x, z), nearest first. With a range of 0, those over it. Only
/// the overworld has weather.
pub fn fronts_near(
    settings: &Settings,
    plan: &Plan,
    space: Space,
    point: DVec2,
    range: f64,
    time: WorldTime,
) -> Vec<Front> {
    let mut fronts = Vec::new();
    if space == Space::Overworld && region_at(plan, on_ground(space, point)).is_ok() {
        for region in plan.region_names() {
            let sky = Sky { plan, region, climate: &settings.land(region).climate };
            sky.gather(point, range, time, &mut fronts);
        }
    }
    fronts.retain(|front| front.distance(point, time) <= range);
    fronts.sort_by(|a, b| a.distance(point, time).total_cmp(&b.distance(point, time)));
    fronts
}

/// Keeps a field of an avatar's private state, which its client gets, equal to the fronts over it. Call it
/// from `Game::tick_entity`. It commits only when a front comes or goes, and leaves other entities alone.
pub fn show_weather<G: Living>(
    game: &G,
    cx: &mut EntityContext<'_, G>,
    field: impl FnOnce(&mut G::Private) -> &mut Vec<Front>,
) {
    // By chance, because a worker that is behind may leave out any given tick.
    let ticks = cx.plan().tick_hz.max(LOOKS);
    if cx.player().is_some() && cx.random().random_ratio(LOOKS, ticks) {
        let mut fronts =
            fronts_near(game.settings(), cx.plan(), cx.space(), cx.position().xz(), 0.0, cx.world_time());
        fronts.truncate(FRONTS_SHOWN);
        fronts.sort_by(|a, b| a.starts.cmp(&b.starts).then(a.origin.x.total_cmp(&b.origin.x)));
        cx.edit_private(|private| *field(private) = fronts);
    }
}

/// One region's source of fronts.
struct Sky<'a> {
    plan: &'a Plan,
    region: Name,
    climate: &'a Climate,
}

impl Sky<'_> {
    /// Adds each front that is under way and has started near enough to matter.
    fn gather(&self, point: DVec2, range: f64, time: WorldTime, fronts: &mut Vec<Front>) {
        let Climate { life_hours, radius, wind, gust, .. } = *self.climate;
        if self.climate.fronts.is_empty() {
            return;
        }
        let (period, side) =
            (u64::from(self.climate.period_hours.max(1)), i64::from(self.climate.cell.max(1)));
        let starts = (0..=time.hours() / period).rev().map(|turn| WorldTime::from_hours(turn * period));
        for start in starts.take_while(|start| time < *start + WorldTime::HOUR * life_hours) {
            let age = time.since(start).div_duration_f64(WorldTime::HOUR);
            let (source, reach) = (point - wind * age, gust.abs() * age + f64::from(radius) + range);
            let sources = Plot::covering(source - reach, source + reach);
            let cells = |axis: usize| sources.min[axis].div_euclid(side)..=sources.max[axis].div_euclid(side);
            for corner in cells(0).flat_map(|x| cells(1).map(move |z| [x * side, z * side])) {
                fronts.extend(self.front(Plot { min: corner, max: corner.map(|edge| edge + side) }, start));
            }
        }
    }

    fn front(&self, cell: Plot, starts: WorldTime) -> Option<Front> {
        let Self { plan, region, climate } = *self;
        let [x, z] = cell.min.map(i64::cast_unsigned);
        let mut random = seed::random(plan, "front", region.as_str(), &[x, z, starts.0]);
        let mut lot: f64 = random.random();
        let (kind, _) = *climate.fronts.iter().find(|(_, chance)| {
            lot -= chance;
            lot < 0.0
        })?;
        let ground =
            if region == plan.default_region() { cell } else { *self.ground_in(cell).choose(&mut random)? };
        let origin = ground.point_at(random.random()).floor();
        let velocity = climate.wind + (DVec2::from(random.random::<[f64; 2]>()) * 2.0 - 1.0) * climate.gust;
        let ends = starts + WorldTime::HOUR * climate.life_hours;
        let front = Front { kind, region, origin, velocity, radius: climate.radius.into(), starts, ends };
        (region_at(plan, on_ground(Space::Overworld, origin)) == Ok(region)).then_some(front)
    }

    fn ground_in(&self, cell: Plot) -> Vec<Plot> {
        let areas = self.plan.areas_of(self.region).filter(|(low, _)| low.space == Space::Overworld);
        areas.filter_map(|(low, high)| plot_of(self.plan, low, high).intersection(cell)).collect()
    }
}
