use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use leasehold_game::{Context, EntityContext, Failure, Game, Site, Spawn, Wake};
use leasehold_world::{DVec3, ObjectId, Op, Passage, Shape, entity::Presence};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{Setup, TestPlayer, TestWorld};

const SEEDS: u64 = 5;
const TALLY: ObjectId = ObjectId(1);
const ROCK: DVec3 = DVec3::new(8.0, 0.0, 30.0);

#[derive(Clone, Default)]
struct Probe {
    /// How often a top has ticked. It is outside the world, so nothing rewinds it.
    ticks: Arc<AtomicU32>,
    /// How often the top itself thinks so.
    remembered: Arc<AtomicU32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Diary {
    count: u32,
    logins: u32,
    hours_slept: u64,
    has_rung: bool,
}

#[derive(Serialize, Deserialize)]
enum Input {
    Count,
    Walk(DVec3),
    Run(DVec3),
    /// Its heading counts its ticks, which is plain motion.
    Spawn(DVec3),
    Remind(u64),
    Roll,
    Panic,
}

const TURN: f64 = 1e-4;

impl Game for Probe {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = "view_radius = 30";
    type Terrain = ();
    type Public = u32;
    type Private = Diary;
    type Input = Input;
    type Message = ();
    type Event = u32;

    fn generate(&self, site: &mut Site) {
        if site.grid.bounds(site.chunk).contains(ROCK) {
            site.add_obstacle(ObjectId(2), Shape::Box { min: ROCK - 2.0, max: ROCK + 2.0 });
        }
    }

    fn new_player(&self, _: &str) -> Spawn<Self> {
        Spawn { radius: 0.4, ..Spawn::new("player", DVec3::new(8.0, 0.0, 8.0)) }
    }

    fn login(&self, _: &mut Context<'_, Self>, player: &str) -> Result<(), Failure> {
        if player == "guest:nobody" { Err("not you".into()) } else { Ok(()) }
    }

    fn joined(&self, cx: &mut EntityContext<'_, Self>) {
        cx.edit_private(|diary| diary.logins += 1);
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Count => {
                cx.edit_private(|diary| diary.count += 1);
                let count = cx.private().count;
                cx.edit_public(|shown| *shown = count);
                assert!(cx.apply(Op::set(TALLY, count)).is_applied());
                let here = cx.position();
                cx.emit_near(here, 20.0, &count);
                cx.reply(&count);
            }
            Input::Walk(stick) => cx.set_velocity(stick * 20.0),
            Input::Run(stick) => cx.set_velocity(stick.normalize_or_zero() * 5.0),
            Input::Spawn(at) => _ = cx.spawn(Spawn::new("top", at)),
            Input::Remind(seconds) => cx.set_timer("bell", Duration::from_secs(seconds), Wake::No, &()),
            Input::Roll => {
                let roll = cx.random().random();
                cx.reply(&roll);
            }
            Input::Panic => {
                cx.edit_private(|diary| diary.count = 99);
                panic!("told to");
            }
        }
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        if cx.kind() == "top" {
            self.ticks.fetch_add(1, Relaxed);
            let ticks = (cx.heading() / TURN).round() + 1.0;
            cx.set_heading(ticks * TURN);
            self.remembered.store(ticks as u32, Relaxed);
        }
    }

    fn timer(&self, cx: &mut Context<'_, Self>, (): ()) {
        cx.as_entity().unwrap().edit_private(|diary| diary.has_rung = true);
    }

    fn catch_up(&self, cx: &mut Context<'_, Self>, passage: Passage) {
        if let Some(mut entity) = cx.as_entity().filter(|_| !passage.was_simulated) {
            entity.edit_private(|diary| diary.hours_slept += passage.hours().count() as u64);
        }
    }
}

fn spawn_top(world: &TestWorld<Probe>, player: &TestPlayer<Probe>) {
    player.send(Input::Spawn(DVec3::new(12.0, 0.0, 12.0)));
    world.until("it is seen", || player.entities("top").len() == 1);
}

fn stored_top(world: &TestWorld<Probe>) -> crate::StoredEntity<Probe> {
    world.entities().into_iter().find(|entity| entity.kind == "top").unwrap()
}

/// Gives how many of a spinning top's ticks were undone, over all seeds.
fn ticks_lost_to(force: fn(&TestWorld<Probe>)) -> u32 {
    let lost = (0..SEEDS).map(|seed| {
        let game = Probe::default();
        let world = TestWorld::with(game.clone(), Setup { seed, ..Setup::default() });
        let ada = world.join("ada");
        spawn_top(&world, &ada);
        world.advance(Duration::from_millis(1130 + 170 * seed));
        ada.send(Input::Count);
        let before = world.leases();

        ada.post(Input::Count);
        force(&world);
        assert_eq!((ada.private().count, ada.public(), ada.private().logins), (2, 2, 1));
        assert_eq!(ada.entities("top").len(), 1);
        let after = world.leases();
        assert!(after.iter().all(|new| before.iter().all(|old| old.worker != new.worker)));
        assert!(world.worker_of(ada.chunk()).is_some());
        assert_eq!(ada.send(Input::Count), Some(3));
        assert_eq!(world.audit().problems, [""; 0]);
        game.ticks.load(Relaxed) - game.remembered.load(Relaxed)
    });
    lost.sum()
}

