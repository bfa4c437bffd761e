//! Balancing, planned moves and drains.

use std::{collections::HashSet, time::Duration};

use futures::future::join_all;
use leasehold::{Capabilities, ChunkId, Op, RngExt};
use leasehold_proto::{
    scene::SceneEvent,
    v1::{self, cluster_event::Kind},
};
use leasehold_testkit::{Node, Player, simulate};
use leasehold_tests::{
    eventually, until,
    yard::{Command, NOTES, Yard},
};
use tokio::time::{Instant, sleep};

use super::{
    World, at, diary, in_yard,
    regions::{QUARRY, need, ready, with_gears},
    seeds, spawn,
};
use crate::counters::Counters;

const HOME: ChunkId = ChunkId::overworld(0, 0);

fn field(side: i32) -> leasehold::Need {
    let chunks = (0..side).flat_map(|x| (0..side).map(move |z| ChunkId::overworld(x, z)));
    need("wilderness", Capabilities::FULL).in_chunks(chunks)
}

impl World<'_> {
    async fn overview(&self) -> v1::Overview {
        eventually("the leader answers", async || {
            self.gateway.leader().ok()?.overview(Default::default()).await.ok()
        })
        .await
    }

    async fn order_drain(&self, worker: &str, undo: bool) -> Result<(), String> {
        let order = v1::DrainWorkerRequest { name: worker.into(), undo };
        self.gateway.leader().unwrap().drain(order).await.map_err(|refusal| refusal.to_string())
    }

    async fn await_workers(&self, what: &str, holds: impl Fn(&v1::WorkerStatus) -> bool) {
        until(what, async || {
            let workers = self.gateway.status().await.workers;
            workers.len() == self.workers.len() && workers.iter().all(&holds)
        })
        .await;
    }

    async fn await_lease(&self, chunk: ChunkId, worker: &str) {
        let is_it =
            |found: &v1::ChunkOverview| (found.x, found.z, &*found.worker) == (chunk.x, chunk.z, worker);
        until("its lease has changed hands", async || self.overview().await.chunks.iter().any(is_it)).await;
    }

    async fn take_leader(&mut self) -> Node {
        let leader = eventually("one leads", async || self.gateway.status().await.leader).await;
        self.coordinators.remove(self.coordinators.iter().position(|node| node.name() == leader).unwrap())
    }
}

/// Sends an input with each frame, and gives the longest wait for one to be applied.
async fn keep_playing(player: &mut Player, until: impl Future<Output = ()>) -> Duration {
    let mut longest = Duration::ZERO;
    let play = async {
        loop {
            let sent_at = Instant::now();
            player.send(&Command::Ore(1));
            player.until("it is applied", |player| u64::from(diary(player).ore) >= player.last_input).await;
            longest = longest.max(sent_at.elapsed());
        }
    };
    tokio::select! {
        biased;
        () = until => {}
        () = play => {}
    }
    longest
}

#[test]
fn scaling_from_one_worker_to_four_to_two_fails_no_request_and_is_not_noticed_by_players() {
    for seed in seeds() {
        simulate(Yard, seed, async |cluster| {
            let mut world = World::start(cluster, 1).await;
            let (mut player, _other) = (world.join("a").await, world.join("b").await);
            player.until("it sees the other", |player| player.scene.entities.len() == 2).await;
            let load = Counters::start(cluster.pipeline(&world.gateway), 8);
            let scale = async {
                sleep(Duration::from_secs(2)).await;
                let began = Instant::now();
                world.workers.extend([(); 3].map(|()| cluster.start_worker()));
                world.await_workers("all have a share", |worker| worker.chunks >= 2).await;
                assert!(began.elapsed() < Duration::from_secs(5));
                let leaving = [HOME, ChunkId::overworld(1, 0)];
                for chunk in leaving {
                    let holder = world.holder(chunk).await;
                    world.workers.remove(holder).drain().await;
                }
                load.advance().await;
            };
            let longest = keep_playing(&mut player, scale).await;
            assert!(longest <= Duration::from_millis(200), "{longest:?}");
            assert!(load.finish().await.iter().all(|counter| counter.failures == 0));
            super::pass(&mut player, 1).await;
            assert_eq!(u64::from(diary(&player).ore), player.last_input);
            assert!(!player.events.iter().any(|event| matches!(event, SceneEvent::Left(_))));

            let overview = world.overview().await;
            let count = |kind| overview.events.iter().filter(|event| event.kind() == kind).count();
            assert_eq!((count(Kind::Drained), count(Kind::FailedOver)), (2, 0));
            assert!(count(Kind::Joined) >= 3 && count(Kind::Moved) >= 3);
            let names = HashSet::from_iter(overview.players.iter().map(|player| &*player.name));
            assert_eq!(names, HashSet::from(["guest:a", "guest:b"]));
            assert_eq!(world.audit().await.problems, [""; 0]);
        });
    }
}

