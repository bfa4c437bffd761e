//! The real roles on a simulated clock and network.

mod bazaar;
mod calls;
mod entities;
mod faults;
mod instances;
mod living;
mod maps;
mod placement;
mod players;
mod recording;
mod regions;
mod scaling;
mod seeds;
mod state;
mod time;
mod upgrades;
mod village;
mod zones;

use std::time::Duration;

use futures::TryStreamExt;
use leasehold::{ChunkId, DVec3, EntityId, Op, Outcome, RngExt, UnitId};
use leasehold_proto::v1::{self, StoredEntity};
use leasehold_testkit::{Cluster, Gateway, Node, Player, simulate};
use leasehold_tests::{
    eventually, until,
    yard::{Command, Diary, NOTES, Yard},
};
use tokio::time::{sleep, timeout};

/// In simulated time, so that a wait that never ends is a failure.
const LONGEST_TEST: Duration = Duration::from_secs(3600);

/// `LEASEHOLD_TEST_SEEDS=500` runs more of them.
fn seeds() -> impl Iterator<Item = u64> {
    let count = std::env::var("LEASEHOLD_TEST_SEEDS").map_or(1, |count| count.parse().unwrap());
    (0..count).inspect(|seed| eprintln!("seed {seed}"))
}

fn at(x: f64, z: f64) -> DVec3 {
    DVec3::new(x, 0.0, z)
}

fn spawn(position: DVec3, then: Command) -> Command {
    Command::Spawn { at: position, radius: 0.5, then: then.into() }
}

fn diary(player: &Player) -> Diary {
    serde_json::from_str(player.scene.private_json.as_deref().unwrap()).unwrap()
}

fn position(player: &Player) -> DVec3 {
    player.scene.avatar().map_or(DVec3::NAN, |avatar| avatar.pose.position())
}

fn avatar(player: &Player) -> EntityId {
    EntityId(player.scene.joined.as_ref().unwrap().avatar)
}

async fn await_note(player: &mut Player, note: &str) {
    player.until(note, |player| diary(player).notes.last().is_some_and(|last| last == note)).await;
}

/// Reads frames for this long.
async fn pass(player: &mut Player, seconds: u64) {
    let end = player.scene.now_ms + 1000 * seconds;
    player.until("the time has passed", |player| player.scene.now_ms >= end).await;
}

struct World<'a> {
    cluster: &'a Cluster,
    gateway: Gateway,
    coordinators: Vec<Node>,
    workers: Vec<Node>,
    gateways: Vec<Node>,
    /// For the coordinators that havoc starts, if not the game's own.
    world_file: Option<String>,
}

