use game::{Event, Input, REGROWTH, Rules};
use leasehold::DVec3;
use leasehold_testkit::TestWorld;

#[test]
fn a_bush_gives_one_berry_until_it_has_grown_back() {
    let world = TestWorld::new(Rules);
    let (ada, bo) = (world.join("ada"), world.join("bo"));
    let bushes: Vec<DVec3> = ada.scenery(ada.chunk()).unwrap();
    ada.walk_to(bushes[0], Input::Walk);
    bo.walk_to(bushes[0], Input::Walk);

    ada.send(Input::Pick);
    world.crash();
    assert_eq!(ada.public().berries, 1);
    assert!(matches!(bo.send(Input::Pick), Some(Event::Refused(_))));

    world.hibernate(REGROWTH);
    bo.send(Input::Pick);
    assert_eq!(bo.public().berries, 1);
}
