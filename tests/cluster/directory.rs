//! One contract for the lease directory, so that the one in memory cannot drift from etcd.

use futures::StreamExt;
use leasehold_cluster::directory::{Directory, Etcd, MemoryDirectory, Update};
use leasehold_tests::{EtcdCluster, eventually};

async fn contract(directory: &dyn Directory) {
    let first = eventually("it is up", async || directory.open_session().await.ok()).await;
    let second = directory.open_session().await.unwrap();
    directory.create("leader", "first", first).await.unwrap();
    directory.create("leader", "second", second).await.unwrap();
    assert!(directory.renew(first).await.unwrap());

    let put = [("a".to_owned(), Some("1".to_owned()))];
    assert!(!directory.write_if(("leader", "second"), &[("b".into(), Some("2".into()))]).await.unwrap());
    assert!(directory.write_if(("leader", "first"), &put).await.unwrap());
    let mut updates =
        directory.watch().filter(|update| std::future::ready(*update != Update::Changes(vec![])));
    let everything = vec![("a".into(), "1".into()), ("leader".into(), "first".into())];
    assert_eq!(updates.next().await, Some(Update::Reset(everything)));

    // Nobody renews it.
    assert_eq!(updates.next().await, Some(Update::Changes(vec![("leader".into(), None)])));
    assert!(!directory.renew(first).await.unwrap());
    assert!(!directory.write_if(("leader", "first"), &put).await.unwrap());

    let third = directory.open_session().await.unwrap();
    directory.create("leader", "third", third).await.unwrap();
    directory.close_session(third).await.unwrap();
    assert_eq!(directory.watch().next().await, Some(Update::Reset(vec![("a".into(), "1".into())])));
}

#[tokio::test(start_paused = true)]
async fn in_memory() {
    contract(&MemoryDirectory::default()).await;
}

#[tokio::test]
async fn in_etcd() {
    let etcd = EtcdCluster::start(1);
    contract(&Etcd::new(&[etcd.urls()], "/test", &Default::default()).await.unwrap()).await;
}

#[tokio::test]
async fn old_history_is_compacted() {
    let cluster = EtcdCluster::start(1);
    let mut client = etcd_client::Client::connect([cluster.urls()], None).await.unwrap();
    let first = eventually("it is up", async || client.put("key", "old", None).await.ok())
        .await
        .header()
        .unwrap()
        .revision();
    client.put("key", "new", None).await.unwrap();
    let etcd = Etcd::new(&[cluster.urls()], "/test", &Default::default()).await.unwrap();
    tokio::spawn(async move { etcd.compact_forever(std::time::Duration::from_millis(50)).await });
    let past = etcd_client::GetOptions::new().with_revision(first);
    let error =
        eventually("the past is gone", async || client.get("key", Some(past.clone())).await.err()).await;
    assert!(error.to_string().contains("compacted"), "{error}");
}