#[test]
fn no_request_waits_for_a_timer_or_for_other_batches_while_a_worker_drains() {
    simulate(Yard, 0, async |cluster| {
        let mut world = World::start(cluster, 1).await;
        let scope = world.scope();
        let _field = ready(&scope, field(18)).await;
        let mut pipeline = cluster.pipeline(&world.gateway);
        let mut longest = Duration::ZERO;
        let write = async {
            let mut next = Vec::from_iter((0..18).map(|x| ChunkId::overworld(x, x)));
            loop {
                next.drain(..)
                    .for_each(|chunk| pipeline.submit(chunk, Op::set(NOTES, 1), (chunk, Instant::now())));
                let ((chunk, sent_at), outcome) = pipeline.next().await.unwrap();
                assert!(outcome.is_applied(), "{outcome:?}");
                longest = longest.max(sent_at.elapsed());
                next.push(chunk);
            }
        };
        let replace = async {
            let old = world.replace_worker(0);
            until("the new one has joined", async || world.workers[0].is_ready()).await;
            old.drain().await;
            world.await_workers("it has all", |worker| worker.chunks == 18 * 18).await;
        };
        tokio::select! {
            biased;
            () = replace => {}
            () = write => {}
        }
        // In simulated time, where a call takes up to 2 ms each way.
        assert!(longest < Duration::from_millis(40), "{longest:?}");
    });
}

#[test]
fn a_crowded_corner_is_shared_out_by_its_cost_and_then_nothing_moves() {
    simulate(Yard, 0, async |cluster| {
        let mut world = World::start(cluster, 1).await;
        let scope = world.scope();
        let _field = ready(&scope, field(6)).await;
        for (x, z) in [(4, 4), (4, 5), (5, 4), (5, 5)] {
            let place =
                |index: i32| at(f64::from(16 * x + 2 + index % 7 * 2), f64::from(16 * z + 2 + index / 7 * 2));
            let crowd = (0..42).map(|index| spawn(place(index), Command::Ore(1)));
            world.order(ChunkId::overworld(x, z), Command::All(crowd.collect())).await;
        }
        sleep(Duration::from_secs(3)).await;
        world.workers.push(cluster.start_worker());
        world.await_workers("each has part of the crowd", |worker| worker.entities >= 42).await;
        sleep(Duration::from_secs(5)).await;
        let settled = world.overview().await;
        assert!(
            settled.chunks[..4]
                .iter()
                .all(|chunk| chunk.entities == 42 && chunk.tick_ns > 20 * settled.chunks[4].tick_ns)
        );
        sleep(Duration::from_secs(10)).await;
        assert_eq!(world.overview().await.events, settled.events);
    });
}

#[test]
fn a_chunk_that_costs_only_requests_is_given_a_worker_to_itself() {
    simulate(Yard, 0, async |cluster| {
        let mut world = World::start(cluster, 1).await;
        let scope = world.scope();
        let _field = ready(&scope, field(4)).await;
        world.workers.push(cluster.start_worker());
        world.await_workers("they share by count", |worker| worker.chunks >= 6).await;
        let mut pipeline = cluster.pipeline(&world.gateway);
        (0..32).for_each(|_| pipeline.submit(HOME, Command::Shuttles(0).op(), ()));
        let hammer = async {
            while let Some(((), outcome)) = pipeline.next().await {
                assert!(outcome.is_applied(), "{outcome:?}");
                pipeline.submit(HOME, Command::Shuttles(0).op(), ());
            }
        };
        let is_alone = async || {
            let chunks = world.overview().await.chunks;
            let home = chunks.iter().find(|chunk| (chunk.x, chunk.z) == (0, 0)).unwrap();
            chunks.iter().filter(|chunk| chunk.worker == home.worker).count() <= 2
        };
        tokio::select! {
            biased;
            () = until("the others have left", is_alone) => {}
            () = hammer => unreachable!(),
        }
    });
}

