use leasehold_world::Vec3Swizzles;

use super::*;

const BOG: Name = Name::new("bog");

fn populate(realm: &mut Realm, region: Name) -> u32 {
    let Ok(Reply::Populated(added)) = realm.ask(ADA, Request::Populate(region)) else { panic!() };
    added
}

fn limited(world: u32, region: u32, groves: u32) -> Settings {
    let mut settings = with_groves(Drift::Still);
    (settings.wilderness_limit, settings.default_land.wilderness_limit) = (world, region);
    settings.definitions[0].limit = groves;
    settings
}

#[test]
fn populating_stops_at_each_limit_and_can_be_repeated() {
    for (settings, added) in
        [(limited(99, 3, 99), [3, 3, 3]), (limited(7, 3, 99), [3, 3, 1]), (limited(99, 3, 4), [3, 1, 0])]
    {
        let mut realm = Realm::new(settings);
        assert_eq!([VALE, MOOR, WILD].map(|region| populate(&mut realm, region)), added);
        let before = realm.ledgers.clone();
        assert_eq!([VALE, MOOR, WILD].map(|region| populate(&mut realm, region)), [0; 3]);
        assert_eq!([VALE, MOOR, WILD].map(|region| before[&region].maps.len() as u32), added);
        assert!(realm.maps().eq(before.values().flat_map(|ledger| &ledger.maps)));
    }
}

#[test]
fn regions_that_populate_at_once_share_the_limit_of_the_world() {
    let mut realm = Realm::new(limited(7, 5, 99));
    [VALE, MOOR, WILD, VALE].into_iter().for_each(|region| realm.post(ADA, Request::Populate(region)));
    realm.settle();
    assert_eq!((realm.maps().count(), realm.answers.len()), (7, 4));
    assert!(realm.ledgers.values().all(|ledger| !ledger.maps.is_empty() && ledger.cover.grants.is_empty()));
}

#[test]
fn populating_tops_up_and_operators_pass_the_limits_but_not_the_gap() {
    let mut realm = Realm::new(limited(3, 3, 3));
    realm.add(GROVE, -300.0, 100.0).unwrap();
    assert_eq!(populate(&mut realm, VALE), 2);
    assert_eq!(realm.add(GROVE, -300.0, 170.0).unwrap().plot, plot([-330, 154], [-270, 200]));
    assert_eq!(realm.add(GROVE, -300.0, 100.0), Err(Refused::NoRoom));
    assert_eq!(realm.add(GROVE, -260.0, 100.0), Err(Refused::NoRoom));
    assert_eq!(realm.add(BOG, -900.0, 100.0), Err(Refused::UnknownDefinition(BOG)));
    assert_eq!((populate(&mut realm, MOOR), realm.maps().count()), (0, 4));
}

#[test]
fn a_definition_keeps_to_its_biomes() {
    let mut settings = limited(99, 4, 99);
    settings.definitions.push(Definition { biomes: vec![BOG], ..definition(BOG, Drift::Still) });
    settings.lands.insert(MOOR, Land { biome: BOG, ..settings.default_land.clone() });
    let mut realm = Realm::new(settings);
    let bogs = [VALE, MOOR].map(|region| {
        assert_eq!(populate(&mut realm, region), 4);
        realm.ledgers[&region].maps.iter().filter(|map| map.definition() == Some(BOG)).count()
    });
    assert_eq!(bogs, [0, 2]);
}

#[test]
fn populating_skips_claimed_land_and_ends_when_there_is_no_room() {
    let mut realm = Realm::new(Settings { joining_distance: 80, ..limited(999, 999, 999) });
    let town = realm.found(ADA, 760.0, 250.0).map;
    assert!((8..60).contains(&populate(&mut realm, MOOR)));
    let groves = realm.maps().filter(|map| map.name != town);
    assert!(groves.map(|map| map.plot.gap_to(realm.map(town).plot)).all(|gap| gap >= 80));
}

#[test]
fn contents_follow_from_the_seed_and_lie_inside_the_bounds_as_cut() {
    let scatter = |seed| {
        let mut realm = Realm::seeded(with_groves(Drift::Still), seed);
        let cut = realm.add(GROVE, 16.0, 16.0).unwrap().plot;
        assert_eq!((cut, realm.scattered().len()), (plot([12, 12], [46, 46]), 12));
        assert!(realm.scattered().iter().all(|thing| cut.grown(-8).contains(thing.spot.position.xz())));
        realm.scattered()
    };
    assert_eq!(scatter(1), scatter(1));
    assert_ne!(scatter(1), scatter(2));
}

#[test]
fn building_claims_a_map_that_stays_wilderness_and_is_not_scattered_again() {
    let mut realm = Realm::new(limited(2, 2, 2));
    let grove = realm.add(GROVE, 100.0, 100.0).unwrap();
    let neighbour = realm.add(GROVE, 170.0, 100.0).unwrap();
    assert_eq!(grove.plot.gap_to(neighbour.plot), 24);
    let lodge = realm.found(ADA, 129.0, 100.0);
    assert_eq!(realm.map(lodge.map), &Map { owner: Some(lodge.owner), ..grove });
    assert_eq!(realm.build(BO, None, 100.0, 100.0), Err(Refused::OthersMap(lodge.owner)));
    realm.found(ADA, 50.0, 100.0);
    realm.pass(10);
    assert_eq!((populate(&mut realm, VALE), realm.scattered().len()), (0, 24));
}
