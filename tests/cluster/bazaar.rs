//! Trades, purchases, jobs and bans on real processes.

use std::{fs, time::Duration};

use futures::{TryStreamExt, future::join};
use leasehold::{DVec3, EntityId};
use leasehold_client::{Login, PlayError, Player, Servers};
use leasehold_tests::{
    Cluster, Shape,
    bazaar::{self, Order, Purse},
    eventually, until,
};
use serde_json::json;
use tempfile::TempDir;

use crate::command_line::run;

const SHOP: &str = "record/guild/shop";

#[derive(Clone, Copy)]
enum Victim {
    /// The worker whose code is at the stage, before it commits.
    Runner,
    OtherWorker,
    Gateway,
}

struct Market {
    cluster: Cluster,
    traps: TempDir,
}

async fn tell(servers: &Servers, address: &str, order: &Order, key: Option<&str>) -> Purse {
    let json = serde_json::to_string(order).unwrap();
    let reply = eventually("it is answered", async || servers.send(address, &json, key).await.ok()).await;
    serde_json::from_str(&reply.unwrap()).unwrap()
}

impl Market {
    async fn open(gateways: usize) -> Self {
        let traps = TempDir::new().unwrap();
        let environment = vec![(bazaar::VARIABLE, traps.path().to_string_lossy().into_owned())];
        Self { cluster: crate::cluster(Shape { environment, gateways, ..Shape::default() }).await, traps }
    }

    async fn make(&self, kind: &str, x: f64, goods: Order) -> (EntityId, String) {
        let (servers, at) = (self.cluster.servers(), DVec3::new(x, 0.0, 8.0));
        let spawn =
            Order::Spawn { kind: kind.into(), at, velocity: DVec3::ZERO, radius: 0.0, is_transient: false };
        tell(&servers, "0,0", &spawn, Some(kind)).await;
        let find = async || {
            let all: Vec<_> = servers.entities().await.ok()?.try_collect().await.ok()?;
            all.into_iter().find(|entity| entity.kind == kind)
        };
        let id = EntityId(eventually("it is there", find).await.id);
        let address = format!("entity/{id}");
        tell(&servers, &address, &goods, Some(&address)).await;
        (id, address)
    }

    /// Sends the order twice under one key, and kills the victim while game code is at the stage.
    async fn send_and_kill(
        &mut self,
        (address, order, key): (&str, &Order, i64),
        stage: &str,
        victim: Victim,
    ) {
        let (servers, key, sprung) =
            (self.cluster.servers(), key.to_string(), self.traps.path().join("sprung"));
        fs::write(self.traps.path().join(stage), "").unwrap();
        let kill = async {
            let runner: u32 =
                eventually(stage, async || fs::read_to_string(&sprung).ok()?.parse().ok()).await;
            match victim {
                Victim::Runner => self.cluster.workers.iter_mut().find(|worker| worker.id() == runner),
                Victim::OtherWorker => self.cluster.workers.iter_mut().find(|worker| worker.id() != runner),
                Victim::Gateway => self.cluster.gateways.first_mut(),
            }
            .unwrap()
            .restart();
            fs::remove_file(&sprung).unwrap();
        };
        let first = join(tell(&servers, address, order, Some(&key)), kill).await.0;
        assert_eq!(tell(&servers, address, order, Some(&key)).await, first);
        self.cluster.await_workers(2).await;
    }

    async fn await_purse(&self, address: &str, coins: i64, gems: i64, notes: i64) {
        let (servers, nothing) = (self.cluster.servers(), Order::All(vec![]));
        let expected = Purse { coins, gems, notes: vec!["traded".into(); notes as usize] };
        until(&format!("{address} has {expected:?}"), async || {
            tell(&servers, address, &nothing, None).await == expected
        })
        .await;
    }

    /// Then nothing more is on its way.
    async fn await_rest(&self) {
        let is_at_rest = |store: leasehold_proto::v1::StoreStatus| store.claims == 0;
        self.cluster.await_status("all sleeps", |status| status.store.is_some_and(is_at_rest)).await;
        let report = self.cluster.servers().audit().await.unwrap();
        assert_eq!((report.problems, report.in_escrow, report.parked), (vec![], 0, 0));
    }
}

