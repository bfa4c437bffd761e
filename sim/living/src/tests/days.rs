use std::collections::BTreeSet;

use leasehold_world::WorldTime;

use super::*;

fn share(amount: u64) -> Act {
    Act::Claim(Claimed::Share { resource: WOOD, amount })
}

#[test]
fn claims_on_a_pool_are_paid_at_midnight_oldest_first_and_lapse() {
    let mut realm = Realm::new(Settings { claim_days: 3, ..Settings::default() });
    let id = realm.found(ADA, 100.0, 100.0).owner;
    realm.act(BO, id, share(1)).unwrap();
    realm.act(BO, id, share(8)).unwrap();
    realm.pass(1);
    realm.act(CY, id, share(5)).unwrap();
    realm.act(ADA, id, Act::Deposit { resource: WOOD, amount: 10 }).unwrap();
    assert_eq!(realm.settled_claims(), []);
    realm.pass(2);
    assert_eq!((realm.settled_claims(), realm.community(id).pools[&WOOD]), (vec![(BO, true)], 2));
    realm.pass(1);
    assert_eq!(
        (realm.settled_claims(), realm.community(id).claims.len()),
        (vec![(BO, true), (CY, false)], 0)
    );
}

#[test]
fn of_two_claims_on_a_building_one_wins_by_lot() {
    let winners = BTreeSet::from_iter((0..16).map(|seed| {
        let mut realm = Realm::seeded(Settings::default(), seed);
        let id = realm.found(ADA, 100.0, 100.0).owner;
        assert_eq!(realm.act(BO, id, Act::Claim(Claimed::Building(2))), Err(Refused::UnknownBuilding(2)));
        [BO, CY].iter().for_each(|by| realm.act(*by, id, Act::Claim(Claimed::Building(1))).unwrap());
        realm.pass(1);
        let [(winner, true), (loser, false)] = realm.settled_claims()[..] else { panic!("one must win") };
        assert_eq!(realm.community(id).buildings[0].holder, Some(winner));
        assert_eq!(realm.act(loser, id, Act::Vacate(1)), Err(Refused::NotPermitted(id)));
        realm.act(winner, id, Act::Vacate(1)).unwrap();
        assert_eq!(realm.community(id).buildings[0].holder, None);
        winner
    }));
    assert_eq!(winners, [BO, CY].into());
}

#[test]
fn a_community_raises_buildings_as_its_days_pass() {
    let mut realm = Realm::new(Settings::default());
    let first = realm.found(ADA, 200.0, 100.0);
    realm.act(ADA, first.owner, Act::SetNotes(true.into())).unwrap();
    realm.pass(100);
    let community = realm.community(first.owner);
    assert!(community.buildings.len() > 16 && community.tier == 2, "{community:?}");
    assert!(realm.map(first.map).plot.sides()[0] > 96);
}

#[test]
fn wilderness_is_still_by_default_and_once_it_is_claimed() {
    let mut still = Realm::new(with_groves(Drift::default()));
    let grove = still.add(GROVE, -300.0, -300.0).unwrap();
    still.pass(30);
    assert_eq!(still.map(grove.name), &grove);

    let mut claimed = Realm::new(with_groves(Drift::Random { step: 9 }));
    let grove = claimed.add(GROVE, -300.0, -300.0).unwrap();
    claimed.found(ADA, -300.0, -300.0);
    claimed.pass(30);
    assert_eq!(claimed.map(grove.name).plot, grove.plot);
}

#[test]
fn random_drift_takes_bounded_steps_and_a_year_of_them_is_one_happening() {
    let mut realm = Realm::new(with_groves(Drift::Random { step: 5 }));
    let name = realm.add(GROVE, -3000.0, -3000.0).unwrap().name;
    let steps = BTreeSet::from_iter((0..100).map(|_| {
        let before = realm.map(name).plot;
        realm.pass(1);
        assert_eq!(realm.map(name).plot.sides(), before.sides());
        realm.map(name).plot.min[0] - before.min[0]
    }));
    assert_eq!(steps, BTreeSet::from_iter(-5..=5));
    let from = realm.map(name).plot;
    realm.happenings.clear();
    realm.pass(365);
    assert_eq!(realm.happenings, [Happening::Drifted { map: realm.map(name).clone(), from }]);
}

#[test]
fn a_map_drifts_toward_resources_until_it_is_there_or_the_gap_stops_it() {
    let mut realm = Realm::new(with_groves(Drift::TowardResources { step: 10 }));
    let [first, second, fenced] = [(-700.0, -700.0), (-505.0, -700.0), (100.0, 100.0)]
        .map(|(x, z)| realm.add(GROVE, x, z).unwrap().name);
    realm.pass(3);
    assert_eq!(realm.map(first).plot.centre(), DVec2::new(-730.0, -700.0));
    realm.pass(100);
    assert_eq!(realm.map(first).plot.centre(), SPRING);
    assert_eq!(realm.map(second).plot.gap_to(realm.map(first).plot), 24);
    assert_eq!(realm.map(fenced).plot.min, [12, 12]);
}

#[test]
fn a_map_drifts_away_from_the_nearest_front_and_rests_under_a_clear_sky() {
    let drift = Drift::AwayFromWeather { step: 10, range: 200 };
    let mut realm = Realm::new(Settings { default_land: rainy(), ..with_groves(drift) });
    let (name, mut moves) = (realm.add(GROVE, -5000.0, -5000.0).unwrap().name, 0);
    for day in 1..=200 {
        let (before, midnight) = (realm.map(name).plot.centre(), WorldTime::from_days(day));
        realm.pass(1);
        let after = realm.map(name).plot.centre();
        match fronts_near(&realm.game.0, &realm.plan, Space::Overworld, before, 200.0, midnight).first() {
            None => assert_eq!(after, before),
            Some(front) => {
                let centre = front.centre_at(midnight);
                assert!(after.distance(centre) > before.distance(centre) + 9.0);
                moves += 1;
            }
        }
    }
    assert!((100..200).contains(&moves), "{moves}");
}
