//! Valid input for each target.

use std::{fs, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use leasehold_client::Area;
use leasehold_cluster::{
    Delta,
    links::{ChunkFrame, Feed, FrameContent, Report, Uplink},
};
use leasehold_proto::{
    Packer,
    exchange::{AnswersWriter, BatchWriter, Fate, Request, SenderId, Sequence},
    frame, pack,
    v1::{self, player_message::Kind},
};
use leasehold_store::{
    Call, Checkpoint, Commit, Item, Reply, StoreError,
    contents::{Part, read_unit},
    format::{FORMAT_VERSION, RecordWriter},
};
use leasehold_world::{
    Capabilities, Content, DVec3, Doc, EntityId, Entry, EntryEvent, Epoch, Expect, GatewayId, Name, ObjectId,
    Op, Rejection, Seat, Space, Transaction, UtcMillis, Verdict, Version, WorldTime,
    broadcast::Broadcast,
    calendar::Calendar,
    demand::{Ask, AskId, Need, Wish},
    fidelity::{Progress, Tier},
    news::{ChunkNews, Gone, NearEvent, Sighting},
    player::{Act, Dismissal, OwnNews, PlayerCall},
    stored::Key,
};
use prost::Message;
use serde::Serialize;

use super::{fixtures, targets::HOME};

const OBJECT: ObjectId = ObjectId(7);
const LETTER: &str = r#"{"to": ["cave/1,2", 0.5], "enclosed": [{"to": null, "enclosed": []}]}"#;
pub const WORLD: &str = include_str!("world.toml");
pub const LINES: &str = include_str!("lines.jsonl");

pub fn of(target: &str) -> Vec<Vec<u8>> {
    let texts = |texts: &[&str]| texts.iter().map(|text| text.as_bytes().into()).collect();
    let unclosed = |bytes: &[u8]| bytes[..bytes.len() - 4].to_vec();
    match target {
        "player_frames" => vec![player_frames()],
        "watch_frames" => {
            let events = [(OBJECT, EntryEvent::Set(entry())), (ObjectId(1), EntryEvent::Cleared)];
            let snapshot = frame::snapshot(HOME, Version(3), [(OBJECT, &entry())].into_iter());
            vec![[snapshot, frame::changes(HOME, Version(4), &events), frame::forgotten(HOME)].concat()]
        }
        "player_messages" => {
            let circle = Area::Circle { space: Space::Overworld, x: 1.5, z: -70.0, radius: 100.0 };
            [player_messages(), vec![v1::Interest::from(circle).encode_to_vec()]].concat()
        }
        "game_values" => texts(&[LETTER]),
        "api_requests" => api_requests(),
        "batches" => vec![batch(&ops())],
        "answers" => vec![answers()],
        "role_messages" => role_messages(),
        "journal" => {
            let mut record = RecordWriter::default();
            record.write(HOME.into(), Epoch(1), &Key::Entry(OBJECT), Some(&entry()));
            record.write(HOME.into(), Epoch(1), &Key::Desk, None::<&()>);
            record.write(HOME.into(), Epoch(2), &Key::Time, Some(&1));
            vec![unclosed(&record.finish().unwrap())]
        }
        "checkpoint" => images().iter().map(|image| unclosed(image)).collect(),
        "parcel" => {
            let body = |item| match item {
                Item::Parcel(_, envelope) | Item::Parked(_, envelope, _) => Some(unclosed(&envelope.body)),
                _ => None,
            };
            stored().into_iter().filter_map(body).collect()
        }
        "backup" => vec![fs::read(fixtures::backup_file(FORMAT_VERSION)).unwrap()],
        "world_file" => texts(&[WORLD, "chunk_size = 16\n"]),
        "apply_lines" => LINES.lines().chain([LINES]).map(Vec::from).collect(),
        "ids" => texts(&[
            "-3,4",
            "cave/3,-2",
            "scratch-7/0,0",
            "house.7/0,0",
            "region/castle",
            "instance/house.7",
            "record/guild/ravens",
            "job/7",
            "physics/house.7",
            "call/00112233445566778899aabbccddeeff",
            "mine.rain",
        ]),
        _ => panic!("{target} has no samples"),
    }
}

fn stored() -> Vec<Item> {
    fixtures::read_backup(FORMAT_VERSION).1
}

fn images() -> Vec<Vec<u8>> {
    let image = |item| if let Item::Image(_, image) = item { Some(image.into()) } else { None };
    stored().into_iter().filter_map(image).collect()
}

fn entry() -> Entry {
    Entry { version: Version(9), content: Content::new(5).with_payload("hi").expiring_at(UtcMillis(1 << 40)) }
}

fn player_frames() -> Vec<u8> {
    let frames = include_str!("../../../clients/recorded/session.jsonl").lines().flat_map(|line| {
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        let frame = BASE64_STANDARD.decode(line["frame"].as_str().unwrap()).unwrap();
        v1::PlayerFrame::decode(&*frame).unwrap().encode_length_delimited_to_vec()
    });
    frames.collect()
}

/// A hello comes first.
pub fn player_messages() -> Vec<Vec<u8>> {
    let hello =
        v1::Hello { identity: Some(v1::hello::Identity::Guest("mallory".into())), ..Default::default() };
    let inputs = v1::Inputs { first: 1, json: vec!["1.5".into(), LETTER.into()] };
    let kinds = [Kind::Hello(hello), Kind::Inputs(inputs), Kind::Leave(v1::Nothing {})];
    kinds.map(|kind| v1::PlayerMessage { kind: Some(kind) }.encode_to_vec()).into()
}

fn api_requests() -> Vec<Vec<u8>> {
    let content = v1::Entry::new(OBJECT, &entry()).content.unwrap();
    let change = v1::Change { object: 7, to: Some(v1::change::To::Set(content.clone())) };
    let (chunk, expect) =
        (HOME.to_string(), Some(v1::Expect { kind: Some(v1::expect::Kind::Content(content)) }));
    let conditions = vec![v1::Condition { object: 1, expect: expect.clone() }];
    let mut requests = (v1::ChangeRequest::default(), v1::TransactRequest::default());
    (requests.0.chunk, requests.0.change, requests.0.expect) = (chunk.clone(), Some(change.clone()), expect);
    (requests.1.chunk, requests.1.changes, requests.1.conditions) = (chunk, vec![change], conditions);
    vec![requests.0.encode_to_vec(), requests.1.encode_to_vec()]
}

fn ops() -> Vec<Op> {
    let conditions = vec![(OBJECT, Expect::Content(entry().content)), (ObjectId(1), Expect::Untouched)];
    let transaction = Transaction { conditions, changes: vec![(OBJECT, None)] };
    vec![Op::List, Op::Get(OBJECT), Op::set(OBJECT, entry().content), Op::Transact(transaction)]
}

fn run_of(values: &[impl Serialize]) -> Vec<u8> {
    let mut run = Packer::default();
    values.iter().for_each(|value| run.value(value));
    run.into_vec()
}

fn batch(ops: &[Op]) -> Vec<u8> {
    let mut batch = BatchWriter::default();
    batch.push(&Request {
        chunk: HOME,
        sequence: Sequence(1),
        deadline: UtcMillis(1 << 40),
        ops: &run_of(ops),
    });
    batch.finish(SenderId(1), 0).requests.into()
}

fn answers() -> Vec<u8> {
    let mut answers = AnswersWriter::default();
    let verdicts = [
        Verdict::Applied(Version(u64::MAX - 1)),
        Verdict::Listed(vec![(OBJECT, entry())]),
        Verdict::Rejected(Rejection::PastEdge(HOME)),
    ];
    answers.push(Sequence(1), Fate::Decided, &run_of(&verdicts));
    answers.finish(None).answers.into()
}

fn calls() -> Vec<PlayerCall> {
    let (seat, act) =
        (Seat { gateway: GatewayId(1), connection: 2 }, Act::Inputs { first: 1, inputs: vec![Doc::null()] });
    vec![PlayerCall::Avatar { entity: EntityId(3), seat, act, traceparent: Some("00".into()) }]
}

fn ask() -> Ask {
    let need = Need::new(Name::new("castle"), "mine.rain".parse().unwrap()).in_chunks([HOME]);
    Ask { owner: "me".into(), revision: 1, label: 2, wish: Wish::Need(need) }
}

fn news() -> [ChunkNews; 2] {
    let images = images();
    let sighting = |part| match part {
        Part::Entity(id, soul, body) => Some(Sighting::of(id, &soul, body.motion)),
        _ => None,
    };
    let shown =
        Vec::from_iter(images.iter().flat_map(|image| read_unit(Some(image)).unwrap()).filter_map(sighting));
    let Sighting { id, motion, audience, .. } = shown[0].clone();
    let changes = ChunkNews {
        gone: vec![Gone { id, hop: u64::MAX, motion, audience, to: Some(HOME) }],
        moved: vec![(id, motion)],
        events: vec![NearEvent { point: DVec3::ONE, radius: 2.0, event: Doc::null() }],
        ..ChunkNews::default()
    };
    [
        ChunkNews { is_complete: true, fixtures: Some(Default::default()), shown, ..ChunkNews::default() },
        changes,
    ]
}

fn role_messages() -> Vec<Vec<u8>> {
    let checkpoints = vec![Checkpoint { unit: HOME.into(), image: Some("image".into()) }];
    let commit = Commit {
        checkpoints,
        claims: vec![HOME.into()],
        sent: vec![Default::default()],
        ..Commit::default()
    };
    let progress = Progress {
        target: None,
        committed: None,
        highest: Tier::OFF,
        is_busy: true,
        trouble: None,
        absent: vec![(Name::new("slot"), "why".into())],
        nodes: Vec::new(),
        peak: 1,
    };
    let own = vec![OwnNews::Event(Doc::null()), OwnNews::Closed(Dismissal::Kicked("out".into()))];
    let messages = [
        pack(&Call::Commit { commit: Arc::new(commit) }).into(),
        pack(&Ok::<_, StoreError>(Reply::NextItems(stored()))).into(),
        pack(&calls()).into(),
        pack(&(own, vec![Broadcast::Channel("chat".into(), Doc::null())])).into(),
        pack(&(ask(), progress)).into(),
        pack(&(Calendar::new(WorldTime(5), 60.0, UtcMillis(1)), UtcMillis(1 << 40))).into(),
        run_of(&news().map(|news| (HOME, news))),
    ];
    (0..).zip(messages).map(|(kind, message)| [vec![kind], message].concat()).collect()
}

pub fn streams() -> Vec<Vec<u8>> {
    let frame =
        ChunkFrame { chunk: HOME, epoch: Epoch(1), content: FrameContent::Entities(pack(&news()[1])) };
    let messages = [
        pack(&Uplink::Players(calls())),
        pack(&Feed { chunks: vec![frame], own: vec![(1, OwnNews::Here)], ..Feed::default() }),
        pack(&Report::Asks(Delta(vec![(AskId::Numbered(1), Some(ask()))]))),
        pack(&Report::Units(Delta(vec![(HOME.into(), Some(vec![Capabilities::FULL]))]))),
    ];
    messages.map(Vec::from).into()
}

pub fn dense() -> Vec<(&'static str, Vec<u8>)> {
    const COUNT: usize = (1 << 16) + 1;
    let transaction = Transaction { conditions: vec![(OBJECT, Expect::Untouched); COUNT], changes: vec![] };
    let request = v1::TransactRequest { conditions: vec![Default::default(); COUNT], ..Default::default() };
    let entered = v1::PlayerFrame { entered: vec![Default::default(); COUNT], ..Default::default() };
    let updates = v1::Frame { chunks: vec![Default::default(); COUNT], ..Default::default() };
    let inputs = Kind::Inputs(v1::Inputs { first: 1, json: vec![String::new(); COUNT] });
    let profiles = String::from_iter((0..COUNT).map(|number| format!("{{id=\"{number:x}\"}},")));
    let nested = |open: &str, close: &str| open.repeat(COUNT / 4) + &close.repeat(COUNT / 4);
    vec![
        ("batches", batch(&[Op::Transact(transaction)])),
        ("api_requests", request.encode_to_vec()),
        ("player_frames", entered.encode_length_delimited_to_vec()),
        ("watch_frames", updates.encode_to_vec()),
        ("player_messages", v1::PlayerMessage { kind: Some(inputs) }.encode_to_vec()),
        ("checkpoint", vec![0; 2 * COUNT]),
        (
            "role_messages",
            [
                &[0][..],
                &pack(&Call::Commit {
                    commit: Commit { sent: vec![Default::default(); COUNT], ..Commit::default() }.into(),
                }),
            ]
            .concat(),
        ),
        ("world_file", format!("profile = [{profiles}]").into()),
        ("world_file", format!("profile = [{}]", &profiles[..profiles.find("{id=\"400").unwrap()]).into()),
        ("world_file", format!("spaces = {}", nested("[", "]")).into()),
        ("world_file", format!("{}a = 1", "a.".repeat(COUNT)).into()),
        ("game_values", nested("{\"enclosed\":[", "]}").into()),
        ("apply_lines", format!("{{\"op\": {}}}", nested("[", "]")).into()),
    ]
}
