//! Entities cross between workers.

use std::time::Duration;

use leasehold_client::{ChunkId, EntityId, Outcome, Scene, SceneEvent};
use leasehold_cluster::directory::SESSION_LIFETIME;
use leasehold_proto::MAX_TIMEOUT;
use leasehold_tests::{
    eventually, until,
    yard::{Command, MINE, NOTES},
};
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    REGION, after, at, audit_entities, diaries, handovers, in_time, join,
    load::{Shuttles, track},
    short_or_full, simulate, spawn, worker_border, yard,
};
use crate::{cluster, playing};

#[derive(Clone, Copy)]
enum Fault {
    ShortPause,
    LongPause,
    Kill,
}

#[tokio::test]
async fn shuttles_and_their_ore_are_conserved_while_either_side_of_a_border_is_paused_or_killed() {
    let (mut cluster, count) = (cluster(yard(3)).await, short_or_full(100, 1000));
    let (shuttles, mut crossed) = (Shuttles::start(&cluster, count).await, 0);
    for fault in [Fault::ShortPause, Fault::LongPause, Fault::Kill].repeat(short_or_full(1, 4)) {
        for side in 0..2 {
            let worker = worker_border(&cluster, &track()).await.1[side];
            crossed = crossed.max(handovers(&cluster).await);
            match fault {
                Fault::ShortPause => {
                    cluster.workers[worker].freeze();
                    sleep(SESSION_LIFETIME / 3).await;
                    cluster.workers[worker].thaw();
                }
                Fault::LongPause => {
                    let end = Instant::now() + SESSION_LIFETIME + Duration::from_millis(500);
                    cluster.workers[worker].freeze();
                    shuttles.advance(&cluster).await;
                    sleep_until(end).await;
                    cluster.workers[worker].thaw();
                }
                Fault::Kill => cluster.workers[worker].restart(),
            }
            audit_entities(&cluster, count).await;
            shuttles.advance(&cluster).await;
            audit_entities(&cluster, count).await;
        }
    }
    assert!(crossed > count as u64 / 2, "{crossed}");
    shuttles.finish(&cluster).await;

    let expected = serde_json::json!({ "ok": true, "entities": count, "in_transit": 0, "in_escrow": 0, "parked": 0, "problems": [] });
    // One that has stopped just past a border may be yet to cross.
    let report = eventually("none is in transit", async || {
        let audit = cluster.command(&["audit", "--json"]).output().await.unwrap();
        let report: serde_json::Value = serde_json::from_slice(&audit.stdout).unwrap();
        (report["in_transit"] == 0).then_some(report)
    })
    .await;
    assert_eq!(report, expected);
}

fn things(scene: &Scene) -> Vec<EntityId> {
    scene.entities.values().filter(|seen| seen.kind == "thing").map(|seen| seen.id).collect()
}

#[tokio::test]
async fn an_entity_that_paces_over_a_worker_border_keeps_all_it_has_and_is_seen_once_throughout() {
    let cluster = cluster(yard(2)).await;
    let line = Vec::from_iter((-1..=1).map(|x| ChunkId::overworld(x, 0)));
    // So few are split between the workers, and stay so when the watcher's chunks join them.
    let (scope, _demand) = simulate(&cluster, line.clone()).await;
    let mut watcher = join(&cluster.player_urls[0], "watcher").await;
    let no_moves = scope.barrier(REGION).await.unwrap();
    let border = f64::from(worker_border(&cluster, &line).await.0.x + 1) * 16.0;
    let pace = Command::Pace { west: border - 6.0, east: border + 6.0, speed: 30.0 };
    watcher.send(&spawn(at(border - 6.0, 3.0), [Command::Ore(7), pace])).await.unwrap();
    playing::until(&mut watcher, |scene| !things(scene).is_empty()).await;
    let (id, legs) = (things(watcher.scene())[0], short_or_full(6, 100));

    let mut expected = vec!["spawned".to_owned()];
    for leg in 0..legs {
        // It is due about three crossings later.
        watcher.send(&after(1200 + leg, Command::note(leg)).to(id)).await.unwrap();
        expected.push(leg.to_string());
        let towards = if leg % 2 == 0 { 1.0 } else { -1.0 };
        let cross = async {
            while (watcher.scene().entities[&id].pose.position().x - border) * towards < 3.0 {
                let events = watcher.next().await.unwrap();
                assert!(
                    !events.contains(&SceneEvent::Left(id)) && !events.contains(&SceneEvent::Entered(id))
                );
                assert_eq!(things(watcher.scene()), [id]);
            }
        };
        in_time("it has crossed", cross).await;
    }
    until("all timers have fired", async || diaries(&cluster).await[&id].notes.len() >= expected.len()).await;
    let mut diary = diaries(&cluster).await.swap_remove(&id).unwrap();
    diary.notes[1..].sort_by_key(|note| note.parse::<u64>().ok());
    assert_eq!((diary.notes, diary.ore), (expected, 7));
    drop(no_moves);
    // The game would have noted a despawn there.
    assert_eq!(
        cluster.servers().with_timeout(MAX_TIMEOUT).client().get(MINE, NOTES).await,
        Outcome::Read(None)
    );
    assert!(handovers(&cluster).await >= legs - 1);
    audit_entities(&cluster, 2).await;
}
