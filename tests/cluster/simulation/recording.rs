//! The frames that both the Rust and the TypeScript client are tested against.

use base64::{Engine, prelude::BASE64_STANDARD};
use leasehold::{ChunkId, DVec3, ObjectId, Op, Space};
use leasehold_client::{Scene, SceneEvent};
use leasehold_proto::v1::PlayerFrame;
use leasehold_testkit::simulate;
use leasehold_tests::yard::{Command, Yard};
use prost::Message;
use serde_json::{Map, Value, json};

use super::{World, at, pass, spawn};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../clients/recorded/session.jsonl");

fn after_frame(scene: &mut Scene, frame: &[u8]) -> Value {
    let parsed = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let events = scene.apply(PlayerFrame::decode(frame).unwrap()).unwrap();
    let events = Vec::from_iter(
        events
            .iter()
            .filter_map(|event| if let SceneEvent::Game(json) = event { Some(parsed(json)) } else { None }),
    );
    let mut entities = Vec::from_iter(scene.entities.values());
    entities.sort_by_key(|seen| seen.id);
    let entities = Vec::from_iter(entities.into_iter().map(|seen| {
        let ([x, y, z], heading) = (seen.pose.at, seen.pose.heading);
        json!({ "id": seen.id, "kind": seen.kind, "x": x, "y": y, "z": z, "heading": heading, "public": parsed(&seen.public_json), "player": seen.player })
    }));
    let values = |chunk: &leasehold_client::SeenChunk| {
        Map::from_iter(chunk.entries.iter().map(|(object, entry)| (object.to_string(), entry.value.into())))
    };
    let chunks =
        Map::from_iter(scene.chunks.iter().map(|(id, chunk)| (id.to_string(), values(chunk).into())));
    let (applied, committed) = (scene.applied.to_string(), scene.committed.to_string());
    json!({ "entities": entities, "applied": applied, "committed": committed, "private": scene.private_json.as_deref().map(parsed), "events": events, "chunks": chunks })
}

fn record() -> String {
    let frames = simulate(Yard, 0, async |cluster| {
        let mut world = World::start(cluster, 2).await;
        let (home, object) = (ChunkId::overworld(0, 0), ObjectId(u64::MAX));
        let mut player = world.join("Zoë <b>").await;
        let relabel = Command::After { ms: 300, wakes: false, then: Command::Label("\"new\"".into()).into() };
        let end = Command::After { ms: 900, wakes: false, then: Command::Despawn.into() };
        player.send(&spawn(
            at(-3.0, -3.0),
            Command::All(vec![Command::Walk(DVec3::new(-9.0, 2.0, 4.0)), relabel, end]),
        ));
        player.send(&Command::All(vec![Command::Walk(DVec3::X * 20.0), Command::Shout(at(8.0, 8.0), 9.0)]));
        assert!(world.apply(home, Op::set(object, 4)).await.is_applied());
        pass(&mut player, 1).await;
        world.replace_worker(0).crash();
        player.send(&Command::All(vec![Command::Walk(DVec3::ZERO), spawn(at(20.0, 3.0), Command::Ore(1))]));
        assert!(world.apply(home, Op::clear(object)).await.is_applied());
        pass(&mut player, 1).await;
        player.send(&Command::Teleport(Space::Overworld, at(-900_000_000.0, 8.0)));
        pass(&mut player, 2).await;
        player.frames
    });
    let mut scene = Scene::default();
    frames
        .iter()
        .map(|frame| {
            format!(
                "{}\n",
                json!({ "frame": BASE64_STANDARD.encode(frame), "expect": after_frame(&mut scene, frame) })
            )
        })
        .collect()
}

/// `LEASEHOLD_TEST_RECORD=1` records them anew, for when the protocol has grown.
#[test]
fn the_rust_client_reads_the_recorded_frames_as_expected() {
    if std::env::var_os("LEASEHOLD_TEST_RECORD").is_some() {
        std::fs::write(FILE, record()).unwrap();
    }
    let (mut scene, recorded) = (Scene::default(), std::fs::read_to_string(FILE).unwrap());
    for line in recorded.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        assert_eq!(
            after_frame(&mut scene, &BASE64_STANDARD.decode(line["frame"].as_str().unwrap()).unwrap()),
            line["expect"]
        );
    }
    assert_eq!((scene.avatar().unwrap().pose.position(), scene.committed), (at(-900_000_000.0, 8.0), 4));
}
