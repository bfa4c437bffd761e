//! Entities on real processes.

use futures::TryStreamExt;
use leasehold_client::{
    Capabilities, ChunkId, EntityId, Login, Name, Need, ObjectId, Outcome, Player, StoredEntity,
};
use leasehold_tests::{
    Cluster, Shape, eventually, until,
    yard::{self, Command, Diary, MINE, NOTES, TRACK},
};

const HOME: ChunkId = ChunkId::overworld(0, 0);

pub async fn yard(workers: usize) -> Cluster {
    crate::cluster(Shape { workers, environment: vec![(yard::VARIABLE, "1".into())], ..Shape::default() })
        .await
}

async fn order(cluster: &Cluster, chunk: ChunkId, command: Command) {
    let outcome = cluster
        .servers()
        .with_timeout(leasehold_proto::MAX_TIMEOUT)
        .client()
        .apply(chunk, command.op())
        .await;
    assert!(outcome.is_applied(), "{outcome:?}");
}

async fn diaries(cluster: &Cluster) -> Vec<(EntityId, Diary)> {
    let list =
        async || cluster.servers().entities().await.ok()?.try_collect::<Vec<StoredEntity>>().await.ok();
    let entities = eventually("the entities are listed", list).await;
    entities
        .iter()
        .map(|entity| (EntityId(entity.id), serde_json::from_str(&entity.private_json).unwrap()))
        .collect()
}

async fn await_crossings(cluster: &Cluster) {
    let crossings = async || {
        diaries(cluster)
            .await
            .into_iter()
            .map(|(id, diary)| (id, diary.crossings))
            .collect::<std::collections::HashMap<_, _>>()
    };
    let before = crossings().await;
    until("every shuttle has crossed again", async || {
        crossings().await.iter().all(|(id, now)| *now > before[id])
    })
    .await;
}

#[tokio::test]
async fn the_audit_holds_after_1000_shuttles_cross_borders_while_workers_are_killed_and_frozen() {
    let mut cluster = yard(3).await;
    let (scope, track) = (
        cluster.servers().scope("the track").await.unwrap(),
        (0..TRACK as i32 / 16).map(|x| ChunkId::overworld(x, 0)),
    );
    let _demand =
        scope.demand(Need::new(Name::new("wilderness"), Capabilities::FULL).in_chunks(track)).await.unwrap();
    order(&cluster, HOME, Command::Shuttles(1000)).await;
    await_crossings(&cluster).await;
    for round in 0..4 {
        let holder = cluster.holder(ChunkId::overworld(round, 0)).await;
        if round % 2 == 0 {
            cluster.workers[holder].restart();
        } else {
            cluster.workers[holder].freeze();
            await_crossings(&cluster).await;
            cluster.workers[holder].thaw();
        }
        await_crossings(&cluster).await;
        cluster.await_workers(3).await;
        let report = cluster.servers().audit().await.unwrap();
        assert!(
            report.entities == 1000
                && report.problems.iter().all(|problem| problem.ends_with("did not answer")),
            "{report:?}"
        );
    }
    let status = cluster.await_workers(3).await;
    assert!(status.workers.iter().flat_map(|worker| worker.handovers_by_ms.values()).sum::<u64>() > 100);

    for some in diaries(&cluster).await.chunks(50) {
        order(&cluster, HOME, Command::All(some.iter().map(|(id, _)| Command::Park.to(*id)).collect())).await;
    }
    until("all are parked", async || diaries(&cluster).await.iter().all(|(_, diary)| !diary.is_shuttling))
        .await;
    cluster
        .await_status("no ore is on its way", |status| status.store.is_some_and(|store| store.parcels == 0))
        .await;
    let Outcome::Listed(taken) = cluster.client().list(MINE).await else { panic!() };
    let (mined, held) = (
        taken.iter().map(|(_, entry)| entry.value),
        diaries(&cluster).await.into_iter().map(|(_, diary)| diary.ore),
    );
    assert_eq!((mined.sum::<u32>(), taken.len()), (held.sum::<u32>(), 1000));

    let audit = cluster.command(&["audit", "--json"]).output().await.unwrap();
    let expected = serde_json::json!({ "ok": true, "entities": 1000, "in_transit": 0, "in_escrow": 0, "parked": 0, "problems": [] });
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&audit.stdout).unwrap(), expected);
}

#[tokio::test]
async fn a_unit_that_aborts_or_hangs_its_worker_is_set_aside_after_two_of_them() {
    for (deadly, chunk) in [(Command::Abort, HOME), (Command::Hang, MINE)] {
        let mut cluster = yard(4).await;
        let client = cluster.client();
        assert!(client.set(chunk, ObjectId(5), 5).await.is_applied());
        order(&cluster, chunk, Command::After { ms: 500, wakes: true, then: deadly.into() }).await;
        let status = cluster.await_status("it is set aside", |status| !status.parked.is_empty()).await;
        assert_eq!(status.parked[0].address, chunk.to_string());

        until("both have exited", async || {
            cluster.workers.iter_mut().map(|worker| worker.has_exited()).filter(|exited| *exited).count() == 2
        })
        .await;
        until("its state is served", async || client.get(chunk, ObjectId(5)).await.entry().is_some()).await;
        let elsewhere = ChunkId::overworld(7, 7);
        order(&cluster, elsewhere, Command::note("alive")).await;
        assert!(client.get(elsewhere, NOTES).await.entry().is_some());
        cluster.await_workers(2).await;
        assert_eq!(cluster.servers().audit().await.unwrap().parked, 1);
    }
}

#[tokio::test]
async fn an_input_that_aborts_its_worker_sets_aside_its_avatar_and_nobody_else() {
    let cluster = yard(4).await;
    let join = async |name| Player::join(&cluster.player_urls[0], Login::guest(name)).await.unwrap();
    let (mut culprit, mut bystander) = (join("culprit").await, join("bystander").await);
    let address = format!("entity/{}", culprit.scene().joined.as_ref().unwrap().avatar);
    culprit.send(&Command::Abort).await.unwrap();
    let status = cluster.await_status("it is set aside", |status| !status.parked.is_empty()).await;
    assert_eq!(Vec::from_iter(status.parked.into_iter().map(|parked| parked.address)), [address]);

    bystander.send(&Command::Ore(1)).await.unwrap();
    crate::playing::until(&mut bystander, |scene| scene.private_json.as_ref().unwrap().contains("\"ore\":1"))
        .await;
    cluster.await_workers(2).await;
}
