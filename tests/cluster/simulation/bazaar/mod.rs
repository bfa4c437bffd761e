mod company;
mod goods;
mod motion;

use leasehold::{DVec3, EntityId};
use leasehold_proto::scene::SceneEvent;
use leasehold_testkit::{Player, simulate};
use leasehold_tests::{
    bazaar::{Bazaar, Order, Purse},
    eventually,
};
use tokio::time::timeout;

use super::{LONGEST_TEST, World, at, calls::send, position, seeds};

fn in_bazaar(test: impl AsyncFn(&mut World<'_>, &Bazaar)) {
    for seed in seeds() {
        let game = Bazaar::default();
        simulate(game.clone(), seed, async |cluster| {
            let mut world = World::start(cluster, 3).await;
            timeout(LONGEST_TEST, test(&mut world, &game)).await.expect("the test ends");
            let report = world.audit().await;
            assert_eq!((report.problems, report.in_escrow, report.parked), (vec![], 0, 0));
        });
        assert_eq!(logged(&game, "wrong"), [""; 0]);
    }
}

fn logged(game: &Bazaar, start: &str) -> Vec<String> {
    game.log.lock().unwrap().iter().filter(|line| line.starts_with(start)).cloned().collect()
}

fn spawn(kind: &str, at: DVec3, velocity: DVec3, radius: f64) -> Order {
    Order::Spawn { kind: kind.into(), at, velocity, radius, is_transient: kind == "arrow" }
}

/// Waits for the input's reply, or for its commit without one.
async fn ask(player: &mut Player, order: Order) -> Option<String> {
    player.send(&order);
    player.until("it is committed", |player| player.scene.committed == player.last_input).await;
    player.events.iter().find_map(|event| match event {
        SceneEvent::Reply(input, json) if *input == player.last_input => {
            Some(serde_json::from_str(json).unwrap())
        }
        _ => None,
    })
}

impl World<'_> {
    async fn tell(&self, address: &str, order: Order) -> Purse {
        serde_json::from_str(&send(&self.gateway, address, &order, None).await.unwrap()).unwrap()
    }

    async fn purse(&self, address: &str) -> Purse {
        self.tell(address, Order::All(vec![])).await
    }

    /// Its kind must be its own. Gives its id and its address.
    async fn set_up(&self, kind: &str, position: DVec3, velocity: DVec3, radius: f64) -> (EntityId, String) {
        self.tell("0,0", spawn(kind, position, velocity, radius)).await;
        let find =
            async || self.find(&Default::default()).await.into_iter().find(|entity| entity.kind == kind);
        let id = EntityId(eventually("it is there", find).await.id);
        (id, format!("entity/{id}"))
    }

    async fn stand(&self, name: &str, x: f64, z: f64) -> Player {
        let mut player = self.join(name).await;
        player.send(&Order::Teleport(at(x, z)));
        player.until("it is there", |player| position(player) == at(x, z)).await;
        player
    }
}