fn in_yard(test: impl AsyncFn(&mut World<'_>)) {
    for seed in seeds() {
        simulate(Yard, seed, async |cluster| {
            let mut world = World::start(cluster, 3).await;
            timeout(LONGEST_TEST, test(&mut world)).await.expect("the test ends");
            assert_eq!(world.audit().await.problems, [""; 0]);
        });
    }
}

impl<'a> World<'a> {
    async fn start(cluster: &'a Cluster, workers: usize) -> Self {
        Self::start_under(cluster, vec![cluster.start_coordinator(), cluster.start_coordinator()], workers)
            .await
    }

    async fn start_under(cluster: &'a Cluster, coordinators: Vec<Node>, workers: usize) -> Self {
        let (node, gateway) = cluster.start_gateway();
        let workers: Vec<_> = (0..workers).map(|_| cluster.start_worker()).collect();
        until("all have joined", async || gateway.status().await.workers.len() == workers.len()).await;
        Self { cluster, gateway, coordinators, workers, gateways: vec![node], world_file: None }
    }

    async fn apply(&self, chunk: ChunkId, op: Op) -> Outcome {
        let mut pipeline = self.cluster.pipeline(&self.gateway);
        pipeline.submit(chunk, op, ());
        pipeline.next().await.unwrap().1
    }

    async fn order(&self, chunk: ChunkId, command: Command) {
        let outcome = self.apply(chunk, command.op()).await;
        assert!(outcome.is_applied(), "{outcome:?}");
    }

    async fn notes(&self, chunk: ChunkId) -> String {
        let outcome = self.apply(chunk, Op::Get(NOTES)).await;
        outcome.entry().map(|entry| String::from_utf8(entry.payload.to_vec()).unwrap()).unwrap_or_default()
    }

    async fn join(&self, name: &str) -> Player {
        let mut player = self.cluster.connect(&self.gateway, name, None);
        player.until("it sees itself", |player| player.scene.avatar().is_some()).await;
        player
    }

    async fn join_at(&self, name: &str, target: DVec3) -> Player {
        let mut player = self.join(name).await;
        player.send(&Command::Teleport(Default::default(), target));
        player.until("it is there", |player| position(player).distance(target) < 4.1).await;
        player
    }

    async fn find(&self, request: &v1::ListEntitiesRequest) -> Vec<StoredEntity> {
        let list = async || {
            self.gateway
                .leader()
                .ok()?
                .entities(request.clone())
                .map_ok(|page| page.entities)
                .try_concat()
                .await
                .ok()
        };
        eventually("the entities are listed", list).await
    }

    /// As committed, by id.
    async fn entities(&self) -> Vec<(StoredEntity, Diary)> {
        let mut entities = self.find(&Default::default()).await;
        entities.sort_by_key(|entity| entity.id);
        entities
            .into_iter()
            .map(|entity| (entity.clone(), serde_json::from_str(&entity.private_json).unwrap()))
            .collect()
    }

    async fn await_thing(
        &self,
        what: &str,
        holds: impl Fn(&StoredEntity, &Diary) -> bool,
    ) -> (StoredEntity, Diary) {
        let find = async || {
            self.entities()
                .await
                .into_iter()
                .find(|(entity, diary)| entity.kind == "thing" && holds(entity, diary))
        };
        eventually(what, find).await
    }

    async fn audit(&self) -> v1::AuditReport {
        let answered = |report: &v1::AuditReport| {
            report.problems.iter().all(|problem| !problem.ends_with("did not answer"))
        };
        eventually("the audit runs", async || self.gateway.leader().ok()?.audit().await.ok().filter(answered))
            .await
    }

    /// The index of the worker that has claimed the chunk.
    async fn holder(&self, chunk: ChunkId) -> usize {
        eventually("it is claimed", async || {
            let leases =
                self.gateway.leader().ok()?.leases().map_ok(|page| page.leases).try_concat().await.ok()?;
            let lease = leases.into_iter().find(|lease| lease.unit == chunk.to_string())?;
            self.workers.iter().position(|worker| worker.name() == lease.worker)
        })
        .await
    }

    async fn is_claimed(&self, unit: impl Into<UnitId>) -> bool {
        let unit = unit.into();
        self.cluster.store().claims(None).await.unwrap().iter().any(|claim| claim.unit == unit)
    }

    fn replace_worker(&mut self, index: usize) -> Node {
        std::mem::replace(&mut self.workers[index], self.cluster.start_worker())
    }

    async fn await_sleep(&self) {
        let is_quiet =
            |counts: leasehold_store::Counts| counts.claims + counts.parcels + counts.journal_records == 0;
        until("nothing is held", async || is_quiet(self.cluster.store().counts().await.unwrap())).await;
    }

    /// Crashes, freezes and drains processes on a bad network, and then leaves all well.
    async fn wreak_havoc(&mut self) {
        let mut random = self.cluster.random();
        self.cluster.network().set_trouble(0.005, Duration::from_millis(random.random_range(1..3000)));
        for _ in 0..6 {
            sleep(Duration::from_millis(random.random_range(0..1500))).await;
            let (worker, coordinator) =
                (random.random_range(..self.workers.len()), random.random_range(..2_usize));
            match random.random_range(0..6) {
                0 | 1 => self.replace_worker(worker).crash(),
                2 => self.replace_worker(worker).drain().await,
                3 => {
                    self.coordinators[coordinator] = match &self.world_file {
                        Some(edited) => self.cluster.start_coordinator_with(edited),
                        None => self.cluster.start_coordinator(),
                    }
                }
                which => {
                    let node =
                        if which == 4 { &self.workers[worker] } else { &self.coordinators[coordinator] };
                    node.set_frozen(true);
                    sleep(Duration::from_millis(random.random_range(0..5000))).await;
                    node.set_frozen(false);
                }
            }
        }
        self.cluster.network().set_trouble(0.0, Duration::ZERO);
    }
}
