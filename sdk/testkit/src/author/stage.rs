//! What a world and its players share. Simulated time passes only in [`Stage::run`].

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    pin::pin,
    rc::{Rc, Weak},
    sync::Arc,
    time::Duration,
};

use leasehold_game::erased::Rules;
use leasehold_plan::Plan;
use tokio::{
    runtime::Runtime,
    time::{Instant, sleep, timeout},
};

use super::{Setup, line::Line, panics, roles::Roles};
use crate::{Cluster, Gateway, Player, cluster::paused_runtime};

/// In simulated time, so that a wait that never ends is a failure.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// A change takes a worker's tick and then a gateway's to reach a player.
const TICKS_TO_SHOW: u32 = 2;

pub struct Stage {
    pub setup: Setup,
    pub plan: Plan,
    lines: RefCell<Vec<Weak<RefCell<Line>>>>,
    /// `None` in a hibernation.
    pub roles: RefCell<Option<Roles>>,
    pub cluster: Cluster,
    world_file: String,
    gateway_turn: Cell<usize>,
    runtime: Runtime,
}

impl Stage {
    pub fn new(rules: Arc<dyn Rules>, setup: Setup) -> Self {
        let runtime = paused_runtime();
        let world_file = setup.world_file.clone().unwrap_or_else(|| rules.built_in_world().into());
        let cluster = runtime.block_on(async { Cluster::new(rules, setup.seed) });
        Self {
            setup,
            plan: cluster.compile(&world_file),
            lines: RefCell::default(),
            roles: RefCell::default(),
            cluster,
            world_file,
            gateway_turn: Cell::default(),
            runtime,
        }
    }

    #[track_caller]
    pub fn start_roles(&self) {
        let roles = self.run(async { Roles::start(&self.cluster, &self.world_file, self.setup.workers) });
        self.until("the world has started", || roles.are_ready());
        self.roles.replace(Some(roles));
    }

    /// Runs the world, and has each player read its frames, until `work` is done.
    #[track_caller]
    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let (mut work, lines) = (pin!(work), self.lines());
        let all = poll_fn(|context| {
            lines.iter().for_each(|line| line.borrow_mut().read(context));
            work.as_mut().poll(context)
        });
        match panics::during(|| self.runtime.block_on(all)) {
            (_, Some(panic)) if !self.setup.allow_panics => panic!("game code {panic}"),
            (done, _) => done,
        }
    }

    #[track_caller]
    pub fn advance(&self, time: Duration) {
        self.run(async { sleep(time).await });
    }

    #[track_caller]
    pub fn show_changes(&self) {
        self.advance(self.plan.tick() * TICKS_TO_SHOW);
    }

    pub fn now(&self) -> Instant {
        let _inside = self.runtime.enter();
        Instant::now()
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let deadline = self.now() + PATIENCE;
        while !holds() {
            assert!(self.now() < deadline, "waited {PATIENCE:?} of simulated time in vain until {what}");
            self.advance(self.plan.tick());
        }
    }

    /// Asks a gateway until it gives something.
    #[track_caller]
    pub fn ask<T>(&self, what: &str, ask: impl AsyncFn(&Gateway) -> Option<T>) -> T {
        let (gateway, mut answer) = (self.gateway(0), None);
        self.until(what, || {
            answer = self.run(async { timeout(PATIENCE, ask(&gateway)).await.ok().flatten() });
            answer.is_some()
        });
        answer.expect("it was waited for")
    }

    pub fn gateway(&self, turn: usize) -> Gateway {
        self.roles.borrow().as_ref().expect("the world is running").gateway(turn)
    }

    /// Each in turn.
    pub fn next_gateway(&self) -> Gateway {
        self.gateway(self.gateway_turn.replace(self.gateway_turn.get() + 1))
    }

    pub fn connect(&self, name: &str, resume: Option<u64>) -> Player {
        let _inside = self.runtime.enter();
        self.cluster.connect(&self.next_gateway(), name, resume)
    }

    pub fn add_line(&self, name: &str) -> Rc<RefCell<Line>> {
        let line = Rc::new(RefCell::new(Line::new(name, self.connect(name, None))));
        self.lines.borrow_mut().push(Rc::downgrade(&line));
        line
    }

    /// Those that are open.
    pub fn lines(&self) -> Vec<Rc<RefCell<Line>>> {
        let lines = self.lines.borrow();
        lines.iter().filter_map(Weak::upgrade).filter(|line| line.borrow().closed.is_none()).collect()
    }

    #[track_caller]
    pub fn await_entry(&self, line: &RefCell<Line>) -> Result<(), String> {
        self.until("the player is in the world", || {
            line.borrow().closed.is_some() || line.borrow().is_in_world()
        });
        self.show_changes();
        line.borrow().closed.clone().map_or(Ok(()), Err)
    }

    #[track_caller]
    pub fn log_out(&self, line: &RefCell<Line>) {
        line.borrow_mut().connection.leave();
        self.until("the player has left", || line.borrow().closed.is_some());
    }
}
