use std::time::Duration;

use leasehold_proto::v1::{self, send_reply::Kind};
use leasehold_testkit::Gateway;
use leasehold_tests::{eventually, until, yard::Command};
use tokio::time::sleep;

use super::{avatar, in_yard};

pub async fn send(
    gateway: &Gateway,
    address: &str,
    command: &impl serde::Serialize,
    key: Option<&str>,
) -> Result<String, String> {
    let json = serde_json::to_string(command).unwrap();
    let request = v1::SendRequest { address: address.into(), json, key: key.map(Into::into) };
    match eventually("it is answered", async || gateway.send(request.clone()).await.ok()).await.kind.unwrap()
    {
        Kind::Json(reply) => Ok(reply),
        Kind::Refusal(reason) => Err(reason),
    }
}

#[test]
fn a_call_reaches_any_address_and_one_that_fails_does_nothing() {
    in_yard(async |world| {
        let mut player = world.join("a").await;
        let (gateway, entity) = (&world.gateway, format!("entity/{}", avatar(&player)));
        assert_eq!(send(gateway, &entity, &Command::Ore(2), None).await, Ok("2".into()));
        player.leave();
        world.await_sleep().await;
        assert_eq!(send(gateway, "player/guest:a", &Command::Ore(200), None).await, Err("too much".into()));
        let doomed = Command::All(vec![Command::Ore(1), Command::Panic]);
        assert_eq!(send(gateway, &entity, &doomed, None).await, Err("the game failed: told to".into()));
        assert_eq!(send(gateway, "player/guest:a", &Command::Ore(3), None).await, Ok("5".into()));
        for (address, expected) in [
            ("-3,4", Ok("null")),
            ("region/wilderness", Ok("null")),
            ("entity/1", Err("there is no such entity")),
            ("player/a", Err("that player has never logged in")),
            ("region/moon", Err("this world has no region named \"moon\"")),
            ("shed.1/0,0", Err("this world has no template named \"shed\"")),
        ] {
            let reply = send(gateway, address, &Command::All(vec![]), None).await;
            assert_eq!(reply.as_deref().map_err(String::as_str), expected);
        }
        until("only the player is stored", async || {
            world.cluster.store().counts().await.unwrap().records == 1
        })
        .await;
    });
}

#[test]
fn a_repeated_key_gets_the_first_reply_through_havoc() {
    in_yard(async |world| {
        let (_player, gateway) = (world.join("a").await, world.gateway.clone());
        let pay = async {
            for (number, key) in (1..=12).map(|number| (number, format!("order {number}"))) {
                let call = || send(&gateway, "player/guest:a", &Command::Ore(1), Some(&key));
                assert_eq!(tokio::join!(call(), call()), (Ok(number.to_string()), Ok(number.to_string())));
                sleep(Duration::from_millis(500)).await;
            }
        };
        tokio::join!(pay, world.wreak_havoc());
        sleep(Duration::from_secs(120)).await;
        assert_eq!(send(&gateway, "player/guest:a", &Command::Ore(1), Some("order 3")).await, Ok("3".into()));
        let other = send(&gateway, "player/guest:a", &Command::Ore(9), Some("order 3")).await;
        assert_eq!(
            (other, world.entities().await[0].1.ore),
            (Err("this key has been used for another request".into()), 12)
        );
    });
}

#[test]
fn a_key_that_the_game_never_answered_is_tried_afresh() {
    in_yard(async |world| {
        let pay = async || send(&world.gateway, "player/guest:a", &Command::Ore(1), Some("k")).await;
        assert!(pay().await.is_err());
        let _player = world.join("a").await;
        assert_eq!([pay().await, pay().await], [Ok("1".into()), Ok("1".into())]);
    });
}
