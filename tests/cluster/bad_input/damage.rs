//! Damage in a store is named, is never read as an empty chunk, and stops nothing that does not need it.

use std::{fs, sync::Arc, time::Duration};

use leasehold_client::{Login, Player};
use leasehold_proto::grpc::Dialer;
use leasehold_store::{
    Checkpoint, Commit, DiskStore, Envelope, Grant, Member, PostgresStore, RemoteStore, Store, WallClock,
    World,
    contents::write_parcel,
    format::{FORMAT_VERSION, ImageWriter, RecordWriter},
};
use leasehold_tests::{Cluster, Shape, eventually, free_address, until};
use leasehold_world::{
    ChunkId, Doc, Entry, Foundation, Incarnation, Name, ObjectId, Op, Outcome, RecordId, Rejection, UnitId,
    Version, WorldId, WorldTime, parcel::Parcel, stored::Key,
};
use serde_json::Value;
use tempfile::TempDir;

use super::{assert_refused, coins, fixtures, keepsake, run, said, skip, targets::HOME};
use crate::BINARY;

const ROTTEN: ChunkId = ChunkId::overworld(50, 0);
const STUCK: ChunkId = ChunkId::overworld(60, 0);
const OBJECT: ObjectId = ObjectId(1);
const RECORD: &str = "journal record 3 of worker 0000000000000009";

fn entry(value: u32) -> Entry {
    Entry { version: Version(value.into()), content: value.into() }
}

/// One bit is wrong, and all but the checksum still reads.
fn with_bit_flipped(bytes: &[u8], in_last: u8) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let at = bytes[..bytes.len() - 4].iter().rposition(|byte| *byte == in_last).unwrap();
    bytes[at] ^= 2;
    bytes
}

fn record(grant: &Grant, value: u32) -> Vec<u8> {
    let mut record = RecordWriter::default();
    record.write(grant.unit, grant.epoch, &Key::Entry(OBJECT), Some(&entry(value)));
    record.finish().unwrap().into()
}

