use std::process::Stdio;

use futures::TryStreamExt;
use leasehold_client::{Capabilities, ChunkId, DVec3, EntityId, Name, Need, Readiness};
use leasehold_tests::{Cluster, Process, Shape, free_address, gear::Gearbox, until, yard};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    process::{Child, Command},
};

use crate::{BINARY, cluster, dev};

/// The play and its assertions are in the script, which bounds each of its waits.
fn start(workspace: &str, script: &str, arguments: &[&str]) -> Child {
    Command::new("node")
        .args(["--conditions=leasehold-source", script])
        .args(arguments)
        .current_dir(format!("{}/../{workspace}", env!("CARGO_MANIFEST_DIR")))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("node starts; `cargo xtask test` installs what the tests need")
}

fn game_url(cluster: &Cluster) -> String {
    cluster.player_urls[0].replacen("ws", "http", 1)
}

fn play(script: &str, cluster: &Cluster) -> Child {
    start("demo/web", script, &[&game_url(cluster)])
}

/// Waits for the script's one request, carries it out, tells the script so, and lets it finish.
async fn assist(mut script: Child, done: &str, carry_out: impl AsyncFnOnce(&str)) {
    let mut requests = BufReader::new(script.stdout.take().unwrap()).lines();
    let mut answers = script.stdin.take().unwrap();
    carry_out(&requests.next_line().await.unwrap().expect("the script gets as far as its request")).await;
    answers.write_all(format!("{done}\n").as_bytes()).await.unwrap();
    drop(answers);
    assert!(script.wait().await.unwrap().success(), "the script failed after it was told: {done}");
}

#[tokio::test]
async fn a_player_walks_through_a_door_sleeps_the_night_away_and_founds_a_settlement() {
    let cluster = cluster(Shape::default()).await;
    assert!(play("test/sleep-and-found.ts", &cluster).wait().await.unwrap().success());
}

#[tokio::test]
async fn two_players_mine_trade_cross_a_border_and_outlive_a_worker() {
    let mut cluster = cluster(Shape::default()).await;
    assist(play("test/two-players.ts", &cluster), "killed", async |request| {
        let chunk = request.strip_prefix("kill the holder of ").expect("the script asks for a kill");
        let holder = cluster.holder(chunk.parse().unwrap()).await;
        cluster.workers[holder].kill();
    })
    .await;
}

#[tokio::test]
async fn two_players_chat_trade_and_throw_snowballs_across_a_border() {
    let cluster = cluster(Shape::default()).await;
    assist(play("test/across-a-border.ts", &cluster), "granted", async |_| {
        for player in ["player/guest:Ada", "player/guest:<b>Bo</b>"] {
            let mut grant = cluster.command(&["send", player, r#"{"grant":{"ore":10,"wood":10}}"#]);
            let output = grant.output().await.unwrap();
            assert!(output.status.success(), "{output:?}");
        }
    })
    .await;
}

#[tokio::test]
async fn the_packed_client_has_types_and_plays_from_node_and_a_browser() {
    let world = dev().await;
    assert!(play("test/packed-client.ts", &world).wait().await.unwrap().success());
}

#[tokio::test]
async fn the_dashboard_shows_a_newcomer_a_failover_and_shuts_out_foreign_pages() {
    let world = dev().await;
    let set = world.command(&["state", "set", "90,-90", &u64::MAX.to_string(), "41"]).output().await.unwrap();
    assert!(set.status.success(), "{set:?}");
    let mut script = start("gateway/dashboard", "test/newcomer.ts", &[&world.urls(), &game_url(&world)]);
    assert!(script.wait().await.unwrap().success());
}

#[tokio::test]
async fn the_dashboard_shows_faults_and_parked_things_and_its_buttons_try_them_again() {
    const JAMS: [&str; 2] = ["fail prepare castle gear", "fail prepare tower trim"];
    let (gears, world_file) = (Gearbox::default(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&world_file, gears.world_file()).unwrap();
    let path = world_file.path().to_str().unwrap();
    let environment = vec![(yard::VARIABLE, "1".into()), ("LEASEHOLD_WORLD", path.into())];
    let world = cluster(Shape { workers: 1, environment, ..Shape::default() }).await;
    let (servers, client) = (world.servers(), world.client());
    let order = async |command: yard::Command| {
        assert!(client.apply(ChunkId::overworld(60, 0), command.op()).await.is_applied());
    };

    JAMS.iter().for_each(|jam| gears.set(jam, true));
    let scope = servers.scope("a test").await.unwrap();
    let demand = async |region| scope.demand(Need::new(Name::new(region), Capabilities::FULL)).await.unwrap();
    let (castle, tower) = (demand("castle").await, demand("tower").await);
    assert_eq!(tower.revision().wait().await, Readiness::Ready);
    let then = yard::Command::PanicOnTick(true).into();
    order(yard::Command::Spawn { at: DVec3::new(968.0, 0.0, 8.0), radius: 0.5, then }).await;

    assist(start("gateway/dashboard", "test/faults.ts", &[&world.urls()]), "mended", async |_| {
        JAMS.iter().for_each(|jam| gears.set(jam, false));
        let things = async || servers.entities().await.unwrap().try_collect::<Vec<_>>().await.unwrap();
        order(yard::Command::PanicOnTick(false).to(EntityId(things().await[0].id))).await;
        until("the thing is mended", async || {
            things().await[0].private_json.contains(r#""panics_on_tick":false"#)
        })
        .await;
    })
    .await;
    until("the castle is ready", async || castle.revision().readiness() == Readiness::Ready).await;
    assert_eq!((gears.places("commit tower trim").len(), servers.audit().await.unwrap().parked), (1, 0));
}

async fn api_token(secret: &str, access: &str) -> String {
    let mut command = Command::new(BINARY);
    let output = command.args(["token", "--access", access, "--api-secret", secret]).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[tokio::test]
async fn the_dashboard_asks_for_a_token_and_outlasts_an_outage() {
    let secret = "s".repeat(32);
    let (reader, administrator) = (api_token(&secret, "read").await, api_token(&secret, "admin").await);
    let stranger = api_token(&"x".repeat(32), "admin").await;
    let (folder, players, api) = (tempfile::tempdir().unwrap(), free_address(), free_address());
    let mut command = std::process::Command::new(BINARY);
    command.args(["dev", "--listen", &players, "--api-listen", &api, "--api-secret", &secret]);
    command.current_dir(&folder);
    let mut world = Process::start("dev", &api, command, folder.path());
    until("the API port is open", async || TcpStream::connect(&api).await.is_ok()).await;

    let mut script =
        start("gateway/dashboard", "test/tokens.ts", &[&world.url(), &reader, &administrator, &stranger]);
    let mut requests = BufReader::new(script.stdout.take().unwrap()).lines();
    assert_eq!(requests.next_line().await.unwrap().as_deref(), Some("stop"));
    world.kill();
    assert_eq!(requests.next_line().await.unwrap().as_deref(), Some("start"));
    world.restart();
    assert!(script.wait().await.unwrap().success());
}
