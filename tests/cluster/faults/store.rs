//! The store's replies are lost or late, its writes fail, and a chunk outgrows it.

use std::time::Duration;

use futures::StreamExt;
use leasehold::{Name, UnitId};
use leasehold_client::{
    Area, ChunkId, Content, Entry, Expect, ObjectId, Op, Outcome, Transaction, WatchEvent, limits,
};
use leasehold_cluster::{directory::Directory, table::Table};
use leasehold_proto::MAX_TIMEOUT;
use leasehold_tests::{
    Cluster, Process, Shape, Way, eventually, until,
    yard::{Command, PULSE_SAYS},
};

use super::{
    HOME, REGION, at, audit_entities, claim, diaries, directory, hand_over, in_time, load::Load, proxied,
    set_draining, short_or_full, simulate, yard,
};
use crate::{cluster, entities::order, failover::send_until_decided};

/// It applies only once, and the commit that has it can be told by the payload.
fn marked_change(object: u64) -> (Op, String) {
    let marker = format!("the change of object {object}");
    let content = Content::new(1).with_payload(marker.clone().into_bytes());
    (Op::cas(ObjectId(object), Expect::Untouched, Some(content)), marker)
}

async fn swallow_replies_to_commits(postgres: bool) {
    let (mut cluster, proxies) = proxied(Shape { postgres, ..yard(1) }).await;
    let (load, proxy) = (Load::start(&cluster).await, &proxies[0].store);
    let client = cluster.servers().with_timeout(MAX_TIMEOUT).client();
    let applied = |outcome: Outcome| match outcome {
        Outcome::Applied(Some(entry)) => entry,
        other => panic!("{other:?}"),
    };
    let mut entries: Vec<Entry> = Vec::new();

    // The worker sends its commit again, and then the client its request.
    let ((change, marker), deadline) = (marked_change(100), client.now().await.unwrap() + MAX_TIMEOUT);
    let swallowed = proxy.swallow_reply_to(marker.as_bytes());
    let first = send_until_decided(&cluster, 1, deadline, change.clone()).await;
    in_time("the reply is swallowed", swallowed).await;
    assert_eq!(send_until_decided(&cluster, 1, deadline, change).await, first);
    entries.push(applied(first));

    // The worker dies without knowing, and the client's next attempt goes to its successor.
    let (change, marker) = marked_change(101);
    let swallowed = proxy.swallow_reply_to(marker.as_bytes());
    let crash = async {
        in_time("the reply is swallowed", swallowed).await;
        proxy.discard(Way::Both);
        cluster.workers[0].restart();
        proxy.heal();
    };
    entries.push(applied(tokio::join!(client.apply(HOME, change), crash).0));

    // The same, but the client's deadline passes first. So only the first commit can have made the change.
    load.counters.advance().await;
    let (change, marker) = marked_change(102);
    let hasty = cluster.servers().with_timeout(Duration::from_secs(2)).client();
    let swallowed = proxy.swallow_reply_to(marker.as_bytes());
    let crash = async {
        in_time("the reply is swallowed", swallowed).await;
        proxy.discard(Way::Both);
        cluster.workers[0].kill();
    };
    let (outcome, ()) = tokio::join!(hasty.apply(HOME, change), crash);
    assert!(matches!(outcome, Outcome::TimedOut(_)), "{outcome:?}");
    proxy.heal();
    cluster.workers[0].restart();
    entries.push(client.get(HOME, ObjectId(102)).await.entry().unwrap().clone());

    let agrees = async || {
        for (object, entry) in (100..).zip(&entries) {
            assert_eq!(client.get(HOME, ObjectId(object)).await.entry(), Some(entry));
        }
    };
    agrees().await;
    load.audit(&mut cluster).await;
    agrees().await;
}

#[tokio::test]
async fn a_commit_whose_reply_is_swallowed_applies_once_on_redb() {
    swallow_replies_to_commits(false).await;
}

#[tokio::test]
async fn a_commit_whose_reply_is_swallowed_applies_once_on_postgres() {
    swallow_replies_to_commits(true).await;
}

#[tokio::test]
async fn no_write_that_postgres_rolls_back_is_acknowledged() {
    let mut cluster = cluster(Shape { postgres: true, ..yard(2) }).await;
    let load = Load::start(&cluster).await;
    // One fails a statement in the middle of a commit, and the other its very end.
    cluster.postgres.as_ref().unwrap().sql(
        "SET ROLE game; SET search_path = leasehold;
        CREATE SEQUENCE writes;
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('writes') % 100 IN (0, 49) THEN RAISE 'the test fails this write'; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER early BEFORE INSERT ON journal FOR EACH ROW EXECUTE FUNCTION fail();
        CREATE CONSTRAINT TRIGGER late AFTER INSERT OR UPDATE OR DELETE ON members INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION fail();",
    );
    let failures = |cluster: &Cluster| {
        cluster.postgres.as_ref().unwrap().process.log().matches("ERROR:  the test fails this write").count()
    };
    for _ in 0..short_or_full(2, 20) {
        let before = failures(&cluster);
        until("writes fail", async || failures(&cluster) >= before + 5).await;
        let holder = cluster.holder(HOME).await;
        cluster.workers[holder].restart();
        load.counters.advance().await;
    }
    load.audit(&mut cluster).await;
    println!("{} writes were failed", failures(&cluster));
}

/// The region counts its ticks in its own state, and the worker that runs one says the count.
fn pulses(worker: &Process) -> Vec<u32> {
    let log = worker.log();
    let whole_lines = log.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
    whole_lines.filter_map(|line| line.strip_prefix(PULSE_SAYS)?.parse().ok()).collect()
}

