//! Claims, seals and folds.

use super::*;

pub async fn a_unit_has_one_holder_and_its_epoch_rises(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    let first = a.claim(HERE).await.unwrap();
    assert!(b.claim(HERE).await.is_none());
    b.release(HERE, image(9, 9)).await;
    assert_eq!(
        store.claims(None).await.unwrap(),
        [Claim { unit: HERE, holder: a.incarnation, epoch: first.epoch }]
    );
    assert_eq!(store.claims(Some(HERE)).await.unwrap(), []);
    a.release(HERE, None).await;
    assert_eq!(store.counts().await.unwrap(), Counts::default());
    assert!(b.claim(HERE).await.unwrap().epoch > first.epoch);
}

pub async fn a_sealed_worker_is_refused_and_its_journal_survives(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    let grant = a.claim(HERE).await.unwrap();
    for (key, value) in [(1, Some(1)), (2, Some(2)), (1, Some(3)), (2, None)] {
        a.write(&grant, key, value).await.unwrap();
    }
    assert_eq!(store.evict(a.incarnation, Duration::from_secs(60)).await, Ok(false));
    a.evict().await;
    a.evict().await;
    assert_eq!(a.write(&grant, 1, Some(4)).await.unwrap_err(), StoreError::Sealed);
    assert_eq!(a.commit(Commit::default()).await.unwrap_err(), StoreError::Sealed);
    assert_eq!(store.heartbeat(a.incarnation).await, Err(StoreError::Sealed));
    assert_eq!(cells(&b.claim(HERE).await.unwrap()), [(1, 3)]);
    assert_eq!(store.counts().await.unwrap().journal_records, 0);
}

pub async fn fold_leaves_out_what_an_earlier_claim_wrote(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    for unit in [HERE, THERE] {
        let old = a.claim(unit).await.unwrap();
        a.write(&old, 1, Some(1)).await.unwrap();
        a.release(unit, image(1, 1)).await;
        b.claim(unit).await.unwrap();
        b.release(unit, image(1, 2)).await;
    }
    let new = a.claim(HERE).await.unwrap();
    a.write(&new, 5, Some(5)).await.unwrap();
    a.evict().await;
    assert_eq!(cells(&b.claim(HERE).await.unwrap()), [(1, 2), (5, 5)]);
    assert_eq!(cells(&b.claim(THERE).await.unwrap()), [(1, 2)]);
}

pub async fn a_checkpoint_covers_the_records_before_it(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    let grant = a.claim(HERE).await.unwrap();
    a.write(&grant, 1, Some(1)).await.unwrap();
    a.write(&grant, 1, Some(2)).await.unwrap();
    let checkpoints = vec![Checkpoint { unit: HERE, image: image(1, 3) }];
    a.commit(Commit { checkpoints, trim_through: Some(2), ..Commit::default() }).await.unwrap();
    assert_eq!(store.counts().await.unwrap().journal_records, 1);
    a.evict().await;
    assert_eq!(cells(&b.claim(HERE).await.unwrap()), [(1, 3)]);
}

pub async fn a_damaged_checkpoint_does_not_hold_up_the_other_units(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    let (here, there) = (a.claim(HERE).await.unwrap(), a.claim(THERE).await.unwrap());
    let checkpoints = vec![Checkpoint { unit: THERE, image: Some("damaged".into()) }];
    a.commit(Commit { checkpoints, ..Commit::default() }).await.unwrap();
    a.write(&there, 1, Some(1)).await.unwrap();
    a.write(&here, 1, Some(1)).await.unwrap();
    a.evict().await;
    assert_eq!(cells(&b.claim(HERE).await.unwrap()), [(1, 1)]);
    let damaged = b.claim(THERE).await.unwrap().image.unwrap();
    assert!(read_image(Some(&damaged)).is_err());
    let remains = format::Remains::in_image(&damaged).unwrap();
    assert_eq!((remains.readable, remains.unreadable), (image(1, 1).as_deref(), Some(&b"damaged"[..])));
}

pub async fn a_damaged_record_is_named_and_not_skipped(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    let (here, _) = (a.claim(HERE).await.unwrap(), a.claim(THERE).await.unwrap());
    a.write(&here, 1, Some(1)).await.unwrap();
    let checkpoints = vec![Checkpoint { unit: THERE, image: image(2, 2) }];
    a.commit(Commit { record: Some("not a record".into()), checkpoints, ..Commit::default() }).await.unwrap();
    let error = store.evict(a.incarnation, Duration::ZERO).await.unwrap_err();
    assert_eq!(error.to_string(), "journal record 4 of worker 0000000000000001 is damaged");
    assert!(b.claim(HERE).await.is_none() && store.counts().await.unwrap().journal_records == 2);

    let scanned = store.scan_page(store.open_scan().await.unwrap()).await.unwrap();
    assert!(scanned.contains(&Scanned::Image(THERE, image(2, 2).unwrap())));
    let remains = scanned.iter().find_map(|item| match item {
        Scanned::Image(HERE, image) if read_image(Some(image)).is_err() => format::Remains::in_image(image),
        _ => None,
    });
    assert_eq!(remains.unwrap().readable, image(1, 1).as_deref());

    // One that later checkpoints cover holds nothing up.
    b.commit(Commit { record: Some("not a record".into()), ..Commit::default() }).await.unwrap();
    b.claim(UnitId::Slots).await.unwrap();
    b.evict().await;
}

pub async fn versions_rise_from_holder_to_holder_and_a_gap_in_the_numbers_seals(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, u64::MAX).await);
    let ahead = store.roster().await.unwrap().time.utc + Duration::from_secs(3600);
    a.commit(Commit { claims: vec![HERE], version: Version(40), time: ahead, ..Commit::default() })
        .await
        .unwrap();
    a.evict().await;
    let receipt = b.commit(Commit { claims: vec![HERE], ..Commit::default() }).await.unwrap();
    assert!(receipt.version == Version(40) && receipt.time.utc >= ahead, "{receipt:?}");
    b.number += 1;
    assert_eq!(b.write(&receipt.grants[0], 1, Some(1)).await.unwrap_err(), StoreError::Sealed);
}
