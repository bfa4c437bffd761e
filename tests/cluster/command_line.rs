use std::process::Stdio;

use leasehold_tests::{Cluster, free_address, until};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::{BINARY, dev};

/// The exit status, and the lines of `--json`.
pub async fn run(world: &Cluster, line: &str) -> (i32, Vec<Value>) {
    let output = world.command(&line.split(' ').collect::<Vec<_>>()).arg("--json").output().await.unwrap();
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap);
    (output.status.code().unwrap(), lines.collect())
}

async fn outcome(world: &Cluster, line: &str) -> (i32, String) {
    let (status, lines) = run(world, line).await;
    (status, lines[0]["outcome"].as_str().unwrap().to_owned())
}

#[tokio::test]
async fn state_commands_print_the_documented_fields_and_exit_statuses() {
    let dev = dev().await;
    assert_eq!(run(&dev, "state get -3,4 9").await, (0, vec![json!({ "outcome": "read", "entry": null })]));
    let (_, set) = run(&dev, "state set -3,4 9 5 --payload hi --ttl 10m").await;
    let entry = &set[0]["entry"];
    assert_eq!((&entry["value"], &entry["payload"]), (&json!(5), &json!("aGk=")));
    let expires_at: u64 = entry["expires_at_ms"].as_str().unwrap().parse().unwrap();
    assert!((480_000..=601_000).contains(&(expires_at - dev.client().now().await.unwrap().0)));
    assert_eq!(
        run(&dev, "state list overworld/-3,4").await,
        (0, vec![json!({ "object": "9", "entry": entry })])
    );

    let conflict = json!({ "outcome": "conflict", "entry": entry });
    assert_eq!(run(&dev, "state cas -3,4 9 --expect none --to 1").await, (3, vec![conflict]));
    let by_version =
        format!("state cas -3,4 9 --expect-version {} --to 4", entry["version"].as_str().unwrap());
    assert_eq!(outcome(&dev, &by_version).await, (0, "applied".into()));
    assert_eq!(outcome(&dev, "state cas -3,4 9 --expect 4 --to none").await, (0, "applied".into()));
    assert_eq!(outcome(&dev, "state clear -3,4 9").await, (0, "applied".into()));
    assert_eq!(
        outcome(&dev, &format!("state set 0,0 1 1 --payload {}", "x".repeat(4097))).await,
        (1, "rejected".into())
    );
    for wrong in
        ["state get 1.5,2 1", "state cas 0,0 1 --to 1", "state cas 0,0 1 --expect 1 --to none --ttl 1s"]
    {
        assert_eq!(run(&dev, wrong).await, (2, vec![]));
    }

    let mut watch = dev.command(&["state", "watch", "-3,4"]);
    let (_, set) = run(&dev, "state set -3,4 1 1").await;
    let mut watch = watch.env("LEASEHOLD_JSON", "1").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut next =
        async || serde_json::from_str::<Value>(&lines.next_line().await.unwrap().unwrap()).unwrap();
    assert_eq!(next().await, json!({ "kind": "set", "object": "1", "entry": set[0]["entry"] }));
    run(&dev, "state clear -3,4 1").await;
    assert_eq!(next().await, json!({ "kind": "cleared", "object": "1", "entry": null }));

    let (_, status) = run(&dev, "status").await;
    assert_eq!(
        (&status[0]["leader"], &status[0]["workers"][1]["name"]),
        (&json!("coordinator"), &json!("worker-2"))
    );
    let (_, leases) = run(&dev, "leases").await;
    assert!(leases.iter().any(|lease| lease["unit"] == "overworld/-3,4" && lease["epoch"].is_string()));
}

