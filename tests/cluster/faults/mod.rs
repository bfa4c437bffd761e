//! Failures that users of similar systems have met, each on real processes.
//!
//! Long waits and large counts are shortened unless `LEASEHOLD_TEST_FULL=1`. No time is asserted, and
//! `--nocapture` shows those that are measured.

mod drains;
mod entities;
mod etcd;
mod links;
mod load;
mod pauses;
mod players;
mod store;
mod views;

use futures::TryStreamExt;
use leasehold_client::{
    Capabilities, ChunkId, DVec3, Demand, EntityId, Lease, Login, Name, Need, Player, Readiness, Scope,
    StoredEntity,
};
use leasehold_cluster::directory::Etcd;
use leasehold_tests::{
    Cluster, PATIENCE, Process, Proxies, Shape, eventually, until,
    yard::{self, Command, Diary},
};
use leasehold_world::Map;

use crate::{BINARY, playing};

const HOME: ChunkId = ChunkId::overworld(0, 0);
const REGION: &str = "wilderness";

fn short_or_full<T>(short: T, full: T) -> T {
    if std::env::var("LEASEHOLD_TEST_FULL").is_ok_and(|switch| switch == "1") { full } else { short }
}

fn yard(workers: usize) -> Shape {
    Shape { workers, environment: vec![(yard::VARIABLE, "1".into())], ..Shape::default() }
}

/// Each worker is behind proxies, and so is the one coordinator, whose proxies come last.
async fn proxied(shape: Shape) -> (Cluster, Vec<Proxies>) {
    let (mut cluster, mut proxies) = (Cluster::unstarted(BINARY, &shape).await, Vec::new());
    cluster.start_roles(&Shape { workers: 0, coordinators: 0, ..shape });
    for _ in 0..shape.workers {
        proxies.push(cluster.add_proxied_worker().await);
    }
    let (coordinator, its_proxies) = cluster.proxied_member("coordinator", 0).await;
    cluster.coordinators.push(coordinator);
    proxies.push(its_proxies);
    cluster.await_workers(shape.workers).await;
    (cluster, proxies)
}

async fn in_time<T>(what: &str, future: impl Future<Output = T>) -> T {
    let ended = tokio::time::timeout(PATIENCE, future).await;
    ended.unwrap_or_else(|_| panic!("gave up waiting until {what}"))
}

async fn await_log(process: &Process, text: &str) {
    until(&format!("{} says {text:?}", process.name), async || process.log().contains(text)).await;
}

async fn etcd_client(url: &str) -> etcd_client::Client {
    etcd_client::Client::connect([url], None).await.unwrap()
}

async fn directory(cluster: &Cluster) -> Etcd {
    Etcd::new(&[cluster.etcd.urls()], "/leasehold", &Default::default()).await.unwrap()
}

/// Keeps chunks simulated, and sends them nothing.
async fn simulate(cluster: &Cluster, chunks: impl IntoIterator<Item = ChunkId>) -> (Scope, Demand) {
    let servers = cluster.servers();
    let scope = eventually("a scope opens", async || servers.scope("the test").await.ok()).await;
    let demand =
        scope.demand(Need::new(Name::new(REGION), Capabilities::FULL).in_chunks(chunks)).await.unwrap();
    assert_eq!(in_time("they are simulated", demand.revision().wait()).await, Readiness::Ready);
    (scope, demand)
}

async fn claims(cluster: &Cluster) -> Map<String, Lease> {
    cluster.leases().await.into_iter().map(|claim| (claim.unit.clone(), claim)).collect()
}

async fn claim(cluster: &Cluster, unit: impl ToString) -> Lease {
    eventually("it is claimed", async || claims(cluster).await.swap_remove(&unit.to_string())).await
}

async fn set_draining(cluster: &Cluster, worker: usize, drains: bool) {
    let (servers, name) = (cluster.servers(), &cluster.workers[worker].name);
    until("the order is taken", async || servers.drain(name, !drains).await.is_ok()).await;
}

/// Has another worker claim the chunk.
async fn hand_over(cluster: &Cluster, chunk: ChunkId) {
    let holder = cluster.holder(chunk).await;
    until("it has moved", async || {
        // Just after a restart, the name can still mean the worker's last life.
        set_draining(cluster, holder, true).await;
        cluster.holder(chunk).await != holder
    })
    .await;
    set_draining(cluster, holder, false).await;
}

/// One of these chunks whose eastern neighbour is on another worker, and the workers of both.
async fn worker_border(cluster: &Cluster, chunks: &[ChunkId]) -> (ChunkId, [usize; 2]) {
    eventually("two workers meet there", async || {
        let claims = claims(cluster).await;
        let holder = |chunk: ChunkId| {
            let claim = claims.get(&chunk.to_string())?;
            cluster.workers.iter().position(|worker| worker.name == claim.worker)
        };
        let sides =
            |west: &ChunkId| Some((*west, [holder(*west)?, holder(ChunkId { x: west.x + 1, ..*west })?]));
        chunks.iter().filter_map(sides).find(|(_, [west, east])| west != east)
    })
    .await
}

async fn handovers(cluster: &Cluster) -> u64 {
    let status = cluster.await_workers(cluster.workers.len()).await;
    status.workers.iter().flat_map(|worker| worker.handovers_by_ms.values()).sum()
}

async fn stored_entities(cluster: &Cluster) -> Vec<StoredEntity> {
    let servers = cluster.servers();
    eventually("the entities are listed", async || servers.entities().await.ok()?.try_collect().await.ok())
        .await
}

async fn diaries(cluster: &Cluster) -> Map<EntityId, Diary> {
    let read =
        |entity: StoredEntity| (EntityId(entity.id), serde_json::from_str(&entity.private_json).unwrap());
    stored_entities(cluster).await.into_iter().map(read).collect()
}

/// There are so many entities, each in one place, and no worker has one that the store has elsewhere.
async fn audit_entities(cluster: &Cluster, count: usize) {
    let report = eventually("all workers answer the audit", async || {
        let report = cluster.servers().audit().await.ok()?;
        let is_silence = |problem: &String| problem.ends_with("did not answer");
        assert!(report.problems.iter().all(is_silence), "{report:?}");
        report.problems.is_empty().then_some(report)
    })
    .await;
    assert_eq!((report.entities, report.parked), (count as u64, 0));
}

async fn restart_all(cluster: &mut Cluster) {
    cluster.processes().for_each(Process::kill);
    if let Some(postgres) = &mut cluster.postgres {
        postgres.restart().await;
    }
    cluster.processes().for_each(Process::restart);
    cluster.await_workers(cluster.workers.len()).await;
}

fn at(x: f64, z: f64) -> DVec3 {
    DVec3::new(x, 0.0, z)
}

/// It is not solid, so it appears right there.
fn spawn(at: DVec3, then: impl IntoIterator<Item = Command>) -> Command {
    Command::Spawn { at, radius: 0.0, then: Command::All(then.into_iter().collect()).into() }
}

fn after(ms: u64, then: Command) -> Command {
    Command::After { ms, wakes: false, then: then.into() }
}

async fn join(url: &str, name: &str) -> Player {
    let mut player = Player::join(url, Login::guest(name)).await.unwrap();
    playing::until(&mut player, |scene| scene.avatar().is_some()).await;
    player
}

async fn teleport(player: &mut Player, target: DVec3) {
    player.send(&Command::Teleport(Default::default(), target)).await.unwrap();
    playing::until(player, |scene| {
        scene.avatar().is_some_and(|avatar| avatar.pose.position().distance(target) < 5.0)
    })
    .await;
}
