use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use leasehold::{ChunkId, DVec3, EntityContext, Game, Physics, Shape, Site, Space, SpaceContext};
use leasehold_examples::{
    bowling::{BALL_SPEED, Bowling, Input, LANES, OBSTACLE_X, RADIUS, ball},
    rapier::{BALL, Rapier},
};
use leasehold_testkit::{Setup, TestPlayer, TestWorld};

use crate::{
    SEEDS,
    border::{is_border, walk_to_border},
};

const TICK_SECONDS: f64 = 0.05;
const STRIDE: f64 = BALL_SPEED * TICK_SECONDS;

fn ball_position<G: Game>(player: &TestPlayer<G>) -> DVec3 {
    player.entities(BALL).first().expect("the ball never leaves the view").position
}

/// The server's time in seconds and the ball's position, on each tick until it has passed this x.
fn watch_until<G: Game>(world: &TestWorld<G>, player: &TestPlayer<G>, x: f64) -> Vec<(f64, DVec3)> {
    world.until("it sees the ball", || !player.entities(BALL).is_empty());
    let mut track = Vec::new();
    world.until("the ball has passed", || {
        track.push((player.seen_at().0 as f64 / 1000.0, ball_position(player)));
        ball_position(player).x > x
    });
    track
}

/// Workers and gateways tick out of phase, so a frame may have a tick more or less than the clock says.
fn assert_rolls_steadily(track: &[(f64, DVec3)]) {
    // The ball stands still while its chunk is moved for balance.
    let mut track = track.to_vec();
    track.dedup_by_key(|(_, at)| *at);
    let (start, from) = track[0];
    for (time, at) in &track {
        let expected = from + DVec3::X * BALL_SPEED * (time - start);
        assert!((at.x - expected.x).abs() < 2.5 * STRIDE, "{at} is not near {expected}: {track:?}");
        assert!(at.with_x(from.x).distance(from) < 0.05, "it has left its line: {track:?}");
    }
    let strides = Vec::from_iter(track.windows(2).map(|pair| pair[1].1.x - pair[0].1.x));
    assert!(strides.iter().all(|stride| (0.0..2.5 * STRIDE).contains(stride)), "{strides:?}");
    let last = strides.iter().rfind(|stride| (0.01..1.5 * STRIDE).contains(*stride)).unwrap();
    assert!((last - STRIDE).abs() < 0.02, "its speed has changed: {strides:?}");
}

/// Without rapier it would stop at the obstacle, or slide along it.
fn assert_bounces<G: Game>(world: &TestWorld<G>, player: &TestPlayer<G>, chunk_edge: f64) {
    let touch = chunk_edge + OBSTACLE_X - RADIUS;
    watch_until(world, player, touch - 3.0 * STRIDE);
    let mut furthest = f64::MIN;
    world.until("it has rolled back", || {
        furthest = furthest.max(ball_position(player).x);
        furthest - ball_position(player).x >= 5.0
    });
    assert!((furthest - touch).abs() < STRIDE, "it turned at {furthest}, not {touch}");
}

#[test]
fn a_ball_rolls_over_a_worker_border_and_bounces_off_each_shape_beyond() {
    for lane in LANES {
        TestWorld::each_seed(
            SEEDS,
            || Bowling,
            |world| {
                let ada = world.join("ada");
                let border = walk_to_border(world, lane, &[(&ada, -20.0)], Input::Walk);
                ada.post(Input::Bowl(DVec3::X));
                let track = watch_until(world, &ada, border.x + 15.0);
                assert!(track[0].1.x < border.x - 15.0);
                assert_rolls_steadily(&track);
                assert_bounces(world, &ada, border.x);
                assert!(is_border(world, border));
            },
        );
    }
}

#[test]
fn a_ball_is_stopped_by_the_ghost_of_another_workers_avatar() {
    TestWorld::each_seed(
        SEEDS,
        || Bowling,
        |world| {
            let (ada, bo) = (world.join("ada"), world.join("bo"));
            // Bo comes from the east, so that he belongs to that side however near the border he stands.
            let border = walk_to_border(world, 8.0, &[(&ada, -10.0), (&bo, 6.0)], Input::Walk);
            bo.walk_to(border + DVec3::X * 0.5, Input::Walk);
            ada.post(Input::Bowl(DVec3::X));
            watch_until(world, &ada, border.x - 2.0);
            world.advance(Duration::from_millis(500));
            let at = ball_position(&ada);
            assert!(at.x < bo.position().x && is_border(world, border), "{at}");
        },
    );
}

/// The same obstacles and physics, but each value panics once `faults` has risen since it was made.
#[derive(Clone, Default)]
struct Faulty {
    faults: Arc<AtomicUsize>,
    rebuilt: Arc<AtomicUsize>,
}

struct FaultyRapier {
    rapier: Rapier,
    faults: Arc<AtomicUsize>,
    earlier_faults: usize,
}

impl Game for Faulty {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = ();
    /// Where a ball starts to roll east.
    type Input = DVec3;
    type Message = ();
    type Event = ();

    fn generate(&self, site: &mut Site) {
        Bowling.generate(site);
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, start: DVec3) {
        cx.spawn(ball(start, DVec3::X));
    }

    fn physics(&self, _: Space) -> Option<Box<dyn Physics<Self>>> {
        let earlier_faults = self.faults.load(Relaxed);
        self.rebuilt.fetch_add(earlier_faults, Relaxed);
        Some(Box::new(FaultyRapier {
            rapier: Rapier::default(),
            faults: self.faults.clone(),
            earlier_faults,
        }))
    }
}

impl Physics<Faulty> for FaultyRapier {
    fn chunk_arrived(&mut self, site: &Site, obstacles: &[Shape]) {
        Physics::<Faulty>::chunk_arrived(&mut self.rapier, site, obstacles);
    }

    fn chunk_left(&mut self, chunk: ChunkId) {
        Physics::<Faulty>::chunk_left(&mut self.rapier, chunk);
    }

    fn step(&mut self, cx: &mut SpaceContext<'_, Faulty>) {
        self.rapier.step(cx);
        assert_eq!(self.faults.load(Relaxed), self.earlier_faults, "told to fail");
    }
}

#[test]
fn a_ball_goes_on_and_obstacles_are_back_after_a_panic_has_rebuilt_the_physics() {
    for seed in 0..SEEDS {
        let game = Faulty::default();
        let world = TestWorld::with(game.clone(), Setup { seed, allow_panics: true, ..Setup::default() });
        let ada = world.join("ada");
        world.advance(Duration::from_secs(2));
        ada.post(DVec3::new(-10.0, 0.0, LANES[0]));
        let mut track = watch_until(&world, &ada, 6.0);
        game.faults.store(1, Relaxed);
        track.extend(watch_until(&world, &ada, 15.0));
        assert!(game.rebuilt.load(Relaxed) > 0);
        assert_rolls_steadily(&track);
        assert_bounces(&world, &ada, 0.0);
        let audit = world.audit();
        assert_eq!((audit.problems, audit.parked), (vec![], 0));
    }
}
