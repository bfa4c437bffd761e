use leasehold::{ChunkId, Expect, Op, Outcome, RngExt};
use leasehold_demo::{Demo, FIRST_NODE, REGROWTH};
use leasehold_testkit::simulate;
use tokio::time::sleep;

use super::{World, seeds};
use crate::counters::{Counter, Counters};

const HOME: ChunkId = ChunkId::overworld(0, 0);

fn count_through_havoc(seed: u64) -> (Vec<Counter>, u64) {
    simulate(Demo, seed, async |cluster| {
        let mut world = World::start(cluster, cluster.random().random_range(1..=4)).await;
        let load = Counters::start(cluster.pipeline(&world.gateway), 12);
        load.advance().await;
        world.wreak_havoc().await;
        load.advance().await;
        let counters = load.finish().await;
        world.await_sleep().await;
        (counters, cluster.network().fingerprint())
    })
}

#[test]
fn a_seeded_run_with_crashes_replays_exactly() {
    let first = count_through_havoc(1);
    assert_eq!(count_through_havoc(1), first);
    assert_ne!(count_through_havoc(2).1, first.1);
}

#[test]
fn no_seed_loses_or_repeats_a_change() {
    seeds().for_each(|seed| drop(count_through_havoc(seed)));
}

#[test]
fn mined_ore_grows_back_while_nothing_runs() {
    simulate(Demo, 0, async |cluster| {
        let world = World::start(cluster, 2).await;
        let mined = world.apply(HOME, Op::cas(FIRST_NODE, Expect::Untouched, Some(4.into()))).await;
        sleep(REGROWTH / 2).await;
        // The result had the entry that the game's hook left in place.
        assert_eq!(world.apply(HOME, Op::Get(FIRST_NODE)).await.entry(), Some(mined.entry().unwrap()));
        world.await_sleep().await;
        sleep(REGROWTH / 2).await;
        assert_eq!(world.apply(HOME, Op::Get(FIRST_NODE)).await, Outcome::Read(None));
    });
}

#[test]
fn an_emptied_chunk_leaves_no_record_even_if_the_whole_cluster_stops_at_once() {
    for drains in [true, false] {
        simulate(Demo, 0, async |cluster| {
            let mut world = World::start(cluster, 1).await;
            assert!(world.apply(HOME, Op::set(leasehold::ObjectId(1), 1)).await.is_applied());
            assert!(world.apply(HOME, Op::clear(leasehold::ObjectId(1))).await.is_applied());
            let worker = world.workers.remove(0);
            if drains {
                worker.drain().await;
            }
            sleep(REGROWTH).await;
            world.workers.push(cluster.start_worker());
            leasehold_tests::until("nothing is left", async || {
                cluster.store().counts().await == Ok(Default::default())
            })
            .await;
        });
    }
}

#[test]
fn a_world_refuses_another_generator() {
    let foundation = "".parse::<leasehold::Plan>().unwrap().foundation(1);
    let error =
        foundation.require(&leasehold_world::Foundation { generator_version: 2, ..foundation }).unwrap_err();
    assert!(error.to_string().contains("generator version 1, but is being started with generator version 2"));
}
