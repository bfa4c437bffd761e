//! The real roles on a simulated clock and network.

use std::time::Duration;

use leasehold::{
    ChunkContext, ChunkId, Context, Entry, EntryEvent, Expect, Game, Name, ObjectId, Op, Outcome, RngExt,
    Site,
};
use leasehold_demo::{Demo, FIRST_NODE, REGROWTH};
use leasehold_proto::Pipeline;
use leasehold_testkit::{Cluster, Node, simulate};
use tokio::time::sleep;

use crate::counters::{Counter, Counters};

async fn apply(pipeline: &mut Pipeline<()>, chunk: ChunkId, op: Op) -> Outcome {
    pipeline.submit(chunk, op, ());
    pipeline.next().await.unwrap().1
}

/// Crashes, freezes and drains processes on a bad network, and then leaves all well.
async fn wreak_havoc(cluster: &Cluster, coordinators: &mut [Node], workers: &mut [Node]) {
    let mut random = cluster.random();
    cluster.set_trouble(0.01, Duration::from_millis(random.random_range(1..3000)));
    for _ in 0..6 {
        sleep(Duration::from_millis(random.random_range(0..1500))).await;
        let (worker, coordinator) =
            (random.random_range(..workers.len()), random.random_range(..coordinators.len()));
        match random.random_range(0..6) {
            0 | 1 => std::mem::replace(&mut workers[worker], cluster.start_worker()).crash(),
            2 => std::mem::replace(&mut workers[worker], cluster.start_worker()).drain().await,
            3 => std::mem::replace(&mut coordinators[coordinator], cluster.start_coordinator()).crash(),
            which => {
                let node = if which == 4 { &workers[worker] } else { &coordinators[coordinator] };
                node.set_frozen(true);
                sleep(Duration::from_millis(random.random_range(0..5000))).await;
                node.set_frozen(false);
            }
        }
    }
    cluster.set_trouble(0.0, Duration::ZERO);
}

fn start(cluster: &Cluster) -> (Vec<Node>, Vec<Node>) {
    let workers = cluster.random().random_range(1..=4);
    (
        vec![cluster.start_coordinator(), cluster.start_coordinator()],
        (0..workers).map(|_| cluster.start_worker()).collect(),
    )
}

async fn await_nothing_held(cluster: &Cluster) {
    let is_quiet =
        |counts: leasehold_store::Counts| counts.claims + counts.parcels + counts.journal_records == 0;
    leasehold_tests::until("nothing is held", async || is_quiet(cluster.store().counts().await.unwrap()))
        .await;
}

fn count_through_havoc(seed: u64) -> (Vec<Counter>, u64) {
    eprintln!("seed {seed}");
    simulate(Demo, seed, async |cluster| {
        let (mut coordinators, mut workers) = start(cluster);
        let (_node, gateway) = cluster.start_gateway();
        let load = Counters::start(cluster.pipeline(&gateway), 12);
        load.advance().await;
        wreak_havoc(cluster, &mut coordinators, &mut workers).await;
        load.advance().await;
        let counters = load.finish().await;
        await_nothing_held(cluster).await;
        (counters, cluster.fingerprint())
    })
}

#[test]
fn a_seeded_run_with_crashes_replays_exactly() {
    let first = count_through_havoc(1);
    assert_eq!(count_through_havoc(1), first);
    assert_ne!(count_through_havoc(2).1, first.1);
}

/// `LEASEHOLD_TEST_SEEDS=500` runs more of them.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("LEASEHOLD_TEST_SEEDS").map_or(8, |count| count.parse().unwrap())
}

#[test]
fn no_seed_loses_or_repeats_a_change() {
    seeds().for_each(|seed| drop(count_through_havoc(seed)));
}

/// The camp takes the mine's ore one unit at a time, from afar, and counts what it got.
struct Hauling;

const CAMP: ChunkId = ChunkId::overworld(0, 0);
const MINE: ChunkId = ChunkId::overworld(40, 0);
const ORE: ObjectId = ObjectId(1);
const START: ObjectId = ObjectId(2);
const REGION_TICKED: ObjectId = ObjectId(3);
const DEPOSIT: u32 = 400;

fn take_one(cx: &mut Context<'_>, left: u32) {
    cx.request(MINE, Op::cas(ORE, Expect::Value(left), Some((left - 1).into())), left.into()).unwrap();
}

impl Game for Hauling {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();

    fn generate(&self, _: &Site) {}

    fn tick_region(&self, cx: &mut Context<'_>, region: Name) {
        if cx.apply(Op::cas(REGION_TICKED, Expect::Untouched, Some(1.into()))).is_applied() {
            cx.request(CAMP, Op::set(REGION_TICKED, region.as_str().len() as u32), 0).unwrap();
        }
    }

    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        _: &EntryEvent,
        _: Option<&Entry>,
    ) {
        if object == START {
            take_one(cx, DEPOSIT);
        }
    }

    /// A repeated or lost parcel would end the chain, or count twice.
    fn answered(&self, cx: &mut Context<'_>, left_before: u64, outcome: Outcome) {
        if left_before > 0 && outcome.is_applied() {
            let held = cx.entry(ORE).map_or(0, |entry| entry.value);
            assert!(cx.apply(Op::set(ORE, held + 1)).is_applied());
            if left_before > 1 {
                take_one(cx, left_before as u32 - 1);
            }
        }
    }
}

#[test]
fn game_code_changes_far_chunks_exactly_once() {
    for seed in seeds() {
        eprintln!("seed {seed}");
        simulate(Hauling, seed, async |cluster| {
            let (mut coordinators, mut workers) = start(cluster);
            let (_node, gateway) = cluster.start_gateway();
            let mut client = cluster.pipeline(&gateway);
            assert!(apply(&mut client, MINE, Op::set(ORE, DEPOSIT)).await.is_applied());
            assert!(apply(&mut client, CAMP, Op::set(START, 1)).await.is_applied());
            wreak_havoc(cluster, &mut coordinators, &mut workers).await;
            await_nothing_held(cluster).await;
            for (chunk, object, expected) in [(MINE, ORE, 0), (CAMP, ORE, DEPOSIT), (CAMP, REGION_TICKED, 10)]
            {
                assert_eq!(apply(&mut client, chunk, Op::Get(object)).await.entry().unwrap().value, expected);
            }
        });
    }
}

#[test]
fn mined_ore_grows_back_while_nothing_runs() {
    simulate(Demo, 0, async |cluster| {
        let _nodes = start(cluster);
        let (_node, gateway) = cluster.start_gateway();
        let mut client = cluster.pipeline(&gateway);
        assert!(
            apply(&mut client, CAMP, Op::cas(FIRST_NODE, Expect::Untouched, Some(4.into())))
                .await
                .is_applied()
        );
        sleep(REGROWTH / 2).await;
        assert_eq!(apply(&mut client, CAMP, Op::Get(FIRST_NODE)).await.entry().unwrap().value, 4);
        await_nothing_held(cluster).await;
        sleep(REGROWTH / 2).await;
        assert_eq!(apply(&mut client, CAMP, Op::Get(FIRST_NODE)).await, Outcome::Read(None));
    });
}

#[test]
fn a_world_refuses_another_generator() {
    let foundation = "".parse::<leasehold::Plan>().unwrap().foundation(1);
    let error =
        foundation.require(&leasehold_world::Foundation { generator_version: 2, ..foundation }).unwrap_err();
    assert!(error.to_string().contains("generator version 1, but is being started with generator version 2"));
}
