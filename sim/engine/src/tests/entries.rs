use leasehold_world::{Content, Expect, Rejection, Transaction, limits::CAUSE_BYTES};

use super::*;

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
    load(&mut engine, FAR);
    for _there_and_back in 0..2 {
        let Post { route, parcel } = engine.drain().1.next().unwrap();
        assert_eq!(engine.deliver(route[0], parcel), Delivery::Taken);
    }
    assert_eq!((value(&engine, FAR, PLAIN), value(&engine, HOME, ObjectId(42))), (Some(8), Some(8)));
}

#[test]
fn a_chunk_whose_tick_keeps_panicking_is_parked_and_still_serves_requests() {
    let mut engine = engine();
    assert!(run(&mut engine, Op::set(PANICS_ON_TICK, 1)).is_applied());
    assert!((1..=3).all(|tick| engine.tick(engine.slot(HOME.into()).unwrap(), tick)));
    assert_eq!(engine.save(|_, _, _| {}).faults, [(HOME.into(), vec!["its own code: told to".into()])]);
    assert!(run(&mut engine, Op::clear(PANICS_ON_TICK)).is_applied());
    assert_eq!(engine.unpark(HOME.into()), Delivery::Taken);
    assert_eq!(engine.save(|_, _, _| {}).faults, [(HOME.into(), vec![])]);
}

#[test]
fn a_units_older_state_is_migrated_and_any_other_is_kept_as_it_is() {
    use leasehold_world::{
        Doc,
        stored::{Desk, UnitState},
    };
    let state = |(version, json): (u32, &str)| Some(UnitState { version, doc: Doc::new(json.into()) });
    for (stored, expected) in [((1, "\"7\""), (2, "7")), ((1, "[]"), (1, "[]")), ((3, "\"7\""), (3, "\"7\""))]
    {
        let mut engine = engine();
        let image =
            UnitImage { desk: Desk { state: state(stored), ..Desk::default() }, ..UnitImage::default() };
        engine.load(FAR.into(), image, Version(0), full(&engine, FAR));
        assert_eq!(engine.unit(FAR.into()).unwrap().desk.state, state(expected));
    }
}
