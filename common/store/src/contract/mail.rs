//! Parcels, and what game code keeps failing on.

use super::*;

pub async fn parcels_come_in_order_until_consumed_and_resending_is_harmless(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    let sending = Commit {
        sent: vec![letter([THERE.into()], "x"), letter([THERE.into()], "y")],
        claims: vec![HERE],
        ..Commit::default()
    };
    let first = a.commit(sending.clone()).await.unwrap();
    a.number -= 1;
    assert_eq!(a.commit(sending).await.unwrap().grants[0].epoch, first.grants[0].epoch);
    assert_eq!(store.awaited().await.unwrap(), [THERE]);

    b.claim(THERE).await.unwrap();
    assert!(a.parcels().await.is_empty() && store.awaited().await.unwrap().is_empty());
    let waiting = b.parcels().await;
    assert_eq!(waiting.iter().map(|parcel| &parcel.body).collect::<Vec<_>>(), ["x", "y"]);
    b.commit(Commit { consumed: vec![(THERE.into(), waiting[0].number)], ..Commit::default() })
        .await
        .unwrap();
    assert_eq!(b.parcels().await.iter().map(|parcel| &parcel.body).collect::<Vec<_>>(), ["y"]);
}

pub async fn an_inbox_is_listed_while_it_is_full(store: Arc<dyn Store>) {
    let (mut a, limit) = (Worker::join(&store, 1).await, leasehold_world::limits::INBOX_PARCELS);
    let sent = [vec![letter([HERE.into()], "x"); limit], vec![letter([THERE.into()], "y")]].concat();
    a.commit(Commit { sent, claims: vec![HERE], ..Commit::default() }).await.unwrap();
    assert_eq!(store.backlogs().await.unwrap(), [(HERE.into(), limit)]);
    let consumed = vec![(HERE.into(), a.parcels().await[0].number)];
    a.commit(Commit { consumed, ..Commit::default() }).await.unwrap();
    assert_eq!(store.backlogs().await.unwrap(), []);
}

pub async fn an_entitys_parcels_follow_it_and_come_back_when_it_ends(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    let (entity, nobody) = (EntityId(1), Address::Entity(EntityId(2)));
    let bodies =
        |parcels: Vec<Parcel>| Vec::from_iter(parcels.into_iter().map(|parcel| (parcel.to, parcel.body)));
    a.claim(HERE).await.unwrap();
    let arrival = Envelope { carries: Some(entity), ..letter([THERE.into()], "arrival") };
    let sent = vec![letter([entity.into(), HERE.into()], "early"), arrival, letter([nobody], "dropped")];
    a.commit(Commit { locations: vec![(entity, Some(HERE))], sent, ..Commit::default() }).await.unwrap();
    assert_eq!((a.parcels().await.len(), store.awaited().await.unwrap()), (0, vec![THERE]));

    b.claim(THERE).await.unwrap();
    assert_eq!(
        bodies(b.parcels().await),
        [(THERE.into(), "arrival".into()), (entity.into(), "early".into())]
    );
    let sent = vec![letter([entity.into(), nobody, HERE.into()], "late")];
    b.commit(Commit { locations: vec![(entity, None)], sent, ..Commit::default() }).await.unwrap();
    assert_eq!(bodies(a.parcels().await), [(HERE.into(), "early".into()), (HERE.into(), "late".into())]);
}

pub async fn a_unit_that_is_blamed_twice_is_set_aside_until_pardoned(store: Arc<dyn Store>) {
    let mut a = Worker::join(&store, 1).await;
    let fetch = Commit { fetch_parcels: true, ..Commit::default() };
    a.claim(THERE).await.unwrap();
    for expected in [vec![], vec![HERE.into()]] {
        store.blame(HERE, None).await.unwrap();
        assert_eq!(a.commit(fetch.clone()).await.unwrap().set_aside, Some(expected));
    }
    let (faults, sent) = (vec![(THERE, vec!["why".into()])], vec![letter([THERE.into()], "x")]);
    a.commit(Commit { faults, sent, ..Commit::default() }).await.unwrap();
    assert_eq!(store.faults().await.unwrap().1, 2);
    assert_eq!(store.pardon().await, Ok(2));
    let consumed = vec![(THERE.into(), a.parcels().await[1].number)];
    let receipt = a.commit(Commit { consumed, ..fetch }).await.unwrap();
    assert_eq!(
        (receipt.set_aside, receipt.parcels.len(), receipt.parcels[0].number),
        (Some(vec![]), 1, ParcelNumber::PARDON)
    );
}

