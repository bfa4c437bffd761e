use leasehold_game::{ChunkContext, Context, Game, NotHeld};
use leasehold_world::{ChunkId, Content, Entry, EntryEvent, Expect, ObjectId, Rejection, Transaction};

use super::*;

const HOME: ChunkId = ChunkId::overworld(0, 0);
const NEXT_DOOR: ChunkId = ChunkId::overworld(1, 0);
const FAR: ChunkId = ChunkId::overworld(9, 9);

const PLAIN: ObjectId = ObjectId(1);
const EXPIRIES_HEARD: ObjectId = ObjectId(1_000_000);
const PANICS: ObjectId = ObjectId(1_000_001);
const LOOPS: ObjectId = ObjectId(1_000_002);
const SPREADS: ObjectId = ObjectId(1_000_003);

struct Probe;

impl Game for Probe {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();

    fn generate(&self, _: &Site) {}

    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        event: &EntryEvent,
        _: Option<&Entry>,
    ) {
        match (object, event) {
            (_, EntryEvent::Expired) => {
                let heard = cx.entry(EXPIRIES_HEARD).map_or(0, |entry| entry.value);
                assert!(cx.apply(Op::set(EXPIRIES_HEARD, heard + 1)).is_applied());
            }
            (LOOPS, _) => drop(cx.apply(Op::set(LOOPS, 0))),
            (PANICS | SPREADS, _) => {
                assert!(cx.try_apply(NEXT_DOOR, Op::set(PLAIN, 7)).unwrap().is_applied());
                assert_eq!(cx.try_apply(FAR, Op::set(PLAIN, 7)), Err(NotHeld(FAR)));
                cx.request(FAR, Op::set(PLAIN, 8), 42).unwrap();
                assert_ne!(object, PANICS);
            }
            _ => {}
        }
    }

    fn answered(&self, cx: &mut Context<'_>, token: u64, outcome: Outcome) {
        assert!(cx.apply(Op::set(ObjectId(token), outcome.entry().unwrap().value)).is_applied());
    }
}

fn engine() -> Engine {
    let mut engine = Engine::new(Arc::new(Probe), Arc::new("".parse().unwrap()));
    for chunk in [HOME, NEXT_DOOR] {
        engine.load(chunk.into(), Entries::default(), Version(100));
    }
    engine
}

fn run(engine: &mut Engine, op: Op) -> Outcome {
    engine.decide(engine.slot(HOME.into()).unwrap(), op.clone()).into_outcome(op)
}

fn value(engine: &Engine, chunk: ChunkId, object: ObjectId) -> Option<u32> {
    engine.unit(chunk.into()).unwrap().entries.get(object).map(|entry| entry.value)
}

#[test]
fn each_kind_of_expectation_is_tested() {
    let mut engine = engine();
    let content = Content::new(5).with_payload("a");
    let entry =
        run(&mut engine, Op::cas(PLAIN, Expect::Untouched, Some(content.clone()))).entry().cloned().unwrap();
    assert_eq!(entry.version, Version(101));
    for wrong in
        [Expect::Untouched, Expect::Value(4), Expect::Content(Content::new(5)), Expect::Version(Version(1))]
    {
        let conflict = Outcome::Conflict { object: PLAIN, found: Some(entry.clone()) };
        assert_eq!(run(&mut engine, Op::cas(PLAIN, wrong, None)), conflict);
    }
    for right in [Expect::Version(entry.version), Expect::Value(5), Expect::Content(content.clone())] {
        assert!(run(&mut engine, Op::cas(PLAIN, right, Some(content.clone()))).is_applied());
    }
    assert_eq!(run(&mut engine, Op::cas(PLAIN, Expect::Value(5), None)), Outcome::Applied(None));
    assert_eq!(run(&mut engine, Op::List), Outcome::Listed(vec![]));
}

#[test]
fn a_transaction_is_all_or_nothing() {
    let mut engine = engine();
    let changes = vec![(ObjectId(2), Some(Content::new(2))), (ObjectId(3), Some(Content::new(3)))];
    let transact =
        |expect| Op::Transact(Transaction { conditions: vec![(PLAIN, expect)], changes: changes.clone() });
    assert_eq!(
        run(&mut engine, transact(Expect::Value(1))),
        Outcome::Conflict { object: PLAIN, found: None }
    );
    assert_eq!(engine.drain().0.len(), 0);
    let Outcome::Transacted(written) = run(&mut engine, transact(Expect::Untouched)) else { panic!() };
    assert_eq!(run(&mut engine, Op::List), Outcome::Listed(written));

    let twice = Transaction { conditions: vec![], changes: vec![(PLAIN, None), (PLAIN, None)] };
    assert_eq!(run(&mut engine, Op::Transact(twice)), Outcome::Rejected(Rejection::ChangedTwice(PLAIN)));
}

#[test]
fn a_full_chunk_rejects_growth_and_nothing_else() {
    let mut engine = engine();
    for object in 0..65_536 {
        assert!(run(&mut engine, Op::set(ObjectId(object), 1)).is_applied());
    }
    let full = Outcome::Rejected(Rejection::ChunkFull((1 << 20) + 16));
    assert_eq!(run(&mut engine, Op::set(ObjectId(70_000), 1)), full);
    assert!(run(&mut engine, Op::set(PLAIN, 2)).is_applied());
    let swap = vec![(ObjectId(70_000), Some(Content::new(1))), (PLAIN, None)];
    assert!(run(&mut engine, Op::Transact(Transaction { conditions: vec![], changes: swap })).is_applied());
}

#[test]
fn an_expired_entry_is_untouched_and_stays_so_when_the_clock_goes_back() {
    let mut engine = engine();
    assert!(run(&mut engine, Op::set(PLAIN, Content::new(1).expiring_at(UtcMillis(10)))).is_applied());
    engine.set_time(UtcMillis(9));
    assert!(run(&mut engine, Op::Get(PLAIN)).entry().is_some());
    engine.set_time(UtcMillis(10));
    engine.set_time(UtcMillis(0));
    assert!(run(&mut engine, Op::cas(PLAIN, Expect::Untouched, None)).is_applied());
    assert_eq!(value(&engine, HOME, EXPIRIES_HEARD), Some(1));
}

#[test]
fn a_panic_discards_all_of_its_step_and_no_more() {
    let mut engine = engine();
    assert!(run(&mut engine, Op::set(PANICS, 1)).is_applied());
    assert_eq!((value(&engine, HOME, PANICS), value(&engine, NEXT_DOOR, PLAIN)), (Some(1), None));
    let (writes, sends) = engine.drain();
    assert_eq!((writes.len(), sends.len()), (1, 0));
}

#[test]
fn a_hook_that_sets_itself_off_is_stopped() {
    let mut engine = engine();
    assert!(run(&mut engine, Op::set(LOOPS, 1)).is_applied());
    assert_eq!(engine.drain().0.len(), CAUSE_BYTES / 16);
}

#[test]
fn game_code_reaches_held_chunks_at_once_and_others_by_parcel() {
    let mut engine = engine();
    assert!(run(&mut engine, Op::set(SPREADS, 1)).is_applied());
    assert_eq!(value(&engine, NEXT_DOOR, PLAIN), Some(7));
    engine.load(FAR.into(), Entries::default(), Version(0));
    for _there_and_back in 0..2 {
        let (to, parcel) = engine.drain().1.next().unwrap();
        engine.deliver(engine.slot(to).unwrap(), parcel);
    }
    assert_eq!((value(&engine, FAR, PLAIN), value(&engine, HOME, ObjectId(42))), (Some(8), Some(8)));
}