#[tokio::test]
async fn a_region_that_goes_away_and_straight_back_is_ticked_by_its_listed_owner() {
    let (cluster, proxies) = proxied(yard(2)).await;
    let (_demand, region) = (simulate(&cluster, [HOME]).await, UnitId::Region(Name::new(REGION)));
    order(&cluster, HOME, Command::Pulse.to(region)).await;
    set_draining(&cluster, 1, true).await;
    let is_home = async || Some(claim(&cluster, region).await).filter(|claim| claim.worker == "worker-0");
    let mut newest = eventually("the first worker has it", is_home).await.epoch;

    let (mut updates, mut table) = (directory(&cluster).await.watch(), Table::default());
    let mut await_lease = async |worker: &str| {
        while table.holder(region).is_none_or(|holder| table.workers[&holder].name != worker) {
            table.apply(in_time("the lease changes hands", updates.next()).await.unwrap());
        }
    };
    let (delay, rounds) = short_or_full((250, 2), (500, 100));
    proxies.iter().for_each(|proxies| proxies.store.delay(Way::ToClient, Duration::from_millis(delay)));
    for round in 0..rounds {
        await_lease("worker-0").await;
        set_draining(&cluster, 1, false).await;
        set_draining(&cluster, 0, true).await;
        await_lease("worker-1").await;
        // In the other rounds it turns back while its release or claim is still on the way.
        if round % 2 == 0 {
            let is_away =
                async || Some(claim(&cluster, region).await).filter(|claim| claim.worker == "worker-1");
            newest = eventually("the second worker has it", is_away).await.epoch;
        }
        set_draining(&cluster, 0, false).await;
        set_draining(&cluster, 1, true).await;
        await_lease("worker-0").await;

        let listed = eventually("the listed owner ticks it", async || {
            let (listed, before) = (is_home().await?, pulses(&cluster.workers[0]).len());
            (is_home().await? == listed && pulses(&cluster.workers[0]).len() > before).then_some(listed)
        })
        .await;
        assert!(
            listed.epoch > newest || (round % 2 == 1 && listed.epoch == newest),
            "{listed:?} after {newest}"
        );
        newest = listed.epoch;
        // So each tick built on all before it, and the other worker ran none beside it.
        let (away, home) = (pulses(&cluster.workers[1]), pulses(&cluster.workers[0]));
        assert!(away.last() < home.last());
        let mut all = [away, home].concat();
        all.sort_unstable();
        assert_eq!(all.into_iter().zip(1..).find(|(said, due)| said != due), None);
    }
    assert!(cluster.workers.iter().all(|worker| !worker.log().contains("was sealed")));
}

#[tokio::test]
async fn a_chunk_refuses_to_outgrow_its_limit_and_all_that_it_took_is_saved_moved_and_replicated() {
    const ITEM: ObjectId = ObjectId(5);
    // Entities do not count towards the limit, so they take it past 5 MiB.
    const LADEN_ENTITIES: usize = 300;
    let mut cluster = cluster(yard(2)).await;
    let (servers, elsewhere) = (cluster.servers().with_timeout(MAX_TIMEOUT), ChunkId::overworld(9, 9));
    let (client, _demand) = (servers.client(), simulate(&cluster, [HOME]).await);
    for _ in 0..LADEN_ENTITIES / 20 {
        let laden = super::spawn(at(8.0, 8.0), [Command::Ballast(15_000)]);
        order(&cluster, HOME, Command::All(vec![laden; 20])).await;
    }
    let is_whole = async |cluster: &Cluster| {
        let bytes = Vec::from_iter(diaries(cluster).await.values().map(|diary| diary.notes.concat().len()));
        bytes.len() == LADEN_ENTITIES && bytes.iter().all(|bytes| *bytes > 15_000)
    };
    until("all are laden", async || is_whole(&cluster).await).await;
    assert!(client.set(HOME, ITEM, 77).await.is_applied());

    // The smallest entries with the longest numbers take the most room beside what is counted.
    let mut objects = (0..u64::MAX).rev().map(ObjectId);
    for batch in [limits::TRANSACTION_ITEMS, 256, 16, 1] {
        let refusal = loop {
            let changes = objects.by_ref().take(batch).map(|object| (object, Some(Content::new(u32::MAX))));
            let outcome =
                client.transact(HOME, Transaction { conditions: vec![], changes: changes.collect() }).await;
            if !outcome.is_applied() {
                break outcome;
            }
        };
        assert!(
            matches!(&refusal, Outcome::Rejected(why) if why.to_string().contains("1 MiB")),
            "{refusal:?}"
        );
    }
    let ship = serde_json::to_string(&Command::Ship(ITEM, elsewhere)).unwrap();
    servers.send(&HOME.to_string(), &ship, None).await.unwrap().unwrap();
    let Outcome::Listed(entries) = client.list(HOME).await else { panic!() };
    let weight: usize = entries.iter().map(|(_, entry)| entry.content.weight()).sum();
    assert!(limits::CHUNK_BYTES - weight < 32 && entries.iter().all(|(object, _)| *object != ITEM));

    let everything = WatchEvent::Entered(HOME, entries.into_iter().collect());
    let is_replicated = async |cluster: &Cluster| {
        let first = in_time("a new client has it", cluster.servers().watch(Area::Chunk(HOME)).next()).await;
        first.unwrap() == everything
    };
    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].restart();
    assert!(is_replicated(&cluster).await);
    hand_over(&cluster, HOME).await;
    assert!(is_replicated(&cluster).await && is_whole(&cluster).await);
    let arrived =
        eventually("the item has arrived", async || client.get(elsewhere, ITEM).await.entry().cloned());
    assert_eq!(arrived.await.value, 77);
    audit_entities(&cluster, LADEN_ENTITIES).await;
}
