//! One body for each decoder: any bytes go in, and it panics if something is wrong. The property tests call
//! these, and so does `tests/fuzz`, so this file uses only the crates that are named there.

use std::{
    fmt::{Debug, Display},
    panic::{AssertUnwindSafe, catch_unwind},
    str::FromStr,
};

use leasehold_game::{
    Game, Json, Site,
    erased::{Rules, Unreadable},
};
use leasehold_plan::{Catalog, Plan};
use leasehold_proto::{
    Unpacker,
    exchange::{Answers, Batch, Fate, OPS_PER_REQUEST},
    frame, pack,
    scene::{Scene, SceneEvent},
    unpack, v1,
};
use leasehold_store::{
    Call, Envelope, Item, Reply, StoreError,
    backup::Reader,
    contents::{damaged_unit, read_parcel, read_unit},
    fold::Fold,
    format::read_image,
};
use leasehold_world::{
    Build, Capabilities, ChunkId, DVec2, Doc, EntityId, Epoch, Grid, Hand, Incarnation, Instance, Name,
    ObjectId, Op, RecordId, Set, Space, Transaction, UnitId, UtcMillis, Verdict,
    broadcast::Broadcast,
    calendar::Calendar,
    demand::Ask,
    fidelity::Progress,
    mirror::Mirror,
    news::ChunkNews,
    player::{OwnNews, PlayerCall},
};
use prost::Message;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub const HOME: ChunkId = ChunkId::overworld(0, 0);
/// What a decoder may hold at once, beside its share for each byte.
const BASE_BYTES: u64 = 2 << 20;

pub struct Target {
    pub name: &'static str,
    /// Says whether the bytes were accepted.
    pub body: fn(&[u8]) -> bool,
    /// The memory that it may take for each byte. `docs/limits.md` has these.
    pub share: u64,
}

impl Target {
    pub fn run(&self, bytes: &[u8]) -> bool {
        let mut is_accepted = false;
        let held = allocation_counter::measure(|| is_accepted = (self.body)(bytes)).bytes_max;
        assert!(held <= BASE_BYTES + self.share * bytes.len() as u64, "{} bytes took {held}", bytes.len());
        is_accepted
    }
}

macro_rules! targets {
    ($($body:ident: $share:literal,)*) => {
        pub const TARGETS: &[Target] = &[$(Target { name: stringify!($body), body: $body, share: $share }),*];
    };
}

targets! {
    player_frames: 256,
    watch_frames: 256,
    player_messages: 256,
    game_values: 1024,
    api_requests: 8,
    batches: 8,
    answers: 256,
    role_messages: 256,
    journal: 256,
    checkpoint: 256,
    parcel: 256,
    backup: 256,
    world_file: 2048,
    apply_lines: 256,
    ids: 8,
}

/// Frames, each after its length.
fn player_frames(mut bytes: &[u8]) -> bool {
    let (mut scene, mut in_view) = (Scene::default(), Set::default());
    while !bytes.is_empty() {
        let frame = v1::PlayerFrame::decode_length_delimited(&mut bytes);
        let Ok(Ok(events)) = frame.map(|frame| scene.apply(frame)) else { return false };
        for event in events {
            match event {
                SceneEvent::Entered(id) => assert!(in_view.insert(id)),
                SceneEvent::Left(id) => assert!(in_view.swap_remove(&id)),
                SceneEvent::Moved(id) | SceneEvent::Changed(id) => assert!(in_view.contains(&id)),
                _ => {}
            }
        }
        assert_eq!(in_view.len(), scene.entities.len());
        assert!(scene.entities.values().all(|entity| entity.pose.position().is_finite()));
    }
    true
}

fn watch_frames(bytes: &[u8]) -> bool {
    let Ok(updates) = frame::decode_updates(bytes.to_vec().into()) else { return false };
    for update in updates {
        if let frame::News::Snapshot(view) = &update.news {
            let again = frame::snapshot(update.chunk, update.revision, view.iter());
            assert_eq!(frame::decode_updates(again).unwrap(), [update]);
        }
    }
    true
}

/// What a player or a watcher sends.
fn player_messages(bytes: &[u8]) -> bool {
    let interest = v1::Interest::decode(bytes);
    if let Ok(v1::Interest { area: Some(v1::interest::Area::Circle(circle)) }) = &interest {
        let (grid, centre) = (Grid { chunk_size: 64.0 }, DVec2::new(circle.x, circle.z));
        if let Ok(chunks) = grid.chunks_within(Space::Overworld, centre, circle.radius) {
            assert!(centre.is_finite() && (1..=65 * 65).contains(&chunks.len()));
        }
    }
    let message = v1::PlayerMessage::decode(bytes);
    if let Ok(v1::PlayerMessage { kind: Some(v1::player_message::Kind::Inputs(inputs)) }) = &message {
        inputs.json.iter().for_each(|json| _ = game_values(json.as_bytes()));
    }
    interest.is_ok() || message.is_ok()
}

