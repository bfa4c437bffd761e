//! One day's step of a wilderness map.

use leasehold_world::{DVec2, Name, Space, WorldTime};
use rand::RngExt;

use crate::{Drift, Front, Living, Map, fronts_near, land::longest_side, seed, steward::Steward};

/// Staying comes first, so that it wins a tie.
const WAYS: [[i64; 2]; 9] = [[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [1, -1], [-1, 1], [-1, -1]];

impl<G: Living> Steward<'_, G> {
    /// Whether it has moved.
    pub fn drift(&mut self, index: usize) -> bool {
        let map = &self.ledger.maps[index];
        let Some(by) = self.heading(map).filter(|by| *by != [0; 2]) else { return false };
        let (from, barriers) =
            (map.plot, self.barriers(map.space, map.plot.union(map.plot.moved(by)), Some(index)));
        self.ledger.maps[index].plot = from.slid(by, &barriers);
        self.ledger.maps[index].plot != from
    }

    fn heading(&self, map: &Map) -> Option<[i64; 2]> {
        let definition = self.settings.definition(map.definition().filter(|_| map.owner.is_none())?)?;
        let bounded = |step: u32| i64::from(step).min(longest_side(self.plan));
        match definition.drift {
            Drift::Still => None,
            Drift::Random { step } => {
                let mut random = seed::random(self.plan, "drift", map.name.as_str(), &[self.today]);
                Some([(); 2].map(|()| random.random_range(-bounded(step)..=bounded(step))))
            }
            Drift::AwayFromWeather { step, range } => {
                let away = self.way_out_of_weather(map.space, map.plot.centre(), range)?;
                Some((away * bounded(step) as f64).round().as_i64vec2().into())
            }
            Drift::TowardResources { step } => self.richest_way(definition.name, map, bounded(step)),
        }
    }

    fn way_out_of_weather(&self, space: Space, centre: DVec2, range: u32) -> Option<DVec2> {
        let midnight = WorldTime::from_days(self.today);
        let fronts = fronts_near(self.settings, self.plan, space, centre, range.into(), midnight);
        let nearest: &Front = fronts.first()?;
        Some((centre - nearest.centre_at(midnight)).normalize_or(DVec2::X))
    }

    fn richest_way(&self, definition: Name, map: &Map, step: i64) -> Option<[i64; 2]> {
        let richness =
            |by| self.game.resources(definition, map.space, map.plot.moved(by).centre(), self.today);
        let ways = WAYS.into_iter().map(|way| way.map(|along| along * step)).map(|by| (by, richness(by)));
        ways.reduce(|best, way| if way.1 > best.1 { way } else { best }).map(|(by, _)| by)
    }
}
