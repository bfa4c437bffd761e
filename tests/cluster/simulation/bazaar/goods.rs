//! Trades, purchases and jobs.

use std::{collections::BTreeSet, sync::atomic::Ordering::Relaxed, time::Duration};

use futures::future::join;
use leasehold::{ChunkId, DVec3, EntityId};
use leasehold_tests::{
    bazaar::{Order, Purse},
    eventually, until,
};
use tokio::time::{Instant, sleep, timeout};

use super::{World, at, in_bazaar, logged, send};
use crate::simulation::avatar;

const SHOP: &str = "record/guild/shop";
const CHUNKS: [ChunkId; 2] = [ChunkId::overworld(10, 0), ChunkId::overworld(20, 0)];

/// One with 1,000 coins and one with 1,000 gems, in `CHUNKS`.
async fn traders(world: &World<'_>) -> [(EntityId, String); 2] {
    let buyer = world.set_up("buyer", at(168.0, 8.0), DVec3::ZERO, 0.0).await;
    let seller = world.set_up("seller", at(328.0, 8.0), DVec3::ZERO, 0.0).await;
    world.tell(&buyer.1, Order::Coins(1000)).await;
    world.tell(&seller.1, Order::Gems(1000)).await;
    [buyer, seller]
}

fn trade(buyer: EntityId, coins: i64, seller: EntityId, within_ms: u64) -> Order {
    Order::Trade { sides: [(buyer, Order::Coins(coins).into()), (seller, Order::Gems(1).into())], within_ms }
}

fn job(failures: u32, takes_ms: u64, within_ms: u64) -> Order {
    Order::Queue { work: Order::Work { failures, takes_ms, reward: Order::Gems(1).into() }.into(), within_ms }
}

async fn await_purse(world: &World<'_>, address: &str, holds: impl Fn(&Purse) -> bool) -> Purse {
    eventually("the purse is as it should be", async || Some(world.purse(address).await).filter(&holds)).await
}

async fn goods(world: &World<'_>, address: &str) -> (i64, i64) {
    let purse = world.purse(address).await;
    (purse.coins, purse.gems)
}

/// Gives the worker that then holds the entity's chunk. One that was about to be released takes another try.
async fn wake(world: &World<'_>, entity: &str, chunk: ChunkId) -> usize {
    eventually("it is awake", async || {
        world.purse(entity).await;
        timeout(Duration::from_millis(100), world.holder(chunk)).await.ok()
    })
    .await
}

/// Crashes the holder of either side or all workers, each at every 4 ms after the start of a keyed call. Gives
/// the number of calls.
async fn sweep(world: &mut World<'_>, sides: &[(EntityId, String); 2], address: &str, order: Order) -> i64 {
    let mut calls = 0;
    for (delay, victim) in
        (0..25).flat_map(|step| (0..3).map(move |victim| (Duration::from_millis(4 * step), victim)))
    {
        calls += 1;

        let victims = match victim {
            2 => vec![0, 1, 2],
            side => vec![wake(world, &sides[side].1, CHUNKS[side]).await],
        };
        let (gateway, key) = (world.gateway.clone(), calls.to_string());
        let crash = async {
            sleep(delay).await;
            victims.into_iter().for_each(|index| world.replace_worker(index).crash());
        };
        let first = join(send(&gateway, address, &order, Some(&key)), crash).await.0;
        assert_eq!(send(&gateway, address, &order, Some(&key)).await, Ok(first.unwrap()));
    }
    world.await_sleep().await;
    calls
}

#[test]
fn a_trade_is_whole_whichever_side_crashes_at_whichever_stage() {
    in_bazaar(async |world, _| {
        let sides = traders(world).await;
        let trades = sweep(world, &sides, SHOP, trade(sides[0].0, 3, sides[1].0, 60_000)).await;
        assert_eq!(world.purse(SHOP).await.notes, vec!["traded"; trades as usize]);
        assert_eq!(goods(world, &sides[0].1).await, (1000 - 3 * trades, trades));
        assert_eq!(goods(world, &sides[1].1).await, (3 * trades, 1000 - trades));
    });
}

#[test]
fn a_purchase_and_a_job_grant_once_whichever_side_crashes_at_whichever_stage() {
    in_bazaar(async |world, game| {
        let sides = traders(world).await;
        let calls =
            sweep(world, &sides, &sides[0].1, Order::All(vec![Order::Coins(1), job(0, 10, 60_000)])).await;
        assert_eq!(goods(world, &sides[0].1).await, (1000 + calls, calls));
        let attempts = logged(game, "job");
        assert_eq!(
            BTreeSet::from_iter(attempts.iter().map(|line| line.split(' ').nth(1))).len(),
            calls as usize
        );
        assert!(attempts.len() > calls as usize, "some crash fell inside a job");
    });
}