#[test]
fn a_handover_moves_everything_and_loses_no_tick() {
    assert_eq!(ticks_lost_to(TestWorld::handover), 0);
}

#[test]
fn a_crash_moves_everything_and_loses_only_plain_motion() {
    assert!(ticks_lost_to(TestWorld::crash) > 0);
}

#[test]
fn a_hibernation_stops_everything_and_then_catches_it_up() {
    let game = Probe::default();
    TestWorld::each_seed(
        SEEDS,
        || game.clone(),
        |world| {
            let ada = world.join("ada");
            spawn_top(world, &ada);
            ada.send(Input::Remind(3600));
            let (ticks, started) = (game.ticks.load(Relaxed), world.now());
            world.hibernate(Duration::from_hours(24));
            assert_eq!(world.now().since(started).as_secs() / 60, 24 * 60);
            assert!(game.ticks.load(Relaxed) - ticks < 40);
            assert_eq!(stored_top(world).private.hours_slept, 24 * 60);
            assert_eq!(ada.private(), Diary { count: 0, logins: 2, hours_slept: 24 * 60, has_rung: true });
            assert_eq!((ada.entities("top").len(), ada.send(Input::Count)), (1, Some(1)));

            let chunk = ada.chunk();
            ada.leave();
            world.hibernate(Duration::from_hours(24 * 365 * 5));
            assert_eq!((stored_top(world).presence, world.worker_of(chunk)), (Presence::Hibernated, None));
        },
    );
}

#[test]
fn all_players_see_what_an_input_did_when_send_returns() {
    TestWorld::each_seed(SEEDS, Probe::default, |world| {
        let [ada, bo] = ["ada", "bo"].map(|name| world.join(name));
        for count in 1..=10 {
            assert_eq!(ada.send(Input::Count), Some(count));
            assert_eq!((ada.private().count, bo.entity(ada.id()).unwrap().public), (count, count));
            assert_eq!((bo.entry(ada.chunk(), TALLY).unwrap().value, bo.take_events()), (count, vec![count]));
        }
        assert_eq!(ada.send(Input::Walk(DVec3::ZERO)), None);
        assert_eq!(ada.reconnect(), Ok(()));
        assert_eq!((ada.send(Input::Count), ada.private().logins), (Some(11), 1));
        assert_eq!(world.entry(ada.chunk(), TALLY).unwrap().value, 11);
    });
}

#[test]
fn time_passes_only_when_it_is_advanced() {
    let world = TestWorld::new(Probe::default());
    let ada = world.join("ada");
    ada.send(Input::Remind(5));
    world.advance(Duration::from_millis(4500));
    assert!(!ada.private().has_rung);
    world.advance(Duration::from_millis(600));
    assert!(ada.private().has_rung);
    world.skip_hours(30);
    assert_eq!((world.world_time().hours(), ada.private().hours_slept), (30, 30));
}

#[test]
fn a_seed_replays() {
    let roll = |seed| {
        let world = TestWorld::with(Probe::default(), Setup { seed, ..Setup::default() });
        let ada = world.join("ada");
        world.crash();
        world.hibernate(Duration::from_secs(1));
        (ada.send(Input::Roll).unwrap(), world.now())
    };
    assert_eq!(roll(1), roll(1));
    assert_ne!(roll(1), roll(2));
}

#[test]
fn a_player_walks_to_a_goal_by_either_kind_of_stick() {
    let world = TestWorld::new(Probe::default());
    let (ada, far, near) = (world.join("ada"), DVec3::new(-70.0, 0.0, 3.0), DVec3::new(-60.0, 0.0, 9.0));
    ada.walk_to(far, Input::Walk);
    assert!(ada.position().distance(far) < 0.1, "{}", ada.position());
    ada.walk_to(near, Input::Run);
    assert!(ada.position().distance(near) < 1.0, "{}", ada.position());
}

#[test]
#[should_panic = "the avatar is stuck"]
fn a_walk_into_an_obstacle_fails() {
    TestWorld::new(Probe::default()).join("ada").walk_to(ROCK, Input::Walk);
}

#[test]
fn a_refused_login_gives_its_reason() {
    assert_eq!(TestWorld::new(Probe::default()).try_join("nobody").err().as_deref(), Some("not you"));
}

#[test]
#[should_panic = "told to"]
fn a_panic_in_a_step_fails_the_test() {
    TestWorld::new(Probe::default()).join("ada").send(Input::Panic);
}

#[test]
fn an_allowed_panic_only_discards_its_step() {
    let world = TestWorld::with(Probe::default(), Setup { allow_panics: true, ..Setup::default() });
    let ada = world.join("ada");
    ada.send(Input::Panic);
    assert_eq!(ada.send(Input::Count), Some(1));
}

#[test]
#[should_panic = "in vain until pigs fly"]
fn a_wait_that_never_ends_names_its_condition() {
    TestWorld::with(Probe::default(), Setup { workers: 1, ..Setup::default() }).until("pigs fly", || false);
}
