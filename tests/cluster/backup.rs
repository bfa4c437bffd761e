//! `backup`, `restore` and `export`, on real processes.

use std::{fs, path::Path, process::Output};

use leasehold_client::{
    Capabilities, ChunkId, Content, EntityId, Login, Name, Need, ObjectId, Op, Outcome, Player,
};
use leasehold_tests::{
    Cluster, Shape, eventually, until,
    yard::{self, Command, MINE, TRACK},
};
use serde_json::{Value, json};

use crate::{
    BINARY,
    counters::{self, COUNTER, Counters},
    dev,
};

const HOME: ChunkId = ChunkId::overworld(0, 0);
const SHUTTLES: usize = 40;
const COUNTERS: usize = 8;

async fn run(arguments: &[&str]) -> Output {
    tokio::process::Command::new(BINARY).args(arguments).kill_on_drop(true).output().await.unwrap()
}

#[track_caller]
fn lines(output: Output) -> Vec<Value> {
    assert!(output.status.success(), "{output:?}");
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_refused(output: Output, cause: &str) {
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(cause),
        "{output:?}"
    );
}

async fn ask(world: &Cluster, arguments: &[&str]) -> Vec<Value> {
    lines(world.command(arguments).output().await.unwrap())
}

async fn apply(world: &Cluster, chunk: ChunkId, op: Op) -> Outcome {
    world.servers().with_timeout(leasehold_proto::MAX_TIMEOUT).client().apply(chunk, op).await
}

fn of_type<'a>(lines: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    lines.iter().filter(move |line| line["type"] == kind)
}

fn total(lines: &[Value], field: &str) -> u64 {
    of_type(lines, "entity").map(|entity| entity["private"][field].as_u64().unwrap()).sum()
}

/// Saves a world while counters rise, and shuttles cross between its workers and take ore.
async fn back_up_under_load(world: &Cluster, file: &str) -> Value {
    let scope = eventually("a scope opens", async || world.servers().scope("the track").await.ok()).await;
    let track = (0..TRACK as i32 / 16).map(|x| ChunkId::overworld(x, 0));
    let _demand =
        scope.demand(Need::new(Name::new("wilderness"), Capabilities::FULL).in_chunks(track)).await.unwrap();
    let load = Counters::start(world.servers().pipeline(), COUNTERS);
    let crossings = total(&ask(world, &["export"]).await, "crossings");
    until("shuttles cross", async || total(&ask(world, &["export"]).await, "crossings") > crossings).await;
    load.advance().await;
    let before = apply(world, HOME, Op::Get(COUNTER)).await.entry().unwrap().value;
    let summary = ask(world, &["backup", file, "--json"]).await.remove(0);
    let after = load.finish().await[0].value;
    let saved = lines(run(&["export", file]).await);
    let counter =
        of_type(&saved, "entry").find(|entry| entry["chunk"] == "overworld/0,0" && entry["object"] == "1");
    assert!((before..=after).contains(&(counter.unwrap()["entry"]["value"].as_u64().unwrap() as u32)));
    assert_eq!((&summary["entities"], of_type(&saved, "entity").count()), (&json!(SHUTTLES), SHUTTLES));
    summary
}

/// Checks a restored world against its backup, and clears its counters for the next load.
async fn check_restored(world: &Cluster, file: &str) {
    world.await_workers(2).await;
    let saved = lines(run(&["export", file]).await);
    for chunk in (0..COUNTERS).map(counters::chunk) {
        let is_counter = |entry: &&Value| entry["chunk"] == chunk.to_string() && entry["object"] == "1";
        let expected = &of_type(&saved, "entry").find(is_counter).unwrap()["entry"];
        let found = apply(world, chunk, Op::Get(COUNTER)).await.entry().cloned().unwrap();
        assert_eq!(
            [&expected["value"], &expected["version"]],
            [&json!(found.value), &json!(found.version.to_string())]
        );
        assert!(apply(world, chunk, Op::clear(COUNTER)).await.is_applied());
    }
    let audit = world.servers().audit().await.unwrap();
    assert!(audit.entities == SHUTTLES as u64 && audit.problems.is_empty(), "{audit:?}");
}

