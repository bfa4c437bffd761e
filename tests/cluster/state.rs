use std::time::Duration;

use futures::future::join_all;
use leasehold_client::{ChunkId, Client, Content, Expect, ObjectId, Outcome, Servers};
use leasehold_demo::FIRST_NODE;
use leasehold_tests::{Shape, free_address, until};

use crate::{cluster, dev};

#[tokio::test]
async fn of_100_clients_on_different_workers_exactly_one_gets_the_last_ore() {
    let cluster = cluster(Shape { workers: 3, ..Shape::default() }).await;
    let miner = |index: usize| Servers::new(&cluster.workers[index % 3].url()).unwrap();
    let miners: Vec<Client> =
        (0..100).map(|index| miner(index).with_timeout(Duration::from_secs(60)).client()).collect();
    for x in 0..5 {
        let chunk = ChunkId::overworld(x, 0);
        assert!(miners[0].set(chunk, FIRST_NODE, 1).await.is_applied());
        let outcomes = join_all(
            miners.iter().map(|miner| miner.cas(chunk, FIRST_NODE, Expect::Value(1), Some(0.into()))),
        )
        .await;
        let too_late = |outcome: &&Outcome| matches!(outcome, Outcome::Conflict { found: Some(entry), .. } if entry.value == 0);
        assert_eq!(outcomes.iter().filter(|outcome| outcome.is_applied()).count(), 1);
        assert_eq!(outcomes.iter().filter(too_late).count(), 99);
    }
}

#[tokio::test]
async fn an_entry_expires_while_its_chunk_is_unloaded_and_then_the_record_goes() {
    let dev = dev().await;
    let (client, chunk, object) = (dev.client(), ChunkId::overworld(1, 1), ObjectId(1));
    let expiry = client.now().await.unwrap() + Duration::from_secs(12);
    assert!(client.set(chunk, object, Content::new(1).expiring_at(expiry)).await.is_applied());
    dev.await_status("it is unloaded", |status| status.store.is_some_and(|store| store.claims == 0)).await;
    until("the time has passed", async || client.now().await.unwrap() > expiry).await;
    assert_eq!(client.get(chunk, object).await, Outcome::Read(None));
    dev.await_status("its record is gone", |status| status.store == Some(Default::default())).await;
}

#[tokio::test]
async fn a_request_that_reached_nobody_is_unavailable() {
    let servers =
        Servers::new(&format!("http://{}", free_address())).unwrap().with_timeout(Duration::from_millis(300));
    let outcome = servers.client().set(ChunkId::overworld(0, 0), ObjectId(1), 1).await;
    assert!(matches!(outcome, Outcome::Unavailable(_)), "{outcome:?}");
}

#[tokio::test]
async fn a_client_moves_on_from_a_server_that_is_not_ready() {
    let dev = dev().await;
    let (address, nowhere) = (free_address(), format!("http://{}", free_address()));
    let waiting = dev.spawn(
        "waiting",
        &address,
        &["worker", "--etcd", &nowhere, "--store", &nowhere, "--listen", &address],
    );
    until("it listens", async || waiting.log().contains("waiting for")).await;
    let client = Client::new(&format!("{},{}", waiting.url(), dev.urls())).unwrap();
    assert!(client.set(ChunkId::overworld(0, 0), ObjectId(1), 1).await.is_applied());
}
