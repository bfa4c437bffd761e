use super::*;
use crate::limits::{BUILDINGS_PER_COMMUNITY, PAGE};

fn permit(holder: EntityId, last_day: Option<u64>) -> Act {
    Act::Permit(Permit { holder, last_day })
}

#[test]
fn one_record_has_the_buildings_of_all_maps_and_regions() {
    let mut realm = Realm::new(Settings::default());
    let id = realm.found(ADA, 100.0, 100.0).owner;
    let outpost = realm.build(ADA, Some(id), 700.0, 100.0).unwrap();
    assert_eq!((outpost.map.as_str(), realm.map(outpost.map).owner), ("moor-1", Some(id)));
    assert_eq!(realm.found(ADA, 710.0, 100.0).owner, id);
    assert_eq!(realm.build(BO, None, 710.0, 110.0), Err(Refused::OthersMap(id)));
    let community = realm.community(id);
    assert_eq!(Vec::from_iter(community.buildings.iter().map(|building| building.number)), [1, 2, 3]);
    assert_eq!((community.awaited, realm.ledgers[&MOOR].communities.len()), (0, 0));
}

#[test]
fn a_building_on_the_map_of_another_community_stays_its_owners() {
    let mut realm = Realm::new(Settings::default());
    let (host, guest) = (realm.found(ADA, 100.0, 100.0).owner, realm.found(BO, 700.0, 100.0).owner);
    let outpost = realm.build(ADA, Some(host), -300.0, 0.0).unwrap().map;
    realm.act(ADA, host, permit(BO, None)).unwrap();
    let embassy = realm.build(BO, Some(guest), -310.0, 0.0).unwrap();
    assert_eq!((embassy.map, embassy.owner, realm.map(outpost).owner), (outpost, guest, Some(host)));
    assert_eq!(realm.community(guest).buildings[1], embassy);
    assert_eq!((realm.community(host).buildings.len(), realm.community(host).awaited), (2, 0));
    assert_eq!(realm.act(ADA, guest, Act::Demolish(2)), Err(Refused::NotPermitted(guest)));
    realm.act(BO, guest, Act::Demolish(2)).unwrap();
    assert_eq!(realm.happenings.last(), Some(&Happening::Demolished(embassy)));
    assert_eq!(realm.build(BO, Some(guest), -310.0, 0.0).unwrap().number, 3);
}

#[test]
fn a_permit_lets_its_holder_build_until_it_ends() {
    let mut realm = Realm::new(Settings::default());
    let id = realm.found(ADA, 100.0, 100.0).owner;
    assert_eq!(realm.act(BO, id, permit(BO, None)), Err(Refused::NotPermitted(id)));
    realm.act(ADA, id, permit(BO, Some(1))).unwrap();
    realm.act(ADA, id, permit(CY, None)).unwrap();
    realm.pass(1);
    assert_eq!([BO, CY].map(|builder| realm.found(builder, 110.0, 100.0).owner), [id, id]);
    realm.act(ADA, id, Act::Revoke(CY)).unwrap();
    realm.pass(1);
    for builder in [BO, CY] {
        assert_eq!(realm.build(builder, None, 110.0, 100.0), Err(Refused::OthersMap(id)));
    }
    assert_eq!(realm.community(id).permits, []);
}

#[test]
fn the_tier_follows_the_buildings() {
    let mut realm = Realm::new(Settings::default());
    let id = [(); 4].map(|()| realm.found(ADA, 100.0, 100.0).owner)[0];
    assert_eq!(realm.happenings.last(), Some(&Happening::TierChanged { community: id, tier: 1 }));
    realm.act(ADA, id, Act::Demolish(4)).unwrap();
    assert_eq!(realm.community(id).tier, 0);
}

#[test]
fn anybody_fills_a_pool_and_only_leaders_draw_on_it() {
    let mut realm = Realm::new(Settings::default());
    let (id, withdraw) =
        (realm.found(ADA, 100.0, 100.0).owner, |amount| Act::Withdraw { resource: WOOD, amount });
    realm.act(BO, id, Act::Deposit { resource: WOOD, amount: 10 }).unwrap();
    assert_eq!(realm.act(BO, id, withdraw(1)), Err(Refused::NotPermitted(id)));
    assert_eq!(realm.act(ADA, id, withdraw(11)), Err(Refused::NotEnough(WOOD)));
    realm.act(ADA, id, Act::AddLeader(BO)).unwrap();
    realm.act(BO, id, withdraw(4)).unwrap();
    assert_eq!(realm.community(id).pools[&WOOD], 6);
}

#[test]
fn an_abandoned_settlement_sleeps_and_keeps_its_place_until_it_is_taken_over() {
    let mut realm = Realm::new(Settings::default());
    let id = realm.found(ADA, 100.0, 100.0).owner;
    assert_eq!(realm.act(BO, id, Act::AddLeader(BO)), Err(Refused::NotPermitted(id)));
    for act in [
        Act::SetNotes(true.into()),
        Act::Claim(Claimed::Building(1)),
        permit(CY, None),
        Act::RemoveLeader(ADA),
    ] {
        realm.act(ADA, id, act).unwrap();
    }
    let before = realm.ledgers[&VALE].clone();
    realm.pass(400);
    assert_eq!((&realm.ledgers[&VALE].maps, realm.community(id)), (&before.maps, &before.communities[0]));
    assert_eq!(realm.build(CY, None, 100.0, 100.0), Err(Refused::OthersMap(id)));
    realm.act(BO, id, Act::AddLeader(BO)).unwrap();
    realm.pass(1);
    assert!((1..10).contains(&realm.community(id).pools[&WOOD]), "one day has passed for it");
}

#[test]
fn a_full_record_refuses_more_and_is_read_in_pages() {
    let mut realm = Realm::new(Settings::default());
    let id = realm.found(ADA, 100.0, 100.0).owner;
    let refused = (0..1000).find_map(|holder| realm.act(ADA, id, permit(EntityId(holder), None)).err());
    assert_eq!(refused, Some(Refused::RecordFull));
    assert_eq!(realm.act(ADA, id, Act::SetNotes("x".repeat(3000).into())), Err(Refused::TooLarge));
    (1..BUILDINGS_PER_COMMUNITY).for_each(|_| _ = realm.found(ADA, 100.0, 100.0));
    assert_eq!(realm.build(ADA, Some(id), 700.0, 100.0), Err(Refused::TooManyBuildings));
    let Ok(Reply::Community(page)) = realm.ask(BO, Request::Read { community: id, after: 20 }) else {
        panic!()
    };
    assert_eq!((page.buildings.len(), page.buildings[0].number, &page.leaders[..]), (PAGE, 21, &[ADA][..]));
}

#[test]
fn strangers_cannot_fill_a_record_against_its_leaders() {
    let mut realm = Realm::new(Settings::default());
    let id = realm.found(ADA, 100.0, 100.0).owner;
    let refused =
        (100..1000).find_map(|by| realm.act(EntityId(by), id, Act::Claim(Claimed::Building(1))).err());
    assert_eq!(refused, Some(Refused::RecordFull));
    (0..20).for_each(|holder| realm.act(ADA, id, permit(EntityId(holder), None)).unwrap());
}
