use std::time::Duration;

use leasehold_world::{
    DVec3, Doc, EntryRule, Shape, Space, Zone,
    door::Spot,
    entity::{Body, Motion, Refusal, Soul, Standing},
    parcel::{Applicant, Parcel},
};

use super::*;
use crate::receipt::Finding;

const SPOT: DVec3 = DVec3::new(32.0, 0.0, 32.0);
const MOVER: EntityId = EntityId(1);

fn applicant() -> Applicant {
    Applicant { id: MOVER, radius: 0.5, player: None, groups: vec![] }
}

fn soul() -> Soul {
    let (soul, _) = Probe.make_avatar(&"".parse().unwrap(), "", Space::Overworld);
    Soul { radius: 0.5, standing: Standing::Live, ..soul }
}

fn body(position: DVec3) -> Body {
    Body { motion: Motion { position, ..Motion::default() }, ..Body::default() }
}

fn guard(engine: &mut Engine, centre: DVec3, radius: f64, groups: &[&str]) {
    let admit = Some(EntryRule {
        groups: groups.iter().map(|group| group.to_string()).collect(),
        ..EntryRule::default()
    });
    let zone = Zone { space: Space::Overworld, shape: Shape::Sphere { centre, radius }, admit, map: None };
    engine.state.set_zone(HOME.into(), "keep".parse().unwrap(), Some(zone.into()));
}

/// Delivers the parcels that are waiting, and gives the number of them.
fn deliver_once(engine: &mut Engine) -> usize {
    let posts = Vec::from_iter(engine.drain().1);
    posts
        .into_iter()
        .map(|post| assert_eq!(engine.deliver(post.route[0], post.parcel), Delivery::Taken))
        .count()
}

#[test]
fn a_receipt_seals_what_failed_attempts_read_and_defers_on_a_chunk_that_is_not_ready() {
    let mut engine = engine();
    let near_border = DVec3::new(55.0, 0.0, 32.0);
    let sealed = |engine: &Engine| {
        Vec::from_iter(engine.state.evaluate(HOME, &applicant(), near_border).seals.into_keys())
    };
    assert_eq!(sealed(&engine), [HOME]);
    guard(&mut engine, near_border, 9.0, &[]);
    assert_eq!(sealed(&engine), [HOME, NEXT_DOOR]);
    assert_eq!(
        engine.state.evaluate(HOME, &applicant(), near_border).finding,
        Finding::Rejected(Refusal::Forbidden("keep".parse().unwrap()))
    );

    let deferred = engine.state.evaluate(HOME, &applicant(), DVec3::new(1.0, 0.0, 32.0));
    assert_eq!(deferred.finding, Finding::Deferred);
    load(&mut engine, ChunkId::overworld(-1, 0));
    assert!(!engine.state.is_current(&deferred));
}

#[test]
fn a_change_away_and_back_voids_a_receipt_and_the_same_value_again_does_not() {
    let mut engine = engine();
    guard(&mut engine, SPOT + 20.0, 2.0, &["a"]);
    let receipt = engine.state.evaluate(HOME, &applicant(), SPOT);
    guard(&mut engine, SPOT + 20.0, 2.0, &["a"]);
    assert!(engine.state.is_current(&receipt));
    guard(&mut engine, SPOT + 20.0, 2.0, &["b"]);
    guard(&mut engine, SPOT + 20.0, 2.0, &["a"]);
    assert!(!engine.state.is_current(&receipt));

    let receipt = engine.state.evaluate(HOME, &applicant(), SPOT);
    engine
        .state
        .insert(EntityId(2), state::Entity::new(HOME.into(), soul().into(), body(SPOT), UtcMillis(0)));
    engine.state.destroy(EntityId(2));
    assert!(!engine.state.is_current(&receipt));
}

#[test]
fn a_teleport_whose_reservation_lapses_or_whose_rules_change_ends_where_it_began() {
    let start = DVec3::new(100.0, 0.0, 32.0);
    let lapse: fn(&mut Engine) = |engine| engine.set_time(UtcMillis(0) + Duration::from_secs(6));
    let forbid: fn(&mut Engine) = |engine| guard(engine, SPOT, 20.0, &[]);
    for (meanwhile, end) in [(lapse, start), (forbid, start), (|_| {}, SPOT)] {
        let mut engine = engine();
        engine
            .state
            .insert(MOVER, state::Entity::new(NEXT_DOOR.into(), soul().into(), body(start), UtcMillis(0)));
        engine.state.teleport(MOVER, Spot { space: HOME.space, position: SPOT });
        deliver_once(&mut engine);
        assert!(matches!(engine.state.posts[0].parcel, Parcel::Reserved { spot: Ok(SPOT), .. }));
        let rival = Applicant { id: EntityId(2), ..applicant() };
        assert_ne!(engine.state.evaluate(HOME, &rival, SPOT).finding, Finding::Placed(SPOT));

        meanwhile(&mut engine);
        while deliver_once(&mut engine) > 0 {}
        engine.start_tick(0).for_each(drop);
        assert_eq!((engine.state.motion(MOVER).position, engine.state.reservations.len()), (end, 0));
    }
}

#[test]
fn a_chunk_that_sleeps_on_a_teleport_wakes_to_end_it() {
    let mut engine = engine();
    engine.state.insert(MOVER, state::Entity::new(HOME.into(), soul().into(), body(SPOT), UtcMillis(0)));
    assert_eq!(engine.wake_time(HOME.into()).utc, None);
    engine.state.teleport(MOVER, Spot { space: HOME.space, position: SPOT * 19.0 });
    assert_eq!(engine.wake_time(HOME.into()).utc, Some(UtcMillis(15_000)));
}

#[test]
fn older_state_is_migrated_and_state_that_cannot_be_is_kept_and_parked() {
    let mut engine = engine();
    let stored = [(1, "\"7\""), (1, "\"seven\""), (3, "[7]")];
    let entity = |(id, (state_version, json)): (u64, (u32, &str))| {
        (EntityId(id), Soul { state_version, private: Doc::new(json.into()), ..soul() }, body(SPOT * 19.0))
    };
    engine.load(
        FAR.into(),
        UnitImage { entities: (1..).zip(stored).map(entity).collect(), ..UnitImage::default() },
        Version(0),
        full(&engine, FAR),
    );
    let souls = engine
        .state
        .entities
        .values()
        .map(|entity| (entity.soul.private.json(), entity.soul.parked.is_some()));
    assert_eq!(Vec::from_iter(souls), [("7", false), ("\"seven\"", true), ("[7]", false)]);
    let tick = engine.entity_step(EntityId(3), leasehold_game::erased::EntityStep::Tick);
    assert!(matches!(tick, Err(crate::steps::Undone::Waits)));
}

#[test]
fn a_full_chunk_takes_no_more() {
    let mut engine = engine();
    for id in 0..=leasehold_world::limits::ENTITIES_PER_CHUNK as u64 {
        engine.state.insert(
            EntityId(id),
            state::Entity::new(HOME.into(), soul().into(), body(DVec3::ONE), UtcMillis(0)),
        );
    }
    assert_eq!(engine.state.evaluate(HOME, &applicant(), SPOT).finding, Finding::Rejected(Refusal::Crowded));
    assert!(!engine.state.is_open(HOME));
}
