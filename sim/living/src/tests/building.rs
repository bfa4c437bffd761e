use leasehold_world::{Instance, limits::ZONE_CHUNKS};

use super::*;

#[test]
fn a_building_on_open_ground_founds_a_map_and_a_community() {
    let mut realm = Realm::new(Settings::default());
    let first = realm.found(ADA, 100.0, 100.0);
    let (map, community) = (realm.map(first.map), realm.community(first.owner));
    assert_eq!((map.name.as_str(), map.plot), ("vale-1", plot([52, 52], [148, 148])));
    assert_eq!((map.kind, map.owner), (MapKind::Settlement, Some(first.owner)));
    assert_eq!(
        (community.home, &community.leaders, &community.buildings),
        (map.name, &vec![ADA], &vec![first.clone()])
    );
    let expected =
        [Happening::MapMade(map.clone()), Happening::Founded(first.owner), Happening::Built(first)];
    assert_eq!(realm.happenings, expected);
}

#[test]
fn a_building_joins_the_map_that_it_is_in_and_grows_one_that_it_is_near() {
    let mut realm = Realm::new(Settings::default());
    let first = realm.found(ADA, 100.0, 100.0);
    let inside = realm.found(ADA, 60.0, 140.0);
    assert_eq!((inside.map, inside.owner, inside.number), (first.map, first.owner, 2));
    assert_eq!(realm.map(first.map).plot, plot([52, 52], [148, 148]));
    assert_eq!(realm.found(ADA, 180.0, 100.0).map, first.map);
    assert_eq!(realm.map(first.map).plot, plot([52, 52], [191, 148]));
    assert_ne!(realm.found(ADA, 223.5, 100.0).map, first.map, "that is past the joining distance");
}

#[test]
fn a_new_map_is_cut_to_its_region_and_joins_none_of_another() {
    let mut realm = Realm::new(Settings::default());
    let (west, east) = (realm.found(ADA, 495.0, 100.0), realm.found(ADA, 529.0, 100.0));
    assert_eq!(realm.map(west.map).plot, plot([447, 52], [500, 148]));
    assert_eq!(realm.map(east.map).plot, plot([524, 52], [577, 148]));
    let seam = realm.found(BO, 100.0, 256.0);
    assert_eq!(realm.map(seam.map).plot.sides(), [96, 96], "two areas of one region have no border");
    let outside = realm.found(CY, -20.0, 450.0);
    assert_eq!((outside.owner.region, realm.map(outside.map).plot), (WILD, plot([-68, 402], [-12, 498])));
    assert_eq!(realm.build(CY, None, 800.0, 5.0), Err(Refused::NoRoom));
}

#[test]
fn a_new_map_shrinks_only_on_the_side_that_needs_it() {
    let mut realm = Realm::new(Settings::default());
    let (old, new) = (realm.found(ADA, 100.0, 100.0), realm.found(BO, 190.0, 110.0));
    assert_eq!(realm.map(new.map).plot, plot([172, 62], [238, 158]));
    assert_eq!(realm.map(old.map).plot, plot([52, 52], [148, 148]));
}

#[test]
fn growth_stops_short_of_a_neighbour_and_the_building_still_joins() {
    let mut realm = Realm::new(Settings::default());
    let (west, east) = (realm.found(ADA, 100.0, 100.0), realm.found(BO, 230.0, 100.0));
    let in_the_gap = realm.build(ADA, Some(west.owner), 170.0, 100.0).unwrap();
    assert_eq!(in_the_gap.map, west.map, "its own map comes before a nearer one");
    assert_eq!(realm.map(west.map).plot, plot([52, 52], [158, 148]));
    assert_eq!(realm.found(BO, 175.0, 100.0).map, east.map);
    assert_eq!(realm.map(east.map).plot, plot([182, 52], [278, 148]));
}

#[test]
fn founding_on_the_map_of_another_community_is_refused() {
    let mut realm = Realm::new(Settings::default());
    let (theirs, own) = (realm.found(ADA, 100.0, 100.0).owner, realm.found(BO, 700.0, 100.0).owner);
    let before = realm.ledgers.clone();
    for (community, x) in [(None, 100.0), (None, 170.0), (Some(own), 100.0)] {
        assert_eq!(realm.build(BO, community, x, 100.0), Err(Refused::OthersMap(theirs)));
    }
    assert_eq!(realm.build(BO, Some(theirs), 900.0, 400.0), Err(Refused::NotPermitted(theirs)));
    assert_eq!(realm.ledgers, before);
}