#[test]
fn trades_that_race_their_deadlines_through_havoc_conserve_goods() {
    in_bazaar(async |world, _| {
        let [(buyer, of_buyer), (seller, of_seller)] = traders(world).await;
        let gateway = world.gateway.clone();
        let trades = async {
            for round in 0..30 {
                send(&gateway, SHOP, &trade(buyer, 3, seller, round % 10 * 15), Some(&round.to_string()))
                    .await
                    .unwrap();
                sleep(Duration::from_millis(150)).await;
            }
        };
        join(trades, world.wreak_havoc()).await;
        let notes = await_purse(world, SHOP, |purse| purse.notes.len() == 30).await.notes;
        world.await_sleep().await;
        let done = notes.iter().filter(|note| *note == "traded").count() as i64;
        assert!((1..30).contains(&done), "some are in time, and some are not");
        assert_eq!(goods(world, &of_buyer).await, (1000 - 3 * done, done));
        assert_eq!(goods(world, &of_seller).await, (3 * done, 1000 - done));
    });
}

#[test]
fn a_trade_is_refunded_after_a_refusal_a_panic_or_a_missing_partner_and_works_offline() {
    in_bazaar(async |world, _| {
        let [(buyer, of_buyer), (seller, of_seller)] = traders(world).await;
        let panicking = Order::Trade {
            sides: [(buyer, Order::Panic.into()), (seller, Order::Gems(1).into())],
            within_ms: 9000,
        };
        for (order, reason) in [
            (trade(buyer, 1001, seller, 9000), "too poor"),
            (trade(EntityId(1), 1, seller, 9000), "there is no entity 1"),
            (panicking, "the game failed: told to"),
        ] {
            world.tell(SHOP, order).await;
            world.await_sleep().await;
            assert_eq!(world.purse(SHOP).await.notes.last().unwrap(), reason);
            assert_eq!(
                (goods(world, &of_buyer).await, goods(world, &of_seller).await),
                ((1000, 0), (0, 1000))
            );
        }
        let mut player = world.join("a").await;
        player.send(&Order::Coins(5));
        player.leave();
        player.closed().await;
        world.tell(SHOP, trade(avatar(&player), 3, seller, 9000)).await;
        world.await_sleep().await;
        assert_eq!(goods(world, "player/guest:a").await, (2, 1));
    });
}

#[test]
fn the_audit_counts_what_is_in_escrow_while_trades_are_under_way() {
    in_bazaar(async |world, _| {
        let [(buyer, of_buyer), (seller, of_seller)] = traders(world).await;
        let mut most = 0;
        for _ in 0..6 {
            join(world.purse(&of_buyer), world.purse(&of_seller)).await;
            world.tell(SHOP, trade(buyer, 3, seller, 9000)).await;
            for _ in 0..10 {
                most = most.max(world.audit().await.in_escrow);
            }
        }
        world.await_sleep().await;
        assert!(most > 0);
        let (bought, sold) = (goods(world, &of_buyer).await, goods(world, &of_seller).await);
        assert_eq!((bought.0 + sold.0, bought.1 + sold.1), (1000, 1000));
    });
}

#[test]
fn one_step_changes_several_entities_of_its_chunk_or_none() {
    in_bazaar(async |world, _| {
        let [(buyer, of_buyer), (seller, _)] = traders(world).await;
        let (friend, of_friend) = world.set_up("friend", at(170.0, 8.0), DVec3::ZERO, 0.0).await;
        let gift =
            |to, last| Order::All(vec![Order::Coins(-1), Order::With(to, Order::Coins(1).into()), last]);
        world.tell(&of_buyer, gift(friend, Order::All(vec![]))).await;
        for doomed in [
            gift(friend, Order::All(vec![Order::With(friend, Order::Despawn.into()), Order::Panic])),
            gift(seller, Order::Coins(0)),
        ] {
            send(&world.gateway, &of_buyer, &doomed, None).await.unwrap_err();
        }
        let holder = wake(world, &of_buyer, CHUNKS[0]).await;
        world.replace_worker(holder).crash();
        assert_eq!((goods(world, &of_buyer).await, goods(world, &of_friend).await), ((999, 0), (1, 0)));
        world
            .tell("10,0", Order::All([buyer, friend].map(|id| Order::With(id, Order::Despawn.into())).into()))
            .await;
        assert_eq!(world.audit().await.entities, 1);
    });
}

