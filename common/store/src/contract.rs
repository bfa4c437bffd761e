//! What every back end must do. Each test runs on memory, on disk, on disk through gRPC, and on PostgreSQL.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use futures::TryStreamExt;
use leasehold_proto::{pack, unpack, v1};
use leasehold_tests::postgres::Postgres;
use leasehold_world::{
    Address, ChunkId, EntityId, Epoch, Foundation, Incarnation, UnitId, UtcMillis, Version, WorldId,
    WorldTime,
    calendar::{ClockChange, ClockError},
    entity::{Due, WakeTime},
};
use tonic::{
    Request,
    transport::{Server, server::TcpIncoming},
};

use crate::{
    backup::{BackupError, Reader},
    format::{FORMAT_VERSION, ImageWriter, RecordWriter, read_image},
    *,
};

const WORLD: World =
    World { id: WorldId(7), foundation: Foundation { chunk_size: 64.0, seed: 1, generator_version: 1 } };
const START: (WorldTime, f64) = (WorldTime(0), 0.0);
pub const HERE: UnitId = UnitId::Chunk(ChunkId::overworld(0, 0));
const THERE: UnitId = UnitId::Chunk(ChunkId::overworld(1, 0));

pub struct Worker {
    store: Arc<dyn Store>,
    pub incarnation: Incarnation,
    number: u64,
}

impl Worker {
    pub async fn join(store: &Arc<dyn Store>, id: u64) -> Self {
        store.open_world(WORLD, START).await.unwrap();
        store.join(WORLD.id, member(id)).await.unwrap();
        Self { store: store.clone(), incarnation: Incarnation(id), number: 0 }
    }

    pub async fn commit(&mut self, commit: Commit) -> Result<Receipt, StoreError> {
        self.number += u64::from(commit.writes());
        self.store
            .commit(Arc::new(Commit { incarnation: self.incarnation, number: self.number, ..commit }))
            .await
    }

    pub async fn claim(&mut self, unit: UnitId) -> Option<Grant> {
        self.commit(Commit { claims: vec![unit], ..Commit::default() }).await.unwrap().grants.pop()
    }

    async fn write(&mut self, grant: &Grant, key: u8, value: Option<u8>) -> Result<Receipt, StoreError> {
        let mut record = RecordWriter::default();
        record.write(grant.unit, grant.epoch, &key, value.as_ref());
        self.commit(Commit { record: record.finish(), ..Commit::default() }).await
    }

    pub async fn release(&mut self, unit: UnitId, image: Option<Bytes>) {
        let checkpoints = vec![Checkpoint { unit, image }];
        self.commit(Commit { checkpoints, releases: vec![(unit, WakeTime::default())], ..Commit::default() })
            .await
            .unwrap();
    }

    async fn parcels(&mut self) -> Vec<Parcel> {
        self.commit(Commit { fetch_parcels: true, ..Commit::default() }).await.unwrap().parcels
    }

    pub async fn evict(&self) {
        assert_eq!(self.store.evict(self.incarnation, Duration::ZERO).await, Ok(true));
    }
}

fn member(id: u64) -> Member {
    Member { incarnation: Incarnation(id), name: "w".into(), address: "a".into() }
}

pub fn image(key: u8, value: u8) -> Option<Bytes> {
    let mut image = ImageWriter::default();
    image.put(&key, &value);
    image.finish()
}

fn letter<const N: usize>(route: [Address; N], body: &'static str) -> Envelope {
    Envelope { route: route.into(), body: body.into(), ..Envelope::default() }
}

fn cells(grant: &Grant) -> Vec<(u8, u8)> {
    let cells = read_image(grant.image.as_deref()).unwrap().into_iter();
    let sorted: BTreeMap<_, _> =
        cells.map(|(key, value)| (unpack(key).unwrap(), unpack(value).unwrap())).collect();
    sorted.into_iter().collect()
}

