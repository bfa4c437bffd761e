//! Regions on real processes.

use std::process::Stdio;

use leasehold_client::{Capabilities, ChunkId, Name, Need, Readiness};
use leasehold_demo::TREASURY;
use leasehold_tests::{Cluster, Shape, gear::Gearbox, until, yard};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::{BINARY, command_line::run, dev};

/// A command that goes on running, and its first line.
async fn hold(world: &Cluster, line: &str) -> (Child, Value) {
    let mut command = world.command(&Vec::from_iter(line.split(' ')));
    let mut child = command.arg("--json").stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
    (child, serde_json::from_str(&line).unwrap())
}

async fn await_tiers(world: &Cluster, expected: [&str; 3]) {
    until(&format!("the regions are at {expected:?}"), async || {
        let lines = run(world, "regions").await.1;
        lines.len() == 3
            && lines
                .iter()
                .zip(expected)
                .all(|(line, tier)| line["desired"] == tier && line["committed"] == tier)
    })
    .await;
}

#[tokio::test]
async fn the_demos_castle_holds_its_mine_for_as_long_as_the_command_runs() {
    let dev = dev().await;
    let (mut castle, line) = hold(&dev, "demand castle --tier enterable").await;
    assert_eq!(line["readiness"], "ready");
    let (mut corner, _) = hold(&dev, "demand wilderness --tier full --chunk -3,4").await;
    await_tiers(&dev, ["full", "enterable", "background"]).await;
    let mine = &run(&dev, "regions mine").await.1[0];
    assert_eq!((&mine["region"], &mine["demands"][0]["owner"]), (&json!("mine"), &json!("a rule of castle")));
    let slots = &run(&dev, "regions castle").await.1[0]["units"][1]["nodes"];
    let slots = Vec::from_iter(slots.as_array().unwrap().iter().map(|node| node["slot"].as_str().unwrap()));
    assert_eq!(slots, ["content", "watch", "collision", "rounds", "simulation", "replication"]);
    until("the guards walk their rounds", async || {
        let entities = run(&dev, "entities").await.1;
        let guards = Vec::from_iter(entities.iter().filter(|entity| entity["kind"] == "guard"));
        guards.len() == 3
            && guards.iter().any(|guard| (guard["position"][0].as_f64().unwrap() - 224.0).abs() > 11.0)
    })
    .await;
    until("the mine has sent ore", async || dev.client().get(TREASURY.0, TREASURY.1).await.entry().is_some())
        .await;

    assert_eq!(
        run(&dev, "regions retry castle").await,
        (0, vec![json!({ "retried": 0, "beyond_retry": 0 })])
    );
    let (mut barrier, line) = hold(&dev, "regions barrier castle").await;
    assert_eq!((line, run(&dev, "regions retry castle").await.0), (json!({ "barrier": "held" }), 1));
    let (status, lines) = run(&dev, "demand castle --capability full --timeout 300ms").await;
    assert_eq!((status, &lines[0]["readiness"]), (1, &json!("cancelled")));
    for child in [&mut barrier, &mut castle, &mut corner] {
        child.kill().await.unwrap();
    }
    await_tiers(&dev, ["off"; 3]).await;

    for (line, expected) in [
        ("demand wilderness --tier full", "has no edge"),
        ("demand castle --tier full --chunk 3,0 --chunk 0,0", "overworld/0,0 belongs to \"wilderness\""),
        ("demand castle --tier high", "its tiers are off, represented, background, enterable, full"),
        ("demand castle --capability demo.fog", "has no tier with demo.fog"),
        ("demand moon --tier full", "no region named \"moon\""),
        ("regions moon", "no region named \"moon\""),
    ] {
        let output = dev.command(&Vec::from_iter(line.split(' '))).output().await.unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn world_check_gives_every_fault_with_its_file_and_line() {
    let check = async |arguments: &[&str]| {
        let output = Command::new(BINARY).args(["world", "check"]).args(arguments).output().await.unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(check(&[]).await.0, 0);
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    std::fs::write(path, "tick_hz = 0\n\ndefault_profile = \"plush\"\n").unwrap();
    let expected = format!(
        "{path}:1: tick_hz is 0, and must be from 1 to 120\n{path}:3: there is no profile with the id \"plush\"\n"
    );
    assert_eq!(check(&[path]).await, (1, expected));
    let report: Value = serde_json::from_str(&check(&["--world", path, "--json"]).await.1).unwrap();
    assert_eq!((&report["ok"], &report["faults"][1]["line"]), (&json!(false), &json!(3)));
}

fn write_world(gears: &Gearbox) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, gears.world_file()).unwrap();
    file
}

#[tokio::test]
async fn a_transition_ends_well_after_its_targets_worker_and_the_leader_are_killed() {
    let gears = Gearbox::default();
    let file = write_world(&gears);
    let environment =
        vec![(yard::VARIABLE, "1".into()), ("LEASEHOLD_WORLD", file.path().to_str().unwrap().into())];
    let mut cluster =
        crate::cluster(Shape { coordinators: 2, workers: 3, environment, ..Shape::default() }).await;
    gears.set("stall mine gear", true);
    let scope = cluster.servers().scope("a test").await.unwrap();
    let demand = scope.demand(Need::new(Name::new("castle"), Capabilities::FULL)).await.unwrap();
    until("the mine is being prepared", async || gears.places("prepare mine").len() >= 4).await;

    let (holder, leader) = (cluster.holder(ChunkId::overworld(70, 0)).await, cluster.leader().await);
    cluster.workers[holder].kill();
    cluster.coordinators[leader].kill();
    until("another prepares that chunk", async || {
        gears.places("prepare mine gear overworld/70,0").len() >= 2
    })
    .await;
    assert_eq!((demand.revision().readiness(), gears.places("prepare castle")), (Readiness::Pending, vec![]));
    gears.set("stall mine gear", false);
    assert_eq!(demand.revision().wait().await, Readiness::Ready);
    assert!(gears.places("commit mine")[3] < gears.places("prepare castle")[0]);
    let units = cluster.servers().regions(None, true).await.unwrap().units;
    assert!(
        units.len() == 10
            && units.iter().all(|unit| unit.desired == if unit.region == "mine" { "slow" } else { "top" }),
        "{units:?}"
    );

    drop(demand);
    cluster
        .await_status("nothing is held", |status| status.store.is_some_and(|store| store.claims == 0))
        .await;
    until("all is cleaned up", async || gears.places("clean").len() >= gears.places("commit").len()).await;
    for chunk in ["70,0", "70,1", "71,0", "71,1"] {
        assert!(
            gears.places("clean castle").last()
                < gears.places(&format!("clean mine gear overworld/{chunk}")).last()
        );
    }
}

#[tokio::test]
async fn a_world_file_is_not_rolled_out_to_a_worker_that_cannot_run_it() {
    let mut cluster = crate::cluster(Shape { coordinators: 1, workers: 1, ..Shape::default() }).await;
    let gears = Gearbox::default();
    let file = write_world(&gears);
    std::fs::write(&file, gears.world_file().replace("chunk_size = 16", "seed = 2027")).unwrap();
    cluster.environment.push((yard::VARIABLE, "1".into()));
    let newer =
        cluster.member("coordinator", 1, &cluster.etcd.urls(), &["--world", file.path().to_str().unwrap()]);
    std::mem::replace(&mut cluster.coordinators[0], newer).terminate().await;
    let is_held_up =
        |hindrance: &String| hindrance.starts_with("worker-0 cannot run") && hindrance.contains("\"gear\"");
    let before =
        cluster.await_status("it is held up", |status| status.rollout.as_ref().is_some_and(is_held_up)).await;

    cluster.workers[0].terminate().await;
    cluster.await_status("it is in force", |status| ![&before.edition, ""].contains(&&*status.edition)).await;
    cluster.workers[0].restart();
    assert_eq!(cluster.workers[0].exit().await.code(), Some(1));
    assert!(cluster.workers[0].log().contains("this build cannot run the world file that is in force"));
}
