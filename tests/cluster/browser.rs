use std::process::Stdio;

use leasehold_tests::{Cluster, Shape};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

use crate::cluster;

/// The play and its assertions are in the script, which bounds each of its waits.
fn play(script: &str, cluster: &Cluster) -> Child {
    Command::new("node")
        .args(["--import", "tsx", script, &cluster.player_urls[0].replacen("ws", "http", 1)])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../demo/web"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("node starts; `cargo xtask test` installs what the tests need")
}

#[tokio::test]
async fn a_player_walks_through_a_door_sleeps_the_night_away_and_founds_a_settlement() {
    let cluster = cluster(Shape::default()).await;
    assert!(play("test/sleep-and-found.ts", &cluster).wait().await.unwrap().success());
}

#[tokio::test]
async fn two_players_mine_trade_cross_a_border_and_outlive_a_worker() {
    let mut cluster = cluster(Shape::default()).await;
    let mut script = play("test/two-players.ts", &cluster);
    let mut requests = BufReader::new(script.stdout.take().unwrap()).lines();
    let mut answers = script.stdin.take().unwrap();

    let request = requests.next_line().await.unwrap().expect("the script gets as far as the kill");
    let chunk = request.strip_prefix("kill the holder of ").expect("the script asks for a kill");
    let holder = cluster.holder(chunk.parse().unwrap()).await;
    cluster.workers[holder].kill();
    answers.write_all(b"killed\n").await.unwrap();
    drop(answers);

    assert!(script.wait().await.unwrap().success(), "play did not go on after the kill");
}
