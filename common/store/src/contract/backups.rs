//! Scans, backups and restores.

use super::*;

pub async fn a_scan_sees_one_moment_with_the_journals_folded_in(store: Arc<dyn Store>) {
    let mut a = Worker::join(&store, 1).await;
    let (here, there) = (a.claim(HERE).await.unwrap(), a.claim(THERE).await.unwrap());
    a.commit(Commit {
        checkpoints: vec![Checkpoint { unit: THERE, image: image(1, 1) }],
        ..Commit::default()
    })
    .await
    .unwrap();
    a.write(&there, 1, None).await.unwrap();
    a.write(&here, 1, Some(2)).await.unwrap();
    let (locations, sent) = (vec![(EntityId(1), Some(HERE))], vec![letter([HERE.into()], "x")]);
    a.commit(Commit { locations, sent: sent.clone(), ..Commit::default() }).await.unwrap();
    let scan = store.open_scan().await.unwrap();
    a.write(&here, 1, Some(3)).await.unwrap();
    let mut all = Vec::new();
    while let page = store.scan_page(scan).await.unwrap()
        && !page.is_empty()
    {
        all.extend(page);
    }
    let image = Scanned::Image(HERE, image(1, 2).unwrap());
    assert_eq!(all[..2], [HERE, THERE].map(Scanned::Claimed));
    assert_eq!(all[2..], [image, Scanned::Location(EntityId(1), HERE), Scanned::Parcel(sent[0].clone())]);
}

pub async fn many_units_are_folded_listed_and_scanned_whole(store: Arc<dyn Store>) {
    let mut a = Worker::join(&store, 1).await;
    let claims = Vec::from_iter((0..4200).map(|x| UnitId::Chunk(ChunkId::overworld(x, 0))));
    let mut record = RecordWriter::default();
    for grant in a.commit(Commit { claims, ..Commit::default() }).await.unwrap().grants {
        record.write(grant.unit, grant.epoch, &1_u8, Some(&1_u8));
    }
    a.commit(Commit { record: record.finish(), ..Commit::default() }).await.unwrap();
    let first = store.claims(None).await.unwrap();
    assert_eq!(first.len() + store.claims(first.last().map(|last| last.unit)).await.unwrap().len(), 4200);
    a.evict().await;
    assert_eq!(store.counts().await.unwrap(), Counts { records: 4200, ..Counts::default() });
    assert_eq!(contents(&backup_of(&store).await).unwrap().1.len(), 2 * 4200);
}

async fn backup_of(store: &Arc<dyn Store>) -> Vec<u8> {
    backup::take(store.clone()).map_ok(Vec::from).try_concat().await.unwrap()
}

fn contents(file: &[u8]) -> Result<(Summit, Vec<Item>), BackupError> {
    let (mut reader, mut items) = (Reader::new(file)?, Vec::new());
    while let Some(page) = reader.next_page()? {
        items.extend(page);
    }
    Ok((reader.summit, items))
}

/// It has one or two of everything.
async fn small_backup() -> Vec<u8> {
    let store: Arc<dyn Store> = Arc::new(MemoryStore::new(WallClock::system()));
    let mut a = Worker::join(&store, 1).await;
    let (here, _) = (a.claim(HERE).await.unwrap(), a.claim(THERE).await.unwrap());
    a.write(&here, 1, Some(2)).await.unwrap();
    a.commit(Commit { faults: vec![(HERE, vec!["why".into()])], ..Commit::default() }).await.unwrap();
    store.pardon().await.unwrap();
    let arrival = Envelope { carries: Some(EntityId(1)), ..letter([HERE.into()], "x") };
    let far = WakeTime { utc: Some(UtcMillis(1 << 60)), world: Some(WorldTime(1 << 50)) };
    let commit = Commit {
        time: UtcMillis(1 << 50),
        version: Version(40),
        sent: vec![arrival, letter([HERE.into()], "y"), letter([EntityId(1).into(), THERE.into()], "z")],
        parked: vec![(letter([THERE.into()], "parked"), "be\0cause".into())],
        checkpoints: vec![Checkpoint { unit: THERE, image: image(3, 4) }],
        releases: vec![(THERE, far)],
        ..Commit::default()
    };
    a.commit(commit).await.unwrap();
    store.blame(THERE, Some(EntityId(9))).await.unwrap();
    store.clock(Some(ClockChange::Speed(30.0))).await.unwrap().unwrap();
    backup_of(&store).await
}

pub async fn a_restore_brings_back_all_that_was_saved_and_nothing_of_one_that_was_cut_short(
    store: Arc<dyn Store>,
) {
    let (file, stray) =
        (small_backup().await, RestoreStep::Put(vec![Item::Image(UnitId::Slots, "stray".into())]));
    let (saved, mut expected) = contents(&file).unwrap();
    store.restore(RestoreId(1), RestoreStep::Begin).await.unwrap();
    store.restore(RestoreId(1), stray.clone()).await.unwrap();
    assert_eq!(store.open_world(WORLD, START).await, Err(policy::half_restored()));

    Reader::new(&*file).unwrap().restore(&store, RestoreId(2)).await.unwrap();
    store.restore(RestoreId(2), RestoreStep::Begin).await.unwrap();
    for late in [stray, RestoreStep::Begin, RestoreStep::Finish(saved)] {
        assert!(matches!(store.restore(RestoreId(1), late).await, Err(StoreError::Refused(_))));
    }
    let (restored, mut found) = contents(&backup_of(&store).await).unwrap();
    assert_eq!((restored.world, restored.calendar), (saved.world, saved.calendar));
    assert_eq!((expected.len(), &expected[0]), (13, &Item::Claimed(HERE)));
    expected[0] = Item::Wake(HERE, WakeTime { utc: Some(saved.marks.time), world: None });
    [&mut expected, &mut found].into_iter().for_each(|items| items.sort_by_key(|item| format!("{item:?}")));
    assert_eq!(found, expected);

    let admission = store.join(WORLD.id, member(2)).await.unwrap();
    assert!(admission.serial > saved.marks.serial && admission.time.utc >= saved.marks.time);
    let (mut b, sent) = (Worker::join(&store, 3).await, vec![letter([HERE.into()], "new")]);
    let receipt = b.commit(Commit { claims: vec![HERE], sent, ..Commit::default() }).await.unwrap();
    assert!(receipt.version >= Version(40) && receipt.grants[0].epoch.0 > saved.marks.epoch.0 + (1 << 30));
    assert_eq!(
        Vec::from_iter(b.parcels().await.into_iter().map(|parcel| parcel.body)),
        ["", "x", "y", "new", "z"]
    );
}

#[tokio::test]
async fn a_backup_that_is_cut_altered_or_lengthened_anywhere_is_refused() {
    let file = small_backup().await;
    for index in 0..file.len() {
        let mut altered = file.clone();
        altered[index] ^= 4;
        assert!(matches!(
            contents(&altered),
            Err(BackupError::Damaged | BackupError::CutOff | BackupError::Foreign)
        ));
        assert!(matches!(contents(&file[..index]), Err(BackupError::CutOff)));
    }
    assert!(matches!(contents(&[&file[..], &[0]].concat()), Err(BackupError::Damaged)));
}