pub async fn an_entity_is_set_aside_before_its_unit_and_parked_parcels_are_posted_again(
    store: Arc<dyn Store>,
) {
    let mut a = Worker::join(&store, 1).await;
    let fetch = Commit { fetch_parcels: true, ..Commit::default() };
    for (entity, set_aside) in [(1, 0), (1, 1), (2, 1), (3, 2)] {
        store.blame(THERE, Some(EntityId(entity))).await.unwrap();
        assert_eq!(a.commit(fetch.clone()).await.unwrap().set_aside.unwrap().len(), set_aside);
    }
    a.claim(HERE).await.unwrap();
    a.commit(Commit { parked: vec![(letter([HERE.into()], "x"), "why".into())], ..Commit::default() })
        .await
        .unwrap();
    assert_eq!(
        (a.parcels().await.len(), &store.faults().await.unwrap().0[2]),
        (0, &(HERE.into(), "a parcel: why".into()))
    );
    assert_eq!(store.pardon().await, Ok(3));
    assert_eq!((&a.parcels().await[0].body[..], store.faults().await.unwrap().1), (&b"x"[..], 0));
    assert_eq!(store.awaited().await.unwrap(), [THERE]);
}

pub async fn a_peek_passes_a_sleeper_by_and_reaches_one_that_is_awake(store: Arc<dyn Store>) {
    let (mut a, entity) = (Worker::join(&store, 1).await, EntityId(5));
    let peek = Envelope { peeks: vec![pack(&7_u8)], ..letter([entity.into(), HERE.into()], "peek") };
    let commit = Commit { locations: vec![(entity, Some(THERE))], sent: vec![peek], ..Commit::default() };
    a.claim(HERE).await.unwrap();
    a.claim(THERE).await.unwrap();
    a.release(THERE, image(7, 9)).await;
    a.commit(commit.clone()).await.unwrap();
    assert_eq!(store.awaited().await.unwrap(), []);
    a.claim(THERE).await.unwrap();
    a.commit(commit).await.unwrap();
    let parcels = Vec::from_iter(a.parcels().await.into_iter().map(|parcel| (parcel.to, parcel.body)));
    let seen = [&b"peek"[..], &pack(&(THERE, 9_u8))].concat();
    let seen = [&*seen, &format::checksum(&seen)].concat();
    assert_eq!(parcels, [(HERE.into(), seen.into()), (entity.into(), "peek".into())]);
}

pub async fn a_flooded_inbox_comes_in_parts_and_holds_up_no_other(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    b.commit(Commit { claims: vec![HERE, THERE], ..Commit::default() }).await.unwrap();
    let large = Envelope { body: vec![7; 100 << 10].into(), ..letter([HERE.into()], "") };
    let sent =
        [vec![large; 5], vec![letter([THERE.into()], "x"), letter([UnitId::Slots.into()], "y")]].concat();
    let receipt = a.commit(Commit { sent, fetch_parcels: true, ..Commit::default() }).await.unwrap();
    assert_eq!((receipt.others_with_parcels, receipt.awaited), (vec![b.incarnation], vec![UnitId::Slots]));
    let receipt = b.commit(Commit { fetch_parcels: true, ..Commit::default() }).await.unwrap();
    let receivers = Vec::from_iter(receipt.parcels.iter().map(|parcel| parcel.to));
    assert_eq!(
        (receivers, receipt.more_parcels),
        ([HERE, HERE, HERE, THERE].map(Address::from).into(), true)
    );
}
