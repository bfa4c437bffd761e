//! The Python example, with stubs made as the manual says, against a world that asks for tokens.

use std::{path::Path, process::Stdio, time::Duration};

use futures::future::join_all;
use leasehold_client::{
    ChunkId, Login, ObjectId, Player,
    token::{self, Clearance},
};
use leasehold_tests::PATIENCE;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::timeout,
};

use crate::security::{API_SECRET, JWT_SECRET, guarded_dev, servers};

const HOUR: Duration = Duration::from_secs(3600);
const CHUNK: ChunkId = ChunkId::overworld(-3, 4);

fn python() -> Command {
    let mut command = Command::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("../tools/python/bin/python"));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).kill_on_drop(true);
    command
}

/// What it printed, or else its complaint.
async fn run(mut command: Command) -> Result<String, String> {
    let output = timeout(PATIENCE, command.output()).await.unwrap();
    let output = output.expect("Python starts; `cargo xtask test` installs what the tests need");
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[tokio::test]
async fn a_back_end_in_python_adds_grants_once_and_watches() {
    let (stubs, mut generate) = (tempfile::tempdir().unwrap(), python());
    generate.args(["-m", "grpc_tools.protoc", "-Iproto", "leasehold/v1/world.proto"]);
    generate.args(
        ["python", "pyi", "grpc_python"].map(|kind| format!("--{kind}_out={}", stubs.path().display())),
    );
    run(generate).await.unwrap();
    let dev = guarded_dev().await;
    let backend = |access, line: &str| {
        let mut command = python();
        command.args(["examples/python/backend.py", "--server", &dev.urls()]).args(line.split(' '));
        command.env("LEASEHOLD_TOKEN", token::for_api(API_SECRET.as_bytes(), access, HOUR).unwrap());
        command.env("PYTHONPATH", stubs.path());
        command
    };
    let write = async |line| run(backend(Clearance::Write, line)).await;

    let client = servers(&dev, Clearance::Write).client();
    assert!(client.set(CHUNK, ObjectId(1), 7).await.is_applied());
    let mut watch = backend(Clearance::Read, "watch overworld/-3,4").stdout(Stdio::piped()).spawn().unwrap();
    let mut seen = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut next_seen = async || timeout(PATIENCE, seen.next_line()).await.unwrap().unwrap().unwrap();
    assert_eq!(next_seen().await, r#"{"1": 7}"#);

    // Each first guesses that the object is untouched, so all but one meet a conflict.
    let sums = join_all(["add overworld/-3,4 9 2"; 4].map(&write)).await;
    let mut sums = Vec::from_iter(sums.into_iter().map(Result::unwrap));
    sums.sort();
    assert_eq!(sums, ["2", "4", "6", "8"]);
    assert_eq!(client.get(CHUNK, ObjectId(9)).await.entry().unwrap().value, 8);
    assert!(client.clear(CHUNK, ObjectId(1)).await.is_applied());
    while next_seen().await != r#"{"9": 8}"# {}

    let for_ada = token::for_player(JWT_SECRET.as_bytes(), "Ada", None, None, HOUR).unwrap();
    let _ada = Player::join(&dev.player_urls[0], Login::token(for_ada)).await.unwrap();
    for (line, ore) in [("grant Ada 5 order-1", 5), ("grant Ada 5 order-1", 5), ("grant Ada 5 order-2", 10)] {
        assert_eq!(write(line).await, Ok(format!(r#"{{"ore": {ore}}}"#)));
    }
    let refusal = write("grant Ada 6 order-1").await.unwrap_err();
    assert!(refusal.contains("key"), "{refusal}");
    assert_eq!(
        run(backend(Clearance::Read, "add 0,0 9 1")).await.unwrap_err(),
        "PERMISSION_DENIED: this needs a token with --access write"
    );
}