async fn a_unit_has_one_holder_and_its_epoch_rises(store: Arc<dyn Store>) {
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

async fn a_sealed_worker_is_refused_and_its_journal_survives(store: Arc<dyn Store>) {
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

async fn fold_leaves_out_what_an_earlier_claim_wrote(store: Arc<dyn Store>) {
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

async fn a_checkpoint_covers_the_records_before_it(store: Arc<dyn Store>) {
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

async fn parcels_come_in_order_until_consumed_and_resending_is_harmless(store: Arc<dyn Store>) {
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

async fn an_entitys_parcels_follow_it_and_come_back_when_it_ends(store: Arc<dyn Store>) {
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

async fn a_unit_is_awaited_from_its_wake_time_or_its_holders_end(store: Arc<dyn Store>) {
    let mut a = Worker::join(&store, 1).await;
    a.claim(HERE).await.unwrap();
    a.claim(THERE).await.unwrap();
    let releases = [(HERE, 1), (THERE, u64::MAX - 1)]
        .map(|(unit, ms)| (unit, WakeTime::default().or(Due::Utc(UtcMillis(ms)))))
        .into();
    a.commit(Commit { releases, ..Commit::default() }).await.unwrap();
    assert_eq!(store.awaited().await.unwrap(), [HERE]);
    let grant = a.claim(HERE).await.unwrap();
    assert_eq!(store.awaited().await.unwrap(), []);
    a.write(&grant, 1, Some(1)).await.unwrap();
    a.evict().await;
    assert_eq!(store.awaited().await.unwrap(), [HERE]);
}

async fn a_unit_that_is_blamed_twice_is_set_aside_until_pardoned(store: Arc<dyn Store>) {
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

async fn an_entity_is_set_aside_before_its_unit_and_parked_parcels_are_posted_again(store: Arc<dyn Store>) {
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

async fn a_scan_sees_one_moment_with_the_journals_folded_in(store: Arc<dyn Store>) {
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

async fn a_damaged_checkpoint_does_not_hold_up_the_other_units(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    let (here, there) = (a.claim(HERE).await.unwrap(), a.claim(THERE).await.unwrap());
    let checkpoints = vec![Checkpoint { unit: THERE, image: Some("damaged".into()) }];
    a.commit(Commit { checkpoints, ..Commit::default() }).await.unwrap();
    a.write(&there, 1, Some(1)).await.unwrap();
    a.write(&here, 1, Some(1)).await.unwrap();
    a.evict().await;
    assert_eq!(cells(&b.claim(HERE).await.unwrap()), [(1, 1)]);
    assert!(read_image(b.claim(THERE).await.unwrap().image.as_deref()).is_err());
}

async fn the_first_world_stays(store: Arc<dyn Store>) {
    let other = World { id: WorldId(8), ..WORLD };
    assert_eq!(store.open_world(WORLD, START).await, Ok(WORLD));
    assert_eq!(store.open_world(other, START).await, Ok(WORLD));
    assert_eq!(store.join(other.id, member(1)).await, Err(StoreError::OtherWorld(other.id)));
}

async fn a_damaged_record_is_named_and_not_skipped(store: Arc<dyn Store>) {
    let mut a = Worker::join(&store, 1).await;
    a.commit(Commit { record: Some("not a record".into()), ..Commit::default() }).await.unwrap();
    let error = store.evict(a.incarnation, Duration::ZERO).await.unwrap_err();
    assert_eq!(error.to_string(), "journal record 1 of worker 0000000000000001 is damaged");
}

async fn the_world_clock_wakes_units_and_a_skip_waits_for_every_worker(store: Arc<dyn Store>) {
    let (mut a, mut b) = (Worker::join(&store, 1).await, Worker::join(&store, 2).await);
    a.claim(HERE).await.unwrap();
    let releases = vec![(HERE, WakeTime::default().or(Due::World(WorldTime::from_hours(1))))];
    a.commit(Commit { releases, ..Commit::default() }).await.unwrap();
    assert_eq!(store.awaited().await.unwrap(), []);

    let skip = Some(ClockChange::Skip { hours: 1, is_forced: true, after: 0 });
    let revision = store.clock(skip).await.unwrap().unwrap().calendar.revision;
    assert_eq!(store.clock(skip).await.unwrap(), Err(ClockError::Skipping));
    for worker in [&mut a, &mut b] {
        assert!(!store.roster().await.unwrap().all_have_caught_up);
        let receipt = worker.commit(Commit { caught_up_to: revision, ..Commit::default() }).await.unwrap();
        assert_eq!(receipt.time.world(), WorldTime::from_hours(1));
    }
    assert!(store.roster().await.unwrap().all_have_caught_up);
    store.clock(Some(ClockChange::Advance(revision))).await.unwrap().unwrap();
    assert_eq!(store.awaited().await.unwrap(), [HERE]);
}

async fn a_peek_passes_a_sleeper_by_and_reaches_one_that_is_awake(store: Arc<dyn Store>) {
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
    assert_eq!(parcels, [(HERE.into(), seen.into()), (entity.into(), "peek".into())]);
}

async fn versions_rise_from_holder_to_holder_and_a_gap_in_the_numbers_seals(store: Arc<dyn Store>) {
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

async fn a_flooded_inbox_comes_in_parts_and_holds_up_no_other(store: Arc<dyn Store>) {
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

async fn many_units_are_folded_listed_and_scanned_whole(store: Arc<dyn Store>) {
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

pub async fn a_format_takes_force_only_when_all_support_it(store: Arc<dyn Store>) {
    let (old, newer) = (Worker::join(&store, 1).await, FORMAT_VERSION + 1);
    store.join_as(WORLD.id, member(2), newer + 1).await.unwrap();
    assert_eq!(store.raise_format(newer).await, Ok(FORMAT_VERSION));
    old.evict().await;
    let store_role = StoreService(store.clone());
    let raise = Request::new(v1::Packed::of(&Call::RaiseFormat { format: newer }));
    v1::store_server::Store::call(&store_role, raise).await.unwrap();
    assert_eq!(
        store.roster().await.unwrap().format,
        FORMAT_VERSION,
        "the store role's own build holds it back"
    );
    assert_eq!(store.raise_format(newer).await, Ok(newer));
    assert_eq!(store.raise_format(FORMAT_VERSION).await, Ok(newer));
    let check = Commit { incarnation: Incarnation(2), ..Commit::default() };
    assert_eq!(store.commit(check.into()).await.unwrap().format, newer);
    assert_eq!(store.join(WORLD.id, member(3)).await, Err(StoreError::NewerFormat(newer)));
    assert_eq!(store.open_world(WORLD, START).await, Err(StoreError::NewerFormat(newer)));
    assert_eq!(backup::take(store).try_collect::<Vec<_>>().await, Err(StoreError::NewerFormat(newer)));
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

async fn a_restore_brings_back_all_that_was_saved_and_nothing_of_one_that_was_cut_short(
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

fn disk(folder: &tempfile::TempDir) -> Arc<dyn Store> {
    Arc::new(DiskStore::open(folder.path(), WallClock::system()).unwrap())
}

fn served(store: Arc<dyn Store>) -> Arc<dyn Store> {
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
    let url = format!("http://{}", incoming.local_addr().unwrap());
    tokio::spawn(Server::builder().serve_with_incoming(StoreService::server(store), incoming));
    Arc::new(RemoteStore::new(&url, &Default::default()).unwrap())
}

macro_rules! on_every_back_end {
    ($($test:ident),* $(,)?) => {
        /// They share a server, which takes longer to start than they take to run.
        #[tokio::test]
        async fn all_on_postgres() {
            let server = Postgres::start().await;
            $(
                println!(stringify!($test));
                $test(Arc::new(PostgresStore::new(&server.url()).unwrap())).await;
                server.sql("DROP SCHEMA leasehold CASCADE");
            )*
        }

        $(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn in_memory() {
                $test(Arc::new(MemoryStore::new(WallClock::system()))).await;
            }

            #[tokio::test]
            async fn on_disk() {
                $test(disk(&tempfile::tempdir().unwrap())).await;
            }

            #[tokio::test]
            async fn over_grpc() {
                $test(served(disk(&tempfile::tempdir().unwrap()))).await;
            }
        }
        )*
    };
}

on_every_back_end!(
    a_unit_has_one_holder_and_its_epoch_rises,
    a_sealed_worker_is_refused_and_its_journal_survives,
    fold_leaves_out_what_an_earlier_claim_wrote,
    a_checkpoint_covers_the_records_before_it,
    parcels_come_in_order_until_consumed_and_resending_is_harmless,
    an_entitys_parcels_follow_it_and_come_back_when_it_ends,
    a_unit_is_awaited_from_its_wake_time_or_its_holders_end,
    a_unit_that_is_blamed_twice_is_set_aside_until_pardoned,
    an_entity_is_set_aside_before_its_unit_and_parked_parcels_are_posted_again,
    a_scan_sees_one_moment_with_the_journals_folded_in,
    a_damaged_checkpoint_does_not_hold_up_the_other_units,
    the_first_world_stays,
    the_world_clock_wakes_units_and_a_skip_waits_for_every_worker,
    a_peek_passes_a_sleeper_by_and_reaches_one_that_is_awake,
    a_damaged_record_is_named_and_not_skipped,
    versions_rise_from_holder_to_holder_and_a_gap_in_the_numbers_seals,
    a_flooded_inbox_comes_in_parts_and_holds_up_no_other,
    many_units_are_folded_listed_and_scanned_whole,
    a_restore_brings_back_all_that_was_saved_and_nothing_of_one_that_was_cut_short,
);

#[tokio::test]
async fn a_format_takes_force_only_when_all_support_it_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    a_format_takes_force_only_when_all_support_it(disk(&folder)).await;
    let refusal = DiskStore::open(folder.path(), WallClock::system()).err().unwrap();
    assert!(refusal.to_string().ends_with("use a newer Leasehold"), "{refusal}");
}

#[tokio::test]
async fn time_versions_and_epochs_never_fall_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let wall = Arc::new(AtomicU64::new(5000));
    let open = || -> Result<Arc<dyn Store>, OpenError> {
        let wall = wall.clone();
        let clock = WallClock(Arc::new(move || UtcMillis(wall.load(Ordering::Relaxed))));
        Ok(Arc::new(DiskStore::open(folder.path(), clock)?))
    };
    let mut a = Worker::join(&open().unwrap(), 1).await;
    assert!(matches!(open(), Err(OpenError::InUse)));
    a.commit(Commit { claims: vec![HERE], version: Version(40), ..Commit::default() }).await.unwrap();
    a.evict().await;
    a.store.clock(Some(ClockChange::Speed(100.0))).await.unwrap().unwrap();
    wall.store(6000, Ordering::Relaxed);
    let world_time = a.store.clock(None).await.unwrap().unwrap().world();
    drop(a);

    wall.store(1000, Ordering::Relaxed);
    let mut b = Worker::join(&open().unwrap(), 2).await;
    let receipt = b.commit(Commit { claims: vec![HERE], ..Commit::default() }).await.unwrap();
    assert_eq!((receipt.version, receipt.grants[0].epoch), (Version(40), Epoch(2)));
    assert!(receipt.time.utc >= UtcMillis(6000) && receipt.time.world() >= world_time);
}

#[tokio::test(start_paused = true)]
async fn time_in_which_the_store_was_away_is_not_silence() {
    let store: Arc<dyn Store> = Arc::new(MemoryStore::new(WallClock::system()));
    let a = Worker::join(&store, 1).await;
    tokio::time::advance(Duration::from_secs(60)).await;
    assert_eq!(store.evict(a.incarnation, Duration::from_millis(200)).await, Ok(false));
    for _ in 0..2 {
        tokio::time::advance(Duration::from_millis(50)).await;
        store.roster().await.unwrap();
    }
    assert_eq!(store.evict(a.incarnation, Duration::from_millis(200)).await, Ok(true));
}
