//! The linearizability check refuses what it should, and only that.

use std::time::Duration;

use leasehold_client::{Entry, Expect, ObjectId, Op, Outcome, Version};
use leasehold_tests::{
    counters::chunk,
    history::{History, OBJECTS, Record},
};

const A: ObjectId = ObjectId(OBJECTS.start);
const B: ObjectId = ObjectId(OBJECTS.start + 1);

type Line = (usize, Op, Outcome);

fn entry(value: u32, version: u64) -> Option<Entry> {
    Some(Entry { version: Version(version), content: value.into() })
}

fn set(client: usize, object: ObjectId, value: u32, version: u64) -> Line {
    (client, Op::set(object, value), Outcome::Applied(entry(value, version)))
}

fn read(found: Option<Entry>) -> Line {
    (9, Op::Get(A), Outcome::Read(found))
}

fn list(found: Option<Entry>) -> Line {
    (9, Op::List, Outcome::Listed(Vec::from_iter(found.map(|entry| (A, entry)))))
}

fn unknown(op: Op) -> Line {
    (0, op, Outcome::TimedOut(String::new()))
}

/// Each call is answered before the next.
fn check(lines: &[Line]) -> Result<(), String> {
    let mut record = Record::default();
    for (client, op, outcome) in lines.iter().cloned() {
        let call = record.call(client, op);
        record.answer(call, outcome)?;
    }
    record.check()
}

#[test]
fn bad_histories_are_refused() {
    let cas = |to: u32| Op::cas(A, Expect::Value(1), Some(to.into()));
    let won = |to| (1, cas(to), Outcome::Applied(entry(to, to.into())));
    let refused = (0, Op::set(A, 1), Outcome::Unavailable(String::new()));
    let (first, second) = (|| set(1, A, 1, 1), || set(1, A, 2, 2));
    let cases = [
        ("a stale read", vec![first(), second(), read(entry(1, 1))]),
        ("a lost write", vec![first(), read(None)]),
        ("a write that is lost between rounds", vec![first(), list(entry(1, 1)), list(None)]),
        ("a write that applies twice", vec![first(), second(), read(entry(1, 3))]),
        ("a retry that applies twice", vec![unknown(Op::set(A, 1)), read(entry(1, 1)), read(entry(1, 2))]),
        (
            "a clear that applies twice",
            vec![unknown(Op::clear(A)), first(), read(None), second(), read(None)],
        ),
        ("two winners of one CAS", vec![first(), won(2), won(3)]),
        ("a refused write that applies", vec![refused, read(entry(1, 1))]),
        ("a version that falls within a chunk", vec![set(1, B, 7, 7), first()]),
        ("a version that falls between rounds", vec![second(), list(entry(2, 2)), first()]),
        ("an overtaken write", vec![unknown(Op::set(A, 9)), set(0, B, 1, 1), read(None), read(entry(9, 2))]),
    ];
    for (name, lines) in cases {
        let shown = check(&lines).expect_err(name);
        assert!(shown.contains("not linearizable") && shown.contains("client"), "{name}: {shown}");
    }
}

#[test]
fn a_change_that_timed_out_may_apply_late_or_never() {
    for op in [Op::set(A, 2), Op::clear(A)] {
        let after = if op == Op::clear(A) { None } else { entry(2, 2) };
        let before = [set(1, A, 1, 1), unknown(op), list(entry(1, 1))];
        check(&before).unwrap();
        check(&[&before[..], &[read(after.clone()), set(0, A, 3, 3), list(entry(3, 3))]].concat()).unwrap();
        check(&[&before[..], &[read(after), read(entry(1, 1))]].concat()).unwrap_err();
    }
}

#[test]
fn calls_that_overlap_may_apply_in_either_order() {
    for found in [None, entry(1, 1)] {
        let mut record = Record::default();
        let (write, list_call) = (record.call(0, Op::set(A, 1)), record.call(1, Op::List));
        record.answer(write, Outcome::Applied(entry(1, 1))).unwrap();
        record.answer(list_call, list(found).2).unwrap();
        record.check().unwrap();
    }
}

#[tokio::test]
async fn a_restart_leaves_the_history_linearizable() {
    let mut cluster = crate::dev().await;
    let servers = cluster.servers().with_timeout(Duration::from_millis(300));
    let pipelines = (0..6).map(|_| servers.pipeline()).collect();
    let history = History::start(pipelines, (0..3).map(chunk).collect(), 1, Duration::from_millis(5));
    history.advance().await;
    cluster.gateways[0].freeze();
    leasehold_tests::until("operations time out", async || history.summary().timed_out >= 12).await;
    cluster.gateways[0].restart();
    history.advance().await;
    let summary = history.finish().await;
    assert!(summary.longest_outage >= Duration::from_millis(300), "{summary:?}");
}
