use std::collections::BTreeSet;

use leasehold_world::WorldTime;

use super::*;

fn near(realm: &Realm, point: DVec2, range: f64, time: WorldTime) -> Vec<Front> {
    fronts_near(&realm.game.0, &realm.plan, Space::Overworld, point, range, time)
}

fn raining_in(region: Name) -> Realm {
    Realm::new(Settings { lands: [(region, rainy())].into(), ..Settings::default() })
}

#[test]
fn a_region_starts_fronts_on_its_own_ground_by_its_timer_and_its_chances() {
    // The first two lie in one cell each.
    for (region, expected) in [(VALE, 630..770), (MOOR, 630..770), (WILD, 1000..1001)] {
        let realm = raining_in(region);
        let mut starts = BTreeSet::new();
        for hour in (0..6000).step_by(4) {
            for front in near(&realm, DVec2::ZERO, 1500.0, WorldTime::from_hours(hour)) {
                let source = land::region_at(&realm.plan, on_ground(Space::Overworld, front.origin));
                assert_eq!((front.kind, front.region, source), (RAIN, region, Ok(region)));
                assert_eq!(
                    (front.starts.hours() % 6, front.ends.since(front.starts)),
                    (0, WorldTime::HOUR * 8)
                );
                starts.insert(front.starts);
            }
        }
        assert!(expected.contains(&starts.len()), "{} of 1000 turns in {region}", starts.len());
    }
}

#[test]
fn a_front_moves_with_the_wind_and_ends() {
    let realm = raining_in(VALE);
    let first = |hour| near(&realm, DVec2::ZERO, 2000.0, WorldTime::from_hours(hour)).pop();
    let front = (6..100).find_map(|hour| first(hour).filter(|front| front.starts.hours() > 0)).unwrap();
    let is_over = |point, time| near(&realm, point, 0.0, time).contains(&front);
    let last = WorldTime(front.ends.0 - 1);
    assert!((160.0..=320.0).contains(&(front.centre_at(last) - front.origin).x));
    assert!(!is_over(front.origin, WorldTime(front.starts.0 - 1)) && is_over(front.origin, front.starts));
    assert!(!is_over(front.origin, last) && is_over(front.centre_at(last), last));
    assert!(!is_over(front.centre_at(last), front.ends));
}

#[test]
fn a_narrow_look_finds_all_that_a_wide_one_shows_over_the_point() {
    let realm = Realm::new(Settings { default_land: rainy(), ..Settings::default() });
    let (mut random, mut found) = (seed::random(&realm.plan, "test", "", &[]), 0);
    for _ in 0..500 {
        let point = plot([-1500; 2], [1500; 2]).point_at(random.random());
        let time = WorldTime(random.random_range(..WorldTime::from_days(50).0));
        let mut wide = near(&realm, point, 1500.0, time);
        wide.retain(|front| front.centre_at(time).distance(point) <= front.radius);
        assert_eq!(near(&realm, point, 0.0, time), wide);
        assert_eq!(fronts_near(&realm.game.0, &realm.plan, Space::Named(HUT), point, 0.0, time), []);
        found += wide.len();
    }
    assert!(found > 50, "{found}");
}
