use std::sync::{Arc, Mutex};

use leasehold::{Failure, JobId};
use leasehold_examples::{
    maze::{Maze, Walker, cell_at, open_cells},
    vouchers::{VoucherService, Vouchers, Wallet},
};
use leasehold_testkit::Player;

use crate::{
    player::{commit, events, position, private},
    world::play,
};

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

async fn await_gems(player: &mut Player) -> u64 {
    player.until("the job is done", |player| !private::<Wallet>(player).is_redeeming).await;
    private::<Wallet>(player).gems
}

#[test]
fn a_voucher_pays_once_through_lost_answers_and_a_crash() {
    let service = Service { lost_answers: 4, ..Service::default() };
    let attempts = || service.attempts.lock().unwrap();
    play(
        || Vouchers(service.clone()),
        async |world| {
            attempts().clear();
            let mut ada = world.join(0, "ada").await;
            commit(&mut ada, &"SPRING".to_owned()).await;
            ada.until("it has been tried twice", |_| attempts().len() >= 2).await;
            world.crash_and_replace_workers();
            assert_eq!(await_gems(&mut ada).await, 50);
            let keys = attempts().clone();
            assert!(keys.len() > service.lost_answers && keys.iter().all(|key| *key == keys[0]), "{keys:?}");

            commit(&mut ada, &"SPRING".to_owned()).await;
            assert_eq!(await_gems(&mut ada).await, 50);
            assert_ne!(attempts().last(), Some(&keys[0]));
        },
    );
}

#[test]
fn a_service_that_stays_away_ends_the_job_at_its_deadline() {
    play(
        || Vouchers(Service { lost_answers: usize::MAX, ..Service::default() }),
        async |world| {
            let mut ada = world.join(0, "ada").await;
            let started = ada.scene.now_ms;
            commit(&mut ada, &"SPRING".to_owned()).await;
            while private::<Wallet>(&ada).is_redeeming {
                ada.next().await.unwrap();
            }
            ada.until("she is told", |ada| !events::<String>(ada).is_empty()).await;
            assert!((30_000..62_000).contains(&(ada.scene.now_ms - started)));
            assert_eq!(private::<Wallet>(&ada), Wallet::default());
        },
    );
}

#[test]
fn a_path_that_was_found_off_the_tick_is_walked_round_the_walls() {
    play(
        || Maze,
        async |world| {
            let mut ada = world.join(0, "ada").await;
            commit(&mut ada, &(6, 4)).await;
            ada.until("the search has ended", |ada| !private::<Walker>(ada).is_searching).await;
            assert_eq!(private::<Walker>(&ada).path, [], "that cell is walled in");

            ada.send(&(4, 4));
            let mut visited = vec![(0, 0)];
            while visited.last() != Some(&(4, 4)) {
                ada.next().await.unwrap();
                visited.push(cell_at(position(&ada)));
            }
            visited.dedup();
            assert!(visited.iter().all(|cell| open_cells().any(|open| open == *cell)), "{visited:?}");
            assert_eq!(visited.len(), 21);
        },
    );
}
