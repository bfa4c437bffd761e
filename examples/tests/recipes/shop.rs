use leasehold_examples::shop::Shop;
use leasehold_proto::v1::{self, send_reply::Kind};
use leasehold_testkit::Gateway;
use serde_json::json;

use crate::{
    player::private,
    world::{eventually, play},
};

async fn webhook(gateway: &Gateway, payment: &str, product: &str) -> Kind {
    let request = v1::SendRequest {
        address: "player/guest:ada".into(),
        json: json!({ "product": product }).to_string(),
        key: Some(payment.into()),
    };
    eventually("it is answered", async || gateway.send(request.clone()).await.ok()?.kind).await
}

fn gems(total: u64) -> Kind {
    Kind::Json(json!({ "gems": total }).to_string())
}

#[test]
fn a_payment_grants_once_however_often_it_is_delivered_and_while_the_player_is_away() {
    play(
        || Shop,
        async |world| {
            let [first, second] = world.gateways.clone();
            let mut ada = world.join(0, "ada").await;
            let both = tokio::join!(webhook(&first, "pay-1", "pouch"), webhook(&second, "pay-1", "pouch"));
            assert_eq!(both, (gems(100), gems(100)));
            ada.until("she has the gems", |ada| private::<u64>(ada) == 100).await;
            ada.leave();
            ada.closed().await;

            assert_eq!(webhook(&first, "pay-2", "barrel").await, gems(1300));
            world.crash_and_replace_workers();
            assert_eq!(webhook(&second, "pay-1", "pouch").await, gems(100));
            assert_eq!(webhook(&second, "pay-2", "barrel").await, gems(1300));
            assert_eq!(
                webhook(&first, "pay-3", "moon").await,
                Kind::Refusal("there is no such product".into())
            );
            assert_eq!(private::<u64>(&world.join(1, "ada").await), 1300);
        },
    );
}
