//! What services can ask of the demo.

use leasehold::ChunkId;
use leasehold_demo::{Activity, Resident};
use leasehold_proto::v1::{Presence, StoredEntity};
use leasehold_tests::eventually;
use serde_json::json;

use super::{call, in_village, is_at, villagers};

#[test]
fn calls_grant_ore_and_settle_villagers_who_wake_nothing() {
    in_village(async |world, mut player| {
        for total in [5, 10] {
            assert_eq!(
                call(world, "player/guest:a", json!({ "grant": { "ore": 5 } })).await,
                Ok(json!({ "ore": total }))
            );
        }
        player.leave();
        world.await_sleep().await;
        let settle = |villagers: u32| json!({ "settle": { "villagers": villagers } });
        for (address, request, reason) in [
            ("player/guest:a", json!({ "grant": { "ore": u64::MAX } }), "cannot hold"),
            ("player/guest:a", settle(1), "to a chunk"),
            ("40,40", json!({ "grant": { "ore": 1 } }), "to a player"),
            ("40,40", settle(501), "limit is 500"),
        ] {
            assert!(call(world, address, request).await.unwrap_err().contains(reason), "{reason}");
        }

        let (chunk, settlers) = (ChunkId::overworld(40, 40), async || {
            Vec::from_iter(
                villagers(world).await.into_iter().filter(|(_, resident)| resident.haunts.home.is_none()),
            )
        });
        assert_eq!(call(world, "40,40", settle(100)).await, Ok(json!({ "villagers": 100 })));
        world.await_sleep().await;
        let before = settlers().await;
        assert_eq!(before.len(), 100);
        assert!(
            before
                .iter()
                .all(|(entity, _)| entity.unit == chunk.to_string()
                    && entity.presence() == Presence::Hibernated)
        );
        world.skip(365 * 24 + 14).await;
        world.await_sleep().await;
        assert_eq!(settlers().await, before);

        call(world, "40,40", settle(0)).await.unwrap();
        let is_caught_up = |(entity, resident): &(StoredEntity, Resident)| {
            resident.villager.goods > 365 && is_at(entity, resident, Activity::Sleeping)
        };
        eventually("they have caught up", async || settlers().await.iter().all(is_caught_up).then_some(()))
            .await;
        world.await_sleep().await;
    });
}