#[test]
fn the_holder_serves_until_the_receiver_has_prepared_and_a_move_that_is_called_off_is_cleaned_up() {
    with_gears(async |world, gears| {
        let scope = world.scope();
        let _quarry = ready(&scope, need("quarry", Capabilities::BACKGROUND)).await;
        let count = |act: &str| gears.places(&format!("{act} quarry gear overworld")).len();
        let holder = world.holder(QUARRY).await;
        let name = world.workers[holder].name();
        gears.set("stall quarry gear", true);
        for (round, undo) in [(2, true), (3, false)] {
            world.order_drain(name, false).await.unwrap();
            until("the receiver prepares", async || count("prepare") == round).await;
            sleep(Duration::from_secs(3)).await;
            assert!(world.apply(QUARRY, Op::set(NOTES, 1)).await.is_applied());
            assert_eq!((world.holder(QUARRY).await, count("commit")), (holder, 1));
            world.order_drain(name, undo).await.unwrap();
            until("what was begun is cleaned up", async || count("clean") == 1).await;
        }
        gears.set("stall quarry gear", false);
        until("it has moved", async || count("commit") == 2 && count("clean") == 2).await;
        assert_ne!(world.holder(QUARRY).await, holder);
        assert_eq!(count("prepare"), 3);
    });
}

#[test]
fn units_that_need_each_other_keep_their_tier_through_a_drain() {
    with_gears(async |world, gears| {
        let scope = world.scope();
        let _castle = ready(&scope, need("castle", Capabilities::ENTERABLE)).await;
        let tiers = async |world: &World<'_>| {
            Vec::from_iter(world.overview().await.chunks.into_iter().map(|chunk| chunk.tier))
        };
        assert_eq!(tiers(world).await.len(), 8);
        for index in 0..2 {
            let name = world.workers[index].name().to_owned();
            let (held, prepared) = (world.gateway.status().await.workers, gears.places("prepare").len());
            let held =
                held.iter().find(|worker| worker.name == name).map(|worker| worker.chunks + worker.regions);
            world.workers[index].terminate();
            until("it has gone", async || {
                world.gateway.status().await.workers.iter().all(|worker| worker.name != name)
            })
            .await;
            assert!(gears.places("prepare").len() - prepared <= held.unwrap() as usize);
        }
        assert_eq!(tiers(world).await.iter().filter(|tier| *tier == "open").count(), 4);
    });
}

#[test]
fn an_operators_drain_outlasts_the_leader_which_hands_over_at_once_when_it_is_stopped() {
    in_yard(async |world| {
        let scope = world.scope();
        let _field = ready(&scope, field(4)).await;
        let [first, second, last] = [0, 1, 2].map(|index| world.workers[index].name().to_owned());
        until("all are ready", async || world.workers.iter().chain(&world.coordinators).all(Node::is_ready))
            .await;
        world.order_drain(&first, false).await.unwrap();
        world.order_drain(&second, false).await.unwrap();
        assert!(world.order_drain(&last, false).await.unwrap_err().contains("no other worker can take"));
        assert!(
            world.order_drain("nobody", false).await.unwrap_err().contains("no worker is named \"nobody\"")
        );

        let (leader, stopped_at) = (world.take_leader().await, Instant::now());
        leader.drain().await;
        until("the standby leads", async || {
            world.gateway.status().await.leader.as_deref() == Some(world.coordinators[0].name())
        })
        .await;
        assert!(stopped_at.elapsed() < Duration::from_millis(200));

        assert!(world.apply(ChunkId::overworld(40, 40), Op::set(NOTES, 1)).await.is_applied());
        sleep(Duration::from_secs(10)).await;
        for worker in world.gateway.status().await.workers {
            assert_eq!((worker.draining, worker.chunks == 0), (worker.name != last, worker.name != last));
        }
        assert_eq!(Vec::from_iter(world.workers.iter().map(Node::is_ready)), [false, false, true]);
        world.order_drain(&first, true).await.unwrap();
        world
            .await_workers("it has its share again", |worker| worker.chunks >= 4 || worker.name == second)
            .await;
        assert!(world.workers[0].is_ready());
    });
}