#[tokio::test]
async fn a_world_under_load_goes_from_dev_to_a_cluster_to_postgres_and_back() {
    let shape = Shape { environment: vec![(yard::VARIABLE, "1".into())], ..Shape::default() };
    let mut home = Cluster::unstarted(BINARY, &Shape { etcd_members: 0, ..shape.clone() }).await;
    let [file, first, last] = ["world.backup", "first", "last"].map(|name| home.path(name));
    home.add_gateway(&["dev", "--data", &first]);
    home.await_workers(2).await;
    assert!(apply(&home, HOME, Command::Shuttles(SHUTTLES as u32).op()).await.is_applied());
    let mut summary = back_up_under_load(&home, &file).await;
    home.gateways.clear();

    for postgres in [false, true] {
        let mut cluster = Cluster::unstarted(BINARY, &Shape { postgres, ..shape.clone() }).await;
        let restore = ["restore", &file, "--store", &cluster.store_url.clone(), "--json"].map(str::to_owned);
        let restore = restore.each_ref().map(String::as_str);
        let restored = eventually("the store is up", async || {
            Some(run(&restore).await).filter(|ran| ran.status.success())
        });
        assert_eq!(lines(restored.await), [summary]);
        cluster.start_roles(&shape);
        check_restored(&cluster, &file).await;
        assert_refused(run(&restore).await, "already holds a world");
        summary = back_up_under_load(&cluster, &file).await;
        if let Some(server) = &cluster.postgres {
            // The chunk 100,100. The good file stays, and is restored below.
            server.sql(r"INSERT INTO leasehold.checkpoints VALUES ('\x000000c801c801', 'rotten')");
            assert_refused(
                cluster.command(&["backup", &file]).output().await.unwrap(),
                "1 units or parcels are damaged",
            );
            let restore =
                ["restore", &format!("{file}.damaged"), "--data", &cluster.path("rescued"), "--json"];
            assert_refused(run(&restore).await, "--allow-damaged");
            assert_eq!(lines(run(&[&restore[..], &["--allow-damaged"]].concat()).await)[0]["damaged"], 1);
        }
    }

    assert_eq!(lines(run(&["restore", &file, "--data", &last, "--json"]).await), [summary]);
    home.add_gateway(&["dev", "--data", &last]);
    check_restored(&home, &file).await;
    let exported = ask(&home, &["export"]).await;
    let park = of_type(&exported, "entity")
        .map(|entity| Command::Park.to(entity["id"].as_str().unwrap().parse::<EntityId>().unwrap()));
    assert!(apply(&home, HOME, Command::All(park.collect()).op()).await.is_applied());
    until("the shuttles hold just the ore that the mine gave", async || {
        let all = ask(&home, &["export"]).await;
        let taken = of_type(&all, "entry").filter(|entry| entry["chunk"] == MINE.to_string());
        let taken: u64 = taken.map(|entry| entry["entry"]["value"].as_u64().unwrap()).sum();
        taken > 0 && taken == total(&all, "ore")
    })
    .await;
}

#[tokio::test]
async fn bad_files_are_refused_and_never_replace_a_good_one() {
    let mut world = dev().await;
    let [file, bad, data, lines_file] = ["good", "bad", "restored", "lines"].map(|name| world.path(name));
    let set = Op::set(ObjectId(u64::MAX), Content::new(7).with_payload("hi"));
    let version = apply(&world, ChunkId::overworld(-3, 4), set).await.entry().unwrap().version;
    let _ada = Player::join(&world.player_urls[0], Login::guest("ada")).await.unwrap();
    let sent = world.servers().send("player/guest:ada", r#"{"grant": {"ore": 5}}"#, None).await;
    assert!(matches!(sent, Ok(Ok(_))), "{sent:?}");
    ask(&world, &["ban", "mallory", "--json"]).await;
    ask(&world, &["backup", &file, "--json"]).await;
    let good = fs::read(&file).unwrap();

    let summary = lines(run(&["export", &file, "--output", &lines_file, "--json"]).await);
    let exported = fs::read_to_string(&lines_file).unwrap();
    let exported = Vec::from_iter(exported.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let entry = json!({
        "type": "entry", "chunk": "overworld/-3,4", "object": "18446744073709551615",
        "entry": { "value": 7, "version": version.to_string(), "expires_at_ms": null, "payload": "aGk=" },
    });
    assert!(exported.contains(&entry) && summary[0]["lines"] == exported.len(), "{exported:?}");
    assert!(of_type(&exported, "record").any(|record| record["ban"]["player"] == "mallory"), "{exported:?}");
    let is_adas = |entity: &&Value| entity["player"] == "guest:ada";
    assert_eq!(of_type(&exported, "entity").find(is_adas).unwrap()["private"]["ore"], 5);

    let mut altered = good.clone();
    altered[good.len() - 20] ^= 1;
    for (bytes, cause) in
        [(&good[..good.len() - 8], "cut off"), (&altered, "damaged"), (b"{}", "not a Leasehold backup")]
    {
        fs::write(&bad, bytes).unwrap();
        assert_refused(run(&["restore", &bad, "--data", &data]).await, cause);
        assert!(!Path::new(&data).exists() && run(&["export", &bad]).await.stdout.is_empty());
    }
    assert_refused(
        run(&["restore", &file, "--data", &world.path("data")]).await,
        "another process is using it",
    );
    assert_refused(run(&["export", &file, "--output", &file]).await, "would replace the backup");
    assert_refused(
        world.command(&["backup", &world.path("data")]).output().await.unwrap(),
        "name a plain file",
    );
    world.gateways[0].kill();
    assert_refused(run(&["restore", &file, "--data", &world.path("data")]).await, "already holds a world");
    assert_refused(world.command(&["backup", &file]).output().await.unwrap(), "gave no whole backup");
    assert!(fs::read(&file).unwrap() == good);
    let mut names = fs::read_dir(world.path("")).unwrap().map(|found| found.unwrap().file_name());
    assert!(!names.any(|name| name.to_string_lossy().ends_with(".part")));
}
