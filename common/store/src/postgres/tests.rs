//! What only PostgreSQL needs shown. The cases share a server, which is slow to start.

use futures::future::{join_all, try_join_all};
use leasehold_tests::{eventually, postgres::Postgres, until};
use leasehold_world::{Incarnation, UtcMillis, Version};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy},
    net::{TcpListener, TcpStream},
    sync::oneshot,
};

use super::*;
use crate::{
    Commit, ParcelNumber,
    contract::{self, HERE, Worker, image},
    scans::{OPEN_SCANS, too_many},
};

fn store(url: &str) -> Arc<dyn Store> {
    Arc::new(PostgresStore::new(url).unwrap())
}

#[tokio::test]
async fn migrations_locks_clocks_and_formats() {
    let mut server = Postgres::start().await;
    migrations_apply_once_and_whole(&server).await;
    moves_and_pardons_never_deadlock(&server).await;
    a_hung_host_is_passed_over_and_lost_commits_are_noticed(&server).await;
    scans_are_limited_and_hold_nothing_else_up(&server).await;
    a_worker_that_freezes_inside_a_commit_holds_no_lock(&server).await;
    downtime_is_not_silence_and_time_never_falls(&mut server).await;
    server.sql("DROP SCHEMA leasehold CASCADE");
    contract::a_format_takes_force_only_when_all_support_it(store(&server.url())).await;
    let folded_by_an_old_build = store(&server.url()).evict(Incarnation(2), Duration::ZERO).await;
    assert!(matches!(folded_by_an_old_build, Err(StoreError::NewerFormat(_))));
}

async fn migrations_apply_once_and_whole(server: &Postgres) {
    let target = Target::parse(&server.url()).unwrap();
    let racers = try_join_all((0..3).map(|_| Connection::open(&target))).await.unwrap();
    let script = |next| schema::script(&[schema::MIGRATIONS, &["CREATE TABLE added ();", next]].concat());
    racers[0].client.batch_execute(&script("SELECT 1 / 0;")).await.unwrap_err();
    assert_eq!(server.sql("SELECT to_regclass('leasehold.added')"), "");
    let script = script("ALTER TABLE added ADD more integer;");
    try_join_all(racers.iter().map(|racer| racer.client.batch_execute(&script))).await.unwrap();
    assert_eq!(
        server.sql("SELECT count(*) FROM leasehold.migrations"),
        (schema::MIGRATIONS.len() + 2).to_string()
    );
}

async fn moves_and_pardons_never_deadlock(server: &Postgres) {
    let take_turns = async |id| {
        let store = store(&server.url());
        let mut worker = Worker::join(&store, id).await;
        for _ in 0..30 {
            while worker.claim(HERE).await.is_none() {}
            worker
                .commit(Commit { faults: vec![(HERE, vec!["why".into()])], ..Commit::default() })
                .await
                .unwrap();
            store.pardon().await.unwrap();
            let (consumed, claims) = (vec![(HERE.into(), ParcelNumber::PARDON)], vec![HERE]);
            let (taken, pardoned) =
                tokio::join!(worker.commit(Commit { consumed, claims, ..Commit::default() }), store.pardon());
            taken.and(pardoned).unwrap();
            worker.release(HERE, image(1, 1)).await;
        }
    };
    join_all((1..=3).map(take_turns)).await;
    assert!(!server.process.log().contains("deadlock"));
    server.sql("DROP SCHEMA leasehold CASCADE");
}

async fn a_hung_host_is_passed_over_and_lost_commits_are_noticed(server: &Postgres) {
    let hung = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let store =
        store(&Postgres::url_at(&format!("{},{}", hung.local_addr().unwrap(), server.process.address)));
    let mut worker = Worker::join(&store, 9).await;
    worker.claim(HERE).await.unwrap();
    let check = Arc::new(Commit { incarnation: worker.incarnation, number: 2, ..Commit::default() });
    store.commit(check.clone()).await.unwrap();
    server.sql("UPDATE leasehold.members SET last_commit = 0");
    assert_eq!(store.commit(check).await.unwrap_err(), StoreError::Sealed);
    worker.evict().await;
}

