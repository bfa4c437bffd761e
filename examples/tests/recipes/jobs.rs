use std::sync::{Arc, Mutex};

use leasehold::{Failure, JobId};
use leasehold_examples::{
    maze::{Maze, cell_at, open_cells},
    vouchers::{VoucherService, Vouchers, Wallet},
};
use leasehold_testkit::{TestPlayer, TestWorld};

use crate::SEEDS;

/// Any code is worth 50 gems to the first key that asks. It keeps the key of each attempt.
#[derive(Clone, Default)]
struct Service {
    attempts: Arc<Mutex<Vec<JobId>>>,
    lost_answers: usize,
}

impl VoucherService for Service {
    async fn redeem(&self, key: JobId, _: &str) -> Result<u32, Failure> {
        let mut attempts = self.attempts.lock().unwrap();
        attempts.push(key);
        if attempts.len() <= self.lost_answers {
            return Err("the connection broke".into());
        }
        Ok(if attempts[0] == key { 50 } else { 0 })
    }
}

fn await_gems(world: &TestWorld<Vouchers<Service>>, player: &TestPlayer<Vouchers<Service>>) -> u64 {
    world.until("the job is done", || !player.private().is_redeeming);
    player.private().gems
}

#[test]
fn a_voucher_pays_once_through_lost_answers_and_a_crash() {
    let service = Service { lost_answers: 4, ..Service::default() };
    let attempts = || service.attempts.lock().unwrap();
    TestWorld::each_seed(
        SEEDS,
        || Vouchers(service.clone()),
        |world| {
            attempts().clear();
            let ada = world.join("ada");
            ada.send("SPRING".into());
            world.until("it has been tried twice", || attempts().len() >= 2);
            world.crash();
            assert_eq!(await_gems(world, &ada), 50);
            let keys = attempts().clone();
            assert!(keys.len() > service.lost_answers && keys.iter().all(|key| *key == keys[0]), "{keys:?}");

            ada.send("SPRING".into());
            assert_eq!(await_gems(world, &ada), 50);
            assert_ne!(attempts().last(), Some(&keys[0]));
        },
    );
}

#[test]
fn a_service_that_stays_away_ends_the_job_at_its_deadline() {
    let game = || Vouchers(Service { lost_answers: usize::MAX, ..Service::default() });
    TestWorld::each_seed(SEEDS, game, |world| {
        let (ada, started) = (world.join("ada"), world.now());
        ada.send("SPRING".into());
        world.until("she is told", || !ada.events().is_empty() && !ada.private().is_redeeming);
        assert!((30..62).contains(&world.now().since(started).as_secs()));
        assert_eq!(ada.private(), Wallet::default());
    });
}

#[test]
fn a_path_that_was_found_off_the_tick_is_walked_round_the_walls() {
    TestWorld::each_seed(
        SEEDS,
        || Maze,
        |world| {
            let ada = world.join("ada");
            ada.send((6, 4));
            world.until("the search has ended", || !ada.private().is_searching);
            assert_eq!(ada.private().path, [], "that cell is walled in");

            ada.post((4, 4));
            let mut visited = Vec::new();
            world.until("she is there", || {
                visited.push(cell_at(ada.position()));
                visited.last() == Some(&(4, 4))
            });
            visited.dedup();
            assert!(visited.iter().all(|cell| open_cells().any(|open| open == *cell)), "{visited:?}");
            assert_eq!(visited.len(), 21);
        },
    );
}