#[tokio::test]
async fn either_side_is_killed_at_each_stage_of_a_trade() {
    let mut market = Market::open(1).await;
    let (buyer, of_buyer) = market.make("buyer", 168.0, Order::Coins(100)).await;
    let (seller, of_seller) = market.make("seller", 328.0, Order::Gems(100)).await;
    let trade = Order::Trade {
        sides: [(buyer, Order::Coins(3).into()), (seller, Order::Gems(1).into())],
        within_ms: 600_000,
    };
    let mut done = 0;
    for stage in ["take coins", "take gems", "receive coins", "receive gems", "exchanged"] {
        for victim in [Victim::Runner, Victim::OtherWorker] {
            done += 1;
            market.send_and_kill((SHOP, &trade, done), stage, victim).await;
            market.await_purse(SHOP, 0, 0, done).await;
            market.await_purse(&of_buyer, 100 - 3 * done, done, 0).await;
            market.await_purse(&of_seller, 3 * done, 100 - done, 0).await;
        }
    }
    market.await_rest().await;
    market.await_purse(&of_buyer, 70, 10, 0).await;
    market.await_purse(&of_seller, 30, 90, 0).await;
}

#[tokio::test]
async fn either_side_is_killed_at_each_stage_of_a_purchase_and_its_job() {
    let mut market = Market::open(1).await;
    let (_, buyer) = market.make("buyer", 168.0, Order::Coins(0)).await;
    let work = Order::Work { failures: 0, takes_ms: 0, reward: Order::Gems(1).into() };
    let purchase = Order::All(vec![Order::Coins(5), Order::Queue { work: work.into(), within_ms: 600_000 }]);
    let on_workers =
        ["call", "job", "job done"].map(|stage| [(stage, Victim::Runner), (stage, Victim::OtherWorker)]);
    for ((stage, victim), done) in on_workers.concat().into_iter().chain([("call", Victim::Gateway)]).zip(1..)
    {
        market.send_and_kill((&buyer, &purchase, done), stage, victim).await;
        market.await_purse(&buyer, 5 * done, done, 0).await;
    }
    market.await_rest().await;
    market.await_purse(&buyer, 35, 7, 0).await;
}

#[tokio::test]
async fn the_command_line_kicks_bans_lists_and_unbans() {
    let Market { cluster, traps: _traps } = Market::open(2).await;
    let join = async || Player::join(&cluster.player_urls[1], Login::guest("eve")).await;
    let refusal = |error: PlayError| match error {
        PlayError::Closed { code, reason } => (code, reason),
        other => panic!("{other}"),
    };
    for (line, reason) in [
        ("kick guest:eve", "kicked: by an operator"),
        ("ban guest:eve --reason spam --for 2d", "banned: spam"),
    ] {
        let mut player = join().await.unwrap();
        assert_eq!(player.ask(&Order::Reply("hi".into())).await.unwrap().as_deref(), Some("\"hi\""));
        assert_eq!(run(&cluster, line).await.0, 0);
        assert_eq!(
            refusal(eventually("it is closed", async || player.next().await.err()).await),
            (4000, reason.into())
        );
    }
    assert_eq!(refusal(join().await.err().unwrap()), (4000, "banned: spam".into()));
    let (_, bans) = run(&cluster, "bans").await;
    let left = bans[0]["until_ms"].as_str().unwrap().parse::<u64>().unwrap()
        - cluster.client().now().await.unwrap().0;
    assert_eq!(
        (bans.len(), &bans[0]["player"], Duration::from_millis(left).as_secs().div_ceil(3600)),
        (1, &json!("guest:eve"), 48)
    );
    assert_eq!(run(&cluster, "ban guest:eve --for 0s").await.0, 1);
    assert_eq!(run(&cluster, "unban guest:eve").await, (0, vec![json!({ "unbanned": "guest:eve" })]));
    assert_eq!(run(&cluster, "bans").await, (0, vec![]));
    join().await.unwrap();
}
