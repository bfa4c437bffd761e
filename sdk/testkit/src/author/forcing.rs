//! What production does to a game now and then, on request.

use std::time::Duration;

use futures::future::join_all;
use leasehold_game::Game;
use leasehold_world::Set;

use super::{
    TestWorld,
    roles::{Roles, start_workers},
};
use crate::Node;

impl<G: Game> TestWorld<G> {
    /// Moves every chunk, region and record to a new worker, as a rolling upgrade does. Nothing is lost or
    /// rewound but what is never stored. Players stay connected, and see the new workers when this returns.
    #[track_caller]
    pub fn handover(&self) {
        self.replace_workers(|old| {
            self.until("the new workers are ready", || {
                self.stage.roles.borrow().iter().all(Roles::are_ready)
            });
            self.stage.run(join_all(old.into_iter().map(Node::drain)));
        });
    }

    /// Kills every worker with no warning, and has new ones take over from the store. Plain motion may be rewound.
    /// Players stay connected, and see the new workers when this returns.
    #[track_caller]
    pub fn crash(&self) {
        self.replace_workers(drop);
    }

    /// Logs the players out, stores and unloads everything, lets `time` pass with nothing running, and logs them
    /// in again. What wakes then gets [`Game::catch_up`], and timers that came due fire late.
    ///
    /// `time` is UTC, and any length is as quick. The world clock runs 60 times as fast by default.
    #[track_caller]
    pub fn hibernate(&self, time: Duration) {
        let (stage, lines) = (&self.stage, self.stage.lines());
        for line in &lines {
            stage.log_out(line);
        }
        stage.run(stage.roles.take().expect("the world is running").stop());
        // The next leader would load what the last had leased.
        stage.run(async { stage.cluster.directory().wipe() });
        stage.advance(time);
        stage.start_roles();
        for line in &lines {
            let connection = stage.connect(&line.borrow().name, None);
            line.borrow_mut().reconnect(connection);
            // The game may refuse them now, which `TestPlayer::closed` tells.
            stage.await_entry(line).ok();
        }
    }

    #[track_caller]
    fn replace_workers(&self, end: impl FnOnce(Vec<Node>)) {
        let stage = &self.stage;
        let new = stage.run(async { start_workers(&stage.cluster, stage.setup.workers) });
        let (names, seen_before) =
            (Set::from_iter(new.iter().map(|worker| worker.name().to_owned())), self.workers_in_view());
        let old = std::mem::replace(&mut stage.roles.borrow_mut().as_mut().expect("it runs").workers, new);
        end(old);
        stage.until("players see the new workers", || self.workers_in_view().is_disjoint(&seen_before));
        stage.until("the new workers hold everything", || {
            self.leases().iter().all(|lease| names.contains(&lease.worker))
        });
        stage.show_changes();
    }

    fn workers_in_view(&self) -> Set<u32> {
        let mut workers = Set::default();
        for line in self.stage.lines() {
            workers.extend(line.borrow().connection.scene.chunks.values().map(|chunk| chunk.worker));
        }
        workers
    }
}
