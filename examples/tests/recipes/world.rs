//! A simulated cluster of three workers and two gateways.

use std::time::Duration;

use futures::{TryStreamExt, future::join_all};
use leasehold::{ChunkId, DVec3, Game, Grid, Space};
use leasehold_proto::v1;
use leasehold_testkit::{Cluster, Gateway, Node, Player, simulate};
use tokio::time::{sleep, timeout};

use crate::player::{pass, walk_to};

/// The examples keep to the default.
const GRID: Grid = Grid { chunk_size: 64.0 };
/// In simulated time, so that a wait that never ends is a failure.
const LONGEST_TEST: Duration = Duration::from_secs(200);
const SEEDS: u64 = 3;

pub struct World<'a> {
    pub cluster: &'a Cluster,
    pub gateways: [Gateway; 2],
    workers: [Node; 3],
}

/// Runs the test on a new game for each seed, and then audits the world.
pub fn play<G: Game>(game: impl Fn() -> G, test: impl AsyncFn(&mut World<'_>)) {
    for seed in 0..SEEDS {
        eprintln!("seed {seed}");
        simulate(game(), seed, async |cluster| {
            let _coordinator = cluster.start_coordinator();
            let [(_first_node, first), (_second_node, second)] = [(); 2].map(|()| cluster.start_gateway());
            let workers = [(); 3].map(|()| cluster.start_worker());
            for gateway in [&first, &second] {
                let is_full =
                    |status: v1::ClusterStatus| (status.workers.len() == workers.len()).then_some(());
                eventually("all have joined", async || is_full(gateway.status().await)).await;
            }
            let mut world = World { cluster, gateways: [first, second], workers };
            timeout(LONGEST_TEST, test(&mut world)).await.expect("the test ends");
            let audit = world.audit().await;
            assert_eq!((audit.problems, audit.parked, audit.in_escrow), (vec![], 0, 0));
        });
    }
}

/// Asks until `look` gives something.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(found) = look().await {
            return found;
        }
        sleep(Duration::from_millis(20)).await;
    }
    panic!("gave up waiting until {what}");
}

pub fn chunk_of(position: DVec3) -> ChunkId {
    GRID.chunk_of(Space::Overworld, position)
}

impl World<'_> {
    pub fn connect(&self, gateway: usize, name: &str) -> Player {
        self.cluster.connect(&self.gateways[gateway], name, None)
    }

    pub async fn join(&self, gateway: usize, name: &str) -> Player {
        let mut player = self.connect(gateway, name);
        player.until("it sees itself", |player| player.scene.avatar().is_some()).await;
        player
    }

    /// Ada and Bo, on different gateways.
    pub async fn pair(&self) -> [Player; 2] {
        [self.join(0, "ada").await, self.join(1, "bo").await]
    }

    /// Walks each player to its offset from a point on the line `z` that has one worker to its west and
    /// another to its east. Gives that point.
    pub async fn walk_to_border<const N: usize>(
        &self,
        z: f64,
        mut players: [(&mut Player, f64); N],
    ) -> DVec3 {
        // Walking loads other chunks, which may move the border.
        let mut border = DVec3::new(0.0, 0.0, z);
        loop {
            border = self.border_near(border).await;
            let walks = players.iter_mut().map(async |(player, offset)| {
                walk_to(player, border + DVec3::X * *offset).await;
                pass(player, 8000).await;
            });
            join_all(walks).await;
            if self.is_border(border).await {
                return border;
            }
        }
    }

    pub async fn border_near(&self, corner: DVec3) -> DVec3 {
        for chunks in [0.0, 1.0, -1.0, 2.0, -2.0] {
            let point = corner + DVec3::X * GRID.chunk_size * chunks;
            if self.is_border(point).await {
                return point;
            }
        }
        panic!("one worker holds the whole line");
    }

    pub async fn is_border(&self, point: DVec3) -> bool {
        self.holder(point - DVec3::X).await != self.holder(point + DVec3::X).await
    }

    async fn holder(&self, position: DVec3) -> usize {
        eventually("the chunk is leased", async || {
            let pages = self.gateways[0].leader().ok()?.leases();
            let leases = pages.map_ok(|page| page.leases).try_concat().await.ok()?;
            let lease = leases.into_iter().find(|lease| lease.unit == chunk_of(position).to_string())?;
            self.workers.iter().position(|worker| worker.name() == lease.worker)
        })
        .await
    }

    pub fn crash_and_replace_workers(&mut self) {
        self.workers = [(); 3].map(|()| self.cluster.start_worker());
    }

    async fn audit(&self) -> v1::AuditReport {
        let is_complete = |report: &v1::AuditReport| {
            report.problems.iter().all(|problem| !problem.ends_with("did not answer"))
        };
        let audit = async || self.gateways[0].leader().ok()?.audit().await.ok().filter(is_complete);
        eventually("the audit runs", audit).await
    }
}
