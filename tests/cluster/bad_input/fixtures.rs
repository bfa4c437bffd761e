//! The worlds in `tests/fixtures`, one folder for each format version.

use std::{
    env::var_os,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use futures::TryStreamExt;
use leasehold_client::{ChunkId, Content, Login, ObjectId, Outcome, Player, UtcMillis};
use leasehold_store::{
    DiskStore, Envelope, Extent, Item, PostgresStore, Store, StoreError, Summit, WallClock,
    backup::{self, Reader},
    contents::read_unit,
    format::{FORMAT_VERSION, require_readable},
};
use leasehold_tests::{Cluster, Shape, eventually, until};
use serde_json::{Value, json};

use super::{coins, keepsake, run, skip, targets::HOME};
use crate::BINARY;

const FURNISH: ObjectId = ObjectId(100);
const SEND_AWAY: ObjectId = ObjectId(101);

fn folder(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/format-{format}"))
}

/// All that this build says it reads.
fn formats() -> impl Iterator<Item = u32> {
    (0..=FORMAT_VERSION).filter(|format| require_readable(*format).is_ok())
}

pub fn backup_file(format: u32) -> PathBuf {
    folder(format).join("world.backup")
}

pub fn read_backup(format: u32) -> (Summit, Vec<Item>) {
    let mut reader = Reader::new(File::open(backup_file(format)).unwrap()).unwrap();
    let items = std::iter::from_fn(|| reader.next_page().unwrap()).flatten().collect();
    (reader.summit, items)
}

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn unzipped(format: u32, name: &str) -> Vec<u8> {
    output(Command::new("gzip").arg("-dc").arg(folder(format).join(name)))
}

pub fn redb_file(format: u32) -> Vec<u8> {
    unzipped(format, "world.redb.gz")
}

pub fn put_redb_file(folder: &Path, file: &[u8]) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("world.redb"), file).unwrap();
}

pub async fn scan(store: &Arc<dyn Store>) -> Result<(Summit, Vec<Item>), StoreError> {
    let ((scan, summit), mut items) = (store.start_scan(Extent::Everything).await?, Vec::new());
    loop {
        let page = store.next_items(scan).await?;
        if page.is_empty() {
            return Ok((summit.unwrap(), items));
        }
        items.extend(page);
    }
}

/// Every stored value, decoded, but for the wall clock.
pub fn contents((mut summit, items): (Summit, Vec<Item>)) -> Vec<Value> {
    summit.marks.time = UtcMillis(0);
    let parcel = |envelope: &Envelope| json!([envelope.route, envelope.carries, envelope.open().unwrap().1]);
    let lines = items.iter().flat_map(|item| match item {
        Item::Image(unit, image) => {
            read_unit(Some(image)).unwrap().iter().map(|part| json!({ unit.to_string(): part })).collect()
        }
        Item::Parcel(number, envelope) => vec![json!({ "Parcel": [number, parcel(envelope)] })],
        Item::Parked(number, envelope, why) => vec![json!({ "Parked": [number, parcel(envelope), why] })],
        other => vec![json!(other)],
    });
    let mut lines = Vec::from_iter(lines.chain([json!({ "Summit": summit })]));
    lines.sort_by_key(Value::to_string);
    lines
}

