//! Entities on real processes.

use leasehold_client::{ChunkId, Login, ObjectId, Player};
use leasehold_tests::{
    Cluster, Shape, until,
    yard::{self, Command, MINE, NOTES},
};

const HOME: ChunkId = ChunkId::overworld(0, 0);

pub async fn yard(workers: usize) -> Cluster {
    crate::cluster(Shape { workers, environment: vec![(yard::VARIABLE, "1".into())], ..Shape::default() })
        .await
}

pub async fn order(cluster: &Cluster, chunk: ChunkId, command: Command) {
    let outcome = cluster
        .servers()
        .with_timeout(leasehold_proto::MAX_TIMEOUT)
        .client()
        .apply(chunk, command.op())
        .await;
    assert!(outcome.is_applied(), "{outcome:?}");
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
