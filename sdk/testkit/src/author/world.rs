use std::{marker::PhantomData, rc::Rc, sync::Arc, time::Duration};

use leasehold_game::Game;
use leasehold_plan::Plan;

use super::{TestPlayer, stage::Stage};

/// How a [`TestWorld`] differs from the usual one.
#[derive(Clone, Debug)]
pub struct Setup {
    /// Decides `cx.random()`, the network's delays and who holds what. The terrain's seed is in the world file.
    pub seed: u64,
    /// 3 by default.
    pub workers: usize,
    /// The text of a world file, in place of [`Game::WORLD`].
    pub world_file: Option<String>,
    /// A panic in game code then only discards its step, as in production. Otherwise it fails the test.
    pub allow_panics: bool,
}

impl Default for Setup {
    fn default() -> Self {
        Self { seed: 0, workers: 3, world_file: None, allow_panics: false }
    }
}

/// A new, empty world of the game `G`.
///
/// Time passes only inside calls of the world and its players, and one seed replays exactly. A wait for a condition
/// panics after two simulated minutes. Use it in a plain `#[test]`, and not in an async one.
pub struct TestWorld<G> {
    pub(super) stage: Rc<Stage>,
    game: PhantomData<G>,
}

impl<G: Game> TestWorld<G> {
    /// With the game's built-in world file and the default [`Setup`].
    #[track_caller]
    pub fn new(game: G) -> Self {
        Self::with(game, Setup::default())
    }

    /// It panics if the world file has faults.
    #[track_caller]
    pub fn with(game: G, setup: Setup) -> Self {
        assert!(setup.workers > 0, "a world needs a worker");
        let stage = Stage::new(Arc::new(game), setup);
        stage.start_roles();
        Self { stage: Rc::new(stage), game: PhantomData }
    }

    /// Runs `test` in a new world for each of this many seeds, and requires a clean [`audit`](Self::audit) after.
    #[track_caller]
    pub fn each_seed(seeds: u64, game: impl Fn() -> G, test: impl Fn(&Self)) {
        for seed in 0..seeds {
            eprintln!("seed {seed}");
            let world = Self::with(game(), Setup { seed, ..Setup::default() });
            test(&world);
            let audit = world.audit();
            assert!(audit.problems.is_empty() && audit.parked == 0, "{audit:?}");
        }
    }

    /// Logs a guest in, whom the game knows as `guest:NAME`, and waits until they see their avatar.
    #[track_caller]
    pub fn join(&self, name: &str) -> TestPlayer<G> {
        match self.try_join(name) {
            Ok(player) => player,
            Err(reason) => panic!("{name} was refused: {reason}"),
        }
    }

    /// As [`join`](Self::join). An error has the reason that the player is shown.
    #[track_caller]
    pub fn try_join(&self, name: &str) -> Result<TestPlayer<G>, String> {
        let line = self.stage.add_line(name);
        self.stage.await_entry(&line)?;
        Ok(TestPlayer::new(self.stage.clone(), line))
    }

    /// Runs every tick of this much time. For hours, [`skip_hours`](Self::skip_hours) and
    /// [`hibernate`](Self::hibernate) are much quicker.
    #[track_caller]
    pub fn advance(&self, time: Duration) {
        self.stage.advance(time);
    }

    /// Advances by one tick.
    #[track_caller]
    pub fn tick(&self) {
        self.advance(self.plan().tick());
    }

    /// Advances a tick at a time until `holds`. If it never does, the panic names `what`.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl FnMut() -> bool) {
        self.stage.until(what, holds);
    }

    /// The compiled world file, with the grid and the tick's length.
    pub fn plan(&self) -> &Plan {
        &self.stage.plan
    }
}