#[tokio::test]
async fn apply_keeps_order_and_names_bad_lines() {
    let dev = dev().await;
    let mut text =
        String::from("\u{feff}{\"op\": \"set\", \"chunk\": \"0,0\", \"object\": 3, \"value\": 0}\r\n\r\n");
    for value in 0..10_000 {
        text += &format!(
            "{}\r\n",
            json!({ "op": "cas", "chunk": "0,0", "object": "3", "expect": value, "to": value + 1 })
        );
    }
    text += "{\"op\": \"got\"\n{\"op\": \"get\", \"chunk\": \"0,0\", \"object\": 3}";
    std::fs::write(dev.path("ops.jsonl"), text).unwrap();
    let (status, results) = run(&dev, &format!("state apply {}", dev.path("ops.jsonl"))).await;
    assert_eq!((status, results.len()), (1, 10_003));
    assert!(
        (0..=10_000)
            .all(|index| results[index]["outcome"] == "applied" && results[index]["entry"]["value"] == index)
    );
    assert!(results[10_001]["reason"].as_str().unwrap().starts_with("line 10003: it is not one JSON object"));
    assert_eq!(results[10_002]["entry"]["value"], 10_000);

    let mut apply =
        dev.command(&["state", "apply"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = apply.stdin.take().unwrap();
    input
        .write_all(b"{\"op\": \"cas\", \"chunk\": \"0,0\", \"object\": 3, \"expect\": null, \"to\": 1}\n")
        .await
        .unwrap();
    let before_the_input_ends =
        BufReader::new(apply.stdout.take().unwrap()).lines().next_line().await.unwrap();
    assert!(before_the_input_ends.unwrap().starts_with("conflict: value 10000"));
    drop(input);
    assert!(apply.wait().await.unwrap().success());
}

#[tokio::test]
async fn bench_cas_measures_and_cleans_up() {
    let dev = dev().await;
    let (status, figures) = run(&dev, "bench cas --in-flight 64 --seconds 1").await;
    assert!(status == 0 && figures[0]["applied"].as_u64() > Some(0) && figures[0]["conflicts"] == 0);
    dev.await_status("its space is gone", |status| status.store == Some(Default::default())).await;
}

#[tokio::test]
async fn a_role_that_cannot_start_says_why() {
    let dev = dev().await;
    let (data, taken) = (dev.path("data"), &dev.gateways[0].address);
    for (listen, cause) in [
        ("0.0.0.0:0", "needs credentials"),
        (taken, "the port is taken; stop the process that has it, or choose another --listen"),
        ("127.0.0.1:0", "another process is using it; stop that process, or choose another --data folder"),
    ] {
        let output = std::process::Command::new(BINARY)
            .args(["store", "--data", &data, "--listen", listen])
            .output()
            .unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn a_role_that_cannot_reach_etcd_says_what_to_do_and_waits() {
    let (dev, etcd) = (dev().await, format!("http://{}", free_address()));
    let arguments = ["gateway", "--etcd", &etcd, "--listen", "127.0.0.1:0", "--api-listen", "127.0.0.1:0"];
    let mut gateway = dev.spawn("lonely", "", &arguments);
    let advice =
        format!("etcd does not answer at {etcd}, and this role waits for it; start it, or correct --etcd");
    until("it says what to do", async || gateway.log().contains(&advice)).await;
    assert!(gateway.terminate().await.success());
}

#[tokio::test]
async fn a_command_says_what_to_do_only_if_no_world_answers() {
    let dev = dev().await;
    let is_advised = async |line: &str, server: &str| {
        let mut command = tokio::process::Command::new(BINARY);
        command.args(line.split(' ')).args(["--server", server]).current_dir(dev.path(""));
        let output = command.output().await.unwrap();
        assert_eq!(output.status.code(), Some(1), "{line}");
        let advice = format!("no world answers at {server}; start one with `dev`, or set --server");
        String::from_utf8(output.stderr).unwrap().contains(&advice)
    };
    let nowhere = format!("http://{}", free_address());
    let lines = ["status", "state get 0,0 1", "state list 0,0", "state watch 0,0", "backup file", "export"];
    assert_eq!(futures::future::join_all(lines.map(|line| is_advised(line, &nowhere))).await, [true; 6]);
    assert!(is_advised("status", &dev.player_urls[0].replace("ws:", "http:")).await);
    assert!(!is_advised("drain nobody", &dev.urls()).await);
    assert!(!is_advised(&format!("state set 0,0 1 1 --payload {}", "x".repeat(4097)), &dev.urls()).await);
}

#[tokio::test]
async fn entries_are_listed_for_people_as_a_table() {
    let dev = dev().await;
    run(&dev, "state set 9,9 3 5 --payload \u{1b}[2J").await;
    run(&dev, "state set 9,9 40 6").await;
    let listed = dev.command(&["state", "list", "9,9"]).output().await.unwrap().stdout;
    let listed = String::from_utf8(listed).unwrap();
    let rows = Vec::from_iter(listed.lines().map(|row| Vec::from_iter(row.split_whitespace())));
    assert_eq!(rows[0], ["OBJECT", "VALUE", "VERSION", "EXPIRES", "PAYLOAD"]);
    assert_eq!(
        (&rows[1][..2], rows[1][3], &rows[2][..2]),
        (&["3", "5"][..], r#""\u{1b}[2J""#, &["40", "6"][..])
    );
}

#[test]
fn help_and_completions_go_by_the_name_of_the_games_binary() {
    let script = r#"
        "$0" state cas --help
        source <("$0" completions bash)
        read -ra registered <<< "$(complete -p leasehold-under-test)"
        COMP_WORDS=(leasehold-under-test state wa) COMP_CWORD=2
        "${registered[-2]}" leasehold-under-test wa state
        echo "completed: ${COMPREPLY[*]}""#;
    let output = std::process::Command::new("bash").args(["-ec", script, BINARY]).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(said.contains("Examples:\n  leasehold-under-test state cas -3,4 9 --expect none"), "{said}");
    assert!(said.ends_with("completed: watch\n"), "{said}");
}