/// A dead worker leaves a damaged checkpoint, parcel and journal record. Gives that record as it should be.
async fn plant(store: Arc<dyn Store>) -> Vec<u8> {
    let foundation = Foundation { chunk_size: 64.0, seed: 7, generator_version: 1 };
    let (world, incarnation) = (World { id: WorldId(1), foundation }, Incarnation(9));
    eventually("the store is up", async || store.open_world(world, (WorldTime(0), 0.0)).await.ok()).await;
    store.join(world.id, Member { incarnation, name: "dead".into(), address: free_address() }).await.unwrap();
    let commit = async |number, commit| {
        store.commit(Arc::new(Commit { incarnation, number, version: Version(99), ..commit })).await.unwrap()
    };
    let claims = vec![STUCK.into(), ROTTEN.into(), UnitId::Region(Name::new("wilderness"))];
    let stuck = commit(1, Commit { claims, ..Commit::default() }).await.grants.remove(0);

    let mut image = ImageWriter::default();
    image.put(&Key::Entry(OBJECT), &entry(5));
    let image = Some(with_bit_flipped(&image.finish().unwrap(), 5).into());
    let to = RecordId::new("bank", Name::new("main")).into();
    let deposit = |amount: u32| {
        let message = Doc::new(format!(r#"{{"Deposit":{amount}}}"#));
        write_parcel(&Parcel::Message { from: HOME.into(), to, message, sent_at: WorldTime(0) }, None::<&()>)
    };
    let bodies = [with_bit_flipped(&deposit(5), b'5').into(), deposit(2)];
    let second = Commit {
        record: Some(record(&stuck, 8).into()),
        checkpoints: vec![Checkpoint { unit: ROTTEN.into(), image }],
        releases: vec![(ROTTEN.into(), Default::default())],
        sent: bodies.map(|body| Envelope { route: vec![to], body, ..Envelope::default() }).into(),
        ..Commit::default()
    };
    commit(2, second).await;
    let whole = record(&stuck, 9);
    commit(3, Commit { record: Some(with_bit_flipped(&whole, 9).into()), ..Commit::default() }).await;
    whole
}

async fn patiently(world: &Cluster, chunk: ChunkId, op: Op) -> Outcome {
    world.servers().with_timeout(leasehold_proto::MAX_TIMEOUT).client().apply(chunk, op).await
}

async fn run_with_damage(postgres: bool) -> (Cluster, Vec<u8>) {
    let shape = Shape { postgres, ..keepsake() };
    let mut world = Cluster::unstarted(BINARY, &shape).await;
    let whole = match postgres {
        true => plant(Arc::new(PostgresStore::new(&world.store_url).unwrap())).await,
        false => plant(Arc::new(RemoteStore::new(&world.store_url, &Dialer::default()).unwrap())).await,
    };
    world.start_roles(&shape);
    until("the leader says what is damaged and what to do", async || {
        world.coordinators[0]
            .log()
            .lines()
            .any(|line| line.contains(RECORD) && line.contains("restore a backup"))
    })
    .await;

    for op in [Op::List, Op::Get(OBJECT), Op::set(OBJECT, 1)] {
        let named = Rejection::Damaged("the checkpoint of overworld/50,0 is damaged".into());
        assert_eq!(patiently(&world, ROTTEN, op).await, Outcome::Rejected(named));
    }
    let waits = world.servers().with_timeout(Duration::from_millis(500)).client().list(STUCK).await;
    assert!(matches!(waits, Outcome::Unavailable(_) | Outcome::TimedOut(_)), "{waits:?}");

    assert!(patiently(&world, HOME, Op::set(OBJECT, 1)).await.is_applied());
    let mut player = Player::join(&world.player_urls[0], Login::guest("ada")).await.unwrap();
    while player.scene().avatar().is_none() {
        player.next().await.unwrap();
    }
    assert_eq!(coins(&world, "record/bank/main").await, 2);
    skip(&world, 1).await;

    let audit = world.servers().audit().await.unwrap();
    let causes = [
        "the record of overworld/50,0 is damaged".into(),
        format!("{RECORD}, which overworld/60,0 needs, is damaged"),
        "a parcel for record/bank/main is damaged".into(),
    ];
    assert!(audit.parked == 1 && causes.iter().all(|cause| audit.problems.contains(cause)), "{audit:?}");

    let file = world.path("backup");
    assert_refused(said(world.command(&["backup", &file]).output().await), "4 units or parcels are damaged");
    let (is_whole, exported) = run(&["export", &format!("{file}.damaged")]);
    let lines = Vec::from_iter(exported.lines().flat_map(serde_json::from_str::<Value>));
    let [_, stuck, _] =
        causes.map(|cause| lines.iter().find(|line| line["cause"] == cause).expect(&exported));
    assert!(!is_whole && stuck["last_known"][0]["entry"]["value"] == 8, "{stuck}");
    (world, whole)
}

#[tokio::test]
async fn damage_is_named_and_the_rest_goes_on_in_redb() {
    run_with_damage(false).await;
}

#[tokio::test]
async fn damage_is_named_and_the_rest_goes_on_in_postgres_until_it_is_mended() {
    let (world, whole) = run_with_damage(true).await;
    let sql = |statement: &str| {
        world.postgres.as_ref().unwrap().sql(&format!("SET search_path = leasehold; {statement}"))
    };
    let whole = String::from_iter(whole.iter().map(|byte| format!("{byte:02x}")));
    sql(&format!(r"UPDATE journal SET record = '\x{whole}' WHERE incarnation = 9 AND number = 3"));
    assert_eq!(patiently(&world, STUCK, Op::Get(OBJECT)).await, Outcome::Read(Some(entry(9))));

    let rows = [
        ("locations", r"('\x01ff', '\x00ff')", r"the key \x01ff in"),
        (
            "inboxes",
            r"('\x00ff', 70001, '\x0200ff', NULL, '')",
            "the column route in PostgreSQL where number = 70001",
        ),
        ("parked", r"(70002, '', NULL, '', '\xff')", "the column reason in PostgreSQL where number = 70002"),
        ("wake_times", r"('\x00fe', 0, NULL)", r"the column unit in PostgreSQL where unit = \x00fe"),
        ("blame", r"('\xff', 9, 0)", r"the column culprit in PostgreSQL where culprit = \xff"),
    ];
    // A scan stops at the first, and reads the tables in this order.
    for (table, row, cause) in rows.into_iter().rev() {
        sql(&format!("INSERT INTO {table} VALUES {row}"));
        assert_refused(said(world.command(&["backup", &world.path("backup")]).output().await), cause);
    }
    assert_eq!(coins(&world, "record/bank/new").await, 0);
    assert!(!world.workers[0].log().contains("joins again"));
}

#[tokio::test]
async fn a_redb_file_with_a_wrong_bit_is_refused_or_reads_as_before() {
    let (whole, folder) = (fixtures::redb_file(FORMAT_VERSION), TempDir::new().unwrap());
    let used = Vec::from_iter((0..whole.len()).filter(|at| ![0, 0xff].contains(&whole[*at])));
    let (header, pages) = used.split_at(used.partition_point(|at| *at < 4096));
    let mut refused = 0;
    for &at in header.iter().step_by(4).chain(pages.iter().step_by(pages.len() / 80)) {
        let mut file = whole.clone();
        file[at] ^= 1 << (at % 8);
        fixtures::put_redb_file(folder.path(), &file);
        match DiskStore::open(folder.path(), WallClock::system()) {
            Ok(store) => {
                let found = fixtures::contents(fixtures::scan(&(Arc::new(store) as _)).await.unwrap());
                assert!(
                    found == fixtures::expected(FORMAT_VERSION, "redb"),
                    "byte {at} has changed the world"
                );
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 10, "only {refused} of the bits were in use");
}

#[test]
fn a_damaged_redb_file_is_refused_with_advice_and_can_be_rescued() {
    let (mut file, folder) = (fixtures::redb_file(FORMAT_VERSION), TempDir::new().unwrap());
    for at in 0..file.len() {
        if file[at..].starts_with(b"an heirloom") {
            file[at] ^= 1;
        }
    }
    let [data, saved] = ["data", "saved"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fixtures::put_redb_file(data.as_ref(), &file);
    assert_refused(run(&["store", "--data", &data, "--listen", "127.0.0.1:0"]), "--rescue");
    assert_refused(run(&["backup", &saved, "--rescue", &data]), "are damaged in the store");
    assert!(!fs::exists(&saved).unwrap());
    let (_, exported) = run(&["export", &format!("{saved}.damaged")]);
    assert!(
        exported.contains(r#"{"type":"damaged","address":"overworld/-70,40""#)
            && exported.contains("guest:ada")
    );
}

#[test]
fn a_rescue_never_passes_for_a_whole_backup() {
    let folder = TempDir::new().unwrap();
    let [data, saved] = ["data", "saved"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fixtures::put_redb_file(data.as_ref(), &fixtures::redb_file(FORMAT_VERSION));
    assert_refused(run(&["backup", &saved, "--rescue", &data]), "missing or misplaced");
    assert!(!fs::exists(&saved).unwrap() && fs::exists(format!("{saved}.damaged")).unwrap());
}