#[derive(Serialize, Deserialize)]
struct Letter {
    to: Option<(ChunkId, f64)>,
    enclosed: Vec<Letter>,
}

struct Post;

impl Game for Post {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = ();
    type Input = ();
    type Message = Letter;
    type Event = ();

    fn generate(&self, _: &mut Site) {}
}

/// JSON from a newer build is read whole, or left to that build.
fn game_values(bytes: &[u8]) -> bool {
    let Ok(json) = serde_json::from_slice::<Json>(bytes) else { return false };
    let text = String::from_utf8(bytes.into()).unwrap();
    let doc = Doc::written_by(Build { state_version: 1, release: 2 }, Hand::Unknown, text);
    let read = catch_unwind(AssertUnwindSafe(|| Post.read_message(&doc)));
    match (&read, json) {
        (Ok(()), Json::Object(fields)) => assert!(fields.keys().all(|key| key == "to" || key == "enclosed")),
        (Ok(()), _) => {}
        (Err(cause), _) => assert!(cause.is::<Unreadable>()),
    }
    read.is_ok()
}

fn api_requests(bytes: &[u8]) -> bool {
    fn read<T: Message + Default + TryInto<(ChunkId, Op)>>(bytes: &[u8]) -> bool {
        let request = T::decode(bytes).ok().and_then(|request| request.try_into().ok());
        request.is_some_and(|(_, op)| op.check().is_ok() && is_stable(&op))
    }
    read::<v1::GetRequest>(bytes) | read::<v1::ChangeRequest>(bytes) | read::<v1::TransactRequest>(bytes)
}

fn batches(bytes: &[u8]) -> bool {
    let batch = Batch { requests: bytes.to_vec().into(), ..Batch::default() };
    let refusals = batch.answer_all(Fate::Refused, "");
    assert_eq!(refusals.iter().map(Result::unwrap).count(), batch.iter().flatten().count());
    batch.iter().all(|request| {
        request.is_ok_and(|request| {
            let mut ops = Unpacker::new(request.ops).values::<Op>().take(OPS_PER_REQUEST);
            ops.all(|op| op.is_ok_and(|op| op.check().is_ok() && is_stable(&op)))
        })
    })
}

fn answers(bytes: &[u8]) -> bool {
    let changes = vec![(ObjectId(1), Some(1.into())), (ObjectId(2), Some(2.into()))];
    let ops = [Op::List, Op::set(ObjectId(1), 1), Op::Transact(Transaction { conditions: vec![], changes })];
    let read =
        |verdict: Verdict| ops.iter().for_each(|op| _ = verdict.clone().into_outcome(op.clone()).reason());
    Answers { answers: bytes.to_vec().into(), now_ms: None }.iter().all(|answer| {
        answer
            .is_ok_and(|answer| Unpacker::new(answer.body).values().all(|verdict| verdict.map(read).is_ok()))
    })
}

/// What was read is written, and then reads and is written as the same.
fn is_stable<T: Serialize + DeserializeOwned>(value: &T) -> bool {
    let bytes = pack(value);
    assert_eq!(pack(&unpack::<T>(&bytes).unwrap()), bytes);
    true
}

pub fn packed<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> bool {
    unpack::<T>(bytes).is_ok_and(|value| is_stable(&value))
}

/// The first byte picks the type.
fn role_messages(bytes: &[u8]) -> bool {
    match bytes {
        [0, rest @ ..] => packed::<Call>(rest),
        [1, rest @ ..] => packed::<Result<Reply, StoreError>>(rest),
        [2, rest @ ..] => packed::<Vec<PlayerCall>>(rest),
        [3, rest @ ..] => packed::<(Vec<OwnNews>, Vec<Broadcast>)>(rest),
        [4, rest @ ..] => packed::<(Ask, Progress)>(rest),
        [5, rest @ ..] => {
            unpack::<(Calendar, UtcMillis)>(rest).map(|(calendar, now)| calendar.at(now)).is_ok()
        }
        [6, rest @ ..] => {
            let mut mirror = Mirror::default();
            Unpacker::new(rest).values::<(ChunkId, ChunkNews)>().all(|news| {
                let Ok((chunk, news)) = news else { return false };
                mirror.apply(chunk, news, UtcMillis(0));
                assert!(mirror.all().all(|entity| mirror.slot_of(entity.sighting.id).is_some()));
                true
            })
        }
        _ => false,
    }
}

/// Stored bytes are given without their checksum, so that a change gets past that to the decoder.
fn closed(body: &[u8]) -> Vec<u8> {
    [body, &crc32fast::hash(body).to_le_bytes()].concat()
}

/// With one bit wrong, in a place that follows from the bytes.
fn rotten(body: &[u8]) -> Vec<u8> {
    let mut bytes = closed(body);
    let bit = crc32fast::hash(body) as usize % (8 * bytes.len());
    bytes[bit / 8] ^= 1 << (bit % 8);
    bytes
}

