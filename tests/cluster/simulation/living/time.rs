use leasehold::{
    DVec2, WorldTime,
    living::{Act, Claimed, Front},
};

use super::*;

#[test]
fn hourly_skips_awake_equal_one_skip_asleep() {
    let run = |seed, is_hourly| {
        in_shire_once(seed, async |world| {
            let mut ada = world.join("ada").await;
            let (id, resource) = (build(&mut ada, None, at(100.0, 100.0)).await.owner, Name::new("wood"));
            for act in
                [Act::Deposit { resource, amount: 7 }, Act::Claim(Claimed::Share { resource, amount: 5 })]
            {
                ask(&mut ada, Request::Act(id, act)).await.unwrap();
            }
            for x in [200.0, 270.0, 340.0] {
                let order = Order::Add {
                    definition: Name::new("herd"),
                    at: DVec2::new(x, 100.0),
                    space: Space::Overworld,
                };
                tell(world, VALE, order).await.unwrap();
            }
            let before = settled_maps(world).await;
            if is_hourly {
                for hour in 1..=48 {
                    skip(world, 1).await;
                    ada.until("the hour has struck", |player| player.scene.world_time().hours() == hour)
                        .await;
                    if hour == 24 {
                        crash_all_workers(world);
                    }
                }
            } else {
                leave(ada).await;
                world.await_sleep().await;
                skip(world, 48).await;
                world.await_sleep().await;
                ada = world.join("ada").await;
            }
            ada.until("its claim is settled", |player| !journal(player).claims.is_empty()).await;
            let after = settled_maps(world).await;
            assert_ne!(after, before);
            assert_eq!((journal(&ada).claims, community(world, id).await.pools[&resource]), (vec![true], 2));
            after
        })
    };
    seeds().for_each(|seed| assert_eq!(run(seed, true), run(seed, false)));
}

#[test]
fn a_front_reaches_the_clients_under_it_outlasts_a_crash_and_ends() {
    in_shire(async |world| {
        let mut front = None;
        for spot in (0..16)
            .map(|index| DVec2::new((index % 4).into(), (index / 4).into()) * 128.0 + DVec2::new(576.0, 64.0))
        {
            let over: Vec<Front> =
                serde_json::from_value(tell(world, MOOR, Order::Weather { at: spot }).await.unwrap())
                    .unwrap();
            front = front.or(over.first().copied());
        }
        let front = front.expect("the moor starts one in each turn");
        let (mut ada, mut bo) = (world.join("ada").await, world.join("bo").await);
        let later = front.centre_at(WorldTime::from_hours(2));
        let ahead = later + front.velocity.normalize() * (front.radius - 5.0);
        travel(&mut ada, at(front.origin.x, front.origin.y)).await;
        travel(&mut bo, at(ahead.x, ahead.y)).await;
        ada.until("it rains", |player| journal(player).weather == [front]).await;
        super::super::pass(&mut bo, 5).await;
        assert_eq!(journal(&bo).weather, []);

        crash_all_workers(world);
        skip(world, 2).await;
        bo.until("the rain has moved here", |player| journal(player).weather == [front]).await;
        skip(world, 1).await;
        for player in [&mut ada, &mut bo] {
            player.until("it has ended", |player| journal(player).weather.is_empty()).await;
        }
    });
}
