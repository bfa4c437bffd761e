//! The C and C# clients, each driven by a program in its own language.

use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use leasehold_client::{ChunkId, Content, Login, ObjectId, Op, Player, Servers, token};
use leasehold_tests::{Proxy, Shape, Way, bazaar, free_address, until};
use leasehold_world::Set;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::{BINARY, cluster, dev};

const CLIENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../clients");
const STATIC_LIBRARY: &str = "libleasehold_c.a";
const SECRET: &str = "a secret of at least thirty-two bytes";

/// Where Cargo has built the libraries as a dependency of this test, which it has no way to tell. Other folders
/// there are of checks, or of earlier builds.
fn libraries() -> PathBuf {
    let builds = fs::read_dir(Path::new(BINARY).with_file_name("build/leasehold-c")).unwrap();
    let built_at = |folder: &PathBuf| folder.join(STATIC_LIBRARY).metadata().ok()?.modified().ok();
    builds.map(|build| build.unwrap().path().join("out")).max_by_key(built_at).unwrap()
}

async fn build(command: &mut Command) {
    let output = command.output().await.expect("`cargo xtask test` installs what the tests need");
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}{errors}");
}

/// The program is given two gateways, a token for "bob", a port that never answers and one that refuses. It prints
/// what it wants done to the world.
async fn play(program: &mut Command) {
    let traps = TempDir::new().unwrap();
    let environment = vec![
        (bazaar::VARIABLE, traps.path().display().to_string()),
        ("LEASEHOLD_JWT_SECRET", SECRET.into()),
        ("LEASEHOLD_GUESTS", "true".into()),
    ];
    let mut cluster = cluster(Shape { gateways: 2, workers: 1, environment, ..Shape::default() }).await;
    let (client, chunk, object) = (cluster.client(), ChunkId::overworld(-1, 0), ObjectId(9));
    let hour = Duration::from_hours(1);
    let entry = Content::new(5).with_payload(b"a\0\xff").expiring_at(client.now().await.unwrap() + hour);
    let apply =
        async |op: Op| until("it applies", async || client.apply(chunk, op.clone()).await.is_applied()).await;
    apply(Op::set(object, entry)).await;
    for gateway in &cluster.gateways {
        let servers = Servers::new(&gateway.url()).unwrap();
        until("the gateway listens", async || servers.status().await.is_ok()).await;
    }

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    program.arg(cluster.player_urls.join(","));
    program.arg(token::for_player(SECRET.as_bytes(), "bob", None, None, hour).unwrap());
    program.args([silent.local_addr().unwrap().to_string(), free_address()].map(|at| format!("ws://{at}")));
    let mut program = program.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut wishes = BufReader::new(program.stdout.take().unwrap()).lines();
    assert_eq!(wishes.next_line().await.unwrap().as_deref(), Some("clear the entry"));
    apply(Op::clear(object)).await;
    assert_eq!(wishes.next_line().await.unwrap().as_deref(), Some("kill the gateway"));
    cluster.gateways[0].kill();
    assert!(program.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_c_program_plays_with_the_static_library() {
    let folder = TempDir::new().unwrap();
    let (program, strict) = (folder.path().join("play"), ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]);
    let mut compiler = Command::new("cc");
    compiler.current_dir(format!("{CLIENTS}/c")).args(strict).args(["-std=c11", "-Iinclude", "tests/play.c"]);
    compiler.arg(libraries().join(STATIC_LIBRARY)).args(["-lm", "-Wl,--gc-sections", "-o"]);
    build(compiler.arg(&program)).await;
    play(&mut Command::new(program)).await;
}

#[tokio::test]
async fn a_csharp_program_plays_with_the_shared_library() {
    let (folder, tests) = (TempDir::new().unwrap(), format!("{CLIENTS}/csharp/Tests~"));
    let dotnet = || {
        let mut dotnet = Command::new("dotnet");
        dotnet.env("DOTNET_CLI_HOME", folder.path()).env("LD_LIBRARY_PATH", libraries());
        dotnet.env("DOTNET_CLI_TELEMETRY_OPTOUT", "1").env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1");
        dotnet
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
            .env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "0");
        dotnet
    };
    let offline = format!("-p:CustomAfterMicrosoftCommonProps={tests}/Offline.props");
    let arguments = ["build", &tests, &offline, "--disable-build-servers", "--artifacts-path"];
    build(dotnet().args(arguments).arg(folder.path())).await;
    play(dotnet().arg(folder.path().join("bin/Play/debug/Play.dll"))).await;
}

/// As the C library does with each input.
#[tokio::test]
async fn a_player_whose_reads_keep_being_cancelled_notices_silence_and_resumes_over_a_slow_link() {
    let dev = dev().await;
    let proxy = Proxy::to(dev.player_urls[0].trim_start_matches("ws://")).await;
    let mut player = Player::join(&format!("ws://{}", proxy.address), Login::guest("ada")).await.unwrap();
    proxy.delay(Way::Both, Duration::from_millis(50));
    proxy.discard_on_open_connections(Way::Both);
    let input = player.send(&leasehold_demo::Input::Say("hello".into())).await.unwrap();
    until("its input is committed", async || {
        if let Ok(read) = tokio::time::timeout(Duration::from_millis(5), player.next()).await {
            read.unwrap();
        }
        player.scene().committed >= input
    })
    .await;
}

/// Unity ignores a file of a fetched package that has no `.meta` file.
#[test]
fn all_that_unity_sees_has_a_meta_file_with_an_id_of_its_own() {
    let (mut folders, mut ids) = (vec![Path::new(CLIENTS).join("csharp")], Set::default());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, name) = (entry.path(), entry.file_name().into_string().unwrap());
            if name.ends_with(".meta") {
                assert!(path.with_extension("").exists(), "{name} describes nothing");
            } else if !name.starts_with('.') && !name.ends_with('~') {
                let meta = fs::read_to_string(path.with_added_extension("meta")).expect(&name);
                let id = meta.lines().find_map(|line| line.strip_prefix("guid: ")).unwrap();
                assert!(id.len() == 32 && ids.insert(id.to_owned()), "{name}");
                folders.extend(path.is_dir().then_some(path));
            }
        }
    }
}