#[test]
fn a_job_keeps_its_id_backs_off_and_ends_at_its_deadline() {
    in_bazaar(async |world, game| {
        let start = Instant::now();
        world.tell(SHOP, job(5, 0, 60_000)).await;
        await_purse(world, SHOP, |purse| purse.gems == 1).await;
        assert!(start.elapsed() > Duration::from_millis(250 + 500 + 1000 + 2000 + 4000));
        let attempts = logged(game, "job");
        let id = attempts[0].split(' ').nth(1).unwrap();
        assert_eq!(attempts, Vec::from_iter((1..=6).map(|attempt| format!("job {id} attempt {attempt}"))));

        world.tell(SHOP, Order::All(vec![job(99, 0, 2000), job(0, 3_600_000, 5000)])).await;
        let purse = await_purse(world, SHOP, |purse| purse.notes.len() == 2).await;
        assert_eq!(
            (purse.gems, purse.notes),
            (1, vec!["the service is down".into(), "it did not finish in time".to_owned()])
        );
        world.await_sleep().await;
        until("only the shop is stored", async || world.cluster.store().counts().await.unwrap().records == 1)
            .await;
    });
}

#[test]
fn goods_that_cannot_be_received_stay_in_escrow_until_a_mended_game_takes_them() {
    in_bazaar(async |world, game| {
        let [(buyer, of_buyer), (seller, of_seller)] = traders(world).await;
        game.is_broken.store(true, Relaxed);
        world.tell(SHOP, trade(buyer, 3, seller, 9000)).await;
        world.await_sleep().await;
        assert_eq!(world.audit().await.in_escrow, 2);
        game.is_broken.store(false, Relaxed);
        world.gateway.leader().unwrap().unpark().await.unwrap();
        world.await_sleep().await;
        assert_eq!((goods(world, &of_buyer).await, goods(world, &of_seller).await), ((997, 1), (3, 999)));
    });
}

#[test]
fn what_has_been_despawned_is_not_picked_up_again_even_if_its_last_hook_panics() {
    in_bazaar(async |world, game| {
        let [(_, of_buyer), _] = traders(world).await;
        let (gem, of_gem) = world.set_up("gem", at(170.0, 8.0), DVec3::ZERO, 0.0).await;
        let pick_up = Order::All(vec![Order::With(gem, Order::Despawn.into()), Order::Gems(1)]);
        send(&world.gateway, &of_buyer, &Order::All(vec![pick_up.clone(); 2]), None).await.unwrap_err();
        game.is_broken.store(true, Relaxed);
        assert_eq!(world.tell(&of_buyer, pick_up.clone()).await.gems, 1);
        send(&world.gateway, &of_gem, &Order::Gems(1), None).await.unwrap_err();
        game.is_broken.store(false, Relaxed);
        world.gateway.leader().unwrap().unpark().await.unwrap();
        await_purse(world, "record/guild/graves", |graves| graves.coins == 1).await;
        send(&world.gateway, &of_buyer, &pick_up, None).await.unwrap_err();
    });
}

#[test]
fn a_job_that_takes_its_worker_down_each_time_is_given_up() {
    in_bazaar(async |world, game| {
        world.tell(SHOP, job(0, 600_000, 3_600_000)).await;
        for attempts in 1..=5 {
            until("it runs", async || logged(game, "job").len() == attempts).await;
            (0..3).for_each(|index| world.replace_worker(index).crash());
        }
        let purse = await_purse(world, SHOP, |purse| !purse.notes.is_empty()).await;
        assert_eq!(purse.notes, ["5 workers in a row died while it ran"]);
    });
}

#[test]
fn an_overdue_job_still_gets_its_second_however_slow_the_store_is() {
    in_bazaar(async |world, _| {
        world.cluster.network().set_trouble(0.03, Duration::from_millis(1500));
        for round in 0..20 {
            send(&world.gateway, SHOP, &job(0, 500, 0), Some(&round.to_string())).await.unwrap();
        }
        world.cluster.network().set_trouble(0.0, Duration::ZERO);
        world.await_sleep().await;
        assert_eq!(world.purse(SHOP).await, Purse { gems: 20, ..Purse::default() });
    });
}
