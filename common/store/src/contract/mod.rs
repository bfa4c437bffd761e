//! What every back end must do. Each test runs on memory, on disk, on disk through gRPC, and on PostgreSQL.

mod backups;
mod claims;
mod mail;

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

use self::{backups::*, claims::*, mail::*};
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

async fn the_first_world_stays(store: Arc<dyn Store>) {
    let other = World { id: WorldId(8), ..WORLD };
    assert_eq!(store.open_world(WORLD, START).await, Ok(WORLD));
    assert_eq!(store.open_world(other, START).await, Ok(WORLD));
    assert_eq!(store.join(other.id, member(1)).await, Err(StoreError::OtherWorld(other.id)));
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
    an_inbox_is_listed_while_it_is_full,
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
