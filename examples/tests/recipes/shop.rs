use leasehold_examples::shop::Shop;
use leasehold_testkit::TestWorld;
use serde_json::json;

use crate::SEEDS;

#[test]
fn a_payment_grants_once_however_often_it_is_delivered_and_while_the_player_is_away() {
    TestWorld::each_seed(
        SEEDS,
        || Shop,
        |world| {
            let webhook = |payment, product: &str| {
                world.call("player/guest:ada", json!({ "product": product }), Some(payment))
            };
            let gems = |total: u64| Ok(json!({ "gems": total }));
            let ada = world.join("ada");
            assert_eq!([webhook("pay-1", "pouch"), webhook("pay-1", "pouch")], [gems(100), gems(100)]);
            assert_eq!(ada.private(), 100);
            ada.leave();

            assert_eq!(webhook("pay-2", "barrel"), gems(1300));
            world.crash();
            assert_eq!([webhook("pay-1", "pouch"), webhook("pay-2", "barrel")], [gems(100), gems(1300)]);
            assert_eq!(webhook("pay-3", "moon"), Err("there is no such product".into()));
            assert_eq!(world.join("ada").private(), 1300);
        },
    );
}