async fn scans_are_limited_and_hold_nothing_else_up(server: &Postgres) {
    let store = store(&server.url());
    let scans = join_all((0..=OPEN_SCANS).map(|_| store.open_scan())).await;
    assert_eq!(Vec::from_iter(scans.iter().cloned().filter_map(Result::err)), [too_many()]);
    store.counts().await.unwrap();
    let scan = scans.into_iter().flatten().next().unwrap();
    while !store.scan_page(scan).await.unwrap().is_empty() {}
    store.open_scan().await.unwrap();
}

/// It stops at the worst byte: the server has run the commit, and waits for the message that would end it.
async fn a_worker_that_freezes_inside_a_commit_holds_no_lock(server: &Postgres) {
    const BODY: &[u8] = b"the last words";
    const SYNC: &[u8] = b"S\0\0\0\x04";
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut frozen = Worker::join(&store(&server.url()), 1).await;
    let through_proxy = store(&Postgres::url_at(&listener.local_addr().unwrap().to_string()));
    frozen.claim(HERE).await.unwrap();
    let (mut answers, mut requests) = TcpStream::connect(&server.process.address).await.unwrap().into_split();
    let (froze, has_frozen) = oneshot::channel();
    let _proxy = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
        let (mut asked, mut answered) = listener.accept().await.unwrap().0.into_split();
        tokio::spawn(async move { copy(&mut answers, &mut answered).await });
        let find =
            |bytes: &[u8], sought: &[u8]| bytes.windows(sought.len()).position(|found| found == sought);
        let mut bytes = Vec::with_capacity(1 << 16);
        while asked.read_buf(&mut bytes).await.unwrap() > 0 && find(&bytes, BODY).is_none() {
            requests.write_all(&bytes).await.unwrap();
            bytes.clear();
        }
        requests.write_all(&bytes[..find(&bytes, SYNC).unwrap()]).await.unwrap();
        froze.send(()).unwrap();
        std::future::pending::<()>().await;
    }));
    let sent = vec![crate::Envelope { route: vec![HERE.into()], body: BODY.into(), ..Default::default() }];
    let commit = Commit { incarnation: frozen.incarnation, number: 2, sent, ..Commit::default() };
    tokio::spawn(through_proxy.commit(commit.into()));
    has_frozen.await.unwrap();
    until("the commit has run", async || server.sql("SELECT count(*) FROM leasehold.inboxes") == "1").await;
    frozen.evict().await;
    let mut heir = Worker::join(&store(&server.url()), 2).await;
    assert!(heir.claim(HERE).await.is_some());
    heir.evict().await;
}

async fn downtime_is_not_silence_and_time_never_falls(server: &mut Postgres) {
    let store = store(&server.url());
    let mut worker = Worker::join(&store, 3).await;
    let shift_clock = |server: &Postgres, hours: i32| {
        server.sql(&format!(
            "CREATE OR REPLACE FUNCTION leasehold.wall_time() RETURNS float8 LANGUAGE sql
            RETURN date_part('epoch', clock_timestamp() + interval '{hours} hours') * 1000"
        ));
    };
    let look = async || -> (UtcMillis, Duration) {
        let roster = eventually("it answers", async || store.roster().await.ok()).await;
        (roster.time.utc, roster.members[0].1)
    };
    let (before, _) = look().await;
    shift_clock(server, 1);
    let (ahead, silence) = look().await;
    assert!(ahead >= before + Duration::from_secs(3600) && silence < Duration::from_secs(2), "{silence:?}");

    shift_clock(server, -1);
    let (set_back, _) = look().await;
    assert!(set_back >= ahead);
    until("time runs on, and silence counts", async || {
        let (now, quiet) = look().await;
        now > set_back && quiet > silence
    })
    .await;
    let told = store.heartbeat(worker.incarnation).await.unwrap().utc;
    worker.commit(Commit { claims: vec![HERE], version: Version(1), ..Commit::default() }).await.unwrap();

    server.restart().await;
    let (restarted, silence) = look().await;
    assert!(restarted >= told && silence < Duration::from_secs(2), "{silence:?}");
    worker.release(HERE, None).await;
}