#[test]
fn workers_that_are_all_stopped_at_once_do_not_wait_for_each_other() {
    in_yard(async |world| {
        let scope = world.scope();
        let _field = ready(&scope, field(4)).await;
        let stopped_at = Instant::now();
        join_all(world.workers.drain(..).map(Node::drain)).await;
        assert!(stopped_at.elapsed() < Duration::from_secs(1));
        assert_eq!(world.cluster.store().counts().await.unwrap().claims, 0);
    });
}

#[test]
fn a_crash_of_a_draining_worker_its_receiver_or_the_leader_in_mid_drain_fails_no_request() {
    for victim in ["draining", "receiver", "leader"] {
        in_yard(async |world| {
            let scope = world.scope();
            let _field = ready(&scope, field(8)).await;
            let load = Counters::start(world.cluster.pipeline(&world.gateway), 8);
            load.advance().await;
            let mut draining = Vec::from_iter(world.workers.drain(..2));
            let names = Vec::from_iter(draining.iter().map(|worker| worker.name().to_owned()));
            let leader = world.take_leader().await;
            draining.iter().for_each(Node::terminate);
            sleep(Duration::from_millis(world.cluster.random().random_range(3..20))).await;
            let crashed_at = Instant::now();
            match victim {
                "draining" => draining.remove(0).crash(),
                "receiver" => world.replace_worker(0).crash(),
                _ => {}
            }
            world.coordinators.extend((victim != "leader").then_some(leader));
            load.advance().await;
            let limit = Duration::from_secs(if victim == "leader" { 3 } else { 1 });
            assert!(crashed_at.elapsed() < limit, "{victim}: {:?}", crashed_at.elapsed());

            join_all(draining.into_iter().map(Node::drain)).await;
            world.await_workers("the last one has all", |worker| worker.chunks == 64).await;
            assert!(load.finish().await.iter().all(|counter| counter.failures == 0));
            let events = world.overview().await.events;
            assert!(
                events.iter().flat_map(|event| &event.receivers).all(|receiver| !names.contains(receiver))
            );
        });
    }
}

#[test]
fn a_chunk_that_is_moved_and_straight_back_on_a_slow_store_is_ticked_by_its_listed_holder() {
    for seed in seeds() {
        simulate(Yard, seed, async |cluster| {
            let world = World::start(cluster, 2).await;
            let scope = world.scope();
            let _home = ready(&scope, field(1)).await;
            world.order(HOME, spawn(at(8.0, 8.0), Command::CountTicks)).await;
            let holder = world.holder(HOME).await;
            let (here, there) = (world.workers[holder].name(), world.workers[1 - holder].name());
            let claim = async || {
                cluster
                    .store()
                    .claims(None)
                    .await
                    .unwrap()
                    .into_iter()
                    .find(|claim| claim.unit == HOME.into())
            };
            let (first, mut random) = (claim().await.unwrap(), cluster.random());
            let mut epoch = first.epoch;
            cluster.store_host().set_delay(Duration::from_millis(500));
            for _ in 0..25 {
                world.order_drain(here, false).await.unwrap();
                world.await_lease(HOME, there).await;
                sleep(Duration::from_millis(random.random_range(0..1500))).await;
                world.order_drain(here, true).await.unwrap();
                world.order_drain(there, false).await.unwrap();
                world.await_lease(HOME, here).await;
                world
                    .await_workers("it has settled", |worker| {
                        (worker.chunks, worker.in_transition) == (u64::from(worker.name == here), 0)
                    })
                    .await;
                world.order_drain(there, true).await.unwrap();

                let ticks = world.entities().await[0].1.ticks;
                world.await_thing("it is ticked", |_, diary| diary.ticks > ticks).await;
                let latest = claim().await.unwrap();
                assert!(latest.holder == first.holder && latest.epoch >= epoch);
                epoch = latest.epoch;
            }
            assert!(epoch > first.epoch);
        });
    }
}