#[test]
fn authored_maps_are_made_once_by_the_same_rules_and_can_be_claimed() {
    let authored = |name, x, z| Authored {
        name: Name::new(name),
        title: name.into(),
        space: Space::Overworld,
        plot: Plot::around(DVec2::new(x, z), 40),
        definition: None,
    };
    let authored = vec![
        authored("town", -100.0, -100.0),
        authored("docks", -180.0, -100.0),
        authored("on-top", -100.0, -90.0),
        authored("wilderness-2", -500.0, 0.0),
        authored("town", -900.0, 0.0),
        authored("wilderness-3", 100.0, 100.0),
    ];
    let mut realm = Realm::new(Settings { authored, ..Settings::default() });
    let (town, zone) = (Name::new("town"), Name::new("wilderness-2"));
    let refusals = realm.decide(WILD, |steward| steward.open());
    let taken = |name| (name, Refused::NameTaken(name));
    assert_eq!(refusals, [(Name::new("on-top"), Refused::NoRoom), taken(zone), taken(town)]);
    realm.decide(WILD, |steward| steward.open());
    let plots = Vec::from_iter(realm.maps().map(|map| map.plot));
    assert_eq!(plots, [plot([-140, -140], [-60, -60]), plot([-220, -140], [-164, -60])]);
    let hall = realm.found(ADA, -100.0, -100.0);
    assert_eq!(
        (hall.map, realm.map(town).kind, realm.map(town).owner),
        (town, MapKind::Authored, Some(hall.owner))
    );
    assert_eq!(realm.found(BO, -900.0, 0.0).map.as_str(), "wilderness-4");
}

#[test]
fn a_map_never_outgrows_a_zone() {
    let mut realm = Realm::new(Settings::default());
    let first = realm.found(ADA, -5000.0, -5000.0);
    for _ in 0..60 {
        let corner = realm.map(first.map).plot.high() + 20.0;
        assert_eq!(realm.found(ADA, corner.x, corner.y).map, first.map);
    }
    let grown = realm.map(first.map).plot;
    assert_eq!(grown.sides(), [896, 896]);
    assert!(realm.plan.grid.chunks_in(Space::Overworld, grown.bounds().grown(32.0)).count() <= ZONE_CHUNKS);
}

#[test]
fn wild_requests_are_refused() {
    let mut realm = Realm::new(Settings::default());
    let mut altered = |alter: fn(&mut Build)| {
        let Request::Build(mut build) = hut(None, 100.0, 100.0) else { unreachable!() };
        alter(&mut build);
        realm.ask(ADA, Request::Build(build)).unwrap_err()
    };
    assert_eq!(altered(|build| build.spot.position.x = f64::NAN), Refused::NoSuchPlace);
    assert_eq!(altered(|build| build.spot.position.z = 1e300), Refused::NoSuchPlace);
    assert_eq!(altered(|build| build.spot.space = Space::Named(HUT)), Refused::NoSuchPlace);
    assert_eq!(
        altered(|build| build.spot.space = Space::Instance(Instance::new(HUT, 1))),
        Refused::NoSuchPlace
    );
    assert_eq!(altered(|build| build.spot.position.x = 1e9), Refused::NoRoom);
    assert_eq!(altered(|build| build.radius = u32::MAX), Refused::NoRoom);
    assert_eq!(altered(|build| build.title = "x".repeat(65)), Refused::TooLarge);
    assert_eq!(
        altered(|build| build.community = Some(CommunityId { region: HUT, number: 1 })),
        Refused::UnknownRegion(HUT)
    );
    for unknown in [(VALE, 0), (VALE, 1), (MOOR, 1)].map(|(region, number)| CommunityId { region, number }) {
        assert_eq!(realm.build(ADA, Some(unknown), 100.0, 100.0), Err(Refused::UnknownCommunity(unknown)));
    }
    assert_eq!(realm.maps().count(), 0);
}
