//! Two workers stop together, and something is killed while they do.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream::BoxStream};
use leasehold_cluster::{
    directory::{Directory, Update},
    table::{Key, Table},
};
use leasehold_proto::MAX_TIMEOUT;
use leasehold_tests::{Cluster, Shape, Way, counters::Counters};

use super::{await_log, directory, in_time, proxied, short_or_full};

/// More than one batch of a move from each worker.
const CHUNKS: usize = 192;
const RECEIVER: usize = 2;

#[derive(Clone, Copy, Debug)]
enum Victim {
    DrainingWorker,
    Receiver,
    Leader,
}

/// Reads every change of the directory, and checks that none gives a unit to a worker that drains.
struct Witness {
    updates: BoxStream<'static, Update>,
    table: Table,
}

impl Witness {
    async fn start(cluster: &Cluster) -> Self {
        let (mut updates, mut table) = (directory(cluster).await.watch(), Table::default());
        table.apply(updates.next().await.unwrap());
        Self { updates, table }
    }

    async fn until(&mut self, what: &str, holds: impl Fn(&Table) -> bool) {
        while !holds(&self.table) {
            let update = in_time(what, self.updates.next()).await.unwrap();
            self.check(update);
        }
    }

    fn catch_up(&mut self) {
        while let Some(update) = self.updates.next().now_or_never().flatten() {
            self.check(update);
        }
    }

    fn check(&mut self, update: Update) {
        let Update::Changes(changes) = update else { return drop(self.table.apply(update)) };
        for change in changes {
            let unit = change.0.strip_prefix("leases/").and_then(|unit| unit.parse().ok());
            let before = unit.map(|unit| (self.table.lessee(unit), self.table.successor(unit)));
            if let ([Key::Lease(unit)], Some(before)) =
                (&self.table.apply(Update::Changes(vec![change]))[..], before)
            {
                for (was, is) in
                    [(before.0, self.table.lessee(*unit)), (before.1, self.table.successor(*unit))]
                {
                    let drains = is.is_some_and(|worker| self.table.drains.contains_key(&worker));
                    assert!(is == was || !drains, "{unit} was given to a draining worker");
                }
            }
        }
    }
}

fn leases_of(table: &Table, worker: usize) -> usize {
    let name = format!("worker-{worker}");
    let is_its = |holder| table.workers.get(holder).is_some_and(|contact| contact.name == name);
    table.leases.values().filter(|lease| is_its(&lease.holder)).count()
}

#[tokio::test]
async fn every_request_is_answered_when_a_drainer_the_receiver_or_the_leader_is_killed_in_a_drain() {
    let (mut cluster, proxies) = proxied(Shape { workers: 3, ..Shape::default() }).await;
    cluster.coordinators.push(cluster.member("coordinator", 1, &cluster.etcd.urls(), &[]));
    await_log(&cluster.coordinators[1], "stands by").await;
    let load = Counters::start(cluster.servers().with_timeout(MAX_TIMEOUT).pipeline(), CHUNKS);
    let mut witness = Witness::start(&cluster).await;
    let workers = &proxies[..3];
    for victim in [Victim::DrainingWorker, Victim::Receiver, Victim::Leader].repeat(short_or_full(1, 5)) {
        let is_shared = |table: &Table| {
            table.drains.is_empty() && (0..3).all(|worker| leases_of(table, worker) >= CHUNKS / 6)
        };
        witness.until("the chunks are shared", is_shared).await;
        load.advance().await;
        let leader = cluster.leader().await;

        // A slow store makes the drain last until the kill.
        workers.iter().for_each(|proxies| proxies.store.delay(Way::ToClient, Duration::from_millis(150)));
        witness.catch_up();
        let before = leases_of(&witness.table, RECEIVER);
        cluster.workers[..2].iter_mut().for_each(|worker| worker.ask_to_stop());
        let has_begun = |table: &Table| table.drains.len() == 2 && leases_of(table, RECEIVER) > before;
        witness.until("the first units change hands", has_begun).await;
        load.take_longest_wait();
        let fuller = usize::from(leases_of(&witness.table, 1) > leases_of(&witness.table, 0));
        assert!(leases_of(&witness.table, fuller) > 0);
        match victim {
            Victim::DrainingWorker => cluster.workers[fuller].kill(),
            // Nobody else may take units, so it is started again at once.
            Victim::Receiver => cluster.workers[RECEIVER].restart(),
            Victim::Leader => cluster.coordinators[leader].kill(),
        }
        workers.iter().for_each(|proxies| proxies.store.heal());

        for (index, worker) in cluster.workers[..2].iter_mut().enumerate() {
            let was_killed = matches!(victim, Victim::DrainingWorker) && index == fuller;
            assert_eq!(worker.exit().await.success(), !was_killed);
            assert!(!worker.log().contains("did not finish in time"));
        }
        witness.until("the receiver has all", |table| leases_of(table, RECEIVER) > CHUNKS).await;
        load.advance().await;
        println!(
            "{victim:?} was killed, and the longest wait of a request was {:?}",
            load.take_longest_wait()
        );

        cluster.workers[..2].iter_mut().for_each(|worker| worker.restart());
        if matches!(victim, Victim::Leader) {
            cluster.coordinators[leader].restart();
        }
    }
    assert!(load.finish().await.iter().all(|counter| counter.failures == 0));
}
