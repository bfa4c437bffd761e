use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use leasehold::{ChunkId, DVec3, EntityContext, Game, Physics, Shape, Site, Space, SpaceContext};
use leasehold_examples::{
    bowling::{BALL_SPEED, Bowling, Input, LANES, OBSTACLE_X, RADIUS, ball},
    rapier::{BALL, Rapier},
};
use leasehold_testkit::Player;

use crate::{
    player::{pass, position, walk_to},
    world::play,
};

const TICK_SECONDS: f64 = 0.05;
const STRIDE: f64 = BALL_SPEED * TICK_SECONDS;

fn ball_position(player: &Player) -> Option<DVec3> {
    player.scene.entities.values().find(|seen| seen.kind == BALL).map(|seen| seen.pose.position())
}

/// The server's time in seconds and the ball's position, in each frame until it has passed this x.
async fn watch_until(player: &mut Player, x: f64) -> Vec<(f64, DVec3)> {
    player.until("it sees the ball", |player| ball_position(player).is_some()).await;
    let mut track = Vec::new();
    loop {
        player.next().await.unwrap();
        let at = ball_position(player).expect("the ball never leaves the view");
        track.push((player.scene.now_ms as f64 / 1000.0, at));
        if at.x > x {
            return track;
        }
    }
}

/// Workers and gateways tick out of phase, so a frame may have a tick more or less than the clock says.
fn assert_rolls_steadily(track: &[(f64, DVec3)]) {
    let (start, from) = track[0];
    for (time, at) in track {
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
async fn assert_bounces(player: &mut Player, chunk_edge: f64) {
    let touch = chunk_edge + OBSTACLE_X - RADIUS;
    watch_until(player, touch - 3.0 * STRIDE).await;
    let mut furthest = f64::MIN;
    while furthest - ball_position(player).unwrap().x < 5.0 {
        player.next().await.unwrap();
        furthest = furthest.max(ball_position(player).unwrap().x);
    }
    assert!((furthest - touch).abs() < STRIDE, "it turned at {furthest}, not {touch}");
}

#[test]
fn a_ball_rolls_over_a_worker_border_and_bounces_off_each_shape_beyond() {
    for lane in LANES {
        play(
            || Bowling,
            async |world| {
                let mut ada = world.join(0, "ada").await;
                let border = world.walk_to_border(lane, [(&mut ada, -20.0)]).await;
                ada.send(&Input::Bowl(DVec3::X));
                let track = watch_until(&mut ada, border.x + 15.0).await;
                assert!(track[0].1.x < border.x - 15.0);
                assert_rolls_steadily(&track);
                assert_bounces(&mut ada, border.x).await;
                assert!(world.is_border(border).await);
            },
        );
    }
}

#[test]
fn a_ball_is_stopped_by_the_ghost_of_another_workers_avatar() {
    play(
        || Bowling,
        async |world| {
            let [mut ada, mut bo] = world.pair().await;
            // Bo comes from the east, so that he belongs to that side however near the border he stands.
            let border = world.walk_to_border(8.0, [(&mut ada, -10.0), (&mut bo, 6.0)]).await;
            walk_to(&mut bo, border + DVec3::X * 0.5).await;
            ada.send(&Input::Bowl(DVec3::X));
            watch_until(&mut ada, border.x - 2.0).await;
            pass(&mut ada, 500).await;
            let at = ball_position(&ada).unwrap();
            assert!(at.x < position(&bo).x && world.is_border(border).await, "{at}");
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
    let game = Faulty::default();
    play(
        || {
            [&game.faults, &game.rebuilt].iter().for_each(|count| count.store(0, Relaxed));
            game.clone()
        },
        async |world| {
            let mut ada = world.join(0, "ada").await;
            pass(&mut ada, 2000).await;
            ada.send(&DVec3::new(-10.0, 0.0, LANES[0]));
            let mut track = watch_until(&mut ada, 6.0).await;
            game.faults.store(1, Relaxed);
            track.extend(watch_until(&mut ada, 15.0).await);
            assert!(game.rebuilt.load(Relaxed) > 0);
            assert_rolls_steadily(&track);
            assert_bounces(&mut ada, 0.0).await;
        },
    );
}
