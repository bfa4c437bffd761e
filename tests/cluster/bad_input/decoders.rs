//! Each target gets its samples, and then those with a few things changed.

use std::{
    cell::Cell,
    env::{var, var_os},
    fs,
    path::Path,
};

use leasehold_cluster::links::{Feed, Report, Uplink};
use leasehold_proto::{pack, unpack, v1};
use leasehold_world::{ChunkId, Op, Rejection, limits::TRANSACTION_ITEMS};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed, TestRunner},
};
use prost::Message;

use super::{
    samples,
    targets::{TARGETS, Target, packed},
};

const CASES: u32 = 600;
/// Longest varints and lengths, floats, and the words and signs of TOML and JSON.
const TOKENS: &[&[u8]] = &[
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\x0f",
    b"\x00",
    b"\x01",
    &f64::NAN.to_le_bytes(),
    &f64::INFINITY.to_le_bytes(),
    &f64::MAX.to_le_bytes(),
    b"nan",
    b"inf",
    b"e300",
    b"e999",
    b"99999999999999999999",
    b".0",
    b"-",
    b"[",
    b"{",
    b"\"",
    b"\\ud800",
    b",",
    b"/",
    b"\n",
    b"\xef\xbb\xbf",
];

#[derive(Clone, Debug)]
pub enum Edit {
    Flip(u8),
    Overwrite(&'static [u8]),
    Insert(&'static [u8]),
    Remove(usize),
    Truncate,
    /// This many bytes, so many times. That makes long lists and deep nesting.
    Repeat(usize, usize),
}

pub fn edits() -> impl Strategy<Value = Vec<(Index, Edit)>> {
    let edit = prop_oneof![
        4 => (0..8_u8).prop_map(Edit::Flip),
        3 => select(TOKENS).prop_map(Edit::Overwrite),
        2 => select(TOKENS).prop_map(Edit::Insert),
        1 => (1..40_usize).prop_map(Edit::Remove),
        1 => Just(Edit::Truncate),
        2 => (1..6_usize, 1..5000_usize).prop_map(|(bytes, times)| Edit::Repeat(bytes, times)),
    ];
    vec((any::<Index>(), edit), 1..4)
}

pub fn edited(sample: &[u8], edits: &[(Index, Edit)]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for (place, edit) in edits {
        let (at, length) = (place.index(bytes.len() + 1), bytes.len());
        let next = |count: usize| at..length.min(at + count);
        let (old, new) = match *edit {
            Edit::Flip(bit) => (next(1), Vec::from_iter(bytes.get(at).map(|byte| byte ^ 1 << bit))),
            Edit::Overwrite(token) => (next(token.len()), token.into()),
            Edit::Insert(token) => (next(0), token.into()),
            Edit::Remove(count) => (next(count), Vec::new()),
            Edit::Truncate => (next(length), Vec::new()),
            Edit::Repeat(count, times) => (next(0), bytes[next(count)].repeat(times)),
        };
        bytes.splice(old, new);
    }
    bytes
}

/// `LEASEHOLD_TEST_SEEDS=100` gives as many runners, each with a seed of its own.
pub fn runners(cases: u32) -> impl Iterator<Item = TestRunner> {
    (0..var("LEASEHOLD_TEST_SEEDS").map_or(1, |count| count.parse().unwrap())).map(move |seed| {
        let rng_seed = RngSeed::Fixed(seed);
        TestRunner::new(Config { cases, rng_seed, failure_persistence: None, ..Config::default() })
    })
}

fn examine(target: &Target, samples: &[Vec<u8>]) -> Result<(), String> {
    let name = target.name;
    if let Some(refused) = samples.iter().position(|sample| !target.run(sample)) {
        return Err(format!("{name} refuses its sample {refused}"));
    }
    let verdicts = [Cell::new(0), Cell::new(0)];
    for mut runner in runners(CASES) {
        let case = |(sample, edits): (usize, Vec<_>)| {
            verdicts[usize::from(target.run(&edited(&samples[sample], &edits)))].update(|count| count + 1);
            Ok(())
        };
        runner.run(&(0..samples.len(), edits()), case).map_err(|failure| format!("{name}: {failure}"))?;
    }
    let [refused, accepted] = verdicts.map(Cell::into_inner);
    eprintln!("{name}: {accepted} accepted, {refused} refused");
    if accepted.min(refused) > 0 { Ok(()) } else { Err(format!("{name} treats all its cases alike")) }
}

#[test]
fn no_decoder_panics_or_takes_more_than_its_share_of_memory() {
    let mut failures = Vec::new();
    for target in TARGETS {
        let samples = samples::of(target.name);
        if let Some(corpus) = var_os("LEASEHOLD_TEST_CORPUS") {
            let folder = Path::new(&corpus).join(target.name);
            fs::create_dir_all(&folder).unwrap();
            (0..)
                .zip(&samples)
                .for_each(|(number, sample)| fs::write(folder.join(number.to_string()), sample).unwrap());
        }
        failures.extend(examine(target, &samples).err());
    }
    assert_eq!(failures, [""; 0]);
}

/// What these carry is in `role_messages`. They have no fuzz target, which would need all of their crate.
#[test]
fn nor_do_those_of_the_streams_between_roles() {
    let body = |bytes: &[u8]| packed::<Uplink>(bytes) | packed::<Feed>(bytes) | packed::<Report>(bytes);
    examine(&Target { name: "streams", body, share: 256 }, &samples::streams()).unwrap();
}

/// The shortest items, in the longest lists.
#[test]
fn the_densest_inputs_stay_within_their_share() {
    for (name, bytes) in samples::dense() {
        TARGETS.iter().find(|target| target.name == name).unwrap().run(&bytes);
    }
}

#[test]
fn a_transaction_that_is_too_long_to_keep_is_rejected_and_never_cut_short() {
    for (count, is_allowed) in [(TRANSACTION_ITEMS, true), (TRANSACTION_ITEMS + 1, false), (50_000, false)] {
        let clear = |object| v1::Change { object, to: Some(v1::change::To::Clear(v1::Nothing {})) };
        let changes = (0..count as u64).map(clear).collect();
        let request = v1::TransactRequest { chunk: "0,0".into(), conditions: Vec::new(), changes };
        let (_, from_api): (ChunkId, Op) =
            v1::TransactRequest::decode(&*request.encode_to_vec()).unwrap().try_into().unwrap();
        let (_, whole): (ChunkId, Op) = request.try_into().unwrap();
        for op in [from_api, unpack(&pack(&whole)).unwrap()] {
            assert!(if is_allowed { op == whole } else { op.check() == Err(Rejection::TransactionTooLarge) });
        }
    }
}