fn journal(body: &[u8]) -> bool {
    let folds = |record: &[u8]| {
        let mut fold = Fold::default();
        fold.include(HOME.into(), Incarnation(1), Epoch(1), 0);
        fold.replay(Incarnation(1), 1, record);
        let is_whole = fold.require_whole().is_ok();
        assert_eq!(read_image(fold.finish(HOME.into(), None).as_deref()).is_ok(), is_whole);
        is_whole
    };
    assert!(!folds(&rotten(body)));
    folds(&closed(body))
}

fn checkpoint(body: &[u8]) -> bool {
    assert!(read_unit(Some(&rotten(body))).is_err());
    let as_remains = [body, &(!crc32fast::hash(body)).to_le_bytes()].concat();
    assert!(read_unit(Some(&as_remains)).is_err());
    assert!(damaged_unit(HOME.into(), &as_remains).to_string().contains("overworld/0,0"));
    read_unit(Some(&closed(body))).is_ok()
}

fn parcel(body: &[u8]) -> bool {
    let envelope = Envelope { route: vec![HOME.into()], body: rotten(body).into(), ..Envelope::default() };
    assert!(envelope.open().is_err());
    assert!(Envelope { body: Default::default(), ..envelope }.open().is_err());
    read_parcel(&closed(body)).is_ok_and(|(parcel, _)| is_stable(&parcel))
}

/// The checksum of each block that fits is made right first.
fn backup(bytes: &[u8]) -> bool {
    const HEAD_BYTES: usize = "Leasehold backup\n".len() + 4;
    let (mut file, mut checksum) = (bytes.to_vec(), crc32fast::Hasher::new());
    let (mut summed, mut block) = (0, HEAD_BYTES);
    while let Some(length) = bytes.get(block..).and_then(<[u8]>::first_chunk)
        && let end = block + 4 + u32::from_le_bytes(*length) as usize
        && let Some(slot) = file.get_mut(end..end + 4)
    {
        checksum.update(&bytes[summed..end]);
        slot.copy_from_slice(&checksum.clone().finalize().to_le_bytes());
        (summed, block) = (end + 4, end + 4);
    }
    let is_whole = |file: &[u8]| {
        let Ok(mut reader) = Reader::new(file) else { return false };
        loop {
            let Ok(page) = reader.next_page() else { return false };
            let Some(items) = page else { return true };
            for item in items {
                match item {
                    Item::Image(_, image) => drop(read_unit(Some(&image))),
                    Item::Parcel(_, envelope) | Item::Parked(_, envelope, _) => drop(envelope.open()),
                    _ => {}
                }
            }
        }
    };
    let is_accepted = is_whole(&file);
    assert!(!is_accepted || file == bytes || !is_whole(bytes), "a wrong checksum has passed");
    is_accepted
}

fn world_file(bytes: &[u8]) -> bool {
    let pieces = ["terrain", "walls", "posts"].map(Name::new).into();
    match Plan::compile_bytes("world", bytes, &Catalog { pieces, ..Catalog::default() }) {
        // As the leader publishes it. A number that is not finite would not come back.
        Ok(plan) => {
            let published = serde_json::to_vec(&plan).unwrap();
            assert_eq!(serde_json::from_slice::<Plan>(&published).unwrap(), plan);
            true
        }
        Err(error) => {
            let lines = 1..=bytes.split(|byte| *byte == b'\n').count();
            assert!(!error.faults.is_empty());
            assert!(error.faults.iter().all(|(line, cause)| lines.contains(line) && !cause.is_empty()));
            false
        }
    }
}

fn apply_lines(bytes: &[u8]) -> bool {
    let mut is_accepted = true;
    let take = |line: Result<_, String>| {
        if let Err(cause) = line {
            assert!(cause.starts_with("line ") && cause.len() < 4096, "{cause}");
            is_accepted = false;
        }
        true
    };
    leasehold_cli::read_apply_lines(bytes, take).unwrap();
    is_accepted
}

fn ids(bytes: &[u8]) -> bool {
    fn read<T: FromStr<Err: Display> + Display + PartialEq + Debug>(text: &str) -> bool {
        let parsed = text.parse::<T>();
        match &parsed {
            Ok(id) => assert_eq!(id.to_string().parse().ok().as_ref(), Some(id)),
            Err(error) => assert!(error.to_string().len() < 2048),
        }
        parsed.is_ok()
    }
    let readers = [
        read::<Name>,
        read::<Instance>,
        read::<Space>,
        read::<ChunkId>,
        read::<RecordId>,
        read::<UnitId>,
        read::<EntityId>,
        read::<Capabilities>,
    ];
    let text = String::from_utf8_lossy(bytes);
    readers.iter().filter(|read| read(&text)).count() > 0
}
