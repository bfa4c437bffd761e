//! A process is paused until it has been replaced, and then goes on as if it had not been.

use std::cell::{Cell, RefCell};

use etcd_client::GetOptions;
use futures::future::join_all;
use leasehold_client::{ChunkId, Client, Expect, ObjectId, Outcome, Servers, Version};
use leasehold_cluster::directory::SESSION_LIFETIME;
use leasehold_proto::MAX_TIMEOUT;
use leasehold_tests::{Cluster, Proxies, Way, until};
use leasehold_world::Map;
use tokio::time::{Instant, sleep_until};

use super::{HOME, await_log, claim, etcd_client, proxied, short_or_full, simulate, yard};

const CELL: ObjectId = ObjectId(7);

/// Clients that all increment one cell by CAS.
#[derive(Default)]
struct Contest {
    acknowledged: RefCell<Vec<(u32, Version)>>,
    in_doubt: Cell<usize>,
    is_over: Cell<bool>,
}

impl Contest {
    async fn compete(&self, client: Client) {
        let mut seen = 0;
        while !self.is_over.get() {
            match client.cas(HOME, CELL, Expect::Value(seen), Some((seen + 1).into())).await {
                Outcome::Applied(Some(entry)) => {
                    seen = entry.value;
                    self.acknowledged.borrow_mut().push((entry.value, entry.version));
                }
                Outcome::Conflict { found: Some(entry), .. } if entry.value > seen => seen = entry.value,
                Outcome::TimedOut(_) => self.in_doubt.update(|count| count + 1),
                Outcome::Unavailable(_) => {}
                other => panic!("{other:?} after {seen}"),
            }
        }
    }

    fn highest(&self) -> u32 {
        self.acknowledged.borrow().iter().map(|(value, _)| *value).max().unwrap_or(0)
    }

    async fn advance(&self) {
        let before = self.highest();
        until("the cell is incremented", async || self.highest() > before + 10).await;
    }
}

fn end_of_pause() -> Instant {
    Instant::now() + SESSION_LIFETIME * short_or_full(1, 3)
}

/// Of the leases, and of all else that only a leader writes.
async fn revisions(cluster: &Cluster) -> Map<String, i64> {
    let all = Some(GetOptions::new().with_prefix());
    let found = etcd_client(&cluster.etcd.urls()).await.get("/leasehold/", all).await.unwrap();
    let revisions =
        found.kvs().iter().map(|found| (found.key_str().unwrap().to_owned(), found.mod_revision()));
    revisions.filter(|(key, _)| !key.contains("/candidates/") && !key.contains("/present/")).collect()
}

async fn pause_the_leader(cluster: &mut Cluster, proxies: &Proxies, contest: &Contest) {
    cluster.coordinators.push(cluster.member("coordinator", 1, &cluster.etcd.urls(), &[]));
    await_log(&cluster.coordinators[1], "stands by").await;
    let end = end_of_pause();
    cluster.coordinators[0].freeze();
    // So it will not hear that it was replaced, though what it writes reaches etcd.
    proxies.etcd.freeze(Way::ToClient);
    let _granted_by_the_successor = simulate(cluster, [HOME, ChunkId::overworld(50, 50)]).await;
    sleep_until(end).await;
    contest.advance().await;

    let before = revisions(cluster).await;
    cluster.coordinators[0].thaw();
    until("it has tried to write, or given up", async || {
        ["be written", "no longer leads"].iter().any(|said| cluster.coordinators[0].log().contains(said))
    })
    .await;
    proxies.etcd.heal();
    await_log(&cluster.coordinators[0], "no longer leads").await;
    contest.advance().await;
    assert_eq!((revisions(cluster).await, cluster.leader().await), (before, 1));
}

async fn pause_the_holder(cluster: &mut Cluster, contest: &Contest) {
    cluster.add_worker(&cluster.etcd.urls());
    cluster.await_workers(2).await;
    let (paused, old) = (cluster.holder(HOME).await, claim(cluster, HOME).await);
    let direct = Servers::new(&cluster.workers[paused].url()).unwrap().with_timeout(MAX_TIMEOUT).client();
    let quiet = ObjectId(8);
    assert!(direct.set(HOME, quiet, 1).await.is_applied());

    let (end, client) = (end_of_pause(), cluster.client());
    cluster.workers[paused].freeze();
    until("a successor takes writes", async || client.set(HOME, quiet, 2).await.is_applied()).await;
    let new = claim(cluster, HOME).await;
    assert!(new.worker != old.worker && new.epoch > old.epoch, "{new:?} after {old:?}");
    // These reach it while it still believes that it holds the chunk, with the value 1.
    let resume = async {
        sleep_until(end).await;
        contest.advance().await;
        cluster.workers[paused].thaw();
    };
    let (read, swap, ()) =
        tokio::join!(direct.get(HOME, quiet), direct.cas(HOME, quiet, Expect::Value(1), None), resume);
    assert_eq!(read.entry().unwrap().value, 2);
    assert!(matches!(swap, Outcome::Conflict { found: Some(entry), .. } if entry.value == 2));
    await_log(&cluster.workers[paused], "this worker was sealed").await;
    cluster.await_workers(2).await;
    contest.advance().await;
}

#[tokio::test]
async fn a_resumed_leader_grants_nothing_and_a_resumed_worker_acknowledges_nothing() {
    // With one worker at first, the next leader has no reason to write.
    let (mut cluster, proxies) = proxied(yard(1)).await;
    let client = cluster.servers().with_timeout(MAX_TIMEOUT).client();
    assert!(client.set(HOME, CELL, 0).await.is_applied());
    let contest = Contest::default();
    let clients = join_all((0..4).map(|_| contest.compete(cluster.client())));
    let faults = async {
        contest.advance().await;
        pause_the_leader(&mut cluster, &proxies[1], &contest).await;
        pause_the_holder(&mut cluster, &contest).await;
        contest.is_over.set(true);
    };
    tokio::join!(clients, faults);

    let (highest, mut acknowledged) = (contest.highest(), contest.acknowledged.take());
    acknowledged.sort_unstable();
    assert_eq!(acknowledged.windows(2).find(|pair| pair[0].0 == pair[1].0 || pair[0].1 >= pair[1].1), None);
    let last = client.get(HOME, CELL).await.entry().unwrap().value;
    assert!(last >= highest && last as usize <= acknowledged.len() + contest.in_doubt.get());
    println!("{} increments were acknowledged, and {} in doubt", acknowledged.len(), contest.in_doubt.get());
}
