use leasehold_world::{Content, ObjectId, Rejection, Version};

use super::*;
use crate::exchange::AnswersWriter;

const HOME: ChunkId = ChunkId::overworld(0, 0);

fn session(now: Instant) -> Session<u32> {
    let mut session = Session::new(SenderId(1), DEFAULT_TIMEOUT);
    let (attempt, hello) = session.next_batch(now).unwrap();
    assert!(hello.requests.is_empty());
    session.on_answers(attempt, &AnswersWriter::default().finish(Some(UtcMillis(1000))), now);
    session
}

fn applied(batch: &Batch, count: u64) -> Answers {
    let mut verdicts = Packer::default();
    (1..=count).for_each(|version| verdicts.value(&Verdict::Applied(Version(version))));
    let mut answers = AnswersWriter::default();
    answers.push(batch.iter().next().unwrap().unwrap().sequence, Fate::Decided, verdicts.as_slice());
    answers.finish(None)
}

fn ops(batch: &Batch) -> Vec<Op> {
    batch
        .iter()
        .flat_map(|request| Unpacker::new(request.unwrap().ops).values())
        .map(Result::unwrap)
        .collect()
}

fn set(value: u32) -> Op {
    Op::set(ObjectId(1), value)
}

#[test]
fn operations_on_one_chunk_keep_their_order_when_only_some_are_decided() {
    let now = Instant::now();
    let mut session = session(now);
    session.submit(HOME, set(1), 1, now);
    session.submit(HOME, set(2), 2, now);
    let (attempt, first) = session.next_batch(now).unwrap();
    session.submit(HOME, set(3), 3, now);
    assert!(session.next_batch(now).is_none());

    session.on_answers(attempt, &applied(&first, 1), now);
    assert_eq!(session.take_finished().unwrap().0, 1);
    assert_eq!(ops(&session.next_batch(now).unwrap().1), [set(2), set(3)]);
}

#[test]
fn a_request_in_doubt_is_sent_again_unchanged_and_never_ends_unavailable() {
    let now = Instant::now();
    let mut session = session(now);
    session.submit(HOME, set(1), 1, now);
    let (attempt, first) = session.next_batch(now).unwrap();
    session.on_answers(attempt, &AnswersWriter::default().finish(Some(UtcMillis(9000))), now);
    session.on_attempt_ended(attempt, &LinkError::Broken("cut".into()));
    session.sweep(now);
    let (attempt, second) = session.next_batch(now).unwrap();
    assert_eq!(first, second);

    session.on_answers(attempt, &second.answer_all(Fate::Refused, "busy"), now);
    session.sweep(now + DEFAULT_TIMEOUT);
    assert_eq!(session.take_finished(), Some((1, Outcome::TimedOut("busy".into()))));
    session.on_answers(attempt, &applied(&first, 1), now);
    assert_eq!(session.take_finished(), None);
}

#[test]
fn a_request_that_never_arrived_ends_unavailable() {
    let now = Instant::now();
    let mut session = session(now);
    session.submit(HOME, set(1), 1, now);
    let (attempt, _) = session.next_batch(now).unwrap();
    session.on_attempt_ended(attempt, &LinkError::Unsent("refused".into()));
    session.sweep(now + DEFAULT_TIMEOUT);
    assert_eq!(session.take_finished(), Some((1, Outcome::Unavailable("refused".into()))));
    assert!(session.lanes.is_empty() && session.flights.is_empty() && session.open() == 0);
}

#[test]
fn a_late_operation_keeps_its_own_deadline() {
    let now = Instant::now();
    let mut session = session(now);
    session.submit(HOME, set(1), 1, now);
    session.submit(HOME, set(2), 2, now + Duration::from_secs(4));
    session.sweep(now + DEFAULT_TIMEOUT);
    assert_eq!(session.take_finished().unwrap().0, 1);
    assert_eq!(session.take_finished(), None);
}

#[test]
fn an_oversized_payload_is_rejected_without_being_sent() {
    let now = Instant::now();
    let mut session = session(now);
    session.submit(HOME, Op::set(ObjectId(1), Content::new(1).with_payload([0; 4097])), 1, now);
    assert_eq!(session.take_finished(), Some((1, Outcome::Rejected(Rejection::PayloadTooLarge(4097)))));
    assert!(session.next_batch(now).is_none());
}

#[test]
fn all_that_queued_behind_a_stuck_request_ends_at_its_deadline() {
    let now = Instant::now();
    let mut session = session(now);
    (0..100).for_each(|tag| session.submit(HOME, Op::List, tag, now));
    session.next_batch(now).unwrap();
    session.sweep(now + DEFAULT_TIMEOUT);
    let outcomes: Vec<_> = std::iter::from_fn(|| session.take_finished()).collect();
    assert_eq!(outcomes.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Unavailable(_))).count(), 99);
}

#[test]
fn what_could_not_be_answered_in_time_is_not_sent() {
    let now = Instant::now();
    let (mut session, late) = (session(now), now + DEFAULT_TIMEOUT - Duration::from_millis(300));
    session.submit(HOME, set(1), 1, now);
    let (attempt, first) = session.next_batch(now).unwrap();
    session.submit(HOME, set(2), 2, now);
    session.submit(HOME, set(3), 3, late);
    session.on_answers(attempt, &applied(&first, 1), late);
    assert_eq!(ops(&session.next_batch(late).unwrap().1), [set(3)]);
    assert_eq!(session.finished.pop_back(), Some((2, Outcome::Unavailable(NO_TIME_LEFT.into()))));
}