pub fn expected(format: u32, store: &str) -> Vec<Value> {
    let text = fs::read_to_string(folder(format).join(format!("{store}.jsonl"))).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// It also requires what makes a store more than its backup.
async fn contents_of(store: Arc<dyn Store>) -> Vec<Value> {
    let counts = store.counts().await.unwrap();
    assert!(
        counts.records.min(counts.claims).min(counts.parcels).min(counts.journal_records) > 0,
        "{counts:?}"
    );
    assert_eq!(store.roster().await.unwrap().members[0].0.name, "worker-0");
    contents(scan(&store).await.unwrap())
}

fn disk(folder: &str) -> Arc<dyn Store> {
    Arc::new(DiskStore::open(folder.as_ref(), WallClock::system()).unwrap())
}

fn entries() -> [(ChunkId, ObjectId, Content); 3] {
    let in_2200 = UtcMillis(7_258_118_400_000);
    [
        (HOME, ObjectId(1), Content::new(u32::MAX)),
        (ChunkId::overworld(-70, 40), ObjectId(u64::MAX), Content::new(2).with_payload("an heirloom")),
        (
            "cellar/0,-1".parse().unwrap(),
            ObjectId(3),
            Content::new(3).with_payload([0, 255]).expiring_at(in_2200),
        ),
    ]
}

async fn join(world: &Cluster, name: &str) -> Player {
    eventually("the player joins", async || {
        Player::join(&world.player_urls[0], Login::guest(name)).await.ok()
    })
    .await
}

async fn see_coins(player: &mut Player, coins: &str) {
    while player.scene().private_json.is_none() {
        player.next().await.unwrap();
    }
    assert_eq!(player.scene().private_json.as_deref(), Some(coins));
}

/// Everything that [`live_and_crash`] left is there, and what was on its way arrives once.
async fn go_on(world: &Cluster) {
    let (servers, client) =
        (world.servers(), world.servers().with_timeout(leasehold_proto::MAX_TIMEOUT).client());
    world
        .await_status("the old worker is gone", |status| {
            status.store.is_some()
                && !status.workers.is_empty()
                && status.workers.iter().all(|worker| worker.reachable)
        })
        .await;
    for (chunk, object, content) in entries() {
        let found = client.get(chunk, object).await;
        assert!(matches!(&found, Outcome::Read(Some(entry)) if entry.content == content), "{found:?}");
    }
    for (name, coins) in [("ada", "3"), ("bo", "4")] {
        see_coins(&mut join(world, name).await, coins).await;
    }
    let banned = Player::join(&world.player_urls[0], Login::guest("mallory")).await.err().unwrap();
    assert!(banned.to_string().contains("rustling"), "{banned}");
    let cow =
        eventually("the cow is in its pen", async || servers.zone("pen").await.ok()?.members.pop()).await;
    let cow = format!("entity/{cow}");
    for (address, expected) in
        [("overworld/0,0", 11), ("record/bank/main", 5), ("record/bank/branch", 7), (&cow, 1)]
    {
        assert_eq!(coins(world, address).await, expected, "{address}");
    }
    skip(world, 3).await;
    until("the cow's alarm has rung", async || coins(world, &cow).await == 101).await;
    let has_settled = async || servers.audit().await.ok().filter(|audit| audit.in_transit == 0);
    let audit = eventually("the calf has arrived", has_settled).await;
    assert_eq!((audit.entities, audit.parked, audit.problems), (4, 1, vec![]));
}

async fn go_on_in_dev(mut world: Cluster) {
    world.add_gateway(&["dev", "--data", &world.path("old"), "--workers", "1"]);
    go_on(&world).await;
}

async fn without_roles() -> Cluster {
    Cluster::unstarted(BINARY, &Shape { etcd_members: 0, ..keepsake() }).await
}

#[tokio::test]
async fn a_stored_world_opens_whole_and_goes_on_in_redb() {
    for format in formats() {
        let world = without_roles().await;
        put_redb_file(world.path("old").as_ref(), &redb_file(format));
        assert_eq!(contents_of(disk(&world.path("old"))).await, expected(format, "redb"));
        go_on_in_dev(world).await;
    }
}

#[tokio::test]
async fn a_stored_world_opens_whole_and_goes_on_in_postgres() {
    for format in formats() {
        let shape = Shape { postgres: true, ..keepsake() };
        let mut world = Cluster::unstarted(BINARY, &shape).await;
        let dump = String::from_utf8(unzipped(format, "world.sql.gz")).unwrap();
        world.postgres.as_ref().unwrap().sql(&format!("SET ROLE game; {dump}"));
        let store = Arc::new(PostgresStore::new(&world.store_url).unwrap());
        assert_eq!(contents_of(store).await, expected(format, "postgres"));
        world.start_roles(&shape);
        go_on(&world).await;
    }
}

#[tokio::test]
async fn a_stored_world_opens_whole_and_goes_on_from_its_backup() {
    for format in formats() {
        assert_eq!(contents(read_backup(format)), expected(format, "redb"));
        let world = without_roles().await;
        let restored = run(&["restore", backup_file(format).to_str().unwrap(), "--data", &world.path("old")]);
        assert!(restored.0, "{restored:?}");
        go_on_in_dev(world).await;
    }
}

async fn earn(world: &Cluster, name: &str, coins: u32) -> Player {
    let mut player = join(world, name).await;
    let input = player.send(&coins).await.unwrap();
    while player.scene().committed < input {
        player.next().await.unwrap();
    }
    player
}

/// Its worker dies with a journal, and with parcels sent that no leader is there to have delivered.
async fn live_and_crash(postgres: bool) -> Cluster {
    let mut world = Cluster::start(BINARY, Shape { postgres, ..keepsake() }).await;
    let (servers, client) = (world.servers(), world.client());
    for (chunk, object, content) in entries().into_iter().chain([(HOME, FURNISH, 1.into())]) {
        assert!(client.set(chunk, object, content).await.is_applied());
    }
    earn(&world, "ada", 3).await.leave().await.unwrap();
    servers.ban("guest:mallory", "rustling", None).await.unwrap();
    until("the bank has its deposit", async || coins(&world, "record/bank/main").await == 5).await;
    until("records and far chunks have gone to sleep", async || {
        let is_passing = |unit: &str| {
            ["record/", "call/", "cellar/", "overworld/-70"].iter().any(|start| unit.starts_with(start))
        };
        !world.leases().await.iter().any(|lease| is_passing(&lease.unit))
    })
    .await;
    let _stays = earn(&world, "bo", 4).await;
    world.coordinators[0].kill();
    assert!(client.set(HOME, SEND_AWAY, 1).await.is_applied());
    world.workers[0].kill();
    world.gateways[0].kill();
    world
}

async fn record(into: &Path) {
    let zip = |file: &str, name| {
        fs::write(into.join(name), output(Command::new("gzip").args(["-9nc", file]))).unwrap()
    };
    let note = |name, lines: Vec<Value>| {
        fs::write(into.join(name), String::from_iter(lines.iter().map(|line| format!("{line}\n")))).unwrap();
    };

    let mut world = live_and_crash(false).await;
    assert!(world.store.as_mut().unwrap().terminate().await.success());
    zip(&world.path("data/world.redb"), "world.redb.gz");
    let store = disk(&world.path("data"));
    let parts: Vec<_> = backup::take(store.clone()).try_collect().await.unwrap();
    fs::write(into.join("world.backup"), parts.concat()).unwrap();
    note("redb.jsonl", contents_of(store).await);

    let world = live_and_crash(true).await;
    let programs = String::from_utf8(output(Command::new("pg_config").arg("--bindir"))).unwrap();
    let options = ["--inserts", "--no-owner", "--no-unlogged-table-data", &world.store_url];
    let dump =
        String::from_utf8(output(Command::new(Path::new(programs.trim()).join("pg_dump")).args(options)))
            .unwrap();
    // Commands for psql, and settings that an older server may lack.
    let is_portable = |line: &&str| !line.starts_with('\\') && !line.starts_with("SET transaction_timeout");
    fs::write(world.path("dump"), Vec::from_iter(dump.lines().filter(is_portable)).join("\n")).unwrap();
    zip(&world.path("dump"), "world.sql.gz");
    note("postgres.jsonl", contents_of(Arc::new(PostgresStore::new(&world.store_url).unwrap())).await);
}

/// With `LEASEHOLD_TEST_RECORD` it writes them if they are missing. It never replaces any.
#[tokio::test]
async fn the_newest_format_has_fixtures() {
    let folder = folder(FORMAT_VERSION);
    if var_os("LEASEHOLD_TEST_RECORD").is_some() && !folder.exists() {
        let draft = tempfile::tempdir_in(folder.parent().unwrap()).unwrap();
        record(draft.path()).await;
        fs::rename(draft.keep(), &folder).unwrap();
    }
    assert!(folder.exists(), "run LEASEHOLD_TEST_RECORD=1 cargo xtask test --test cluster newest_format");
    assert_eq!(read_backup(FORMAT_VERSION).0.format, FORMAT_VERSION);
}
