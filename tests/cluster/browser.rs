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
