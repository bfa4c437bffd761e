//! Real processes are replaced one by one with another build, under requests and players.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use leasehold_client::{DVec3, EntityId, Lease, Login, Player, Scene};
use leasehold_tests::{
    Cluster, Shape,
    editions::{
        self,
        second::{Input, Looks, Pack},
    },
    until,
};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
    time::interval,
};

use crate::{cluster, counters::Counters, playing};

const PLAYERS: usize = 6;

/// One address for all gateways. Like a real one, it goes on sending clients to a gateway that is stopping.
async fn balance(listener: TcpListener, gateways: Vec<String>) {
    let mut connections = JoinSet::new();
    for gateway in gateways.into_iter().cycle() {
        let (mut near, _) = listener.accept().await.unwrap();
        connections.spawn(async move {
            let mut far = TcpStream::connect(gateway).await?;
            copy_bidirectional(&mut near, &mut far).await
        });
    }
}

fn pack(scene: &Scene) -> Pack {
    serde_json::from_str(scene.private_json.as_deref().unwrap()).unwrap()
}

#[derive(Clone, Copy, PartialEq)]
enum Cue {
    Count,
    /// Use the new build's input, once.
    Praise,
    Stop,
}

/// Counts until told to stop, and gives how far.
async fn keep_counting(
    mut player: Player,
    mut cue: watch::Receiver<Cue>,
    famous: Arc<watch::Sender<usize>>,
) -> (Player, u64) {
    let (mut beat, mut count, mut is_famous) = (interval(Duration::from_millis(50)), 0, false);
    let me = EntityId(player.scene().joined.as_ref().unwrap().avatar);
    loop {
        tokio::select! {
            _ = beat.tick(), if count < player.scene().committed + 100 => {
                count += 1;
                player.send(&Input::Count(count)).await.unwrap();
            }
            events = player.next() => drop(events.unwrap()),
            _ = cue.changed() => {
                if *cue.borrow() == Cue::Stop {
                    return (player, count);
                }
                player.send(&Input::Praise(me, 1)).await.unwrap();
            }
        }
        if !is_famous && pack(player.scene()).fame > 0 {
            is_famous = true;
            famous.send_modify(|count| *count += 1);
        }
    }
}

/// Workers first, each new one before an old one goes. `mixed` runs while there are both.
async fn roll(cluster: &mut Cluster, edition: &str, load: &Counters, mixed: impl AsyncFn(&Cluster)) {
    cluster.environment = vec![(editions::VARIABLE, edition.into())];
    let (etcd, named_from) = (cluster.etcd.urls(), 10 * edition.parse::<usize>().unwrap());
    for index in 0..2 {
        cluster.workers.push(cluster.member("worker", named_from + index, &etcd, &[]));
        cluster.await_workers(3).await;
        if index == 0 {
            mixed(cluster).await;
        }
        assert!(cluster.workers.remove(0).terminate().await.success());
        cluster.await_workers(2).await;
        load.advance().await;
    }
    for index in 0..2 {
        cluster.coordinators.push(cluster.member("coordinator", named_from + index, &etcd, &[]));
        assert!(cluster.coordinators.remove(0).terminate().await.success());
        cluster.await_workers(2).await;
    }
    for index in 0..2 {
        assert!(cluster.gateways[index].terminate().await.success());
        let (api, url) = (cluster.gateways[index].address.clone(), cluster.player_urls[index].clone());
        let arguments =
            ["gateway", "--etcd", &etcd, "--listen", url.trim_start_matches("ws://"), "--api-listen", &api];
        cluster.gateways[index] = cluster.spawn(&format!("gateway-{}", named_from + index), &api, &arguments);
        until("the gateway serves", async || match Player::join(&url, Login::guest("probe")).await {
            Ok(probe) => probe.leave().await.is_ok(),
            Err(_) => false,
        })
        .await;
        load.advance().await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_rolling_upgrade_and_a_roll_back_fail_no_request_and_drop_no_player() {
    let environment = vec![(editions::VARIABLE, "1".into())];
    let mut cluster = cluster(Shape { coordinators: 2, gateways: 2, environment, ..Shape::default() }).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("ws://{}", listener.local_addr().unwrap());
    let gateways = cluster.player_urls.iter().map(|url| url.trim_start_matches("ws://").to_owned());
    let mut tasks = JoinSet::new();
    tasks.spawn(balance(listener, gateways.collect()));

    let (cue, famous) = (watch::Sender::new(Cue::Count), Arc::new(watch::Sender::new(0)));
    let mut players = Vec::new();
    for index in 0..PLAYERS {
        let mut player = Player::join(&url, Login::guest(index.to_string())).await.unwrap();
        player.send(&Input::Go(DVec3::X * 3.0 * index as f64)).await.unwrap();
        players.push(tokio::spawn(keep_counting(player, cue.subscribe(), famous.clone())));
    }
    let load = Counters::start(cluster.servers().pipeline(), 8);
    load.advance().await;

    let use_the_new_input = async |cluster: &Cluster| {
        let is_its = |lease: &Lease| lease.worker == cluster.workers[2].name;
        until("the new worker serves", async || cluster.leases().await.iter().any(is_its)).await;
        cue.send_replace(Cue::Praise);
        until("the new input has had its effect", async || *famous.borrow() == PLAYERS).await;
    };
    roll(&mut cluster, "2", &load, use_the_new_input).await;
    roll(&mut cluster, "1", &load, async |_: &Cluster| {}).await;

    assert!(load.finish().await.iter().all(|counter| counter.failures == 0));
    cue.send_replace(Cue::Stop);
    let players = Vec::from_iter(join_all(players).await.into_iter().map(Result::unwrap));
    let mut expected = Vec::from_iter(players.iter().map(|(_, count)| (*count, 1)));
    expected.sort_unstable();
    let sees_all = |scene: &Scene| {
        let looks =
            scene.entities.values().map(|seen| serde_json::from_str::<Looks>(&seen.public_json).unwrap());
        let mut seen = Vec::from_iter(looks.map(|looks| (looks.count, looks.fame)));
        seen.sort_unstable();
        seen == expected
    };
    let check = async |(mut player, count): (Player, u64)| {
        playing::until(&mut player, |scene| sees_all(scene) && pack(scene).count == count).await;
        let pack = pack(player.scene());
        assert_eq!((pack.miscounts, pack.lefts, pack.fame), (0, 0, 1));
        assert!(player.connections() > 2);
        player
    };
    join_all(players.into_iter().map(check)).await;
    assert_eq!(cluster.servers().audit().await.unwrap().problems, [""; 0]);
}
