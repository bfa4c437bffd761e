use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::TryStreamExt;
use leasehold::{
    Capabilities, ChunkId, DVec3, EntityId, Failure, Game, Name, Need, Node, Participant, Readiness,
    Registry, RngExt, Site,
};
use leasehold_proto::{
    scope::{Demand, Scope, ScopeError},
    v1,
};
use leasehold_testkit::simulate;
use leasehold_tests::{
    eventually,
    gear::Gearbox,
    until,
    yard::{Command, Yard},
};
use tokio::time::{sleep, timeout};

use super::{LONGEST_TEST, World, at, in_yard, pass, position, seeds, spawn};

const HOME: ChunkId = ChunkId::overworld(0, 0);
const KEEP: ChunkId = ChunkId::overworld(50, 0);
const QUARRY: ChunkId = ChunkId::overworld(80, 0);

fn need(region: &str, capabilities: Capabilities) -> Need {
    Need::new(Name::new(region), capabilities)
}

fn with_gears(test: impl AsyncFn(&mut World<'_>, &Gearbox)) {
    with_edited_gears(|world_file| world_file, test);
}

fn with_edited_gears(edit: impl Fn(String) -> String, test: impl AsyncFn(&mut World<'_>, &Gearbox)) {
    for seed in seeds() {
        simulate(Yard, seed, async |cluster| {
            let gears = Gearbox::default();
            let coordinators = [(); 2].map(|()| cluster.start_coordinator_with(&edit(gears.world_file())));
            let mut world = World::start_under(cluster, coordinators.into(), 3).await;
            timeout(LONGEST_TEST, test(&mut world, &gears)).await.expect("the test ends");
        });
    }
}

impl World<'_> {
    pub fn scope(&self) -> Scope {
        self.cluster.scope(&self.gateway, "a test")
    }

    async fn region(&self, name: &str) -> (v1::RegionState, Vec<v1::UnitState>, Vec<v1::DemandState>) {
        let request = v1::ListRegionsRequest { region: Some(name.into()), details: true };
        let list =
            async || self.gateway.leader().ok()?.regions(request.clone()).try_collect::<Vec<_>>().await.ok();
        let pages = eventually("the regions are listed", list).await;
        let (units, demands) = (
            pages.iter().flat_map(|page| page.units.clone()),
            pages.iter().flat_map(|page| page.demands.clone()),
        );
        (pages[0].regions[0].clone(), units.collect(), demands.collect())
    }

    /// The committed tiers of the region and then of its chunks.
    async fn tiers(&self, name: &str) -> String {
        Vec::from_iter(self.region(name).await.1.into_iter().map(|unit| unit.committed)).join(" ")
    }

    async fn await_tiers(&self, name: &str, expected: &str) {
        until(&format!("{name} is at {expected:?}"), async || self.tiers(name).await == expected).await;
    }

    async fn replace_leader(&mut self, world_file: &str) {
        let leader = eventually("one leads", async || self.gateway.status().await.leader).await;
        let index = self.coordinators.iter().position(|node| node.name() == leader).unwrap();
        self.coordinators.remove(index).crash();
        self.coordinators.push(self.cluster.start_coordinator_with(world_file));
    }

    async fn retry(&self, region: &str) -> Result<u64, String> {
        let reply = self.gateway.leader().unwrap().retry(region.into()).await;
        reply.map(|reply| reply.retried).map_err(|error| error.to_string())
    }
}

pub async fn ready(scope: &Scope, need: Need) -> Demand {
    let demand = scope.demand(need).await.unwrap();
    await_ready(&demand).await;
    demand
}

async fn await_ready(demand: &Demand) {
    until("it is ready", async || demand.revision().readiness() == Readiness::Ready).await;
}

#[test]
fn each_chunk_follows_its_own_demands_and_only_a_demands_own_change_supersedes_it() {
    with_gears(async |world, gears| {
        let (one, other) = (world.scope(), world.scope());
        let _wide = ready(&one, need("mine", Capabilities::REPRESENTED)).await;
        gears.set("stall mine gear", true);
        let spot = |capabilities| need("mine", capabilities).in_chunks([ChunkId::overworld(70, 1)]);
        let mut narrow = one.demand(spot(Capabilities::BACKGROUND)).await.unwrap();
        let (first, mut rival) = (narrow.revision(), other.demand(spot(Capabilities::FULL)).await.unwrap());
        assert_eq!(first.wait_unless(sleep(Duration::from_secs(3))).await, Readiness::Cancelled);
        let lost = rival.revision();
        rival.release();
        rival.release();

        let refusal = narrow.update(spot("yard.smell".parse().unwrap())).await.unwrap_err();
        assert_eq!(refusal.to_string(), "the profile \"geared\" has no tier with yard.smell");
        assert_eq!((lost.readiness(), first.readiness()), (Readiness::Superseded, Readiness::Pending));
        let second = narrow.update(spot("yard.noise".parse().unwrap())).await.unwrap();
        gears.set("stall mine gear", false);
        assert_eq!((first.wait().await, second.wait().await), (Readiness::Superseded, Readiness::Ready));
        world.await_tiers("mine", "open far open far far").await;
        let listed = world.region("mine").await.2;
        assert!(listed.iter().any(|demand| (demand.revision, &*demand.tier, demand.chunks) == (second.number(), "open", 1)));

        drop(one);
        assert_eq!(second.readiness(), Readiness::Disposed);
        assert!(matches!(narrow.update(spot(Capabilities::FULL)).await, Err(ScopeError::Disposed(_))));
        world.await_sleep().await;
        assert_eq!(gears.places("prepare").len(), gears.places("clean").len());
    });
}

#[test]
fn a_tier_decides_whether_entities_think_and_move() {
    in_yard(async |world| {
        let scope = world.scope();
        let here = |capabilities| need("wilderness", capabilities).in_chunks([HOME]);
        let mut demand = ready(&scope, here(Capabilities::REPRESENTED)).await;
        world.order(HOME, spawn(at(8.0, 8.0), Command::note("here"))).await;
        let id = EntityId(world.await_thing("it is placed", |_, diary| !diary.notes.is_empty()).await.0.id);
        world.await_tiers("wilderness", "represented represented").await;
        world
            .order(
                HOME,
                Command::All(vec![Command::Walk(DVec3::X / 10.0).to(id), Command::CountTicks.to(id)]),
            )
            .await;
        for (capabilities, ticks, distance) in [
            (Capabilities::REPRESENTED, 0..=0, 0.0),
            (Capabilities::BACKGROUND, 9..=11, 0.0),
            (Capabilities::ENTERABLE, 9..=11, 1.0),
            (Capabilities::FULL, 195..=205, 1.0),
        ] {
            assert_eq!(demand.update(here(capabilities)).await.unwrap().wait().await, Readiness::Ready);
            let (before, diary_before) = world.entities().await.remove(0);
            sleep(Duration::from_secs(10)).await;
            let (after, diary) = world.entities().await.remove(0);
            assert!(
                ticks.contains(&(diary.ticks.unwrap_or(0) - diary_before.ticks.unwrap_or(0))),
                "{diary:?}"
            );
            assert!((after.x - before.x - distance).abs() < 0.15, "from {} to {}", before.x, after.x);
        }
    });
}

#[test]
fn a_players_rings_follow_the_avatar_and_linger_and_a_game_can_replace_them() {
    in_yard(async |world| {
        let tier_at = async |x| {
            let units = world.region("wilderness").await.1;
            units
                .into_iter()
                .find(|unit| unit.unit == ChunkId::overworld(x, 0).to_string())
                .map(|unit| unit.committed)
        };
        let mut player = world.join("a").await;
        pass(&mut player, 1).await;
        assert_eq!(
            [tier_at(3).await, tier_at(4).await, tier_at(5).await],
            [Some("full".into()), Some("background".into()), None]
        );
        player.send(&Command::Label("hermit".into()));
        pass(&mut player, 2).await;
        assert_eq!(tier_at(3).await.unwrap(), "full");
        pass(&mut player, 7).await;
        // The gateway still shows what is in view.
        assert_eq!(
            [tier_at(0).await, tier_at(1).await, tier_at(4).await],
            [Some("enterable".into()), Some("represented".into()), None]
        );
    });
}

#[test]
fn a_needed_region_comes_up_first_and_goes_last_and_each_source_holds_it() {
    with_gears(async |world, gears| {
        let scope = world.scope();
        gears.set("stall mine gear", true);
        let castle = scope.demand(need("castle", Capabilities::FULL)).await.unwrap();
        sleep(Duration::from_secs(3)).await;
        assert_eq!(world.region("castle").await.0.blockers, ["it needs \"mine\", which is pending"]);
        gears.set("stall mine gear", false);
        await_ready(&castle).await;
        assert!(gears.has_in_order("commit mine", "prepare castle"));
        let tower = ready(&scope, need("tower", Capabilities::ENTERABLE)).await;

        drop(castle);
        world.await_tiers("castle", "").await;
        sleep(Duration::from_secs(10)).await;
        assert_eq!(world.tiers("mine").await, "slow slow slow slow slow");
        drop(tower);
        world.await_tiers("mine", "").await;
        assert!(gears.has_in_order("clean tower", "clean mine") && gears.places("prepare mine").len() == 4);
    });
}

#[test]
fn failures_are_shown_and_retried_and_a_fault_refuses_retries_and_barriers() {
    with_gears(async |world, gears| {
        let scope = world.scope();
        gears.set("fail prepare mine gear", true);
        gears.set("fail prepare tower trim", true);
        let tower = scope.demand(need("tower", Capabilities::FULL)).await.unwrap();
        let failed = tower.revision().wait().await;
        assert!(failed.reason().unwrap().ends_with("\"gear\" failed to prepare: it is jammed"), "{failed}");
        world.order(HOME, spawn(at(70.0 * 16.0 + 8.0, 8.0), Command::Despawn)).await;
        until("nothing is placed there", async || world.notes(HOME).await.starts_with("spawn Closed")).await;

        gears.set("fail prepare mine gear", false);
        assert_eq!(world.retry("mine").await, Ok(4));
        await_ready(&tower).await;
        let (region, units, _) = world.region("tower").await;
        assert_eq!((region.degraded, &*units[1].absent["trim"]), (true, "it is jammed"));
        gears.set("fail prepare tower trim", false);
        assert_eq!(world.retry("tower").await, Ok(1));
        until("it is whole", async || !world.region("tower").await.0.degraded).await;

        gears.set("fail commit quarry gear", true);
        let quarry = scope.demand(need("quarry", Capabilities::BACKGROUND)).await.unwrap();
        assert!(quarry.revision().wait().await.reason().unwrap().contains("failed to commit"));
        gears.set("fail commit quarry gear", false);
        assert!(world.region("quarry").await.1[1].nodes.iter().all(|node| node.role == "retained_by_fault"));
        assert!(world.retry("quarry").await.unwrap_err().ends_with("That lasts until the unit is released"));
        assert!(scope.barrier("quarry").await.err().unwrap().to_string().contains("failed to commit"));
        drop(quarry);
        world.await_tiers("quarry", "").await;
        ready(&scope, need("quarry", Capabilities::BACKGROUND)).await;
    });
}

#[test]
fn a_barrier_keeps_what_is_loaded_through_a_change_of_leader_and_then_only_the_last_demand_runs() {
    with_gears(async |world, gears| {
        let (scope, tool) = (world.scope(), world.scope());
        gears.set("stall quarry gear", true);
        let mut demand = scope.demand(need("quarry", Capabilities::BACKGROUND)).await.unwrap();
        until("it is running", async || !gears.places("prepare").is_empty()).await;
        assert_eq!(
            tool.barrier("quarry").await.err().unwrap().to_string(),
            "transitions were still running after 10s"
        );
        let finish = async {
            sleep(Duration::from_secs(1)).await;
            gears.set("stall quarry gear", false);
        };
        let barrier = futures::join!(tool.barrier("quarry"), finish).0.unwrap();
        assert_eq!(world.tiers("quarry").await, "slow slow");

        demand.update(need("quarry", Capabilities::FULL)).await.unwrap();
        world.replace_leader(&gears.world_file()).await;
        sleep(Duration::from_secs(10)).await;
        demand.release();
        sleep(Duration::from_secs(10)).await;
        let demand = scope.demand(need("quarry", Capabilities::ENTERABLE)).await.unwrap();
        assert_eq!(world.retry("quarry").await.unwrap_err(), "\"quarry\" is under a barrier");
        assert!(barrier.is_held() && world.tiers("quarry").await == "slow slow");
        drop(barrier);
        await_ready(&demand).await;
        assert_eq!(gears.places("").len(), 2);
    });
}

#[test]
fn demand_outlives_the_leader_is_not_ready_without_its_worker_and_ends_with_its_gateway() {
    with_gears(async |world, gears| {
        let (node, gateway) = world.cluster.start_gateway();
        let scope = world.cluster.scope(&gateway, "a service");
        let demand = ready(&scope, need("castle", Capabilities::FULL)).await;
        let lines = gears.places("").len();
        world.replace_leader(&gears.world_file()).await;
        sleep(Duration::from_secs(15)).await;
        assert_eq!((demand.revision().readiness(), gears.places("").len()), (Readiness::Ready, lines));

        for chunk in [KEEP, ChunkId::overworld(70, 0)] {
            let holder = world.holder(chunk).await;
            world.workers[holder].set_frozen(true);
            sleep(Duration::from_millis(700)).await;
            assert_eq!(demand.revision().readiness(), Readiness::Pending);
            await_ready(&demand).await;
            assert_ne!(world.holder(chunk).await, holder);
            world.workers[holder].set_frozen(false);
        }
        node.crash();
        world.await_sleep().await;
        assert_eq!(gears.places("prepare").len(), gears.places("clean").len());
    });
}

#[test]
fn game_code_holds_a_demand_through_a_crash_of_all_and_hears_of_it_once() {
    with_gears(async |world, gears| {
        let ask = |capabilities: Option<Capabilities>| {
            Command::Demand(capabilities.map(|wanted| need("quarry", wanted)))
        };
        gears.set("stall quarry trim", true);
        world.order(HOME, Command::Demand(Some(need("wilderness", Capabilities::FULL)))).await;
        world
            .order(
                HOME,
                Command::All(vec![ask(Some(Capabilities::FULL)), ask(Some(Capabilities::BACKGROUND))]),
            )
            .await;
        let heard = "the region \"wilderness\" has no edge, so a demand must name its chunks;job superseded;job ready;";
        until("it has heard", async || world.notes(HOME).await == heard).await;

        world.coordinators = vec![world.cluster.start_coordinator_with(&gears.world_file())];
        (0..3).for_each(|index| world.replace_worker(index).crash());
        sleep(Duration::from_secs(30)).await;
        assert_eq!((&*world.tiers("quarry").await, &*world.notes(HOME).await), ("slow slow", heard));
        world.order(HOME, Command::All(vec![ask(None), ask(None)])).await;
        world.await_sleep().await;
        assert_eq!(
            (&*world.notes(HOME).await, world.cluster.store().counts().await.unwrap().records),
            (heard, 1)
        );
    });
}

#[test]
fn an_edited_world_file_waits_for_all_coordinators_and_a_new_need_is_met_before_the_old_one_goes() {
    with_gears(async |world, gears| {
        let scope = world.scope();
        let demand = ready(&scope, need("castle", Capabilities::FULL)).await;
        let (edition, built) = (world.gateway.status().await.edition, gears.places("prepare castle").len());
        let before = world.region("castle").await.1;
        let edited = gears
            .world_file()
            .replace("\"top\"", "\"summit\"")
            .replace("needs = \"mine\"", "needs = \"quarry\"");
        world.replace_leader(&edited).await;
        sleep(Duration::from_secs(10)).await;
        let status = world.gateway.status().await;
        assert!(
            status.edition == edition && status.rollout.unwrap().contains("restart the one that is behind")
        );

        gears.set("stall quarry gear", true);
        world.coordinators.remove(0).crash();
        sleep(Duration::from_secs(15)).await;
        assert_eq!((gears.places("prepare quarry").len(), gears.places("clean").len()), (1, 0));
        gears.set("stall quarry gear", false);
        world.await_tiers("mine", "").await;
        await_ready(&demand).await;
        assert_eq!(world.tiers("castle").await, "summit summit summit summit summit");
        assert!(gears.places("commit quarry")[0] < gears.places("clean mine")[0]);
        // Only a chunk that has since been moved, to even the load, has had its two gears made again.
        let moved = before
            .iter()
            .zip(world.region("castle").await.1)
            .skip(1)
            .filter(|(before, now)| before.worker != now.worker);
        assert_eq!(gears.places("prepare castle").len(), built + 2 * moved.count());
        assert_eq!(world.gateway.status().await.rollout, None);
    });
}

#[test]
fn demands_end_ready_after_crashes_freezes_and_a_bad_network() {
    with_gears(async |world, gears| {
        world.world_file = Some(gears.world_file());
        let (scope, mut random) = (world.scope(), world.cluster.random());
        let mut demands = Vec::new();
        for region in ["castle", "tower", "quarry", "mine"] {
            let capabilities = Capabilities::IN_ORDER[random.random_range(0..4)].clone();
            demands.push(scope.demand(need(region, capabilities)).await.unwrap());
            world.wreak_havoc().await;
        }
        until("all are ready", async || {
            demands.iter().all(|demand| demand.revision().readiness() == Readiness::Ready)
        })
        .await;
        drop(scope);
        world.await_sleep().await;
    });
}

#[test]
fn a_timer_fires_though_its_chunk_is_slow_to_load_or_fails_to_at_first() {
    for order in ["stall quarry gear", "fail prepare quarry gear"] {
        with_edited_gears(
            |world_file| {
                world_file.replace(
                    r#"{ tiers = ["far"], enabled = false }, { tiers = ["slow""#,
                    r#"{ tiers = ["far", "slow""#,
                )
            },
            async |world, gears| {
                let ring = Command::note("rung").to(HOME);
                world.order(QUARRY, Command::After { ms: 20_000, wakes: true, then: ring.into() }).await;
                world.await_sleep().await;
                gears.set(order, true);
                sleep(Duration::from_secs(30)).await;
                assert_eq!(gears.places("prepare").len(), 2);
                gears.set(order, false);
                until("it has fired", async || world.notes(HOME).await == "rung;").await;
            },
        );
    }
}

#[test]
fn a_unit_that_moves_after_a_failure_keeps_its_tier_and_one_that_moves_under_a_barrier_breaks_it() {
    with_edited_gears(
        |world_file| world_file.replace("required = false", ""),
        async |world, gears| {
            let scope = world.scope();
            let _open = ready(&scope, need("quarry", Capabilities::ENTERABLE)).await;
            gears.set("fail prepare quarry trim", true);
            let full = scope.demand(need("quarry", Capabilities::FULL)).await.unwrap();
            assert_eq!(full.revision().wait().await.name(), "failed");
            let barrier = scope.barrier("quarry").await.unwrap();
            let holder = world.holder(QUARRY).await;
            world.replace_worker(holder).crash();
            assert!(barrier.lost().await.to_string().ends_with("has lost its worker"));
            until("it has failed again", async || gears.places("prepare quarry trim").len() == 2).await;
            world.await_tiers("quarry", "top open").await;
        },
    );
}

#[test]
fn a_request_is_served_while_a_higher_need_for_that_chunk_waits_for_a_rule() {
    with_gears(async |world, gears| {
        gears.set("stall mine gear", true);
        world.order(HOME, spawn(at(50.0 * 16.0 + 8.0, 8.0), Command::note("placed"))).await;
        until("the placement waits", async || !gears.places("prepare mine").is_empty()).await;
        for _ in 0..6 {
            sleep(Duration::from_secs(1)).await;
            world.order(KEEP, Command::note("")).await;
            assert_eq!(world.region("castle").await.1[1].committed, "far");
        }
        gears.set("stall mine gear", false);
        world.await_thing("it is placed", |_, diary| diary.notes.len() == 2).await;
    });
}

#[test]
fn a_shorter_ladder_and_a_lower_tick_rate_can_be_rolled_out_under_players() {
    let leaning = |world_file: String| {
        let sky = "[[profile.participant]]\nslot = 'sky'\ntype = 'content'\nscope = 'region'\n\
            settings = [{ tiers = [\"far\", \"slow\", \"open\", \"top\"], config.pieces = [] }]";
        world_file.replace("slot = \"gear\"", "slot = \"gear\"\ndepends_on = ['sky']") + sky
    };
    with_edited_gears(leaning, async |world, gears| {
        let (scope, mut player) = (world.scope(), world.join("a").await);
        let demand = ready(&scope, need("quarry", Capabilities::FULL)).await;
        let lines = leaning(gears.world_file()).replace(" \"open\",", "").replace(", \"open\"]", "]");
        let edited = Vec::from_iter(
            ["tick_hz = 10"]
                .into_iter()
                .chain(lines.lines().filter(|line| !line.contains("yard.noise\"] }"))),
        )
        .join("\n");
        let edition = world.gateway.status().await.edition;
        world.coordinators = vec![world.cluster.start_coordinator_with(&edited)];
        while [&edition, ""].contains(&&*world.gateway.status().await.edition) {
            pass(&mut player, 1).await;
        }
        player.send(&Command::Walk(DVec3::X));
        player.until("it has walked", |player| position(player).x > 12.0).await;
        await_ready(&demand).await;
    });
}

/// Its participant tries to change demand, and writes down what came of that.
#[derive(Clone, Default)]
struct Meddler(Arc<Mutex<Option<(Scope, Demand)>>>, Arc<Mutex<Vec<ScopeError>>>);

impl Participant for Meddler {
    type Config = ();

    async fn prepare(&mut self, _: &Node) -> Result<(), Failure> {
        let Some((scope, mut demand)) = self.0.lock().unwrap().take() else { return Ok(()) };
        let other = need("other", Capabilities::FULL);
        let refusals = [scope.demand(other.clone()).await.err(), demand.update(other).await.err()];
        demand.release();
        self.1.lock().unwrap().extend(refusals.into_iter().flatten());
        *self.0.lock().unwrap() = Some((scope, demand));
        sleep(Duration::from_secs(20)).await;
        Ok(())
    }
}

impl Game for Meddler {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = r#"
        region = [{ name = "own", profile = "p", areas = [] }, { name = "other", areas = [] }]
        [[profile]]
        id = "p"
        participant = [
          { slot = "a", type = "meddler", scope = "region", settings = [{ tiers = ["represented", "background", "enterable", "full"] }] },
        ]"#;

    type Terrain = ();
    type Public = ();
    type Private = ();
    type Input = ();
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn register(&self, registry: &mut Registry) {
        let shared = self.clone();
        registry.participant("meddler", move |_, ()| shared.clone());
    }
}

#[test]
fn a_participant_cannot_change_demand_and_its_release_waits_for_the_transition() {
    let game = Meddler::default();
    simulate(game.clone(), 0, async |cluster| {
        let world = World::start(cluster, 1).await;
        let (scope, lent) = (world.scope(), world.scope());
        let held = ready(&lent, need("other", Capabilities::BACKGROUND)).await;
        *game.0.lock().unwrap() = Some((lent, held));
        let own = scope.demand(need("own", Capabilities::FULL)).await.unwrap();
        sleep(Duration::from_secs(15)).await;
        assert_eq!(*game.1.lock().unwrap(), [ScopeError::InsideParticipant, ScopeError::InsideParticipant]);
        assert_eq!(world.tiers("other").await, "background");
        await_ready(&own).await;
        world.await_tiers("other", "").await;
    });
}
